#include "engine/collation.h"

#include <duckdb/main/settings.hpp>
#include <duckdb/parser/expression/collate_expression.hpp>

#include "model/error.h"
#include "model/field_references.h"
#include "model/text.h"

namespace lakelet::engine {
namespace {

std::string default_collation(const duckdb::ClientContext& context) {
  return to_lower(duckdb::Settings::Get<duckdb::DefaultCollationSetting>(context));
}

}  // namespace

ast::Expression by_its_bytes(ast::Expression text) {
  return duckdb::make_uniq<duckdb::CollateExpression>("binary", std::move(text));
}

ast::Expression by_its_bytes(const Field& field, ast::Expression value) {
  return field.type.kind == TypeKind::kString ? by_its_bytes(std::move(value)) : std::move(value);
}

bool holds_text(const Type& type) {
  return type.kind == TypeKind::kString || type.kind == TypeKind::kVariant ||
         std::ranges::any_of(type.children, holds_text, &Field::type);
}

bool has_default_collation(const duckdb::ClientContext& context) {
  const std::string name = default_collation(context);
  return !name.empty() && name != "binary" && name != "c" && name != "posix";
}

void refuse_default_collation(const duckdb::ClientContext& context, std::string_view what) {
  if (!has_default_collation(context)) return;
  fail(ErrorKind::kUnsupported,
       "default_collation is '{}', but {} must compare text by its bytes. RESET default_collation, and use COLLATE "
       "where a query needs it",
       default_collation(context), what);
}

void refuse_default_collation(const duckdb::ClientContext& context, std::string_view what,
                              const StoredExpression& expression, const Schema& schema) {
  if (!has_default_collation(context)) return;
  const auto gives_text = [&](const Field& field) {
    return holds_text(field.type) && refers_to(expression, {field.name});
  };
  if (expression.spark_sql.find_first_of("'\"") != std::string::npos || std::ranges::any_of(schema.fields, gives_text))
    refuse_default_collation(context, what);
}

}  // namespace lakelet::engine
