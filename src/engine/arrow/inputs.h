#pragma once

#include <duckdb/main/client_context_state.hpp>
#include <duckdb/main/extension/extension_loader.hpp>
#include <map>
#include <memory>

#include "engine/arrow/stream_pieces.h"
#include "engine/dialect/sql.h"

namespace lakelet::engine {

// The table function that reads one of a session's inputs, by its number.
inline constexpr const char* kArrowFunction = "lakelet_arrow";

// The Arrow sources that one session was given.
class ArrowInputs final : public duckdb::ClientContextState {
 public:
  struct Input {
    ArrowSource source{};
    // The rest is for a source that is not repeatable.
    std::shared_ptr<StreamPieces> pieces{};
    int scans = 0;  // that this statement has bound
    bool is_spent = false;
  };

  static ArrowInputs& of(duckdb::ClientContext& context);

  int64_t add(ArrowSource source);
  void remove(int64_t number) { inputs_.erase(number); }
  std::shared_ptr<Input> find(int64_t number) const;
  // A query of all its rows.
  static dialect::Sql query_of(int64_t number);
  // Before a statement's first run. It lets go of the streams that the last one read.
  void start_statement();

  std::map<std::string, int64_t> views;  // the inputs' numbers, by lower-case name

 private:
  std::map<int64_t, std::shared_ptr<Input>> inputs_;
  int64_t next_number_ = 1;
};

void register_arrow_function(duckdb::ExtensionLoader& loader);

}  // namespace lakelet::engine
