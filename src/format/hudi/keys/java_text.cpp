#include "format/hudi/keys/java_text.h"

#include "model/calendar.h"
#include "model/code_points.h"
#include "model/decimal.h"
#include "model/java_text.h"

namespace lakelet::hudi {
namespace {

// BigDecimal.toString() turns to an exponent below 10^-6.
std::string printed_decimal(Int128 unscaled, int32_t scale) {
  std::string digits = format_decimal(unscaled < 0 ? -unscaled : unscaled, 0);
  const int64_t exponent = std::ssize(digits) - 1 - scale;
  if (exponent >= -6) return format_decimal(unscaled, scale);
  if (digits.size() > 1) digits.insert(1, ".");
  return (unscaled < 0 ? "-" : "") + digits + 'E' + std::to_string(exponent);
}

}  // namespace

bool is_printable(const Type& type) {
  return has_one_spelling(type) || type.is_floating() || type.is_timestamp() || type.kind == TypeKind::kTime;
}

bool has_one_spelling(const Type& type) {
  return type.is_integer() || type.kind == TypeKind::kString || type.kind == TypeKind::kDate ||
         type.kind == TypeKind::kBoolean || type.kind == TypeKind::kDecimal;
}

std::string printed(const Scalar& value, const Type& type) {
  switch (type.kind) {
    case TypeKind::kString:
      return std::get<std::string>(value);
    case TypeKind::kBoolean:
      return std::get<bool>(value) ? "true" : "false";
    case TypeKind::kDate:
      return format_date(std::get<int64_t>(value));
    case TypeKind::kDecimal:
      return printed_decimal(std::get<Int128>(value), type.scale);
    case TypeKind::kFloat:
      return java_text(static_cast<float>(std::get<double>(value)));
    case TypeKind::kDouble:
      return java_text(std::get<double>(value));
    default:
      return std::to_string(std::get<int64_t>(value));
  }
}

uint32_t java_hash(std::string_view text) {
  constexpr uint32_t kFirstOfTwoUnits = 0x10000;
  uint32_t hash = 0;
  while (!text.empty()) {
    uint32_t code = take_code_point(text);
    if (code >= kFirstOfTwoUnits) {
      hash = (31 * hash) + 0xD800 + ((code - kFirstOfTwoUnits) >> 10);
      code = 0xDC00 + (code & 0x3FF);
    }
    hash = (31 * hash) + code;
  }
  return hash;
}

}  // namespace lakelet::hudi
