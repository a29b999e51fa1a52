#include "ingest/mysql/types.h"

#include <array>

namespace lakelet::ingest::mysql {
namespace {

constexpr int32_t kUnsignedBigintDigits = 20;
constexpr int32_t kLongestBinary = 255;

struct NamedType {
  std::string_view name;
  FieldType logged;
  TypeKind lake;
};

// TIME is text, since it runs from -838:59:59 to 838:59:59.
constexpr auto kTypes = std::to_array<NamedType>({
    {"tinyint", FieldType::kTiny, TypeKind::kInt8},
    {"smallint", FieldType::kShort, TypeKind::kInt16},
    {"mediumint", FieldType::kInt24, TypeKind::kInt32},
    {"int", FieldType::kLong, TypeKind::kInt32},
    {"bigint", FieldType::kLongLong, TypeKind::kInt64},
    {"float", FieldType::kFloat, TypeKind::kFloat},
    {"double", FieldType::kDouble, TypeKind::kDouble},
    {"decimal", FieldType::kDecimal, TypeKind::kDecimal},
    {"bit", FieldType::kBit, TypeKind::kInt64},
    {"year", FieldType::kYear, TypeKind::kInt16},
    {"date", FieldType::kDate, TypeKind::kDate},
    {"datetime", FieldType::kDatetime, TypeKind::kTimestamp},
    {"timestamp", FieldType::kTimestamp, TypeKind::kTimestampTz},
    {"time", FieldType::kTime, TypeKind::kString},
    {"char", FieldType::kString, TypeKind::kString},
    {"varchar", FieldType::kVarchar, TypeKind::kString},
    {"binary", FieldType::kString, TypeKind::kBinary},
    {"varbinary", FieldType::kVarchar, TypeKind::kBinary},
    {"enum", FieldType::kEnum, TypeKind::kString},
    {"set", FieldType::kSet, TypeKind::kString},
    {"json", FieldType::kJson, TypeKind::kString},
    {"vector", FieldType::kVector, TypeKind::kBinary},
});

std::optional<NamedType> find_type(std::string_view name) {
  for (const NamedType& type : kTypes) {
    if (type.name == name) return type;
  }
  if (name.ends_with("text")) return NamedType{name, FieldType::kBlob, TypeKind::kString};
  if (name.ends_with("blob")) return NamedType{name, FieldType::kBlob, TypeKind::kBinary};
  if (name.starts_with("geom") || name.ends_with("point") || name.ends_with("linestring") ||
      name.ends_with("polygon")) {
    return NamedType{name, FieldType::kGeometry, TypeKind::kBinary};
  }
  return std::nullopt;
}

// As in 'a','it''s','\\',x'ff'. The last kind is left in hexadecimal.
std::vector<std::string> parse_labels(std::string_view list) {
  std::vector<std::string> labels;
  for (size_t at = 0; at < list.size(); at += 2) {
    std::string& label = labels.emplace_back();
    for (at += list[at] == 'x' ? 2 : 1; at + 1 < list.size() && (list[at] != '\'' || list[at + 1] == '\''); ++at) {
      const bool is_escape = list[at] == '\\';
      if (is_escape || list[at] == '\'') ++at;
      const size_t special = is_escape ? std::string_view("0nr").find(list[at]) : std::string_view::npos;
      label += special == std::string_view::npos ? list[at] : "\0\n\r"[special];
    }
  }
  return labels;
}

Type unsigned_type(FieldType logged, const Type& signed_type) {
  if (logged == FieldType::kTiny) return {.kind = TypeKind::kInt16};
  if (logged == FieldType::kShort) return {.kind = TypeKind::kInt32};
  if (logged == FieldType::kLong) return {.kind = TypeKind::kInt64};
  return logged == FieldType::kLongLong ? decimal_or_text(kUnsignedBigintDigits, 0) : signed_type;
}

}  // namespace

std::optional<ColumnType> parse_column_type(std::string_view declared) {
  const std::optional<NamedType> named = find_type(declared.substr(0, declared.find_first_of("( ")));
  if (!named) return std::nullopt;
  std::string_view rest = declared.substr(named->name.size());
  std::string_view arguments;
  if (const size_t close = rest.rfind(')'); rest.starts_with('(') && close != std::string_view::npos) {
    arguments = rest.substr(1, close - 1);
    rest.remove_prefix(close);
  }
  const int32_t size = parse_number<int32_t>(arguments.substr(0, arguments.find(','))).value_or(0);

  ColumnType type{.logged = named->logged, .lake = {.kind = named->lake}};
  type.is_unsigned = rest.find("unsigned") != std::string_view::npos;
  if (type.logged == FieldType::kDecimal) {
    const int32_t scale = parse_number<int32_t>(arguments.substr(arguments.find(',') + 1)).value_or(0);
    if (size < 1 || scale < 0 || scale > size) return std::nullopt;
    type.lake = decimal_or_text(size, scale);
  }
  if (type.is_unsigned) type.lake = unsigned_type(type.logged, type.lake);
  if (type.logged == FieldType::kBit && size == 1) type.lake = {.kind = TypeKind::kBoolean};
  if (type.logged == FieldType::kBit && size == 64) type.lake = decimal_or_text(kUnsignedBigintDigits, 0);
  if (named->name == "binary") {
    if (size < 0 || size > kLongestBinary) return std::nullopt;
    type.padded_bytes = size;
  }
  if (type.logged == FieldType::kEnum || type.logged == FieldType::kSet) type.labels = parse_labels(arguments);
  return type;
}

std::string select_expression(const std::string& column, const ColumnType& type) {
  if (type.lake.is_floating()) return column + " + 0e0";
  // This also drops the zeros of ZEROFILL.
  const bool is_number = type.is_unsigned || type.logged == FieldType::kBit || type.logged == FieldType::kYear;
  return is_number ? column + " + 0" : column;
}

bool append_value(std::string_view text, const Type& type, ColumnBuilder& column) {
  if (append_plain(text, type, column)) return true;
  if (type.kind != TypeKind::kDate && !type.is_timestamp()) return false;
  column.append_null();
  return true;
}

}  // namespace lakelet::ingest::mysql
