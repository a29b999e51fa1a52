#include "format/iceberg/metadata/schema_json.h"

#include <algorithm>
#include <array>
#include <set>

#include "format/iceberg/metadata/json_parts.h"
#include "format/iceberg/metadata/values.h"
#include "model/decimal.h"
#include "model/parse_number.h"
#include "model/text.h"

namespace lakelet::iceberg {
namespace {

constexpr int kMostDepth = 100;
constexpr const char* kSourceIds = "source-ids";

constexpr std::array<std::pair<std::string_view, TypeKind>, 16> kPlainTypes{{
    {"unknown", TypeKind::kVoid},
    {"boolean", TypeKind::kBoolean},
    {"int", TypeKind::kInt32},
    {"long", TypeKind::kInt64},
    {"float", TypeKind::kFloat},
    {"double", TypeKind::kDouble},
    {"date", TypeKind::kDate},
    {"time", TypeKind::kTime},
    {"timestamp", TypeKind::kTimestamp},
    {"timestamptz", TypeKind::kTimestampTz},
    {"timestamp_ns", TypeKind::kTimestampNs},
    {"timestamptz_ns", TypeKind::kTimestampTzNs},
    {"string", TypeKind::kString},
    {"uuid", TypeKind::kUuid},
    {"binary", TypeKind::kBinary},
    {"variant", TypeKind::kVariant},
}};

constexpr std::array<std::pair<std::string_view, TransformKind>, 6> kPlainTransforms{{
    {"identity", TransformKind::kIdentity},
    {"year", TransformKind::kYear},
    {"month", TransformKind::kMonth},
    {"day", TransformKind::kDay},
    {"hour", TransformKind::kHour},
    {"void", TransformKind::kVoid},
}};

std::string without_spaces(std::string_view name) {
  std::string text = to_lower(name);
  std::erase(text, ' ');
  return text;
}

// The number that is all of `text` between `prefix` and `suffix`.
std::optional<int32_t> number_between(std::string_view text, std::string_view prefix, char suffix) {
  if (!text.starts_with(prefix) || text.size() <= prefix.size() || !text.ends_with(suffix)) return std::nullopt;
  return parse_number<int32_t>(text.substr(prefix.size(), text.size() - prefix.size() - 1));
}

void read_primitive(std::string_view stored, Field& field) {
  const std::string name = without_spaces(stored);
  Type& type = field.type;
  for (const auto& [plain, kind] : kPlainTypes) {
    if (name != plain) continue;
    type.kind = kind;
    return;
  }
  const size_t comma = std::min(name.find(','), name.size());
  const auto precision = number_between(name.substr(0, comma + 1), "decimal(", ',');
  const auto scale = number_between(name.substr(comma), ",", ')');
  if (precision > 0 && precision <= kMaxDecimalDigits && scale >= 0 && scale <= precision) {
    type = {.kind = TypeKind::kDecimal, .precision = *precision, .scale = *scale};
  } else if (const auto length = number_between(name, "fixed[", ']'); length > 0) {
    type = {.kind = TypeKind::kFixed, .precision = *length};
  } else if (name.starts_with("geometry") || name.starts_with("geography")) {
    type.kind = TypeKind::kBinary;
    field.native[kStoredTypeKey] = JsonWriter().string(stored).take();
  } else {
    fail(ErrorKind::kUnsupported, "the column '{}' has the type '{}', which Lakelet does not know", field.name, stored);
  }
}

std::vector<Field> read_fields(json::Value object, int depth);

Field read_field(int32_t id, std::string name, bool is_required, json::Value type, int depth) {
  if (depth > kMostDepth) fail(ErrorKind::kUnsupported, "its types are nested more than {} deep", kMostDepth);
  Field field{
      .id = FieldId{id}, .name = name, .nullable = !is_required, .stored_name = std::move(name), .stored_id = id};
  if (type.is_string()) {
    read_primitive(std::string_view(type), field);
    return field;
  }
  const auto add_child = [&](const std::string& role) {
    const bool is_child_required = role == "key" || json::require<bool>(type, role + "-required");
    field.type.children.push_back(
        read_field(require_int32(type, role + "-id"), role, is_child_required, json::require(type, role), depth + 1));
  };
  const auto kind = json::require<std::string_view>(type, "type");
  if (kind == "struct") {
    field.type = {.kind = TypeKind::kStruct, .children = read_fields(type, depth + 1)};
  } else if (kind == "list") {
    field.type.kind = TypeKind::kList;
    add_child("element");
  } else if (kind == "map") {
    field.type.kind = TypeKind::kMap;
    add_child("key");
    add_child("value");
  } else {
    fail(ErrorKind::kUnsupported, "the column '{}' has the type '{}', which Lakelet does not know", field.name, kind);
  }
  return field;
}

// Of a nested default, a scan needs only to know that there is one: a struct's is made of those of its fields, and any
// other is refused where a file lacks the column.
Scalar read_default(json::Value stored, const Field& field) {
  if (field.type.is_nested() && (field.type.kind != TypeKind::kStruct || simdjson::minify(stored) == "{}")) return true;
  std::optional<Scalar> value = read_value(stored, field.type);
  if (!value) {
    fail(ErrorKind::kCorrupt, "the default {} of the column '{}' is not a value of type {}", simdjson::minify(stored),
         field.name, to_string(field.type));
  }
  return std::move(*value);
}

std::vector<Field> read_fields(json::Value object, int depth) {
  std::vector<Field> fields;
  for (const json::Value item : json::require<simdjson::dom::array>(object, "fields")) {
    Field field = read_field(require_int32(item, "id"), std::string(json::require<std::string_view>(item, "name")),
                             json::require<bool>(item, "required"), json::require(item, "type"), depth);
    field.comment = json::find_text(item, "doc").value_or("");
    field.native.merge(members_besides(item, {"id", "name", "required", "type", "doc"}));
    if (const auto stored = json::find(item, kInitialDefaultKey)) field.initial_default = read_default(*stored, field);
    fields.push_back(std::move(field));
  }
  return fields;
}

void check_distinct_ids(const std::vector<Field>& fields, std::set<FieldId>& seen) {
  for (const Field& field : fields) {
    if (!seen.insert(field.id).second)
      fail(ErrorKind::kCorrupt, "two columns have the id {}", static_cast<int32_t>(field.id));
    check_distinct_ids(field.type.children, seen);
  }
}

Transform read_transform(std::string_view stored) {
  const std::string name = without_spaces(stored);
  for (const auto& [plain, kind] : kPlainTransforms) {
    if (name == plain) return {.kind = kind};
  }
  if (const auto width = number_between(name, "bucket[", ']'); width > 0) return {TransformKind::kBucket, *width};
  if (const auto width = number_between(name, "truncate[", ']'); width > 0) return {TransformKind::kTruncate, *width};
  return {.kind = TransformKind::kUnknown};
}

TransformedSource read_source(json::Value object, UnknownMembers unknown) {
  const auto name = json::require<std::string_view>(object, "transform");
  const std::vector<json::Value> sources = items_of(object, kSourceIds);
  TransformedSource of{.source = FieldId{sources.empty() ? require_int32(object, "source-id") : to_int32(sources[0])},
                       .transform = sources.size() > 1 ? Transform{TransformKind::kUnknown} : read_transform(name),
                       .unknown = std::move(unknown)};
  if (of.transform.kind == TransformKind::kUnknown) of.unknown_transform = name;
  return of;
}

void write_source(JsonWriter& out, const TransformedSource& of) {
  out.key("transform")
      .string(of.transform.kind == TransformKind::kUnknown ? of.unknown_transform : transform_name(of.transform));
  if (!of.unknown.contains(kSourceIds)) out.key("source-id").number(static_cast<int32_t>(of.source));
  write_members(out, of.unknown);
}

void write_fields(JsonWriter& out, const std::vector<Field>& fields);

void write_type(JsonWriter& out, const Field& field) {
  const Type& type = field.type;
  if (!type.is_nested()) {
    const auto stored = field.native.find(kStoredTypeKey);
    stored != field.native.end() ? out.raw(stored->second) : out.string(primitive_type_name(type));
    return;
  }
  const auto write_child = [&](const std::string& role, const Field& child) {
    out.key(role + "-id").number(static_cast<int32_t>(child.id));
    write_type(out.key(role), child);
    if (role != "key") out.key(role + "-required").boolean(!child.nullable);
  };
  out.begin_object().key("type");
  if (type.kind == TypeKind::kStruct) {
    write_fields(out.string("struct"), type.children);
  } else if (type.kind == TypeKind::kList) {
    out.string("list");
    write_child("element", type.children.at(0));
  } else {
    out.string("map");
    write_child("key", type.children.at(0));
    write_child("value", type.children.at(1));
  }
  out.end_object();
}

void write_fields(JsonWriter& out, const std::vector<Field>& fields) {
  out.key("fields").begin_array();
  for (const Field& field : fields) {
    out.begin_object().key("id").number(static_cast<int32_t>(field.id)).key("name").string(field.name);
    write_type(out.key("required").boolean(!field.nullable).key("type"), field);
    if (!field.comment.empty()) out.key("doc").string(field.comment);
    if (!is_null(field.initial_default) && !field.native.contains(kInitialDefaultKey))
      out.key(kInitialDefaultKey).raw(value_to_json(field.initial_default, field.type));
    for (const auto& [key, text] : field.native) {
      if (key != kStoredTypeKey) out.key(key).raw(text);
    }
    out.end_object();
  }
  out.end_array();
}

}  // namespace

std::vector<json::Value> items_of(json::Value object, std::string_view key) {
  std::vector<json::Value> items;
  if (const auto array = json::find_as<simdjson::dom::array>(object, key)) {
    for (const json::Value item : *array) items.push_back(item);
  }
  return items;
}

int32_t to_int32(json::Value value) {
  const auto number = int64_t(value);
  if (number != static_cast<int32_t>(number)) fail(ErrorKind::kCorrupt, "the number {} is out of range", number);
  return static_cast<int32_t>(number);
}

std::optional<int32_t> find_int32(json::Value object, std::string_view key) {
  const std::optional<json::Value> member = json::find(object, key);
  return member ? std::optional(to_int32(*member)) : std::nullopt;
}

int32_t require_int32(json::Value object, std::string_view key) { return to_int32(json::require(object, key)); }

UnknownMembers members_besides(json::Value object, std::initializer_list<std::string_view> known) {
  UnknownMembers members;
  for (const auto [key, value] : simdjson::dom::object(object)) {
    if (!value.is_null() && std::ranges::find(known, key) == known.end()) members.emplace(key, simdjson::minify(value));
  }
  return members;
}

void write_members(JsonWriter& out, const UnknownMembers& members) {
  for (const auto& [key, text] : members) out.key(key).raw(text);
}

SchemaRecord read_schema(json::Value object) {
  SchemaRecord record{.id = find_int32(object, "schema-id").value_or(0), .schema = {read_fields(object, 0)}};
  std::set<FieldId> ids;
  check_distinct_ids(record.schema.fields, ids);
  for (const json::Value id : items_of(object, "identifier-field-ids"))
    record.identifier_fields.push_back(FieldId{to_int32(id)});
  return record;
}

SpecRecord read_spec(json::Value object_or_fields) {
  const bool is_object = object_or_fields.is_object();
  SpecRecord spec{.id = is_object ? require_int32(object_or_fields, "spec-id") : 0};
  const json::Value fields = is_object ? json::require(object_or_fields, "fields") : object_or_fields;
  for (const json::Value item : simdjson::dom::array(fields)) {
    // Version 1 numbers the fields by their position.
    const auto implied_id = kFirstPartitionFieldId + static_cast<int32_t>(spec.fields.size());
    spec.fields.push_back(
        {.of = read_source(item, members_besides(item, {"source-id", "field-id", "name", "transform"})),
         .id = find_int32(item, "field-id").value_or(implied_id),
         .name = std::string(json::require<std::string_view>(item, "name"))});
  }
  return spec;
}

OrderRecord read_sort_order(json::Value object) {
  return {require_int32(object, "order-id"), read_order_fields(object)};
}

std::vector<OrderField> read_order_fields(json::Value object) {
  std::vector<OrderField> fields;
  for (const json::Value item : items_of(object, "fields")) {
    fields.push_back(
        {.of = read_source(item, members_besides(item, {"source-id", "transform", "direction", "null-order"})),
         .descending = equals_ignoring_case(json::require<std::string_view>(item, "direction"), "desc"),
         .nulls_first = equals_ignoring_case(json::require<std::string_view>(item, "null-order"), "nulls-first")});
  }
  return fields;
}

std::string primitive_type_name(const Type& type) {
  if (type.kind == TypeKind::kDecimal) return format_text("decimal({}, {})", type.precision, type.scale);
  if (type.kind == TypeKind::kFixed) return format_text("fixed[{}]", type.precision);
  for (const auto& [name, kind] : kPlainTypes) {
    if (kind == type.kind) return std::string(name);
  }
  fail(ErrorKind::kUnsupported, "Iceberg has no type {}.", to_string(type));
}

std::string transform_name(const Transform& transform) {
  if (transform.kind == TransformKind::kBucket) return format_text("bucket[{}]", transform.width);
  if (transform.kind == TransformKind::kTruncate) return format_text("truncate[{}]", transform.width);
  for (const auto& [name, kind] : kPlainTransforms) {
    if (kind == transform.kind) return std::string(name);
  }
  fail(ErrorKind::kInternal, "An unknown transform has lost its name.");
}

std::string to_json(const SchemaRecord& schema) {
  JsonWriter out;
  out.begin_object().key("type").string("struct").key("schema-id").number(schema.id);
  if (!schema.identifier_fields.empty()) {
    out.key("identifier-field-ids").begin_array();
    for (const FieldId id : schema.identifier_fields) out.number(static_cast<int32_t>(id));
    out.end_array();
  }
  write_fields(out, schema.schema.fields);
  return out.end_object().take();
}

std::string fields_to_json(const SpecRecord& spec) {
  JsonWriter out;
  out.begin_array();
  for (const SpecField& field : spec.fields) {
    write_source(out.begin_object().key("name").string(field.name), field.of);
    out.key("field-id").number(field.id).end_object();
  }
  return out.end_array().take();
}

std::string to_json(const SpecRecord& spec) {
  JsonWriter out;
  return out.begin_object().key("spec-id").number(spec.id).key("fields").raw(fields_to_json(spec)).end_object().take();
}

std::string to_json(const OrderRecord& order) {
  JsonWriter out;
  out.begin_object().key("order-id").number(order.id).key("fields").begin_array();
  for (const OrderField& field : order.fields) {
    write_source(out.begin_object(), field.of);
    out.key("direction").string(field.descending ? "desc" : "asc");
    out.key("null-order").string(field.nulls_first ? "nulls-first" : "nulls-last").end_object();
  }
  return out.end_array().end_object().take();
}

SchemaRecord parse_schema(std::string_view json) { return read_json(json, read_schema); }

}  // namespace lakelet::iceberg
