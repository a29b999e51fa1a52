#include "ingest/postgresql/types.h"

#include <algorithm>
#include <limits>
#include <string>

#include "ingest/replication/values.h"
#include "model/format_text.h"

namespace lakelet::ingest::postgresql {
namespace {

// From pg_type.dat.
enum Oid : uint32_t {
  kBool = 16,
  kBytea = 17,
  kInt8 = 20,
  kInt2 = 21,
  kInt4 = 23,
  kText = 25,
  kOid = 26,
  kFloat4 = 700,
  kFloat8 = 701,
  kVarchar = 1043,
  kDate = 1082,
  kTimestamp = 1114,
  kTimestampTz = 1184,
  kNumeric = 1700,
  kUuid = 2950,
};

// Past a header of 4, the modifier holds the precision above a signed scale of 11 bits.
Type numeric_type(int32_t modifier) {
  if (modifier < 4) return {.kind = TypeKind::kString};
  const int32_t precision = (modifier - 4) >> 16;
  const int32_t scale = (((modifier - 4) & 0x7FF) ^ 1024) - 1024;
  return scale < 0 ? decimal_or_text(precision - scale, 0) : decimal_or_text(std::max(precision, scale), scale);
}

int hex_digit(char letter) {
  if (letter >= '0' && letter <= '9') return letter - '0';
  return letter >= 'a' && letter <= 'f' ? letter - 'a' + 10 : -1;
}

bool append_hex(std::string_view digits, ColumnBuilder& column) {
  if (digits.size() % 2 != 0) return false;
  std::string bytes(digits.size() / 2, '\0');
  for (size_t at = 0; at < bytes.size(); ++at) {
    const int high = hex_digit(digits[2 * at]);
    const int low = hex_digit(digits[(2 * at) + 1]);
    if (high < 0 || low < 0) return false;
    bytes[at] = static_cast<char>((high * 16) + low);
  }
  column.append_string(bytes);
  return true;
}

bool append_uuid(std::string_view text, ColumnBuilder& column) {
  std::string digits(text);
  std::erase(digits, '-');
  return digits.size() == 32 && append_hex(digits, column);
}

bool append_moment(std::string_view text, const Type& type, ColumnBuilder& column) {
  if (text == "infinity" || text == "-infinity") {
    // As DuckDB holds them.
    const int64_t most =
        type.kind == TypeKind::kDate ? std::numeric_limits<int32_t>::max() : std::numeric_limits<int64_t>::max();
    column.append_int(text == "infinity" ? most : -most);
    return true;
  }
  const size_t dash = text.find('-');
  const bool is_before_christ = text.ends_with(" BC");
  if (dash == 4 && !is_before_christ) return append_plain(text, type, column);
  if (is_before_christ) text.remove_suffix(3);
  const std::optional<int32_t> year = parse_number<int32_t>(text.substr(0, dash));
  if (!year || dash >= text.size()) return false;
  return append_plain(format_text("{:+05}{}", is_before_christ ? 1 - *year : *year, text.substr(dash)), type, column);
}

bool take(std::string_view& text, char wanted) {
  if (!text.starts_with(wanted)) return false;
  text.remove_prefix(1);
  return true;
}

bool append_element(std::string_view& text, const Type& type, ColumnBuilder& column) {
  if (take(text, '"')) {
    std::string element;
    while (!take(text, '"')) {
      take(text, '\\');
      if (text.empty()) return false;
      element += text.front();
      text.remove_prefix(1);
    }
    return append_value(element, type, column);
  }
  const std::string_view element = text.substr(0, text.find_first_of(",{}"));
  text.remove_prefix(element.size());
  if (element != "NULL") return !element.empty() && append_value(element, type, column);
  column.append_null();
  return true;
}

// It goes no deeper than the type, so an array with other dimensions than its column declares is refused.
bool append_array(std::string_view& text, const Type& type, ColumnBuilder& column) {
  if (!take(text, '{')) return false;
  const Type& element = type.children.front().type;
  if (!text.starts_with('}')) {
    do {
      const auto append = element.kind == TypeKind::kList ? append_array : append_element;
      if (!append(text, element, column.child(0))) return false;
    } while (take(text, ','));
  }
  if (!take(text, '}')) return false;
  column.end_list();
  return true;
}

}  // namespace

Type lake_type(uint32_t oid, int32_t modifier) {
  switch (oid) {
    case kBool:
      return {.kind = TypeKind::kBoolean};
    case kInt2:
      return {.kind = TypeKind::kInt16};
    case kInt4:
      return {.kind = TypeKind::kInt32};
    case kInt8:
    case kOid:
      return {.kind = TypeKind::kInt64};
    case kFloat4:
      return {.kind = TypeKind::kFloat};
    case kFloat8:
      return {.kind = TypeKind::kDouble};
    case kNumeric:
      return numeric_type(modifier);
    case kDate:
      return {.kind = TypeKind::kDate};
    case kTimestamp:
      return {.kind = TypeKind::kTimestamp};
    case kTimestampTz:
      return {.kind = TypeKind::kTimestampTz};
    case kBytea:
      return {.kind = TypeKind::kBinary};
    case kUuid:
      return {.kind = TypeKind::kUuid};
    default:
      return {.kind = TypeKind::kString};
  }
}

Type list_of(Type element) {
  return {.kind = TypeKind::kList, .children = {Field{.name = "element", .type = std::move(element)}}};
}

bool is_plain_text(uint32_t oid) { return oid == kText || oid == kVarchar; }

bool append_value(std::string_view text, const Type& type, ColumnBuilder& column) {
  switch (type.kind) {
    case TypeKind::kBinary:
      return text.starts_with("\\x") && append_hex(text.substr(2), column);
    case TypeKind::kUuid:
      return append_uuid(text, column);
    case TypeKind::kDate:
    case TypeKind::kTimestamp:
    case TypeKind::kTimestampTz:
      return append_moment(text, type, column);
    case TypeKind::kList:
      // Subscripts that do not start at 1 come first, as in "[0:1]={7,8}".
      if (text.starts_with('[')) text.remove_prefix(text.find('=') + 1);
      return append_array(text, type, column) && text.empty();
    default:
      return append_plain(text, type, column);
  }
}

}  // namespace lakelet::ingest::postgresql
