#include "format/iceberg/metadata/values.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "format/iceberg/metadata/json_parts.h"
#include "model/binary_text.h"
#include "model/calendar.h"
#include "model/decimal.h"

namespace lakelet::iceberg {
namespace {

constexpr size_t kUuidBytes = 16;
constexpr int64_t kNanosPerMicro = 1000;

template <typename T>
std::string bytes_of(T value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

template <typename T>
T load(std::string_view bytes) {
  T value;
  std::memcpy(&value, bytes.data(), sizeof value);
  return value;
}

std::optional<Scalar> midnight_of(int64_t days, const Type& type) {
  int64_t value = 0;
  const int64_t per_day = kMicrosPerDay * (type.is_in_nanoseconds() ? kNanosPerMicro : 1);
  if (__builtin_mul_overflow(days, per_day, &value)) return std::nullopt;
  return value;
}

std::optional<Scalar> decimal_from_bytes(std::string_view bytes) {
  if (bytes.empty() || bytes.size() > sizeof(Int128)) return std::nullopt;
  Int128 value = static_cast<int8_t>(bytes.front());
  for (const char byte : bytes.substr(1)) value = (value * 256) + static_cast<uint8_t>(byte);
  return value;
}

std::string timestamp_to_text(int64_t value, const Type& type) {
  const int64_t micros = type.is_in_nanoseconds() ? floor_div(value, kNanosPerMicro) : value;
  std::string text = format_timestamp(micros, {.separator = 'T', .fraction_digits = 6});
  if (type.is_in_nanoseconds()) text += format_text("{:03}", floor_mod(value, kNanosPerMicro));
  return type.kind == TypeKind::kTimestampTz || type.kind == TypeKind::kTimestampTzNs ? text + "+00:00" : text;
}

std::optional<Scalar> timestamp_from_text(std::string_view text, const Type& type) {
  const std::optional<int64_t> micros = parse_timestamp(text);
  if (!micros || !type.is_in_nanoseconds()) return micros;
  std::string_view fraction = text.substr(std::min(text.find('.'), text.size() - 1) + 1);
  fraction = fraction.substr(0, fraction.find_first_not_of("0123456789"));
  Int128 nanos = *micros;
  for (size_t i = 6; i < 9; ++i) nanos = (nanos * 10) + (i < fraction.size() ? fraction[i] - '0' : 0);
  if (nanos != static_cast<int64_t>(nanos)) return std::nullopt;
  return static_cast<int64_t>(nanos);
}

std::optional<Scalar> from_text(std::string_view text, const Type& type) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  if (type.is_timestamp()) return timestamp_from_text(text, type);
  switch (type.kind) {
    case TypeKind::kFloat:
    case TypeKind::kDouble:
      if (text == "NaN") return std::numeric_limits<double>::quiet_NaN();
      if (text == "Infinity" || text == "-Infinity") return text.starts_with('-') ? -kInfinity : kInfinity;
      return std::nullopt;
    case TypeKind::kDecimal:
      return parse_decimal(text, type.precision, type.scale);
    case TypeKind::kDate:
      return parse_date(text);
    case TypeKind::kTime:
      return parse_timestamp("1970-01-01T" + std::string(text));
    case TypeKind::kString:
      return std::string(text);
    case TypeKind::kBinary:
      return from_hex(text);
    case TypeKind::kFixed:
      return std::ssize(text) == 2 * int64_t{type.precision} ? from_hex(text) : std::nullopt;
    case TypeKind::kUuid:
      return parse_uuid(text);
    default:
      return std::nullopt;
  }
}

}  // namespace

std::string value_to_bytes(const Scalar& value, const Type& type) {
  if (const auto* flag = std::get_if<bool>(&value)) return bytes_of<uint8_t>(*flag ? 1 : 0);
  if (const auto* unscaled = std::get_if<Int128>(&value)) return decimal_to_bytes(*unscaled);
  if (const auto* real = std::get_if<double>(&value))
    return type.kind == TypeKind::kFloat ? bytes_of(static_cast<float>(*real)) : bytes_of(*real);
  if (const auto* integer = std::get_if<int64_t>(&value)) {
    const bool is_long = type.kind == TypeKind::kInt64 || type.kind == TypeKind::kTime || type.is_timestamp();
    return is_long ? bytes_of(*integer) : bytes_of(static_cast<int32_t>(*integer));
  }
  return std::get<std::string>(value);
}

std::optional<Scalar> value_from_bytes(std::string_view bytes, const Type& type) {
  const size_t size = bytes.size();
  if (type.is_integer() || type.kind == TypeKind::kDate) {
    if (size == sizeof(int32_t)) return int64_t{load<int32_t>(bytes)};
    if (size == sizeof(int64_t) && type.kind == TypeKind::kInt64) return load<int64_t>(bytes);
  } else if (type.is_timestamp() || type.kind == TypeKind::kTime) {
    if (size == sizeof(int64_t)) return load<int64_t>(bytes);
    const bool may_have_been_date = type.kind == TypeKind::kTimestamp || type.kind == TypeKind::kTimestampNs;
    if (size == sizeof(int32_t) && may_have_been_date) return midnight_of(load<int32_t>(bytes), type);
  } else if (type.is_floating()) {
    if (size == sizeof(float)) return double{load<float>(bytes)};
    if (size == sizeof(double) && type.kind == TypeKind::kDouble) return load<double>(bytes);
  } else if (type.kind == TypeKind::kBoolean) {
    if (size == 1) return bytes.front() != 0;
  } else if (type.kind == TypeKind::kDecimal) {
    return decimal_from_bytes(bytes);
  } else if (type.kind == TypeKind::kString || type.kind == TypeKind::kBinary || type.kind == TypeKind::kFixed ||
             (type.kind == TypeKind::kUuid && size == kUuidBytes)) {
    return std::string(bytes);
  }
  return std::nullopt;
}

std::string value_to_json(const Scalar& value, const Type& type) {
  const auto quoted = [](std::string_view text) { return JsonWriter().string(text).take(); };
  if (is_null(value)) return "null";
  if (const auto* real = std::get_if<double>(&value); real != nullptr && !std::isfinite(*real)) {
    if (std::isnan(*real)) return quoted("NaN");
    return quoted(*real < 0 ? "-Infinity" : "Infinity");
  }
  if (type.is_timestamp()) return quoted(timestamp_to_text(std::get<int64_t>(value), type));
  switch (type.kind) {
    case TypeKind::kDate:
      return quoted(format_date(std::get<int64_t>(value)));
    case TypeKind::kTime:
      return quoted(format_time(std::get<int64_t>(value), 6));
    case TypeKind::kBinary:
    case TypeKind::kFixed:
      return quoted(to_hex(std::get<std::string>(value)));
    case TypeKind::kDecimal:
    case TypeKind::kString:
    case TypeKind::kUuid:
      return quoted(to_string(value, type));
    default:
      return to_string(value, type);
  }
}

std::optional<Scalar> read_value(json::Value value, const Type& type) {
  if (value.is_null()) return Scalar{};
  if (value.is_string()) return from_text(std::string_view(value), type);
  if (value.is_bool() && type.kind == TypeKind::kBoolean) return bool(value);
  if (value.is_number() && type.is_floating())
    return type.kind == TypeKind::kFloat ? double{static_cast<float>(double(value))} : double(value);
  if (value.is_number() && type.kind == TypeKind::kDecimal) return from_text(simdjson::minify(value), type);
  if (value.is_int64() && type.is_integer()) {
    const auto integer = int64_t(value);
    if (type.kind == TypeKind::kInt64 || integer == static_cast<int32_t>(integer)) return integer;
  }
  return std::nullopt;
}

std::optional<Scalar> value_from_json(std::string_view json, const Type& type) {
  simdjson::dom::parser parser;
  simdjson::dom::element value;
  if (parser.parse(json.data(), json.size()).get(value) != simdjson::SUCCESS) return std::nullopt;
  return read_value(value, type);
}

}  // namespace lakelet::iceberg
