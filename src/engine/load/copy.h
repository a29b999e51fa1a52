#pragma once

#include <duckdb/parser/statement/copy_statement.hpp>
#include <functional>
#include <optional>

#include "engine/outcome.h"
#include "engine/query_runner.h"

namespace lakelet::engine::load {

// COPY ... FROM, as a load. `by_duckdb` runs it with DuckDB's own reader, which EXPLAIN and a few options need.
Outcome copy_from(QueryRunner& runner, const TableName& name, const duckdb::CopyStatement& copy,
                  const std::optional<Explain>& explain, const std::function<Outcome()>& by_duckdb);

}  // namespace lakelet::engine::load
