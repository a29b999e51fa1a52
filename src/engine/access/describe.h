#pragma once

#include "engine/outcome.h"
#include "engine/query_runner.h"

namespace lakelet::engine::access {

// The columns that a statement would give, and no rows. `statement` may be nullptr.
Outcome describe(QueryRunner& runner, duckdb::SQLStatement* statement);

}  // namespace lakelet::engine::access
