
#include "engine/dialect/spark/parser.h"
#include "engine/dialect/spark/spelling.h"
#include "engine/dialect/spark/term.h"
#include "engine/dialect/spark/translate.h"
#include "model/error.h"
#include "model/format_text.h"
#include "model/text.h"

namespace lakelet::dialect {
namespace {

using Kind = Expression::Kind;

const SparkFunction& find_function(std::string_view name) {
  for (const auto family :
       {logic_functions(), number_functions(), string_functions(), datetime_functions(), collection_functions()}) {
    for (const SparkFunction& function : family) {
      if (is_among(name, function.names)) return function;
    }
  }
  untranslatable(name == "interval" ? "An interval that is not added to a date or a time"
                                    : format_text("The function {}", name));
}

Term apply(const Arguments& arguments) {
  const SparkFunction& function = find_function(arguments.function);
  if (arguments.size() < function.fewest || arguments.size() > function.most) arguments.refuse();
  return function.translate(arguments);
}

Term translate(const Expression& expression, const Schema& schema);

Term column(const std::string& name, const Schema& schema) {
  if (const Field* field = schema.find(FieldPath{name})) {
    return from_column_value({.kind = Kind::kColumn, .text = field->name}, field->type);
  }
  const std::string function = to_lower(name);
  if (is_among(function, "current_date current_timestamp")) return apply({function, {}});
  if (is_among(function, "current_user session_user user")) untranslatable(function);
  fail(ErrorKind::kInvalid, "There is no column {}", name);
}

Term interval_sum(const Expression& sum, const Schema& schema) {
  const std::vector<Expression>& interval = sum.arguments[1].arguments;
  const int64_t count = *interval.at(0).as_integer() * (sum.text == "-" ? -1 : 1);
  return apply({"interval_sum",
                {translate(interval.at(1), schema), translate(integer_literal(count), schema),
                 translate(sum.arguments[0], schema)}});
}

Term function_call(const Expression& expression, const Schema& schema) {
  const bool is_sum = is_among(expression.text, "+ -") && expression.arguments.size() == 2;
  if (is_sum && expression.arguments[1].is_call("interval")) return interval_sum(expression, schema);
  find_function(expression.text);  // so that an unknown function is named before its arguments are
  Arguments arguments{expression.text, {}};
  size_t nodes = 0;
  for (const Expression& argument : expression.arguments)
    check_size(nodes += count_nodes(arguments.terms.emplace_back(translate(argument, schema)).sql));
  if (is_sum && arguments[0].type.kind == TypeKind::kDate && is_integer(arguments[1].type)) {
    arguments.function = expression.text == "+" ? "date_add" : "date_sub";
  }
  return apply(arguments);
}

Term translate(const Expression& expression, const Schema& schema) {
  if (expression.is_literal(TypeKind::kBinary))
    return {call("unhex", {string_literal(expression.text)}), expression.type};
  if (expression.kind == Kind::kLiteral) return {expression, expression.type};
  if (expression.kind == Kind::kColumn) return column(expression.text, schema);
  Term term = expression.kind == Kind::kCast ? convert(translate(expression.arguments[0], schema), expression.type)
                                             : function_call(expression, schema);
  check_size(count_nodes(term.sql));
  return term;
}

Expression parse(std::string_view spark_sql) {
  try {
    return parse_spark_expression(spark_sql);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kInvalid) throw;
    // Spark accepted it, so the gap is Lakelet's.
    fail(ErrorKind::kUnsupported, "This form of Spark SQL is not supported. {}", error.what());
  }
}

}  // namespace

Expression spark_to_duckdb(std::string_view spark_sql, const Schema& schema, const Type* result) {
  const Term term = translate(parse(spark_sql), schema);
  return to_column_value(result == nullptr ? term : convert(term, *result));
}

std::string normalize_spark(std::string_view spark_sql, const Schema& schema, const Type& result) {
  const Expression expression = parse(spark_sql);
  const Term term = translate(expression, schema);
  convert(term, result);
  return spell_for_spark(term.type == result ? expression : cast(expression, result));
}

bool is_spark_constant(std::string_view spark_sql) {
  const Expression whole = parse(spark_sql);
  const Expression* part = &whole;
  while (part->kind == Kind::kCast || part->is_call("negative")) part = &part->arguments.at(0);
  return part->kind == Kind::kLiteral;
}

Type spark_type_of(std::string_view spark_sql, const Schema& schema) {
  return translate(parse(spark_sql), schema).type;
}

}  // namespace lakelet::dialect
