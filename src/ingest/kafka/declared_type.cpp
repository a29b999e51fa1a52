#include "ingest/kafka/declared_type.h"

#include <charconv>

#include "model/calendar.h"
#include "model/decimal.h"
#include "model/error.h"

namespace lakelet::ingest::kafka {
namespace {

using Meaning = DeclaredType::Meaning;

constexpr int64_t kMilli = 1'000'000;
constexpr int64_t kMicro = 1000;

struct LogicalType {
  std::string_view name;
  TypeKind kind;
  Meaning meaning;
  int64_t nanos_per_unit;
};

// Timestamps in nanoseconds stay numbers, since not every format has them.
constexpr LogicalType kLogicalTypes[] = {
    {"date", TypeKind::kDate, Meaning::kDate, 0},
    {"time-millis", TypeKind::kString, Meaning::kTime, kMilli},
    {"time-micros", TypeKind::kString, Meaning::kTime, kMicro},
    {"timestamp-millis", TypeKind::kTimestampTz, Meaning::kTimestamp, kMilli},
    {"timestamp-micros", TypeKind::kTimestampTz, Meaning::kTimestamp, kMicro},
    {"local-timestamp-millis", TypeKind::kTimestamp, Meaning::kTimestamp, kMilli},
    {"local-timestamp-micros", TypeKind::kTimestamp, Meaning::kTimestamp, kMicro},
    {"org.apache.kafka.connect.data.Date", TypeKind::kDate, Meaning::kDate, 0},
    {"org.apache.kafka.connect.data.Time", TypeKind::kString, Meaning::kTime, kMilli},
    {"org.apache.kafka.connect.data.Timestamp", TypeKind::kTimestamp, Meaning::kTimestamp, kMilli},
    {"io.debezium.time.Date", TypeKind::kDate, Meaning::kDate, 0},
    {"io.debezium.time.Time", TypeKind::kString, Meaning::kTime, kMilli},
    {"io.debezium.time.MicroTime", TypeKind::kString, Meaning::kTime, kMicro},
    {"io.debezium.time.NanoTime", TypeKind::kString, Meaning::kTime, 1},
    {"io.debezium.time.Timestamp", TypeKind::kTimestamp, Meaning::kTimestamp, kMilli},
    {"io.debezium.time.MicroTimestamp", TypeKind::kTimestamp, Meaning::kTimestamp, kMicro},
    {"io.debezium.time.ZonedTimestamp", TypeKind::kTimestampTz, Meaning::kPlain, 0},
    {"io.debezium.data.VariableScaleDecimal", TypeKind::kString, Meaning::kVariableDecimal, 0},
};

constexpr std::pair<std::string_view, TypeKind> kConnectTypes[] = {
    {"boolean", TypeKind::kBoolean}, {"int8", TypeKind::kInt8},   {"int16", TypeKind::kInt16},
    {"int32", TypeKind::kInt32},     {"int64", TypeKind::kInt64}, {"float", TypeKind::kFloat},
    {"double", TypeKind::kDouble},
};

std::optional<DeclaredType> logical(std::string_view name) {
  for (const LogicalType& known : kLogicalTypes) {
    if (known.name == name)
      return DeclaredType{.type = {known.kind}, .meaning = known.meaning, .nanos_per_unit = known.nanos_per_unit};
  }
  return std::nullopt;
}

DeclaredType decimal(int32_t precision, int32_t scale) {
  const bool is_storable = scale >= 0 && scale <= kMaxDecimalDigits;
  const int32_t digits =
      precision < 1 || precision < scale ? kMaxDecimalDigits : std::min(precision, kMaxDecimalDigits);
  return {.type = is_storable ? Type{TypeKind::kDecimal, digits, scale} : Type{TypeKind::kString},
          .meaning = Meaning::kDecimal,
          .scale = scale};
}

void add_child(DeclaredType& parent, std::string_view name, DeclaredType child) {
  parent.type.children.push_back({.name = std::string(name), .type = child.type});
  parent.children.push_back(std::move(child));
}

std::string_view text_in(Value* object, std::string_view member) {
  const Value* found = object != nullptr ? object->find(member) : nullptr;
  return found != nullptr ? found->text : std::string_view();
}

int32_t number_in(Value* object, std::string_view member) {
  const std::string_view text = text_in(object, member);
  int32_t number = 0;
  std::from_chars(text.begin(), text.end(), number);
  return number;
}

Value& required(Value& schema, std::string_view member) {
  Value* found = schema.find(member);
  if (found == nullptr) fail(ErrorKind::kCorrupt, R"(a type in its schema has no "{}")", member);
  return *found;
}

// JSON has bytes in base64.
void to_bytes(Value& value, Document& document) {
  if (value.kind != ValueKind::kString) return;
  std::optional<std::string> bytes = from_base64(value.text);
  if (!bytes) fail(ErrorKind::kCorrupt, R"("{}" is not base64)", value.name);
  value.kind = ValueKind::kBytes;
  value.text = document.keep(std::move(*bytes));
}

// Long division, since a decimal of free scale may have any number of digits.
std::string decimal_text(std::string_view bytes, int64_t scale) {
  constexpr size_t kMostBytes = 1024;
  constexpr int64_t kMostScale = 16383;
  if (bytes.size() > kMostBytes || scale < -kMostScale || scale > kMostScale)
    fail(ErrorKind::kCorrupt, "a decimal is too long");
  const bool is_negative = !bytes.empty() && static_cast<int8_t>(bytes[0]) < 0;
  std::string digits;  // the least first
  const auto multiply_add = [&](int factor, int carry) {
    for (size_t i = 0; i < digits.size() || carry > 0; ++i) {
      if (i == digits.size()) digits += '0';
      carry += (digits[i] - '0') * factor;
      digits[i] = static_cast<char>('0' + (carry % 10));
      carry /= 10;
    }
  };
  for (const char byte : bytes) multiply_add(256, static_cast<uint8_t>(is_negative ? ~byte : byte));
  if (is_negative) multiply_add(1, 1);
  if (scale < 0 && !digits.empty()) digits.insert(0, static_cast<size_t>(-scale), '0');
  const auto fraction = static_cast<size_t>(std::max<int64_t>(scale, 0));
  if (digits.size() <= fraction) digits.resize(fraction + 1, '0');
  if (fraction > 0) digits.insert(fraction, 1, '.');
  if (is_negative) digits += '-';
  return {digits.rbegin(), digits.rend()};
}

void to_decimal(Value& value, Value& unscaled, int64_t scale, Document& document) {
  to_bytes(unscaled, document);
  if (unscaled.kind != ValueKind::kBytes) return;
  value.text = document.keep(decimal_text(unscaled.text, scale));
  value.kind = ValueKind::kNumber;
  std::from_chars(value.text.begin(), value.text.end(), value.real);
}

int64_t micros_of(const Value& value, int64_t nanos_per_unit) {
  const Int128 micros = Int128{value.integer} * nanos_per_unit / kMicro;
  if (micros != static_cast<int64_t>(micros)) fail(ErrorKind::kCorrupt, R"("{}" is out of range)", value.name);
  return static_cast<int64_t>(micros);
}

// MySQL's TIME is a span, which can be negative or longer than a day.
std::string time_text(int64_t micros) {
  const auto size = micros < 0 ? -Int128{micros} : micros;
  return format_text("{}{:02}{}", micros < 0 ? "-" : "", static_cast<int64_t>(size / kMicrosPerHour),
                     format_time(static_cast<int64_t>(size % kMicrosPerHour)).substr(2));
}

}  // namespace

DeclaredType DeclaredType::of_avro(const avro::Node& node) {
  const avro::Node& value = node.non_null();
  if (std::optional<DeclaredType> known = logical(value.kind == avro::Kind::kRecord ? value.name : value.logical_type))
    return std::move(*known);
  switch (value.kind) {
    case avro::Kind::kNull:
      return {};
    case avro::Kind::kBoolean:
      return {{TypeKind::kBoolean}};
    case avro::Kind::kInt:
      return {{TypeKind::kInt32}};
    case avro::Kind::kLong:
      return {{TypeKind::kInt64}};
    case avro::Kind::kFloat:
      return {{TypeKind::kFloat}};
    case avro::Kind::kDouble:
      return {{TypeKind::kDouble}};
    case avro::Kind::kBytes:
    case avro::Kind::kFixed:
      return value.logical_type == "decimal" ? decimal(value.precision, value.scale)
                                             : DeclaredType{{TypeKind::kBinary}};
    case avro::Kind::kRecord:
    case avro::Kind::kArray:
    case avro::Kind::kMap:
      break;
    default:
      return {{TypeKind::kString}};
  }
  if (value.members.empty()) return {};
  DeclaredType nested{{value.kind == avro::Kind::kRecord  ? TypeKind::kStruct
                       : value.kind == avro::Kind::kArray ? TypeKind::kList
                                                          : TypeKind::kMap}};
  for (const avro::Member& member : value.members) add_child(nested, member.name, of_avro(*member.type));
  return nested;
}

DeclaredType DeclaredType::of_connect(Value& schema) {
  const std::string_view name = text_in(&schema, "name");
  if (std::optional<DeclaredType> known = logical(name.find('.') != std::string_view::npos ? name : ""))
    return std::move(*known);
  if (name == "org.apache.kafka.connect.data.Decimal") {
    Value* parameters = schema.find("parameters");
    return decimal(number_in(parameters, "connect.decimal.precision"), number_in(parameters, "scale"));
  }
  const std::string_view type = required(schema, "type").text;
  for (const auto& [known, kind] : kConnectTypes) {
    if (type == known) return {{kind}};
  }
  if (type == "bytes") return {.type = {TypeKind::kBinary}, .meaning = Meaning::kBytes};
  DeclaredType nested{{type == "struct" ? TypeKind::kStruct : type == "array" ? TypeKind::kList : TypeKind::kMap}};
  if (type == "struct") {
    Value& fields = required(schema, "fields");
    for (Value* field = fields.first(); field != fields.next(); field = field->next())
      add_child(nested, required(*field, "field").text, of_connect(*field));
    if (nested.children.empty()) return {};
  } else if (type == "array") {
    add_child(nested, "element", of_connect(required(schema, "items")));
  } else if (type == "map" && text_in(schema.find("keys"), "type") == "string") {
    add_child(nested, "key", {{TypeKind::kString}});
    add_child(nested, "value", of_connect(required(schema, "values")));
  } else {
    return {{TypeKind::kString}};
  }
  return nested;
}

const DeclaredType* DeclaredType::find(std::string_view field) const {
  for (size_t i = 0; i < children.size(); ++i) {
    if (type.children[i].name == field) return &children[i];
  }
  return nullptr;
}

void DeclaredType::interpret(Value& value, Document& document) const {
  const bool is_integer = value.kind == ValueKind::kInteger;
  switch (meaning) {
    case Meaning::kBytes:
      return to_bytes(value, document);
    case Meaning::kDecimal:
      return to_decimal(value, value, scale, document);
    case Meaning::kVariableDecimal:
      if (const Value* own_scale = value.find("scale"); own_scale != nullptr && value.find("value") != nullptr)
        to_decimal(value, *value.find("value"), own_scale->integer, document);
      return;
    case Meaning::kDate:
      if (is_integer && value.integer == static_cast<int32_t>(value.integer)) value.kind = ValueKind::kDate;
      return;
    case Meaning::kTime:
    case Meaning::kTimestamp:
      if (!is_integer) return;
      value.integer = micros_of(value, nanos_per_unit);
      value.kind = meaning == Meaning::kTime ? ValueKind::kString : ValueKind::kTimestamp;
      if (meaning == Meaning::kTime) value.text = document.keep(time_text(value.integer));
      return;
    case Meaning::kPlain:
      break;
  }
  if (children.empty()) return;
  size_t position = 0;
  for (Value* member = value.first(); member != value.next(); member = member->next(), ++position) {
    const bool is_in_place = position < children.size() && type.children[position].name == member->name;
    const DeclaredType* child = type.kind != TypeKind::kStruct ? &children.back()
                                : is_in_place                  ? &children[position]
                                                               : find(member->name);
    if (child != nullptr) child->interpret(*member, document);
  }
}

}  // namespace lakelet::ingest::kafka
