#pragma once

#include <duckdb/catalog/catalog_entry/schema_catalog_entry.hpp>
#include <mutex>
#include <string>

#include "catalog/catalog.h"

namespace lakelet::engine {

class Workspace;

// A name in the lake that DuckDB knows as `catalog`.
TableName name_in(duckdb::Catalog& catalog, Workspace& workspace, const std::string& space,
                  const std::string& name = {});

// A namespace, or the schema of one format's tables by location. It lasts until the workspace's next statement.
duckdb::SchemaCatalogEntry& schema_entry(duckdb::Catalog& catalog, Workspace& workspace, const std::string& space);

// DuckDB lists a catalog while a query runs, and one query may have several listings, each on a thread of its own.
[[nodiscard]] std::unique_lock<std::recursive_mutex> lock_lookups(duckdb::ClientContext& context);

inline bool is_relation(duckdb::CatalogType type) {
  return type == duckdb::CatalogType::TABLE_ENTRY || type == duckdb::CatalogType::VIEW_ENTRY;
}

// For a change that reached DuckDB's planner inside another statement, and so passed the session by.
[[noreturn]] void refuse_indirect_write();

}  // namespace lakelet::engine
