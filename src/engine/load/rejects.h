#pragma once

#include <atomic>
#include <duckdb/common/file_system.hpp>
#include <mutex>

#include "engine/load/files.h"
#include "engine/load/load.h"
#include "engine/load/value_writer.h"

namespace lakelet::engine::load {

struct BadRow {
  const InputFile& file;
  const char* unit;  // "line", or "row" in a file that has no lines
  int64_t number;
  const Misfit& misfit;  // without a column, if the row as a whole is wrong
  std::string_view record;
};

// What becomes of the bad rows in one run of a load. Thread-safe.
class Rejects {
 public:
  // With `is_audit` another reader loads the rows. It deals with the bad ones, but would round those that are inexact.
  Rejects(duckdb::ClientContext& context, const Settings& settings, std::function<void(RejectedRow)> listener,
          bool is_audit)
      : context_(context), settings_(settings), listener_(std::move(listener)), is_audit_(is_audit) {}

  // Throws kInvalid, unless the settings let the load go on.
  void add(const BadRow& row);
  // Makes the file durable, which must come before the commit. It is written even for no rows.
  void finish();
  int64_t count() const { return count_; }

 private:
  void flush();

  duckdb::ClientContext& context_;
  const Settings& settings_;
  std::function<void(RejectedRow)> listener_;
  bool is_audit_;
  std::atomic<int64_t> count_ = 0;
  std::mutex mutex_;
  std::string buffer_;
  duckdb::unique_ptr<duckdb::FileHandle> file_;
};

}  // namespace lakelet::engine::load
