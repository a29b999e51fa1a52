#include "ingest/kafka/fitting.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <set>
#include <utility>

#include "model/calendar.h"
#include "model/decimal.h"
#include "model/error.h"

namespace lakelet::ingest::kafka {
namespace {

constexpr int64_t kNanosPerMicro = 1000;
constexpr size_t kUuidBytes = 16;
// Data in the names of members would add a column with every message.
constexpr size_t kMostFields = 1000;

const char* kind_name(ValueKind kind) {
  constexpr const char* kNames[] = {"null",  "a boolean", "an integer",  "a number",  "a number", "a string",
                                    "bytes", "a date",    "a timestamp", "an object", "an array"};
  return kNames[static_cast<size_t>(kind)];
}

// It tells nothing of its type, and is stored as NULL where it has no column.
bool is_blank(const Value& value) {
  if (value.kind != ValueKind::kObject) return value.kind == ValueKind::kNull;
  for (const Value* member = value.first(); member != value.next(); member = member->next()) {
    if (!is_blank(*member)) return false;
  }
  return true;
}

bool is_written_number(const Value& value) {
  return value.kind == ValueKind::kNumber || value.kind == ValueKind::kString;
}

bool is_long_integer(const Value& value) {
  return value.kind == ValueKind::kNumber && value.text.find_first_of(".eE") == std::string_view::npos &&
         parse_decimal(value.text, kMaxDecimalDigits, 0);
}

bool to_exact(Value& value, int32_t precision, int32_t scale) {
  if (value.kind != ValueKind::kInteger && !is_written_number(value)) return false;
  const std::optional<Int128> number = value.kind == ValueKind::kInteger
                                           ? parse_decimal(std::to_string(value.integer), precision, scale)
                                           : parse_decimal(value.text, precision, scale);
  value.fitted_number = number.value_or(0);
  return number.has_value();
}

bool to_integer(Value& value, int bits) {
  if (value.kind == ValueKind::kInteger) {
    value.fitted_number = value.integer;
  } else if (!to_exact(value, kMaxDecimalDigits, 0)) {
    return false;
  }
  const Int128 sign = value.fitted_number >> (bits - 1);
  return sign == 0 || sign == -1;
}

bool to_real(Value& value, const Type& type) {
  if (value.kind == ValueKind::kInteger) {
    value.real = static_cast<double>(value.integer);
  } else if (value.kind == ValueKind::kString) {
    const auto [end, error] = std::from_chars(value.text.begin(), value.text.end(), value.real);
    if (error != std::errc() || end != value.text.end()) return false;
  } else if (value.kind != ValueKind::kNumber && value.kind != ValueKind::kReal) {
    return false;
  }
  return type.kind == TypeKind::kDouble || !std::isfinite(value.real) || std::isfinite(static_cast<float>(value.real));
}

bool is_rounded_integer(const Value& value) {
  if (value.kind == ValueKind::kInteger) return !is_exact_as_double(value.integer);
  return std::abs(value.real) >= 0x1p63 && is_long_integer(value) &&
         parse_decimal(value.text, kMaxDecimalDigits, 0) != static_cast<Int128>(value.real);
}

// What a timestamp's text has beyond microseconds.
int64_t last_nanos(std::string_view text) {
  const size_t point = text.find('.');
  if (point == std::string_view::npos) return 0;
  text.remove_prefix(point + 1);
  std::string digits(text.substr(0, text.find_first_not_of("0123456789")));
  digits.resize(9, '0');
  return std::stoll(digits) % kNanosPerMicro;
}

std::optional<std::string> uuid_bytes(std::string_view text) {
  std::string digits(text);
  std::erase(digits, '-');
  if (digits.size() != 2 * kUuidBytes) return std::nullopt;
  std::string bytes;
  for (const char* pair = digits.data(); bytes.size() < kUuidBytes; pair += 2) {
    uint8_t byte = 0;
    if (std::from_chars(pair, pair + 2, byte, 16).ptr != pair + 2) return std::nullopt;
    bytes += static_cast<char>(byte);
  }
  return bytes;
}

// `same` gives what tells a member from the others.
template <typename Same>
bool has_twins(const Value& object, const Same& same) {
  std::set<decltype(same(object))> seen;
  for (const Value* member = object.first(); member != object.next(); member = member->next()) {
    if (member->column != kSkipped && !seen.insert(same(*member)).second) return true;
  }
  return false;
}

}  // namespace

bool Fitter::fit(Value& value, const Type& type) {
  if (value.kind == ValueKind::kNull) return true;
  if (type.kind == TypeKind::kStruct && value.kind == ValueKind::kObject)
    return fit_members(value, type.children) && has_required_fields(value, type);
  if (type.kind == TypeKind::kList && value.kind == ValueKind::kArray) return fit_items(value, type);
  if (type.kind == TypeKind::kMap && value.kind == ValueKind::kObject &&
      type.children[0].type.kind == TypeKind::kString)
    return fit_items(value, type);
  if (convert(value, type)) return true;
  const bool lacks_unit = type.is_timestamp() && value.kind == ValueKind::kInteger && nanos_per_unit_ == 0;
  misfit_ =
      format_text("{} is {} that is no {}{}", value.name.empty() ? "an element" : format_text(R"("{}")", value.name),
                  kind_name(value.kind), to_string(type), lacks_unit ? " without the setting time_unit" : "");
  return false;
}

bool Fitter::fit_items(Value& value, const Type& type) {
  for (Value* item = value.first(); item != value.next(); item = item->next()) {
    if (!fit(*item, type.children.back().type)) return false;
    if (item->kind != ValueKind::kNull || type.children.back().nullable) continue;
    misfit_ = format_text(R"("{}" holds a null, but its elements are NOT NULL)", value.name);
    return false;
  }
  if (type.kind == TypeKind::kList || !has_twins(value, [](const Value& item) { return item.name; })) return true;
  misfit_ = format_text(R"("{}" has a key twice)", value.name);
  return false;
}

bool Fitter::has_required_fields(const Value& object, const Type& type) {
  for (size_t i = 0; i < type.children.size(); ++i) {
    bool is_met = type.children[i].nullable;
    for (const Value* member = object.first(); !is_met && member != object.next(); member = member->next())
      is_met = std::cmp_equal(member->column, i) && member->kind != ValueKind::kNull;
    if (is_met) continue;
    misfit_ = format_text(R"(it has no value for the field "{}", which is NOT NULL)", type.children[i].name);
    return false;
  }
  return true;
}

bool Fitter::fit_members(Value& object, const std::vector<Field>& fields) {
  size_t expected = 0;
  bool is_in_order = true;
  for (Value* member = object.first(); member != object.next(); member = member->next()) {
    if (member->column == kSkipped) continue;
    const bool is_expected = expected < fields.size() && fields[expected].name == member->name;
    const std::optional<size_t> column = is_expected ? expected : position_among(fields, member->name);
    if (!column && is_blank(*member)) {
      member->column = kSkipped;
      continue;
    }
    if (!column) {
      misfit_ = member->name.empty() || member->name.find('\0') != std::string_view::npos
                    ? "a field's name is empty, or has a NUL"
                    : format_text("it would make more than {} columns, or fields of one", kMostFields);
      return false;
    }
    if (!fit(*member, fields[*column].type)) return false;
    member->column = static_cast<int32_t>(*column);
    is_in_order = is_in_order && *column >= expected;
    expected = *column + 1;
  }
  if (is_in_order || !has_twins(object, [](const Value& member) { return member.column; })) return true;
  misfit_ = "it has a field twice, or two whose names differ only in case";
  return false;
}

bool Fitter::convert(Value& value, const Type& type) {
  switch (type.kind) {
    case TypeKind::kInt64:
      return to_integer(value, 64);
    case TypeKind::kInt32:
      return to_integer(value, 32);
    case TypeKind::kInt16:
      return to_integer(value, 16);
    case TypeKind::kInt8:
      return to_integer(value, 8);
    case TypeKind::kString:
      return to_text(value);
    case TypeKind::kBoolean:
      return value.kind == ValueKind::kBoolean;
    case TypeKind::kFloat:
    case TypeKind::kDouble:
      return to_real(value, type) && !(is_guessed_ && is_rounded_integer(value));
    case TypeKind::kDecimal:
      return to_exact(value, type.precision, type.scale);
    case TypeKind::kBinary:
    case TypeKind::kFixed:
    case TypeKind::kUuid:
      return to_bytes(value, type);
    case TypeKind::kVoid:
      return is_blank(value);
    default:
      return (type.is_timestamp() || type.kind == TypeKind::kDate || type.kind == TypeKind::kTime) &&
             to_time(value, type);
  }
}

bool Fitter::to_text(Value& value) {
  if (is_written_number(value)) {
    value.fitted_text = value.text;
    return true;
  }
  std::string json;
  append_json(json, value);
  value.fitted_text = document_.keep(json.starts_with('"') ? json.substr(1, json.size() - 2) : std::move(json));
  return true;
}

bool Fitter::to_time(Value& value, const Type& type) const {
  std::optional<Int128> micros;
  Int128 nanos = 0;  // beyond those
  if (value.kind == ValueKind::kString) {
    micros = parse_timestamp(type.kind == TypeKind::kTime ? "1970-01-01 " + std::string(value.text) : value.text);
    if (type.is_in_nanoseconds()) nanos = last_nanos(value.text);
  } else if (type.kind == TypeKind::kTime) {
    return false;
  } else if (value.kind == ValueKind::kTimestamp) {
    micros = value.integer;
  } else if (value.kind == ValueKind::kDate || (value.kind == ValueKind::kInteger && type.kind == TypeKind::kDate)) {
    micros = Int128{value.integer} * kMicrosPerDay;
  } else if (value.kind == ValueKind::kInteger && nanos_per_unit_ > 0) {
    micros = Int128{value.integer} * nanos_per_unit_ / kNanosPerMicro;
    nanos = Int128{value.integer} * nanos_per_unit_ % kNanosPerMicro;
  }
  // The extremes are DuckDB's infinities.
  const Int128 count = type.is_in_nanoseconds() ? (micros.value_or(0) * kNanosPerMicro) + nanos : micros.value_or(0);
  if (!micros || count <= -INT64_MAX || count >= INT64_MAX) return false;
  if (type.kind == TypeKind::kTime && (count < 0 || count >= kMicrosPerDay)) return false;
  value.fitted_number = type.kind == TypeKind::kDate ? count / kMicrosPerDay : count;
  return type.kind != TypeKind::kDate || count % kMicrosPerDay == 0;
}

bool Fitter::to_bytes(Value& value, const Type& type) {
  if (value.kind == ValueKind::kString) {
    std::optional<std::string> bytes = type.kind == TypeKind::kUuid ? uuid_bytes(value.text) : from_base64(value.text);
    if (!bytes) return false;
    value.fitted_text = document_.keep(std::move(*bytes));
  } else if (value.kind == ValueKind::kBytes) {
    value.fitted_text = value.text;
  } else {
    return false;
  }
  const size_t size = type.kind == TypeKind::kUuid ? kUuidBytes : static_cast<size_t>(type.precision);
  return type.kind == TypeKind::kBinary || value.fitted_text.size() == size;
}

Type Fitter::guess(Value& value) {
  if (is_blank(value)) return {};
  switch (value.kind) {
    case ValueKind::kBoolean:
      return {TypeKind::kBoolean};
    case ValueKind::kInteger:
      return {TypeKind::kInt64};
    case ValueKind::kNumber:
    case ValueKind::kReal:
      return is_long_integer(value) ? Type{TypeKind::kDecimal, kMaxDecimalDigits} : Type{TypeKind::kDouble};
    case ValueKind::kObject: {
      Type type{TypeKind::kStruct};
      widen(type, value, true);
      return fit(value, type) ? type : Type{TypeKind::kString};
    }
    case ValueKind::kArray: {
      Type type{.kind = TypeKind::kList, .children = {{.name = "element"}}};
      widen(type, value, true);
      if (!fit(value, type)) type.children[0].type = {TypeKind::kString};
      return type;
    }
    default:
      return {TypeKind::kString};
  }
}

void Fitter::widen(Type& type, Value& value, bool is_guessed) {
  if (type.kind == TypeKind::kVoid) {
    type = guess(value);
  } else if (type.kind == TypeKind::kStruct && value.kind == ValueKind::kObject) {
    for (Value* member = value.first(); member != value.next(); member = member->next()) {
      if (member->column == kSkipped || is_blank(*member)) continue;
      if (const std::optional<size_t> column = position_among(type.children, member->name)) {
        widen(type.children[*column].type, *member, is_guessed);
      } else if (type.children.size() < kMostFields && !member->name.empty() &&
                 member->name.find('\0') == std::string_view::npos) {
        type.children.push_back({.name = std::string(member->name), .type = guess(*member)});
      }
    }
  } else if (type.kind == TypeKind::kList && value.kind == ValueKind::kArray) {
    for (Value* item = value.first(); item != value.next(); item = item->next())
      widen(type.children[0].type, *item, is_guessed);
  } else if (type.is_integer() && !convert(value, type)) {
    if (value.kind == ValueKind::kInteger) type = {TypeKind::kInt64};
    if (value.kind == ValueKind::kNumber && is_guessed) type = guess(value);
  }
}

Widening widening_of(const Type& from, const Type& to) {
  if (from.is_integer() && from != to) return to.is_integer() ? Widening::kToIntegers : Widening::kToOtherNumbers;
  Widening most = Widening::kNone;
  for (size_t i = 0; i < from.children.size(); ++i)
    most = std::max(most, widening_of(from.children[i].type, to.children[i].type));
  return most;
}

void append(const Value& value, const Type& type, ColumnBuilder& column) {
  if (value.kind == ValueKind::kNull) return column.append_null();
  switch (type.kind) {
    case TypeKind::kString:
    case TypeKind::kBinary:
    case TypeKind::kFixed:
    case TypeKind::kUuid:
      return column.append_string(value.fitted_text);
    case TypeKind::kBoolean:
      return column.append_bool(value.integer != 0);
    case TypeKind::kFloat:
    case TypeKind::kDouble:
      return column.append_double(value.real);
    case TypeKind::kDecimal:
      return column.append_decimal(value.fitted_number);
    case TypeKind::kVoid:
      return column.append_null();
    case TypeKind::kStruct:
      for (const Value* member = value.first(); member != value.next(); member = member->next()) {
        const auto field = static_cast<size_t>(member->column);
        if (member->column != kSkipped) append(*member, type.children[field].type, column.child(field));
      }
      return column.end_struct();
    case TypeKind::kList:
    case TypeKind::kMap:
      for (const Value* item = value.first(); item != value.next(); item = item->next()) {
        if (type.kind == TypeKind::kMap) column.child(0).append_string(item->name);
        append(*item, type.children.back().type, column.child(type.children.size() - 1));
      }
      return column.end_list();
    default:
      return column.append_int(static_cast<int64_t>(value.fitted_number));
  }
}

void merge_declared(Type& type, const Type& declared) {
  if (widens_to(type, declared)) type = declared;
  if (type.kind != declared.kind) return;
  for (size_t i = 0; i < declared.children.size(); ++i) {
    const Field& field = declared.children[i];
    const std::optional<size_t> own = type.kind == TypeKind::kStruct ? position_among(type.children, field.name) : i;
    if (own) {
      merge_declared(type.children[*own].type, field.type);
    } else if (field.type.kind != TypeKind::kVoid) {
      type.children.push_back(field);
    }
  }
}

}  // namespace lakelet::ingest::kafka
