#include "model/partition.h"

#include <bit>
#include <cstring>
#include <string_view>

#include "model/calendar.h"
#include "model/code_points.h"
#include "model/decimal.h"
#include "model/error.h"
#include "model/format_text.h"

namespace lakelet {
namespace {

static_assert(std::endian::native == std::endian::little);

// MurmurHash3, x86 32-bit, with seed 0 (Iceberg specification, appendix B).
uint32_t murmur3(std::string_view bytes) {
  const auto scrambled = [](std::string_view word) {
    uint32_t value = 0;
    std::memcpy(&value, word.data(), word.size());
    return std::rotl(value * 0xCC9E2D51U, 15) * 0x1B873593U;
  };
  uint32_t hash = 0;
  std::string_view rest = bytes;
  for (; rest.size() >= 4; rest.remove_prefix(4)) {
    hash = (std::rotl(hash ^ scrambled(rest.substr(0, 4)), 13) * 5) + 0xE6546B64U;
  }
  if (!rest.empty()) hash ^= scrambled(rest);
  hash ^= static_cast<uint32_t>(bytes.size());
  hash = (hash ^ (hash >> 16)) * 0x85EBCA6BU;
  hash = (hash ^ (hash >> 13)) * 0xC2B2AE35U;
  return hash ^ (hash >> 16);
}

int64_t micros_of(int64_t value, const Type& type) { return type.is_in_nanoseconds() ? floor_div(value, 1000) : value; }

int64_t days_of(int64_t value, const Type& type) {
  return type.kind == TypeKind::kDate ? value : floor_div(micros_of(value, type), kMicrosPerDay);
}

uint32_t hash_of(const Scalar& value, const Type& type) {
  if (const auto* bytes = std::get_if<std::string>(&value)) return murmur3(*bytes);
  if (const auto* unscaled = std::get_if<Int128>(&value)) return murmur3(decimal_to_bytes(*unscaled));
  const int64_t integer = micros_of(std::get<int64_t>(value), type);
  return murmur3({reinterpret_cast<const char*>(&integer), sizeof integer});
}

Scalar truncated(const Scalar& value, const Type& type, int32_t width) {
  if (const auto* bytes = std::get_if<std::string>(&value)) {
    const auto kept = static_cast<size_t>(width);
    return bytes->substr(0, type.kind == TypeKind::kString ? prefix_bytes(*bytes, kept) : kept);
  }
  if (const auto* unscaled = std::get_if<Int128>(&value)) return *unscaled - floor_mod(*unscaled, width);
  // At the very bottom of a type the result wraps around, as it does in Java.
  const Int128 integer = std::get<int64_t>(value);
  const Int128 result = integer - floor_mod(integer, width);
  return type.kind == TypeKind::kInt64 ? static_cast<int64_t>(result) : int64_t{static_cast<int32_t>(result)};
}

}  // namespace

std::string to_string(const Transform& transform, const std::string& column) {
  switch (transform.kind) {
    case TransformKind::kIdentity:
      return column;
    case TransformKind::kBucket:
      return format_text("bucket({}, {})", transform.width, column);
    case TransformKind::kTruncate:
      return format_text("truncate({}, {})", transform.width, column);
    case TransformKind::kYear:
      return "year(" + column + ")";
    case TransformKind::kMonth:
      return "month(" + column + ")";
    case TransformKind::kDay:
      return "day(" + column + ")";
    case TransformKind::kHour:
      return "hour(" + column + ")";
    case TransformKind::kVoid:
      return "void(" + column + ")";
    case TransformKind::kUnknown:
      break;
  }
  return "unknown(" + column + ")";
}

std::string Partition::identity() const {
  std::string bytes = std::to_string(spec_id);
  const auto append = [&](const auto& fixed) { bytes.append(reinterpret_cast<const char*>(&fixed), sizeof fixed); };
  for (const Scalar& value : values) {
    bytes.push_back(static_cast<char>(value.index()));
    std::visit(
        [&]<typename T>(const T& held) {
          if constexpr (std::is_same_v<T, std::string>) {
            append(held.size());
            bytes += held;
          } else if constexpr (!std::is_same_v<T, std::monostate>) {
            append(held);
          }
        },
        value);
  }
  return bytes;
}

bool applies_to(const Transform& transform, const Type& source) {
  const TypeKind kind = source.kind;
  const bool is_primitive = !source.is_nested() && kind != TypeKind::kVariant;
  switch (transform.kind) {
    case TransformKind::kIdentity:
      return is_primitive;
    case TransformKind::kBucket:
      return transform.width > 0 && is_primitive && !source.is_floating() && kind != TypeKind::kBoolean &&
             kind != TypeKind::kVoid;
    case TransformKind::kTruncate:
      return transform.width > 0 && (source.is_integer() || kind == TypeKind::kDecimal || kind == TypeKind::kString ||
                                     kind == TypeKind::kBinary);
    case TransformKind::kYear:
    case TransformKind::kMonth:
    case TransformKind::kDay:
      return kind == TypeKind::kDate || source.is_timestamp();
    case TransformKind::kHour:
      return source.is_timestamp();
    case TransformKind::kVoid:
      return true;
    case TransformKind::kUnknown:
      break;
  }
  return false;
}

Type result_type(const Transform& transform, const Type& source) {
  if (transform.kind == TransformKind::kUnknown) {
    fail(ErrorKind::kUnsupported,
         "The table is partitioned by a transform that Lakelet does not know. It can only be read.");
  }
  if (!applies_to(transform, source)) {
    fail(ErrorKind::kInvalid, "A table cannot be partitioned by {}. Choose another column, transform or width.",
         to_string(transform, to_string(source)));
  }
  switch (transform.kind) {
    case TransformKind::kTruncate:
      if (source.kind == TypeKind::kInt8 || source.kind == TypeKind::kInt16) return {.kind = TypeKind::kInt32};
      return source;
    case TransformKind::kIdentity:
    case TransformKind::kVoid:
      return source;
    case TransformKind::kDay:
      return {.kind = TypeKind::kDate};
    default:
      return {.kind = TypeKind::kInt32};
  }
}

Scalar apply(const Transform& transform, const Type& source, const Scalar& value) {
  if (is_null(value)) return {};
  switch (transform.kind) {
    case TransformKind::kIdentity:
      return value;
    case TransformKind::kBucket:
      return int64_t{hash_of(value, source) & 0x7FFF'FFFFU} % transform.width;
    case TransformKind::kTruncate:
      return truncated(value, source, transform.width);
    case TransformKind::kYear:
      return civil_from_days(days_of(std::get<int64_t>(value), source)).year - 1970;
    case TransformKind::kMonth: {
      const CivilDate date = civil_from_days(days_of(std::get<int64_t>(value), source));
      return ((date.year - 1970) * 12) + date.month - 1;
    }
    case TransformKind::kDay:
      return days_of(std::get<int64_t>(value), source);
    case TransformKind::kHour:
      return floor_div(micros_of(std::get<int64_t>(value), source), kMicrosPerHour);
    case TransformKind::kVoid:
      return {};
    case TransformKind::kUnknown:
      break;
  }
  fail(ErrorKind::kInternal, "A value was partitioned by an unknown transform.");
}

}  // namespace lakelet
