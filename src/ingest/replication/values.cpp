#include "ingest/replication/values.h"

#include "model/calendar.h"
#include "model/decimal.h"

namespace lakelet::ingest {
namespace {

template <typename Number>
bool append_int(std::optional<Number> value, ColumnBuilder& column) {
  if (value) column.append_int(*value);
  return value.has_value();
}

template <typename Number>
bool append_double(std::optional<Number> value, ColumnBuilder& column) {
  if (value) column.append_double(*value);
  return value.has_value();
}

}  // namespace

bool append_plain(std::string_view text, const Type& type, ColumnBuilder& column) {
  switch (type.kind) {
    case TypeKind::kBoolean:
      if (text != "t" && text != "f" && text != "1" && text != "0") return false;
      column.append_bool(text == "t" || text == "1");
      return true;
    case TypeKind::kInt8:
      return append_int(parse_number<int8_t>(text), column);
    case TypeKind::kInt16:
      return append_int(parse_number<int16_t>(text), column);
    case TypeKind::kInt32:
      return append_int(parse_number<int32_t>(text), column);
    case TypeKind::kInt64:
      return append_int(parse_number<int64_t>(text), column);
    case TypeKind::kFloat:
      return append_double(parse_number<float>(text), column);
    case TypeKind::kDouble:
      return append_double(parse_number<double>(text), column);
    case TypeKind::kDecimal: {
      const std::optional<Int128> unscaled = parse_decimal(text, type.precision, type.scale);
      if (unscaled) column.append_decimal(*unscaled);
      return unscaled.has_value();
    }
    case TypeKind::kDate:
      return append_int(parse_date(text), column);
    case TypeKind::kTimestamp:
    case TypeKind::kTimestampTz:
      return append_int(parse_timestamp(text), column);
    case TypeKind::kString:
    case TypeKind::kBinary:
      column.append_string(text);
      return true;
    default:
      return false;
  }
}

Type decimal_or_text(int32_t precision, int32_t scale) {
  if (precision > kMaxDecimalDigits) return {.kind = TypeKind::kString};
  return {.kind = TypeKind::kDecimal, .precision = precision, .scale = scale};
}

}  // namespace lakelet::ingest
