#include <charconv>
#include <cmath>
#include <limits>

#include "model/binary_text.h"
#include "model/calendar.h"
#include "model/decimal.h"
#include "model/format_text.h"
#include "model/schema.h"

namespace lakelet {
namespace {

template <typename Float>
std::string float_text(Float value) {
  if (std::isnan(value)) return "nan";
  const Float magnitude = std::abs(value);
  const bool plain = magnitude == 0 || (magnitude >= static_cast<Float>(1e-4) && magnitude < static_cast<Float>(1e16));
  std::string text(32, '\0');
  const auto notation = plain ? std::chars_format::fixed : std::chars_format::scientific;
  text.resize(
      static_cast<size_t>(std::to_chars(text.data(), text.data() + text.size(), value, notation).ptr - text.data()));
  return plain && text.find('.') == std::string::npos ? text + ".0" : text;
}

std::string date_text(int64_t days) {
  const CivilDate date = civil_from_days(days);
  const bool is_bc = date.year < 1;
  return format_text("{:04}-{:02}-{:02}{}", is_bc ? 1 - date.year : date.year, date.month, date.day,
                     is_bc ? " (BC)" : "");
}

std::string timestamp_text(int64_t value, const Type& type) {
  const int64_t per_micro = type.is_in_nanoseconds() ? 1000 : 1;
  const int64_t micros = floor_div(value, per_micro);
  const int64_t time = floor_mod(micros, kMicrosPerDay);
  std::string text = date_text(floor_div(micros, kMicrosPerDay)) + " ";
  if (const int64_t nanos = floor_mod(value, per_micro); nanos != 0) {
    text += format_text("{}{:03}", format_time(time, 6), nanos);
    text.resize(text.find_last_not_of('0') + 1);
  } else {
    text += format_time(time);
  }
  return type.kind == TypeKind::kTimestampTz || type.kind == TypeKind::kTimestampTzNs ? text + "+00" : text;
}

std::string integer_text(int64_t value, const Type& type) {
  if (type.kind == TypeKind::kTime) return format_time(value);
  if (type.kind != TypeKind::kDate && !type.is_timestamp()) return std::to_string(value);
  const int64_t infinity =
      type.is_timestamp() ? std::numeric_limits<int64_t>::max() : std::numeric_limits<int32_t>::max();
  if (value == infinity) return "infinity";
  if (value == -infinity) return "-infinity";
  return type.is_timestamp() ? timestamp_text(value, type) : date_text(value);
}

std::string binary_text(const std::string& bytes) {
  std::string text;
  for (const char c : bytes) {
    const auto byte = static_cast<unsigned char>(c);
    if (byte >= ' ' && byte <= '~' && c != '\\' && c != '\'' && c != '"') {
      text += c;
    } else {
      text += format_text("\\x{:02X}", byte);
    }
  }
  return text;
}

}  // namespace

std::string to_string(const Scalar& value, const Type& type) {
  if (const auto* flag = std::get_if<bool>(&value)) return *flag ? "true" : "false";
  if (const auto* integer = std::get_if<int64_t>(&value)) return integer_text(*integer, type);
  if (const auto* unscaled = std::get_if<Int128>(&value)) return format_decimal(*unscaled, type.scale);
  if (const auto* real = std::get_if<double>(&value)) {
    return type.kind == TypeKind::kFloat ? float_text(static_cast<float>(*real)) : float_text(*real);
  }
  if (const auto* bytes = std::get_if<std::string>(&value)) {
    if (type.kind == TypeKind::kString) return *bytes;
    return type.kind == TypeKind::kUuid ? format_uuid(*bytes) : binary_text(*bytes);
  }
  return "NULL";
}

}  // namespace lakelet
