#pragma once

#include <duckdb/function/table_function.hpp>
#include <duckdb/main/extension/extension_loader.hpp>

#include "engine/access/sight.h"
#include "engine/ast.h"
#include "engine/scan/scan_plan.h"

// The scan of a restricted user. It wraps the usual one, and drops rows and masks values before DuckDB has any. It
// takes no filter, has no statistics and no row count, and its plan is no ScanPlan, so nothing else can answer for it.
namespace lakelet::engine::access {

// Checks SELECT, and gives the function with its bind data. `sight` may be nullptr.
duckdb::TableFunction bind_scan(duckdb::ClientContext& context, Guard& guard, const ScanPlan& plan,
                                const std::shared_ptr<const Sight>& sight,
                                duckdb::unique_ptr<duckdb::FunctionData>& bind_data);

// As scan_of(), for rows that a user's own expressions will see. Its table was opened by name in this statement.
ast::Table scan_for_user(Workspace& workspace, TableSource source, const std::string& alias);

// The same for a plan, and nullptr unless the user is restricted.
ast::Table restricted_scan_of(const ScanPlan& plan, const std::string& alias);

// Leaves the columns that the user may not select out of a change feed of `table`.
ast::Query without_hidden_columns(Workspace& workspace, const TableLog& log, const TableMetadata& table,
                                  ast::Query feed);

void register_restricted_scan(duckdb::ExtensionLoader& loader);

}  // namespace lakelet::engine::access
