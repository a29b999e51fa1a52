#pragma once

#include <duckdb/parser/parsed_data/drop_info.hpp>
#include <string_view>

#include "engine/query_runner.h"

namespace lakelet::engine::views {

// DROP MATERIALIZED VIEW is parsed as DROP TABLE. If `statement` was written so, this refuses any other relation.
void check_drop(QueryRunner& runner, std::string_view statement, const duckdb::DropInfo& drop);

}  // namespace lakelet::engine::views
