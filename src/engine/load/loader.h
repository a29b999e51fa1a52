#pragma once

#include <atomic>
#include <string>
#include <vector>

#include "engine/load/files.h"
#include "engine/load/load.h"
#include "engine/load/settings.h"
#include "engine/outcome.h"
#include "lakelet/load.h"

namespace lakelet::engine::load {

struct LoadRequest {
  std::vector<std::string> files{};
  Settings settings{};
  WriteOptions write{};
  std::vector<std::string> columns{};  // the only ones to fill, if there are any
  Route route{};
};

// One load, through all the runs of its statement.
class Loader {
 public:
  explicit Loader(LoadRequest request) : request_(std::move(request)) {}

  // Edits the transaction, and does not commit.
  Outcome run(QueryRunner& runner, const TableName& name);
  // Calls `write`, which loads the files with DuckDB's reader, unless that would guess, round or swap columns.
  // `cause` is what in the statement needs that reader.
  Outcome audit(QueryRunner& runner, const TableName& name, std::string_view cause,
                const std::function<Outcome()>& write);
  // After a run has failed: whether that was for a type guessed from the first rows. The next run guesses none.
  bool has_guessed_wrong();
  // Of the last run, without its effect.
  LoadResult& result() { return result_; }

 private:
  LoadRequest request_;
  Files files_;
  PipeCopies pipes_;
  bool may_guess_ = true;
  bool is_audit_ = false;
  std::atomic<bool> has_wrong_guess_ = false;
  LoadResult result_;
};

}  // namespace lakelet::engine::load
