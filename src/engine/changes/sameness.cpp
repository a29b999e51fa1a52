#include "engine/changes/sameness.h"

#include <duckdb/common/type_visitor.hpp>
#include <duckdb/main/settings.hpp>

namespace lakelet::engine {
namespace {

using duckdb::LogicalType;
using duckdb::LogicalTypeId;
using duckdb::TypeVisitor;

bool holds_variant(const LogicalType& type) { return TypeVisitor::Contains(type, LogicalTypeId::VARIANT); }

}  // namespace

ast::Expressions sameness_keys(const duckdb::ClientContext& context, const duckdb::ParsedExpression& value,
                               const LogicalType& type) {
  const bool collates_all = !duckdb::Settings::Get<duckdb::DefaultCollationSetting>(context).empty();
  const auto is_loose = [&](const LogicalType& part) {
    if (part.id() != LogicalTypeId::VARCHAR) return part.IsFloating() || part.id() == LogicalTypeId::VARIANT;
    return collates_all || !duckdb::StringType::GetCollation(part).empty();
  };
  ast::Expressions keys;
  if (type.IsFloating()) {
    keys.push_back(ast::both(ast::call("signbit", value.Copy()), ast::negate(ast::call("isnan", value.Copy()))));
  } else if (TypeVisitor::Contains(type, is_loose)) {
    keys.push_back(ast::call("encode", ast::cast(value.Copy(), LogicalType::VARCHAR)));
  }
  if (type.id() == LogicalTypeId::VARIANT) keys.push_back(ast::call("variant_typeof", value.Copy()));
  if (!holds_variant(type)) keys.push_back(value.Copy());
  return keys;
}

ast::Expression value_of_group(ast::Expression value, const LogicalType& type) {
  if (holds_variant(type)) return ast::call("first", std::move(value));
  return value;
}

void cancel_by(duckdb::SelectNode& query, ast::Expressions keys, ast::Expression weight) {
  if (!keys.empty()) {
    duckdb::GroupingSet& all = query.groups.grouping_sets.emplace_back();
    while (all.size() < keys.size()) all.insert(all.size());
  }
  query.groups.group_expressions = std::move(keys);
  query.having = ast::compare(duckdb::ExpressionType::COMPARE_NOTEQUAL, ast::call("sum", std::move(weight)),
                              ast::constant(duckdb::Value::BIGINT(0)));
}

}  // namespace lakelet::engine
