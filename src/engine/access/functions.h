#pragma once

#include <duckdb/main/extension/extension_loader.hpp>

namespace lakelet::engine::access {

// For a server's lake, after all other functions are registered. It adds the server's own, and makes every table
// function that is not known to be safe refuse as it binds. So it does not matter how a query came to call one: by
// name, through a view or a macro, or as a file's name after FROM.
void confine_functions(duckdb::ExtensionLoader& loader);

}  // namespace lakelet::engine::access
