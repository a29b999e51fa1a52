#include "engine/dialect/spark/term.h"

#include <algorithm>
#include <utility>

#include "model/calendar.h"
#include "model/decimal.h"
#include "model/format_text.h"
#include "model/text.h"
#include "model/wording.h"

namespace lakelet::dialect {
namespace {

using enum TypeKind;

[[noreturn]] void refuse_cast(const Type& from, const Type& to) {
  untranslatable(format_text("A cast from {} to {}", to_string(from), to_string(to)));
}

Type held_as(const Type& type) { return type.kind == kTimestampTz ? Type{kTimestamp} : type; }

Type as_decimal(const Type& type) {
  if (!is_integer(type)) return type;
  return {kDecimal, type.kind == kInt8 ? 3 : type.kind == kInt16 ? 5 : type.kind == kInt32 ? 10 : 20};
}

Expression matches(const Expression& text, std::string_view pattern) {
  return call("regexp_full_match", {text, string_literal(pattern)});
}

// Each engine accepts spellings that the other refuses or reads differently, so only the plain ones pass.
std::string plain_spelling(const Type& type) {
  const std::string date = R"(\d{4}-\d\d?-\d\d?)";
  const std::string time = R"([ T]([01]\d|2[0-3]):[0-5]\d:[0-5]\d(\.\d{1,6})?)";
  std::string decimal = R"([+-]?(\d+\.?\d*|\.\d+))";
  if (is_integer(type)) return R"([+-]?\d+)";
  if (is_decimal(type)) return decimal;
  if (is_floating(type)) return decimal + R"(([eE][+-]?\d+)?|-?Infinity|NaN)";
  if (type.kind == kBoolean) return "(?i:t|true|f|false|y|yes|n|no|0|1)";
  if (type.kind == kTimestampTz) return date + "(" + time + R"((Z|[+-](0\d|1[0-7]):[0-5]\d)?)?)";
  if (is_datetime(type)) return date + "(" + time + ")?";
  refuse_cast({kString}, type);
}

// A constant is checked at once, rather than at every write.
Expression datetime_literal(const std::string& text, const Type& type) {
  constexpr size_t kDateLength = 10;
  const bool has_zone = text.find_first_of("Z+-", kDateLength) != std::string::npos;
  const std::optional<int64_t> micros = has_zone && type.kind != kTimestampTz ? std::nullopt : parse_timestamp(text);
  if (!micros) untranslatable(format_text("The spelling '{}' for {}", text, with_article(to_string(type))));
  return literal(type.kind == kDate ? format_date(floor_div(*micros, kMicrosPerDay)) : format_timestamp(*micros),
                 held_as(type));
}

Expression from_string(const Expression& text, const Type& to) {
  if (to.kind == kBinary) return call("encode", {text});
  if (to.kind == kUuid) return cast(text, to);
  if (text.is_literal(kString) && is_datetime(to)) return datetime_literal(text.text, to);
  const Expression trimmed = call("trim", {text, string_literal(" ")});
  Expression value = cast(trimmed, held_as(to));
  if (to.kind == kTimestampTz) {
    value =
        call("case", {matches(trimmed, R"(.*(Z|[+-]\d\d:\d\d))"), from_column_value(cast(trimmed, to), to).sql, value});
  }
  return unless(call("not", {matches(trimmed, plain_spelling(to))}),
                format_text("A string is not {} in its plain spelling", with_article(to_string(to))), value);
}

Expression to_text(const Term& term) {
  const Type& from = term.type;
  if (is_datetime(from)) return if_printable_year(term.sql, cast(term.sql, {kString}));
  if (is_decimal(from) && from.precision == from.scale && from.precision < kMaxDecimalDigits) {
    return cast(cast(term.sql, {kDecimal, from.precision + 1, from.scale}), {kString});  // for the zero in 0.5
  }
  if (from.kind != kBoolean && !is_integer(from) && !(is_decimal(from) && from.precision > from.scale)) {
    refuse_cast(from, {kString});
  }
  return cast(term.sql, {kString});
}

Expression decimal_by_spelling(const Expression& value, const Type& to) {
  const Expression size = call("abs", {value});
  // DuckDB can misround a tiny number that is spelled with an exponent.
  const Expression is_tiny = call("<", {size, literal(format_text("4e-{}", to.scale + 1), {kDouble})});
  const Expression rounded = call("case", {is_tiny, cast(integer_literal(0), to), cast(cast(value, {kString}), to)});
  // From there on, the spelling depends on the version of Java.
  return unless(call(">", {size, literal("9007199254740992", {kDouble})}), "A DOUBLE past 2^53 is cast to DECIMAL",
                rounded);
}

// Spark rounds a binary fraction by its shortest decimal spelling, and a long decimal to the nearest binary fraction.
// DuckDB does the same only by way of text.
Expression between_numbers(const Term& term, const Type& to) {
  const Type& from = term.type;
  if (is_integer(to) && !is_integer(from)) return cast(call("trunc", {term.sql}), to);
  if (is_decimal(to) && is_floating(from)) return decimal_by_spelling(cast(term.sql, {kDouble}), to);
  if (is_floating(to) && is_decimal(from) && from.precision > (to.kind == kDouble ? 15 : 6)) {
    return cast(cast(term.sql, {kString}), to);
  }
  return cast(term.sql, to);
}

// Whether DuckDB's own cast gives Spark's value, as it must inside a struct, a list or a map.
bool casts_alike(const Type& from, const Type& to) {
  if (from.kind == kVoid) return true;
  if (!from.is_nested()) {
    return from == to || (is_integer(from) && is_numeric(to)) || (is_decimal(from) && is_decimal(to)) ||
           (to.kind == kDouble && is_numeric(from) && from.precision <= 15);
  }
  return from.kind == to.kind && std::ranges::equal(from.children, to.children, [&](const Field& a, const Field& b) {
           return (from.kind != kStruct || equals_ignoring_case(a.name, b.name)) && casts_alike(a.type, b.type);
         });
}

Expression converted(const Term& term, const Type& to) {
  const Type& from = term.type;
  if (from.kind == kVoid || (is_datetime(from) && is_datetime(to))) return cast(term.sql, held_as(to));
  if (from.kind == kString) return from_string(term.sql, to);
  if (to.kind == kString) return to_text(term);
  if (is_numeric(from) && is_numeric(to)) return between_numbers(term, to);
  if (is_numeric(from) && to.kind == kBoolean) return call("<>", {term.sql, integer_literal(0)});
  if (from.kind == kBoolean && is_numeric(to)) return cast(cast(term.sql, {kInt32}), to);
  if (from.kind == kTimestampTz && is_integer(to)) {
    const Expression micros = call("epoch_us", {call("date_trunc", {string_literal("second"), term.sql})});
    return cast(call("//", {micros, integer_literal(kMicrosPerSecond)}), to);
  }
  if (is_integer(from) && to.kind == kTimestampTz) {
    return call("make_timestamp", {call("*", {cast(term.sql, {kInt64}), integer_literal(kMicrosPerSecond)})});
  }
  if (!from.is_nested() || !casts_alike(from, to)) refuse_cast(from, to);
  return cast(term.sql, to);
}

Type wider(const Type& a, const Type& b) {
  if (a == b || b.kind == kVoid) return a;
  if (a.kind == kVoid) return b;
  if ((is_integer(a) && is_integer(b)) || (is_datetime(a) && is_datetime(b))) return a.kind > b.kind ? a : b;
  if (is_numeric(a) && is_numeric(b)) {
    if (is_floating(a) || is_floating(b)) return {kDouble};
    const Type left = as_decimal(a);
    const Type right = as_decimal(b);
    const int32_t scale = std::max(left.scale, right.scale);
    const int32_t precision = scale + std::max(left.precision - left.scale, right.precision - right.scale);
    if (precision <= kMaxDecimalDigits) return {kDecimal, precision, scale};
  }
  if (a.kind == kString && is_datetime(b)) return b;
  if (b.kind == kString && is_datetime(a)) return a;
  if (a.is_nested() && casts_alike(b, a) && casts_alike(a, b)) return a;
  if (a.kind == kList && b.kind == kList) {
    return {.kind = kList, .children = {{.name = "element", .type = wider(a.children[0].type, b.children[0].type)}}};
  }
  untranslatable(format_text("Mixing {} with {}", to_string(a), to_string(b)));
}

}  // namespace

Term from_column_value(Expression value, const Type& type) {
  if (type.kind == kTimestampTz) value = call("make_timestamp", {call("epoch_us", {std::move(value)})});
  return {std::move(value), type};
}

Expression to_column_value(const Term& term) {
  if (term.type.kind == kVoid) return term.sql;
  if (term.type.kind == kTimestampTz) return call("make_timestamptz", {call("epoch_us", {term.sql})});
  return term.sql.kind == Expression::Kind::kCast ? term.sql : cast(term.sql, term.type);
}

Term result_as(Expression value, const Type& type) { return {cast(std::move(value), held_as(type)), type}; }

Term convert(const Term& term, const Type& to) { return term.type == to ? term : Term{converted(term, to), to}; }

Type common_type(std::span<const Term> terms) {
  Type type;
  for (const Term& term : terms) type = wider(type, term.type);
  return type;
}

std::vector<Expression> convert_all(std::span<const Term> terms, const Type& to) {
  std::vector<Expression> values;
  for (const Term& term : terms) values.push_back(convert(term, to).sql);
  return values;
}

Type as_decimal_operand(const Term& term) {
  if (!term.sql.as_integer() || term.type.kind == kInt8) return as_decimal(term.type);
  return {kDecimal, static_cast<int32_t>(term.sql.text.size()) - (term.sql.text.starts_with('-') ? 1 : 0)};
}

Expression unless(Expression condition, std::string_view error, Expression value) {
  const Expression message = string_literal(format_text("{}, in an expression that is stored with the table", error));
  return call("case", {std::move(condition), call("error", {message}), std::move(value)});
}

Expression if_printable_year(const Expression& datetime, Expression value) {
  const Expression too_early = call("<", {datetime, literal("0001-01-01", {kDate})});
  const Expression too_late = call(">=", {datetime, literal("10000-01-01", {kDate})});
  return unless(call("or", {too_early, too_late}), "A year outside 1 to 9999 is made into text", std::move(value));
}

Expression Arguments::as(size_t index, TypeKind kind) const {
  const Type& from = terms[index].type;
  const Type to{kind};
  const bool is_implicit = from.kind == kind || from.kind == kVoid || (kind == kString && !from.is_nested()) ||
                           (is_integer(from) && is_integer(to)) || (is_numeric(from) && kind == kDouble) ||
                           ((is_datetime(from) || from.kind == kString) && is_datetime(to));
  if (!is_implicit) refuse();
  return convert(terms[index], to).sql;
}

const std::string& Arguments::string_constant(size_t index) const {
  if (!terms[index].sql.is_literal(kString)) {
    untranslatable(format_text("{} with anything but a string constant as argument {}", function, index + 1));
  }
  return terms[index].sql.text;
}

int64_t Arguments::integer_constant(size_t index) const {
  const std::optional<int64_t> value = terms[index].sql.as_integer();
  if (!value) untranslatable(format_text("{} with anything but a whole number as argument {}", function, index + 1));
  return *value;
}

void Arguments::refuse() const {
  std::vector<std::string> shown;
  for (const Term& term : terms) {
    const bool is_constant = term.sql.is_literal(kString) || term.sql.as_integer();
    shown.push_back(is_constant ? term.sql.text : to_string(term.type));
  }
  untranslatable(format_text("{}({})", function, join(shown, ", ")));
}

}  // namespace lakelet::dialect
