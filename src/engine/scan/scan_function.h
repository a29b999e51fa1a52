#pragma once

#include <duckdb/function/table_function.hpp>
#include <duckdb/main/extension/extension_loader.hpp>
#include <duckdb/parser/tableref.hpp>

#include "engine/scan/table_source.h"

namespace lakelet::engine {

class Workspace;

// The one table function that scans tables, whose bind data is a ScanPlan. It has no bind callback of its own.
duckdb::TableFunction scan_function();
duckdb::virtual_column_map_t scan_virtual_columns(const TableMetadata& table);

// Registers lake_scan, and the function behind scan_of().
void register_scan_functions(duckdb::ExtensionLoader& loader);

// Stands for `source` in a query of the workspace's current statement.
duckdb::unique_ptr<duckdb::TableRef> scan_of(Workspace& workspace, TableSource source, const std::string& alias);
// The same for a change feed, whose rows the user gets to see.
duckdb::unique_ptr<duckdb::TableRef> scan_of_changes(Workspace& workspace, TableSource source,
                                                     const std::string& alias);

}  // namespace lakelet::engine
