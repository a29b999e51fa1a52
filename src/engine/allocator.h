#pragma once

#include <duckdb/common/allocator.hpp>
#include <duckdb/main/database.hpp>

namespace lakelet::engine {

// DuckDB's allocator. malloc keeps what is freed for the arena that it came from, where other threads and larger
// requests cannot use it, and DuckDB no longer counts it. This one hands it back to the system when the process grows
// past the memory limit.
duckdb::unique_ptr<duckdb::Allocator> make_allocator();

// For a database that has that allocator, before its first query.
void watch_memory_limit(duckdb::DatabaseInstance& database);

}  // namespace lakelet::engine
