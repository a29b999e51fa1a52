#include "format/delta/files/values.h"

#include <algorithm>
#include <cmath>

#include "format/delta/files/file_action.h"
#include "format/delta/metadata/hidden_columns.h"
#include "format/delta/metadata/properties.h"
#include "format/delta/metadata/schema_json.h"
#include "format/utf8.h"
#include "model/calendar.h"
#include "model/decimal.h"
#include "model/field_references.h"
#include "model/format_text.h"
#include "model/percent_encoding.h"
#include "model/text.h"

namespace lakelet::delta {
namespace {

constexpr size_t kLongestSegment = 200;
constexpr size_t kLongestFolder = 600;

std::optional<Scalar> parse_whole_number(std::string_view text, int bits) {
  std::optional<Int128> value = parse_integer(text);
  // Some writers spell whole numbers as "2021.0".
  if (!value) value = parse_decimal(text, kMaxDecimalDigits, 0);
  const Int128 limit = Int128{1} << (bits - 1);
  if (!value || *value < -limit || *value >= limit) return std::nullopt;
  return static_cast<int64_t>(*value);
}

std::string format_float(double value, TypeKind kind) {
  if (std::isnan(value)) return "NaN";
  if (std::isinf(value)) return value > 0 ? "Infinity" : "-Infinity";
  std::string text = kind == TypeKind::kFloat ? format_text("{}", static_cast<float>(value)) : format_text("{}", value);
  return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
}

std::string format_value(const Scalar& value, const Type& type) {
  if (const auto* text = std::get_if<std::string>(&value)) return *text;
  if (const auto* flag = std::get_if<bool>(&value)) return *flag ? "true" : "false";
  if (const auto* real = std::get_if<double>(&value)) return format_float(*real, type.kind);
  if (const auto* unscaled = std::get_if<Int128>(&value)) return format_decimal(*unscaled, type.scale);
  const int64_t number = std::get<int64_t>(value);
  if (type.kind == TypeKind::kDate) return format_date(number);
  if (type.kind == TypeKind::kTimestamp) return format_timestamp(number, {.fraction_digits = 6});
  if (type.kind == TypeKind::kTimestampTz)
    return format_timestamp(number, {.separator = 'T', .fraction_digits = 6}) + "Z";
  return std::to_string(number);
}

std::string_view find_value(std::string_view values, std::string_view name) {
  std::string_view found;
  for (PackedMap map(values); const auto entry = map.next();) {
    if (entry->first == name) return entry->second.value_or("");
    if (equals_ignoring_case(entry->first, name)) found = entry->second.value_or("");
  }
  return found;
}

bool lies_in_portable_year(TransformKind transform, const Scalar& value, const Type& type) {
  if (transform == TransformKind::kIdentity) return has_portable_year(value, type);
  const auto start_of = [&](int64_t year) {
    return lakelet::apply({transform}, {.kind = TypeKind::kTimestamp}, days_from_civil({.year = year}) * kMicrosPerDay);
  };
  return value >= start_of(1) && value < start_of(10000);
}

// Rules are tested on the value that was given, so they say nothing of the NULL that would be stored for it.
bool has_rule(const TableMetadata& table, const Field& column) {
  const auto checks = [&](const CheckConstraint& check) { return refers_to(check.condition, {column.name}); };
  const auto derives = [&](const Field& other) {
    return other.generated_as && refers_to(*other.generated_as, {column.name});
  };
  return !column.nullable || invariant_of(column) || std::ranges::any_of(table.checks, checks) ||
         std::ranges::any_of(table.schema.fields, derives);
}

std::optional<std::string> format_partition_value(const TableFolder& folder, const TableMetadata& table,
                                                  const Field& field, TransformKind transform, const Scalar& value) {
  const auto refuse = [&](std::string_view what) {
    folder.refuse(ErrorKind::kInvalid,
                  "the partition column '{}' cannot hold {}. Change the value, or partition by another column.",
                  field.name, what);
  };
  if (is_null(value)) return std::nullopt;
  if (!lies_in_portable_year(transform, value, field.type)) refuse("a year outside 1 to 9999");
  std::string text = format_value(to_column_value(transform, value), field.type);
  if (!is_utf8(text)) refuse("bytes that are not UTF-8");
  if (!text.empty()) return text;
  if (has_rule(table, field))
    refuse("an empty value, which Delta stores as NULL, while a constraint or a generated column depends on it");
  return std::nullopt;
}

}  // namespace

std::optional<Scalar> parse_value(std::string_view text, const Type& type) {
  switch (type.kind) {
    case TypeKind::kBoolean:
      return parse_flag(text);
    case TypeKind::kInt8:
      return parse_whole_number(text, 8);
    case TypeKind::kInt16:
      return parse_whole_number(text, 16);
    case TypeKind::kInt32:
      return parse_whole_number(text, 32);
    case TypeKind::kInt64:
      return parse_whole_number(text, 64);
    case TypeKind::kFloat:
      return parse_number<float>(text);
    case TypeKind::kDouble:
      return parse_number<double>(text);
    case TypeKind::kDecimal:
      return parse_decimal(text, type.precision, type.scale);
    case TypeKind::kDate:
      return parse_date(text);
    case TypeKind::kTimestamp:
    case TypeKind::kTimestampTz:
      return parse_timestamp(text);
    case TypeKind::kString:
    case TypeKind::kBinary:
      return std::string(text);
    default:
      return std::nullopt;
  }
}

bool has_portable_year(const Scalar& value, const Type& type) {
  if (type.kind != TypeKind::kDate && !type.is_timestamp()) return true;
  const int64_t days = floor_div(std::get<int64_t>(value), type.is_timestamp() ? kMicrosPerDay : 1);
  return days >= days_from_civil({.year = 1}) && days < days_from_civil({.year = 10000});
}

Partition parse_partition(const TableFolder& folder, const TableMetadata& table, std::string_view values) {
  Partition partition;
  for (const PartitionField& part : table.current_spec().fields) {
    const Field& field = partition_column(table, part);
    const std::string_view text = find_value(values, field.stored_name);
    std::optional<Scalar> value = text.empty() ? Scalar() : parse_value(text, field.type);
    if (value) value = to_transform_value(part.transform.kind, std::move(*value));
    // Some writers log the folder's name for NULL.
    if (!value && text == "__HIVE_DEFAULT_PARTITION__") value.emplace();
    if (!value) {
      folder.refuse(ErrorKind::kCorrupt,
                    "the value '{}' of the partition column '{}' is no {}. Restore the log from a copy.", text,
                    field.name, to_string(part.transform, to_string(table.schema.find(part.source)->type)));
    }
    partition.values.push_back(std::move(*value));
  }
  return partition;
}

std::string format_partition(const TableFolder& folder, const TableMetadata& table, const Partition& partition) {
  const std::vector<PartitionField>& parts = table.current_spec().fields;
  if (parts.size() != partition.values.size())
    folder.refuse(ErrorKind::kInternal, "a file does not fit the partitioning.");
  std::string values;
  for (size_t index = 0; index < parts.size(); ++index) {
    const Field& field = partition_column(table, parts[index]);
    PackedMap::pack(values, field.stored_name,
                    format_partition_value(folder, table, field, parts[index].transform.kind, partition.values[index]));
  }
  return values;
}

std::optional<std::string> partition_folder(std::string_view values) {
  std::string folder;
  for (PackedMap map(values); const auto entry = map.next();) {
    const std::string segment = percent_encode(entry->first, "") + "=" +
                                percent_encode(entry->second.value_or("__HIVE_DEFAULT_PARTITION__"), "");
    folder += segment + "/";
    if (segment.size() > kLongestSegment || folder.size() > kLongestFolder) return std::nullopt;
  }
  return folder;
}

}  // namespace lakelet::delta
