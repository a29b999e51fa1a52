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

// The Arrow sources that a session was given, and its readings of those that can be read only once.
class ArrowInputs final : public duckdb::ClientContextState {
 public:
  struct Input;
  struct Registry;

  ArrowInputs();

  static ArrowInputs& of(duckdb::ClientContext& context);
  // A query of all the rows of an input.
  static dialect::Sql query_of(int64_t number);

  // From now on, both sessions have the other's inputs. They may run at once.
  void follow(const ArrowInputs& leader) { registry_ = leader.registry_; }
  int64_t add(ArrowSource source, KeepsNanoseconds keeps_nanoseconds = {});
  void remove(int64_t number);
  // Gives the number that the name had before, or 0. The number 0 frees the name.
  int64_t set_name(const std::string& name, int64_t number);
  // Before a statement's first run. It lets go of the streams that the last one read.
  void start_statement() { readings_.clear(); }

  // For the table function.
  struct Reading {
    std::shared_ptr<StreamPieces> pieces{};  // once this session has begun to read
    int scans = 0;
  };
  std::shared_ptr<Input> find(int64_t number) const;
  Reading& reading_of(const std::shared_ptr<Input>& input) { return readings_[input]; }

 private:
  std::shared_ptr<Registry> registry_;
  std::map<std::shared_ptr<Input>, Reading> readings_;
};

void register_arrow_function(duckdb::ExtensionLoader& loader);

}  // namespace lakelet::engine
