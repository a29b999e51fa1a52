#pragma once

#include "engine/ast.h"

// SQL calls some values equal that differ: -0.0 and 0.0, variants of different types, and text under a collation. A
// change from one to the other must not cancel out.
namespace lakelet::engine {

// What to group or join by, so that only values that are the same come together.
ast::Expressions sameness_keys(const duckdb::ClientContext& context, const duckdb::ParsedExpression& value,
                               const duckdb::LogicalType& type);
// The value itself, in a query that is grouped by those.
ast::Expression value_of_group(ast::Expression value, const duckdb::LogicalType& type);

// Groups the query, and keeps the groups whose weights do not add up to 0.
void cancel_by(duckdb::SelectNode& query, ast::Expressions keys, ast::Expression weight);

}  // namespace lakelet::engine
