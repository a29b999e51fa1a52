#include "format/delta/metadata/schema_json.h"

#include <algorithm>
#include <array>

#include "format/delta/metadata/properties.h"
#include "format/json_reader.h"
#include "format/json_writer.h"
#include "format/stored_columns.h"
#include "model/format_text.h"

namespace lakelet::delta {
namespace {

using json::find_as;
using json::require;
using json::Value;

constexpr const char* kMappingId = "delta.columnMapping.id";
constexpr const char* kPhysicalName = "delta.columnMapping.physicalName";
constexpr const char* kComment = "comment";
constexpr const char* kDefault = "CURRENT_DEFAULT";
constexpr const char* kGeneration = "delta.generationExpression";
constexpr const char* kIdentityStart = "delta.identity.start";
constexpr const char* kIdentityStep = "delta.identity.step";
constexpr const char* kIdentityMark = "delta.identity.highWaterMark";
constexpr const char* kIdentityExplicit = "delta.identity.allowExplicitInsert";
constexpr const char* kTypeChanges = "delta.typeChanges";
constexpr const char* kCollations = "__COLLATIONS";

constexpr auto kTypeNames = std::to_array<std::pair<std::string_view, TypeKind>>({
    {"string", TypeKind::kString},
    {"long", TypeKind::kInt64},
    {"integer", TypeKind::kInt32},
    {"short", TypeKind::kInt16},
    {"byte", TypeKind::kInt8},
    {"float", TypeKind::kFloat},
    {"double", TypeKind::kDouble},
    {"boolean", TypeKind::kBoolean},
    {"binary", TypeKind::kBinary},
    {"date", TypeKind::kDate},
    {"timestamp", TypeKind::kTimestampTz},
    {"timestamp_ntz", TypeKind::kTimestamp},
    {"variant", TypeKind::kVariant},
    {"void", TypeKind::kVoid},
    {"null", TypeKind::kVoid},
});

std::optional<Type> parse_decimal_type(std::string name) {
  constexpr std::string_view kPrefix = "decimal(";
  if (name == "decimal") return Type{.kind = TypeKind::kDecimal, .precision = 10};
  std::erase(name, ' ');
  const size_t comma = name.find(',');
  if (!name.starts_with(kPrefix) || !name.ends_with(')') || comma == std::string::npos) return std::nullopt;
  const auto precision = parse_integer(name.substr(kPrefix.size(), comma - kPrefix.size()));
  const auto scale = parse_integer(name.substr(comma + 1, name.size() - comma - 2));
  if (!precision || !scale || *precision < 1 || *precision > 38 || *scale < 0 || *scale > *precision)
    return std::nullopt;
  return Type{TypeKind::kDecimal, static_cast<int32_t>(*precision), static_cast<int32_t>(*scale)};
}

Type parse_primitive(std::string_view name) {
  for (const auto& [known, kind] : kTypeNames) {
    if (known == name) return {.kind = kind};
  }
  if (name.starts_with("varchar(") || name.starts_with("char(")) return {.kind = TypeKind::kString};
  if (auto decimal = parse_decimal_type(std::string(name))) return std::move(*decimal);
  fail(ErrorKind::kUnsupported, "the type '{}' is not supported", name);
}

class SchemaParser {
 public:
  explicit SchemaParser(ColumnMapping mapping) : mapping_(mapping) {}

  Type parse_type(Value type) {
    if (type.is_string()) return parse_primitive(std::string_view(type));
    const auto kind = require<std::string_view>(type, "type");
    if (kind == "array") {
      return {.kind = TypeKind::kList, .children = {parse_part("element", type, find_as<bool>(type, "containsNull"))}};
    }
    if (kind == "map") {
      return {.kind = TypeKind::kMap,
              .children = {parse_part("key", type, false),
                           parse_part("value", type, find_as<bool>(type, "valueContainsNull"))}};
    }
    if (kind == "udt") return parse_type(require(type, "sqlType"));
    if (kind != "struct") return parse_primitive(kind);
    Type result{.kind = TypeKind::kStruct};
    for (const Value field : require<simdjson::dom::array>(type, "fields"))
      result.children.push_back(parse_field(field));
    return result;
  }

 private:
  Field parse_part(const std::string& name, Value parent, std::optional<bool> nullable) {
    return {.id = FieldId{next_part_id_++},
            .name = name,
            .type = parse_type(require(parent, name + "Type")),
            .nullable = nullable.value_or(true),
            .stored_name = name};
  }

  Field parse_field(Value object) {
    Field field{.id = FieldId{next_id_++},
                .name = std::string(require<std::string_view>(object, "name")),
                .type = parse_type(require(object, "type")),
                .nullable = find_as<bool>(object, "nullable").value_or(true)};
    field.stored_name = field.name;
    if (mapping_ != ColumnMapping::kNone) {
      const Value metadata = require(object, "metadata");
      field.stored_name = require<std::string_view>(metadata, kPhysicalName);
      field.stored_id = static_cast<int32_t>(require<int64_t>(metadata, kMappingId));
      field.id = FieldId{*field.stored_id};
    }
    if (const auto metadata = json::find(object, "metadata")) {
      for (const auto [key, value] : simdjson::dom::object(*metadata)) parse_metadata(field, key, value);
    }
    for (const TypeChange& change : type_changes_of(field)) {
      if (change.from.kind == TypeKind::kVoid || change.from == change.to) continue;
      if (is_allowed_widening(change.from, change.to)) continue;
      fail(ErrorKind::kUnsupported, "the change of column '{}' from {} to {} is not supported", field.name,
           type_name(change.from), type_name(change.to));
    }
    return field;
  }

  static void parse_metadata(Field& field, std::string_view key, Value value) {
    const auto identity = [&]() -> IdentityRule& {
      return field.identity ? *field.identity : field.identity.emplace();
    };
    if (key == kComment && value.is_string()) {
      field.comment = json::to_text(value);
    } else if (key == kDefault) {
      field.write_default = StoredExpression{json::to_text(value)};
    } else if (key == kGeneration) {
      field.generated_as = StoredExpression{json::to_text(value)};
    } else if (key == kIdentityStart) {
      identity().start = int64_t(value);
    } else if (key == kIdentityStep) {
      identity().step = int64_t(value);
    } else if (key == kIdentityMark) {
      identity().high_water_mark = int64_t(value);
    } else if (key == kIdentityExplicit) {
      identity().allows_explicit_values = bool(value);
    } else if (key != kMappingId && key != kPhysicalName) {
      field.native[std::string(key)] = simdjson::minify(value);
    }
  }

  ColumnMapping mapping_;
  int32_t next_id_ = 1;
  int32_t next_part_id_ = kFirstPartId;
};

void write_metadata(JsonWriter& json, const Field& field) {
  json.begin_object();
  if (!field.comment.empty()) json.key(kComment).string(field.comment);
  if (field.stored_id) json.key(kMappingId).number(*field.stored_id).key(kPhysicalName).string(field.stored_name);
  if (field.write_default) json.key(kDefault).string(field.write_default->spark_sql);
  if (field.generated_as) json.key(kGeneration).string(field.generated_as->spark_sql);
  if (const auto& identity = field.identity) {
    json.key(kIdentityStart).number(identity->start).key(kIdentityStep).number(identity->step);
    if (identity->high_water_mark) json.key(kIdentityMark).number(*identity->high_water_mark);
    json.key(kIdentityExplicit).boolean(identity->allows_explicit_values);
  }
  for (const auto& [key, value] : field.native) {
    if (key != kComment || field.comment.empty()) json.key(key).raw(value);
  }
  json.end_object();
}

void write_type(JsonWriter& json, const Type& type);

void write_struct(JsonWriter& json, const std::vector<Field>& fields) {
  json.begin_object().key("type").string("struct").key("fields").begin_array();
  for (const Field& field : fields) {
    write_type(json.begin_object().key("name").string(field.name).key("type"), field.type);
    write_metadata(json.key("nullable").boolean(field.nullable).key("metadata"), field);
    json.end_object();
  }
  json.end_array().end_object();
}

void write_type(JsonWriter& json, const Type& type) {
  if (type.kind == TypeKind::kStruct) {
    write_struct(json, type.children);
  } else if (type.kind == TypeKind::kList) {
    write_type(json.begin_object().key("type").string("array").key("elementType"), type.children[0].type);
    json.key("containsNull").boolean(type.children[0].nullable).end_object();
  } else if (type.kind == TypeKind::kMap) {
    write_type(json.begin_object().key("type").string("map").key("keyType"), type.children[0].type);
    write_type(json.key("valueType"), type.children[1].type);
    json.key("valueContainsNull").boolean(type.children[1].nullable).end_object();
  } else {
    json.string(type_name(type));
  }
}

std::optional<std::string> native_text(const Field& field, const std::string& key) {
  const auto found = field.native.find(key);
  if (found == field.native.end()) return std::nullopt;
  simdjson::dom::parser parser;
  return json::to_text(parser.parse(found->second));
}

}  // namespace

Schema parse_schema(const TableFolder& folder, std::string_view json, ColumnMapping mapping) {
  constexpr std::string_view kAdvice = "Restore the log from a copy, or read an earlier version.";
  try {
    simdjson::dom::parser parser;
    Type root = SchemaParser(mapping).parse_type(parser.parse(json.data(), json.size()));
    if (root.kind != TypeKind::kStruct) fail(ErrorKind::kCorrupt, "it is not a struct");
    number_parts(root.children);
    return {std::move(root.children)};
  } catch (const simdjson::simdjson_error& error) {
    folder.refuse(ErrorKind::kCorrupt, "its schema is damaged ({}). {}", error.what(), kAdvice);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kUnsupported) {
      folder.refuse(error.kind(), "{}. Read the table with the engine that wrote it.", error.what());
    }
    folder.refuse(ErrorKind::kCorrupt, "its schema is damaged ({}). {}", error.what(), kAdvice);
  }
}

std::string to_schema_json(const Schema& schema) {
  JsonWriter json;
  write_struct(json, schema.fields);
  std::string text = json.take();
  if (simdjson::dom::parser parser; parser.parse(text).error() == simdjson::DEPTH_ERROR) {
    fail(ErrorKind::kUnsupported,
         "The Delta schema could not be read again: its JSON is nested more than {} deep. Flatten it.",
         simdjson::DEFAULT_MAX_DEPTH);
  }
  return text;
}

std::string type_name(const Type& type) {
  if (type.kind == TypeKind::kDecimal) return format_text("decimal({},{})", type.precision, type.scale);
  for (const auto& [name, kind] : kTypeNames) {
    if (kind == type.kind) return std::string(name);
  }
  return {};
}

bool is_allowed_widening(const Type& from, const Type& to) {
  if (to.is_integer()) return from.is_integer() && from.kind < to.kind;
  if (to.kind == TypeKind::kTimestamp) return from.kind == TypeKind::kDate;
  if (to.kind == TypeKind::kDouble) {
    return from.kind == TypeKind::kFloat || (from.is_integer() && from.kind != TypeKind::kInt64);
  }
  if (to.kind != TypeKind::kDecimal) return false;
  const int32_t whole_digits = to.precision - to.scale;
  if (from.is_integer()) return whole_digits >= (from.kind == TypeKind::kInt64 ? 20 : 10);
  return from.kind == TypeKind::kDecimal && to.scale >= from.scale && whole_digits >= from.precision - from.scale;
}

std::vector<TypeChange> type_changes_of(const Field& field) {
  std::vector<TypeChange> changes;
  const std::optional<std::string> text = native_text(field, kTypeChanges);
  if (!text) return changes;
  simdjson::dom::parser parser;
  for (const Value change : simdjson::dom::array(parser.parse(*text))) {
    changes.push_back({.from = parse_primitive(require<std::string_view>(change, "fromType")),
                       .to = parse_primitive(require<std::string_view>(change, "toType")),
                       .part_path = json::find_text(change, "fieldPath").value_or("")});
  }
  return changes;
}

void record_type_change(Field& field, const TypeChange& change) {
  JsonWriter json;
  json.begin_array();
  // The earlier entries stay as they are, with any members that other writers gave them.
  if (const auto earlier = native_text(field, kTypeChanges); earlier && earlier->size() > 2) {
    json.raw(std::string_view(*earlier).substr(1, earlier->size() - 2));
  }
  json.begin_object().key("fromType").string(type_name(change.from)).key("toType").string(type_name(change.to));
  if (!change.part_path.empty()) json.key("fieldPath").string(change.part_path);
  field.native[kTypeChanges] = json.end_object().end_array().take();
}

bool is_collated(const Field& field) { return field.native.contains(kCollations); }

std::optional<std::string> invariant_of(const Field& field) {
  std::optional<std::string> text = native_text(field, "delta.invariants");
  if (!text) return std::nullopt;
  simdjson::dom::parser parser;
  std::string_view expression;
  // What cannot be understood is handed on whole, so that writes are refused and reads are not.
  if (parser.parse(*text)["expression"]["expression"].get(expression) != simdjson::SUCCESS) return text;
  return std::string(expression);
}

std::optional<std::string> sized_string_type_of(const Field& field) {
  return native_text(field, "__CHAR_VARCHAR_TYPE_STRING");
}

}  // namespace lakelet::delta
