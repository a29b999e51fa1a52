#pragma once

#include <duckdb/main/extension/extension_loader.hpp>
#include <string>

#include "catalog/catalog.h"
#include "table/upkeep_policy.h"

namespace lakelet::engine {

// lake_health and lake_tags.
void register_upkeep_functions(duckdb::ExtensionLoader& loader);

// As a statement in either dialect can name the table.
std::string spelled_name(const TableName& name, const TableLog& log);

// A statement that does at least what the task would.
std::string statement_for(Task task, const TableName& name, const TableLog& log, const TableMetadata& table,
                          const UpkeepPolicy& policy);

}  // namespace lakelet::engine
