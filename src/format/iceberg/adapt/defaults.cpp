#include "format/iceberg/adapt/defaults.h"

#include <cmath>
#include <string_view>

#include "format/iceberg/adapt/properties.h"
#include "format/iceberg/metadata/values.h"
#include "model/calendar.h"
#include "model/decimal.h"
#include "model/format_text.h"
#include "model/text.h"

namespace lakelet::iceberg {
namespace {

std::string in_quotes(std::string_view text) {
  std::string sql = "'";
  for (const char character : text) {
    if (character == '\'' || character == '\\') sql += '\\';
    sql += character;
  }
  return sql + "'";
}

std::optional<std::string> unquoted(std::string_view sql) {
  if (sql.size() < 2 || sql.front() != '\'' || sql.back() != '\'') return std::nullopt;
  sql = sql.substr(1, sql.size() - 2);
  std::string text;
  for (size_t i = 0; i < sql.size(); ++i) {
    if (sql[i] == '\'') return std::nullopt;
    if (sql[i] == '\\') {
      ++i;
      if (i == sql.size() || (sql[i] != '\'' && sql[i] != '\\')) return std::nullopt;
    }
    text += sql[i];
  }
  return text;
}

std::string hexadecimal(std::string_view bytes) {
  std::string digits;
  for (const char byte : bytes) digits += format_text("{:02X}", static_cast<unsigned>(static_cast<uint8_t>(byte)));
  return digits;
}

// Spark's name for a type whose values it has no literals for. Empty for the other types.
std::string cast_target(const Type& type) {
  switch (type.kind) {
    case TypeKind::kFloat:
      return "FLOAT";
    case TypeKind::kDouble:
      return "DOUBLE";
    case TypeKind::kDecimal:
      return format_text("DECIMAL({}, {})", type.precision, type.scale);
    case TypeKind::kDate:
      return "DATE";
    case TypeKind::kTimestamp:
      return "TIMESTAMP_NTZ";
    case TypeKind::kTimestampTz:
      return "TIMESTAMP";
    default:
      return "";
  }
}

std::string to_sql(const Scalar& value, const Type& type) {
  if (type.kind == TypeKind::kBinary || type.kind == TypeKind::kFixed)
    return "X'" + hexadecimal(std::get<std::string>(value)) + "'";
  std::string text = type.kind == TypeKind::kTimestampTz ? format_timestamp(std::get<int64_t>(value)) + "+00:00"
                                                         : to_string(value, type);
  if (type.kind == TypeKind::kBoolean || type.is_integer()) return text;
  const std::string target = cast_target(type);
  return target.empty() ? in_quotes(text) : format_text("CAST({} AS {})", in_quotes(text), target);
}

// The text of a number, with or without quotes and a suffix.
std::string number_text(std::string_view sql) {
  for (const std::string_view suffix : {"BD", "D", "L"}) {
    if (sql.ends_with(suffix)) return std::string(sql.substr(0, sql.size() - suffix.size()));
  }
  return unquoted(sql).value_or(std::string(sql));
}

template <typename Floating>
std::optional<Scalar> floating_value(const std::string& text) {
  const std::optional<Floating> value = parse_number<Floating>(text);
  if (!value || !std::isfinite(*value)) return std::nullopt;
  return double{*value};
}

template <typename T>
std::optional<Scalar> as_scalar(const std::optional<T>& value) {
  return value ? std::optional<Scalar>(*value) : std::nullopt;
}

// A time with a zone means another value without one, and the other way round it depends on the session.
std::optional<Scalar> timestamp_value(const std::string& text, bool is_zoned) {
  const bool has_zone = text.find_first_of("Z+-", std::string_view("1970-01-01").size()) != std::string::npos;
  return has_zone == is_zoned ? as_scalar(parse_timestamp(text)) : std::nullopt;
}

// A struct's is made of those of its fields. A write that needs any other is refused, under this function's name.
std::string nested_default(const Field& field) {
  if (field.type.kind != TypeKind::kStruct || field.native.at(kWriteDefaultKey) != "{}")
    return "iceberg_collection_default()";
  std::vector<std::string> arguments;
  for (const Field& child : field.type.children) {
    const std::optional<StoredExpression> value = native_write_default(child);
    arguments.push_back(to_sql(child.name, {TypeKind::kString}) + ", " + (value ? value->spark_sql : "NULL"));
  }
  return "named_struct(" + join(arguments, ", ") + ")";
}

}  // namespace

std::optional<StoredExpression> native_write_default(const Field& field) {
  const auto json = field.native.find(kWriteDefaultKey);
  if (json == field.native.end() || json->second == "null") return std::nullopt;
  if (field.type.is_nested()) return StoredExpression{nested_default(field)};
  const std::optional<Scalar> value = value_from_json(json->second, field.type);
  if (!value || is_null(*value)) return std::nullopt;
  return StoredExpression{to_sql(*value, field.type)};
}

std::optional<Scalar> literal_value(const StoredExpression& expression, const Type& type) {
  constexpr std::string_view kCast = "CAST(";
  std::string_view sql = expression.spark_sql;
  const std::string target = type.kind == TypeKind::kInt64 ? "BIGINT" : cast_target(type);
  if (const std::string end = " AS " + target + ")"; sql.starts_with(kCast) && sql.ends_with(end))
    sql = sql.substr(kCast.size(), sql.size() - kCast.size() - end.size());

  const std::optional<std::string> text = unquoted(sql);
  switch (type.kind) {
    case TypeKind::kBoolean:
      return sql == "true" || sql == "false" ? std::optional<Scalar>(sql == "true") : std::nullopt;
    case TypeKind::kInt32:
    case TypeKind::kInt64: {
      const std::optional<int64_t> value = parse_integer(number_text(sql));
      return value && (type.kind == TypeKind::kInt64 || *value == static_cast<int32_t>(*value)) ? as_scalar(value)
                                                                                                : std::nullopt;
    }
    case TypeKind::kFloat:
      return floating_value<float>(number_text(sql));
    case TypeKind::kDouble:
      return floating_value<double>(number_text(sql));
    case TypeKind::kDecimal:
      return as_scalar(parse_decimal(number_text(sql), type.precision, type.scale));
    case TypeKind::kString:
      return as_scalar(text);
    case TypeKind::kDate:
      return text ? as_scalar(parse_date(*text)) : std::nullopt;
    case TypeKind::kTimestamp:
    case TypeKind::kTimestampTz:
      return text ? timestamp_value(*text, type.kind == TypeKind::kTimestampTz) : std::nullopt;
    case TypeKind::kBinary: {
      const std::optional<std::string> digits = sql.starts_with('X') ? unquoted(sql.substr(1)) : std::nullopt;
      return digits ? value_from_json('"' + *digits + '"', type) : std::nullopt;
    }
    default:
      return std::nullopt;
  }
}

}  // namespace lakelet::iceberg
