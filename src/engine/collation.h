#pragma once

#include <string_view>

#include "engine/ast.h"

// Keys, constraints and materialised views compare text by its bytes, for every engine and in every session.
namespace lakelet::engine {

// `text` is a VARCHAR.
ast::Expression by_its_bytes(ast::Expression text);

// For a query that mixes users' expressions with Lakelet's, where the session's collation would reach both.
void refuse_default_collation(const duckdb::ClientContext& context, std::string_view what);

}  // namespace lakelet::engine
