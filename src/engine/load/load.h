#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "engine/connection.h"
#include "format/table_format.h"
#include "lakelet/load.h"

namespace duckdb {
class ExtensionLoader;
}

// This header needs none of DuckDB's.
namespace lakelet::engine::load {

struct RejectedRow {
  int64_t number = 0;   // of its line, or of the row in a file without lines
  std::string place{};  // in words
  std::string reason{};
  std::string record{};
};

// What ingestion asks of a load beyond its public options.
struct Route {
  bool is_pipeline = false;                      // then empty files create no table, and are no error
  std::string temporary_table{};                 // a new one, which gets the rows in order, in place of the table
  std::vector<std::string> own_columns{};        // of the table, which the pipeline fills itself
  bool only_checks = false;                      // reads the rows, and writes nothing
  std::function<void(RejectedRow)> on_reject{};  // called by any thread
};

// See lakelet::load.
LoadResult load_files(Connection& connection, std::string_view table, const std::vector<std::string>& files,
                      const LoadOptions& options, const Route& route = {});

struct TablePlace {
  std::string location{};
  std::vector<int64_t> positions{};  // of all its applications
};

// As the session's transaction sees it, so also of a table that it is creating.
TablePlace place_of(Connection& connection, std::string_view table);
Services services_of(Connection& connection);

// Throws kInvalid for an unknown setting or a wrong value.
void check_settings(const std::map<std::string, std::string>& settings);

// Whether the name ends as those of CSV, JSON, Parquet, ORC or Avro files do.
bool has_known_ending(std::string_view path);

void register_load_function(duckdb::ExtensionLoader& loader);

}  // namespace lakelet::engine::load
