#include "engine/write/key_join.h"

#include <duckdb/parser/expression/columnref_expression.hpp>
#include <duckdb/parser/expression/comparison_expression.hpp>
#include <duckdb/parser/expression/conjunction_expression.hpp>
#include <duckdb/parser/parsed_expression_iterator.hpp>

#include "engine/types.h"
#include "model/text.h"

namespace lakelet::engine {
namespace {

using duckdb::ExpressionClass;
using duckdb::ExpressionType;
using duckdb::ParsedExpression;

// Empty unless the expression is `alias.name`.
std::string_view column_of(const std::string& alias, const ParsedExpression& value) {
  if (value.GetExpressionClass() != ExpressionClass::COLUMN_REF) return {};
  const auto& parts = value.Cast<duckdb::ColumnRefExpression>().column_names;
  return parts.size() == 2 && equals_ignoring_case(parts[0], alias) ? parts[1] : std::string_view();
}

void split_conjunction(const ParsedExpression& condition, std::vector<const ParsedExpression*>& parts) {
  if (condition.GetExpressionType() != ExpressionType::CONJUNCTION_AND) return parts.push_back(&condition);
  for (const auto& child : condition.Cast<duckdb::ConjunctionExpression>().children) split_conjunction(*child, parts);
}

// Under a cast or a collation the join's equality is not the key's, and it matches no NULL.
bool compares_as_key(const Field& key, const duckdb::LogicalType& given) {
  return !key.nullable && !key.generated_as && given == to_duckdb(key.type) &&
         duckdb::StringType::GetCollation(given).empty();
}

}  // namespace

std::optional<KeyJoin> KeyJoin::of(const TableMetadata& table, const std::string& target, const BoundSource& source,
                                   const ParsedExpression& condition) {
  std::vector<const ParsedExpression*> parts;
  split_conjunction(condition, parts);
  std::vector<FieldId> unjoined = table.primary_key;
  KeyJoin join;
  join.source_ = source.alias;
  for (const ParsedExpression* part : parts) {
    if (part->GetExpressionType() != ExpressionType::COMPARE_EQUAL) return std::nullopt;
    const auto& sides = part->Cast<duckdb::ComparisonExpression>();
    const bool is_target_left = !column_of(target, *sides.left).empty();
    const auto stored = table.schema.position_of(column_of(target, is_target_left ? *sides.left : *sides.right));
    const auto given = source.position_of(column_of(source.alias, is_target_left ? *sides.right : *sides.left));
    if (!stored || !given) return std::nullopt;
    const Field& key = table.schema.fields[*stored];
    if (std::erase(unjoined, key.id) == 0 || !compares_as_key(key, source.types[*given])) return std::nullopt;
    join.columns_.emplace_back(*stored, source.names[*given]);
  }
  return unjoined.empty() ? std::optional(std::move(join)) : std::nullopt;
}

bool KeyJoin::keeps_key(const Branch& branch) const {
  if (branch.action != RowAction::kInsert && branch.action != RowAction::kUpdate) return true;
  return std::ranges::all_of(columns_, [&](const auto& column) {
    const ast::Expression& value = branch.values[column.first];
    return value ? equals_ignoring_case(column_of(source_, *value), column.second)
                 : branch.action == RowAction::kUpdate;
  });
}

bool depends_only_on(const BoundSource& source, const ParsedExpression& condition) {
  const ExpressionClass kind = condition.GetExpressionClass();
  if (kind == ExpressionClass::COLUMN_REF) return source.position_of(column_of(source.alias, condition)).has_value();
  bool does = kind == ExpressionClass::CONSTANT || kind == ExpressionClass::CAST || kind == ExpressionClass::OPERATOR ||
              kind == ExpressionClass::COMPARISON || kind == ExpressionClass::CONJUNCTION;
  duckdb::ParsedExpressionIterator::EnumerateChildren(
      condition, [&](const ParsedExpression& child) { does = does && depends_only_on(source, child); });
  return does;
}

}  // namespace lakelet::engine
