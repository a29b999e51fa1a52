#include "codec/stored_field.h"

#include <simdjson.h>

#include <algorithm>

#include "model/calendar.h"
#include "model/column_builder.h"
#include "model/decimal.h"
#include "model/error.h"
#include "model/text.h"

namespace lakelet {
namespace {

constexpr int64_t kNanosPerMicro = 1000;
constexpr size_t kUuidBytes = 16;

std::optional<size_t> find_named(std::span<const StoredField> siblings, std::string_view name) {
  std::optional<size_t> in_other_case;
  for (size_t i = 0; i < siblings.size(); ++i) {
    if (siblings[i].name == name) return i;
    if (!in_other_case && equals_ignoring_case(siblings[i].name, name)) in_other_case = i;
  }
  return in_other_case;
}

bool holds_bytes(const Type& type) {
  return type.kind == TypeKind::kString || type.kind == TypeKind::kBinary || type.kind == TypeKind::kFixed ||
         type.kind == TypeKind::kUuid;
}

// What a stored value is multiplied by, or nullopt if the types do not convert. Whether a timestamp has a zone is not
// compared, since older writers do not say.
std::optional<Int128> factor_between(const Type& from, const Type& to) {
  const int64_t ticks_per_micro = to.is_in_nanoseconds() ? kNanosPerMicro : 1;
  if (from.is_timestamp() && to.is_timestamp()) {
    if (!from.is_in_nanoseconds()) return ticks_per_micro;
    return to.is_in_nanoseconds() ? std::optional<Int128>(1) : std::nullopt;
  }
  if (from.kind == TypeKind::kDate && (to.kind == TypeKind::kTimestamp || to.kind == TypeKind::kTimestampNs))
    return kMicrosPerDay * ticks_per_micro;
  if (from.is_integer() && to.is_integer()) return 1;
  if (holds_bytes(from) && holds_bytes(to)) return 1;
  if (from.kind == TypeKind::kDecimal && (from.scale < 0 || from.precision <= 0)) return std::nullopt;
  if (to.is_nested() || !widens_to(from, to)) return std::nullopt;
  return to.kind == TypeKind::kDecimal ? power_of_ten(to.scale - from.scale) : 1;
}

}  // namespace

std::optional<size_t> find_stored(std::span<const StoredField> siblings, const Field& field, bool file_has_ids) {
  if (field.type.kind == TypeKind::kVoid) return std::nullopt;
  if (!field.stored_id) return find_named(siblings, field.stored_name.empty() ? field.name : field.stored_name);
  const std::vector<std::string>& names = field.mapped_names;
  for (size_t i = 0; i < siblings.size(); ++i) {
    const bool is_mapped = !file_has_ids && std::find(names.begin(), names.end(), siblings[i].name) != names.end();
    if (is_mapped || siblings[i].id == field.stored_id) return i;
  }
  return std::nullopt;
}

Field variant_as_stored(const Field& variant, std::span<const StoredField> siblings) {
  Field result{.name = variant.name, .type = {.kind = TypeKind::kStruct}};
  for (const char* name : {"metadata", "value"}) {
    result.type.children.push_back({.name = name, .type = {.kind = TypeKind::kBinary}});
    if (siblings.size() != 2 || !find_stored(siblings, result.type.children.back(), false))
      refuse_stored_type("a struct that is not of \"metadata\" and \"value\"", variant);
  }
  return result;
}

void refuse_stored_type(std::string_view stored_type, const Field& field) {
  fail(ErrorKind::kCorrupt, "it stores \"{}\" as {}, but the table has {}", field.name, stored_type,
       to_string(field.type));
}

Conversion::Conversion(const Type& stored, const Field& field, int64_t stored_step) : field_(&field) {
  const Type& type = field.type;
  // A loaded file's own schema may be what is wanted.
  if (type.kind == TypeKind::kDecimal &&
      (type.precision < 1 || type.precision > kMaxDecimalDigits || type.scale < 0 || type.scale > type.precision))
    fail(ErrorKind::kUnsupported, "\"{}\" is {}, which no column can be", field.name, to_string(type));
  const std::optional<Int128> factor = factor_between(stored, type);
  if (!factor) refuse_stored_type(to_string(stored), field);
  factor_ = *factor * stored_step;
  if (type.kind == TypeKind::kDecimal) {
    greatest_ = power_of_ten(type.precision) - 1;
    least_ = -greatest_;
  } else if (type.kind == TypeKind::kTime) {
    greatest_ = kMicrosPerDay;
  } else if (!holds_bytes(type)) {
    greatest_ = (Int128{1} << (8 * slot_bytes(type) - 1)) - 1;
    least_ = -greatest_ - 1;
  }
  least_ /= factor_;
  greatest_ /= factor_;
}

std::string_view Conversion::bytes(std::string_view stored) const {
  const Type& type = field_->type;
  if (type.kind == TypeKind::kString) {
    uint8_t all_bits = 0;
    for (const char byte : stored) all_bits |= static_cast<uint8_t>(byte);
    if (all_bits >= 0x80 && !simdjson::validate_utf8(stored)) refuse_value("is not UTF-8");
  } else if (type.kind != TypeKind::kBinary) {
    const size_t size = type.kind == TypeKind::kUuid ? kUuidBytes : static_cast<size_t>(type.precision);
    if (stored.size() != size) refuse_value("has another length");
  }
  return stored;
}

void Conversion::refuse_value(std::string_view cause) const {
  fail(ErrorKind::kCorrupt, "\"{}\" is {}, but a stored value {}", field_->name, to_string(field_->type), cause);
}

}  // namespace lakelet
