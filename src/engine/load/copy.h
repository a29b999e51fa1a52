#pragma once

#include <duckdb/parser/statement/copy_statement.hpp>
#include <optional>

#include "engine/outcome.h"
#include "engine/query_runner.h"

namespace lakelet::engine::load {

// COPY ... FROM, as a load. nullopt if it has an option that only DuckDB's own readers know.
std::optional<Outcome> copy_from(QueryRunner& runner, const TableName& name, const duckdb::CopyStatement& copy);

}  // namespace lakelet::engine::load
