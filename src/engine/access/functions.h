#pragma once

#include <duckdb/main/extension/extension_loader.hpp>
#include <set>
#include <string>

namespace lakelet::engine::access {

// Before any of Lakelet's are registered: DuckDB's scalar and aggregate functions that only compute from their
// arguments.
std::set<std::string> pure_functions(duckdb::DatabaseInstance& database);

// For a server's lake, after all other functions are registered. It adds the server's own, and makes every
// function that is not known to be safe refuse as it binds. So it does not matter how a query came to call one: by
// name, through a view or a macro, or as a file's name after FROM.
void confine_functions(duckdb::ExtensionLoader& loader, const std::set<std::string>& pure);

}  // namespace lakelet::engine::access
