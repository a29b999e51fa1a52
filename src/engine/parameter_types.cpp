#include "engine/parameter_types.h"

#include <duckdb/optimizer/optimizer_extension.hpp>
#include <duckdb/planner/expression_iterator.hpp>

#include "engine/dialect/lexer.h"
#include "model/format_text.h"

// A string takes any type that its place asks for. So the statement is explained with a marked string for each
// parameter, and the casts of those are read off its plan.
namespace lakelet::engine {
namespace {

using duckdb::ExpressionClass;

constexpr std::string_view kMark = "\x1fparameter ";

// Statements are planned on their caller's thread.
thread_local std::vector<std::string>* probed_types = nullptr;

void take_casts(duckdb::unique_ptr<duckdb::Expression>& expression) {
  duckdb::ExpressionIterator::EnumerateChildren(*expression, take_casts);
  if (expression->GetExpressionClass() != ExpressionClass::BOUND_CAST) return;
  const duckdb::Expression& value = *expression->Cast<duckdb::BoundCastExpression>().child;
  if (value.GetExpressionClass() != ExpressionClass::BOUND_CONSTANT) return;
  const std::string text = value.Cast<duckdb::BoundConstantExpression>().value.ToString();
  if (!text.starts_with(kMark)) return;
  const size_t number = std::strtoul(text.c_str() + kMark.size(), nullptr, 10);
  if (number < probed_types->size()) (*probed_types)[number] = expression->return_type.ToString();
  expression = duckdb::make_uniq<duckdb::BoundConstantExpression>(duckdb::Value(expression->return_type));
}

void probe(duckdb::LogicalOperator& step) {
  duckdb::LogicalOperatorVisitor::EnumerateExpressions(step, [](auto* expression) { take_casts(*expression); });
  for (const auto& child : step.children) probe(*child);
}

}  // namespace

void register_parameter_probe(duckdb::DBConfig& config) {
  duckdb::OptimizerExtension extension;
  extension.pre_optimize_function = [](duckdb::OptimizerExtensionInput& /*input*/,
                                       duckdb::unique_ptr<duckdb::LogicalOperator>& plan) {
    if (probed_types != nullptr) probe(*plan);
  };
  duckdb::OptimizerExtension::Register(config, std::move(extension));
}

std::vector<std::string> parameter_types(Session& session, std::string_view statement, size_t count) {
  std::vector<std::string> types(count, "VARCHAR");
  std::vector<Parameter> marks;
  for (size_t i = 0; i < count; ++i) marks.emplace_back(format_text("{}{}", kMark, i));
  dialect::Lexer lexer(statement);
  dialect::Token before = lexer.next();
  if (count == 0 || !before.is_any("SELECT|FROM|WITH|VALUES|(|INSERT|UPDATE|DELETE|MERGE")) return types;
  // These are evaluated while the statement is bound.
  size_t number = 0;
  for (dialect::Token token = lexer.next(); token.kind != dialect::TokenKind::kEnd; token = lexer.next()) {
    if (token.text == "?" && number++ < count && before.is_any("LIMIT|OFFSET")) {
      types[number - 1] = "BIGINT";
      marks[number - 1] = int64_t{1};
    }
    before = token;
  }
  const std::unique_ptr<std::vector<std::string>, void (*)(void*)> probing(probed_types = &types,
                                                                           [](void*) { probed_types = nullptr; });
  try {
    session.execute(format_text("EXPLAIN {}", statement), marks);
  } catch (const Error& error) {
    // With its real values the statement may well work, and otherwise it fails then.
    if (error.kind() == ErrorKind::kCancelled) throw;
  }
  return types;
}

}  // namespace lakelet::engine
