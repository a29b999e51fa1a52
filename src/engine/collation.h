#pragma once

#include <string_view>

#include "engine/ast.h"
#include "model/schema.h"

// Keys, constraints and materialised views compare text by its bytes, for every engine and in every session.
namespace lakelet::engine {

// `text` is a VARCHAR.
ast::Expression by_its_bytes(ast::Expression text);
// `value` has the field's type. One side of a comparison is enough.
ast::Expression by_its_bytes(const Field& field, ast::Expression value);

bool holds_text(const Type& type);
bool has_default_collation(const duckdb::ClientContext& context);

// For users' expressions, where the session's collation would reach every comparison.
void refuse_default_collation(const duckdb::ClientContext& context, std::string_view what);
// The same, unless the expression has no text.
void refuse_default_collation(const duckdb::ClientContext& context, std::string_view what,
                              const StoredExpression& expression, const Schema& schema);

}  // namespace lakelet::engine
