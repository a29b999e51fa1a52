#include "format/hudi/metadata/describe.h"
#include "format/hudi/keys/file_groups.h"
#include "format/hudi/keys/java_text.h"

#include <algorithm>

#include "codec/avro/schema.h"
#include "format/hudi/keys/time_fields.h"
#include "format/hudi/metadata/avro_schema.h"
#include "format/hudi/metadata/carried_state.h"
#include "format/hudi/metadata/definition.h"
#include "format/hudi/text_parts.h"
#include "format/json_reader.h"
#include "model/decimal.h"
#include "model/text.h"
#include "storage/location.h"

namespace lakelet::hudi {
namespace {

// Above any field of a schema, so that they stay as it changes.
constexpr int32_t kMetaColumnIds = 2'000'000'000;
constexpr int64_t kUsualFileBytes = int64_t{120} << 20;

Type plain(TypeKind kind) { return {kind, 0, 0, {}}; }

TypeKind kind_of_long(std::string_view logical) {
  if (logical == "timestamp-micros" || logical == "timestamp-millis") return TypeKind::kTimestampTz;
  if (logical == "local-timestamp-micros" || logical == "local-timestamp-millis") return TypeKind::kTimestamp;
  return logical == "time-micros" ? TypeKind::kTime : TypeKind::kInt64;
}

// Hudi stores no field ids, so fields are numbered as they are made.
class FieldMaker {
 public:
  explicit FieldMaker(int32_t last_id = 0) : last_id_(last_id) {}

  int32_t last_id() const { return last_id_; }

  Field make(std::string_view name, Type type, bool nullable = true) {
    return {.id = FieldId{++last_id_},
            .name = std::string(name),
            .type = std::move(type),
            .nullable = nullable,
            .stored_name = std::string(name)};
  }

  Field make(const avro::Member& member) {
    const avro::Node& declared = *member.type;
    const bool nullable =
        declared.kind == avro::Kind::kNull || (declared.kind == avro::Kind::kUnion && declared.members.size() > 1);
    return make(member.name, type_of(declared.non_null(), member.name), nullable);
  }

 private:
  Type nested(TypeKind kind, const avro::Node& node) {
    Type type = plain(kind);
    for (const avro::Member& member : node.members) type.children.push_back(make(member));
    return type;
  }

  Type type_of(const avro::Node& node, const std::string& name) {
    using avro::Kind;
    const std::string& logical = node.logical_type;
    switch (node.kind) {
      case Kind::kNull:
        return plain(TypeKind::kVoid);
      case Kind::kBoolean:
        return plain(TypeKind::kBoolean);
      case Kind::kInt:
        if (logical == "time-millis") return plain(TypeKind::kTime);
        return plain(logical == "date" ? TypeKind::kDate : TypeKind::kInt32);
      case Kind::kLong:
        return plain(kind_of_long(logical));
      case Kind::kFloat:
        return plain(TypeKind::kFloat);
      case Kind::kDouble:
        return plain(TypeKind::kDouble);
      case Kind::kString:
      case Kind::kEnum:
        return plain(TypeKind::kString);
      case Kind::kBytes:
      case Kind::kFixed:
        if (logical != "decimal") return plain(TypeKind::kBinary);
        if (node.precision < 1 || node.precision > kMaxDecimalDigits || node.scale < 0 || node.scale > node.precision)
          fail(ErrorKind::kUnsupported, "'{}' is a decimal({}, {})", name, node.precision, node.scale);
        return {TypeKind::kDecimal, node.precision, node.scale, {}};
      case Kind::kRecord:
        if (logical == "variant" || node.members.empty())
          fail(ErrorKind::kUnsupported, "'{}' is {}", name, node.members.empty() ? "an empty struct" : "a variant");
        return nested(TypeKind::kStruct, node);
      case Kind::kArray:
        return nested(TypeKind::kList, node);
      case Kind::kMap:
        return nested(TypeKind::kMap, node);
      case Kind::kUnion:
        break;
    }
    fail(ErrorKind::kUnsupported, "'{}' is a union of several types", name);
  }

  int32_t last_id_;
};

Schema parse_columns(const TableFolder& folder, std::string_view text, FieldMaker& maker) {
  try {
    const avro::Schema parsed(text);
    const avro::Node& record = parsed.root().non_null();
    if (record.kind != avro::Kind::kRecord) fail(ErrorKind::kCorrupt, "it is no record");
    Schema schema;
    for (const avro::Member& member : record.members) {
      if (member.name == "_hoodie_operation") fail(ErrorKind::kUnsupported, "'{}' makes it a changelog", member.name);
      if (std::ranges::count(kMetaColumns, member.name) == 0) schema.fields.push_back(maker.make(member));
    }
    if (schema.fields.empty()) fail(ErrorKind::kCorrupt, "it has no columns");
    return schema;
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kCorrupt)
      folder.refuse(error.kind(), "its schema is damaged ({}). Restore its timeline from a backup.", error.what());
    folder.refuse(error.kind(), "its schema is not supported: {}. Read the table with Spark.", error.what());
  }
}

void read_comments(std::string_view avro_schema, Schema& schema) {
  if (avro_schema.find("\"doc\"") == std::string_view::npos) return;
  simdjson::dom::parser parser;
  simdjson::dom::array fields;
  if (parser.parse(avro_schema.data(), avro_schema.size())["fields"].get(fields) != simdjson::SUCCESS) return;
  for (const json::Value field : fields) {
    Field* column = schema.find(FieldPath{json::find_text(field, "name").value_or("")});
    if (column != nullptr) column->comment = json::find_text(field, "doc").value_or("");
  }
}

bool declares_global_index(const TableConfig& config) {
  const std::string index = to_lower(config.property("hoodie.index.type"));
  return index.starts_with("global_") || index == "record_index";
}

// Empty unless all the names are top-level columns.
std::vector<FieldId> ids_of(const Schema& schema, const std::vector<std::string>& names) {
  std::vector<FieldId> ids;
  for (const std::string& name : names) {
    const std::optional<size_t> position = schema.position_of(name);
    if (!position) return {};
    if (std::ranges::count(ids, schema.fields[*position].id) == 0) ids.push_back(schema.fields[*position].id);
  }
  return ids;
}

// Older writers leave the columns that they drop from the files out of a commit's schema too.
void add_dropped_columns(const TableFolder& folder, const TableConfig& config, Schema& schema, FieldMaker& maker) {
  for (const std::string& name : config.partition_fields) {
    if (!schema.position_of(name)) {
      const std::string_view at_creation = config.property("hoodie.table.create.schema");
      const Schema declared = at_creation.empty() ? Schema{} : parse_columns(folder, at_creation, maker);
      const std::optional<size_t> position = declared.position_of(name);
      schema.fields.push_back(position ? declared.fields[*position] : maker.make(name, plain(TypeKind::kString)));
    }
    schema.fields[*schema.position_of(name)].nullable = true;
  }
}

// Spark shows the number from which the timestamp-based key generator makes a path as a string.
void show_path_source_as_text(const TableConfig& config, Schema& schema) {
  for (const std::string& name : config.partition_fields) {
    const std::optional<size_t> position = schema.position_of(name);
    if (!position || std::ranges::count(config.ordering_fields, name) > 0) continue;
    if (Type& type = schema.fields[*position].type; type.is_integer()) type = plain(TypeKind::kString);
  }
}

PartitionSpec spec_of(const TableConfig& config, const Schema& schema) {
  if (config.path_rule != PathRule::kValues) return {};
  const std::vector<TimeField> times = time_fields_of(config.properties);
  PartitionSpec spec;
  for (const std::string& name : config.partition_fields) {
    const auto time = std::ranges::find(times, name, [](const TimeField& field) { return field.column.name; });
    const Field* source = schema.find(FieldPath{time == times.end() ? name : time->source});
    const Transform transform{.kind = time == times.end() ? TransformKind::kIdentity : time->transform};
    if (source == nullptr ||
        !(time == times.end() ? has_one_spelling(source->type) : applies_to(transform, source->type)))
      return {};
    spec.fields.push_back({.source = source->id, .transform = transform, .name = name});
  }
  return spec;
}

using IdsByPath = std::map<std::string, int64_t>;

void collect_ids(json::Value type, const std::string& prefix, IdsByPath& ids) {
  if (!type.is_object()) return;
  for (const char* part : {"element", "key", "value"}) {
    if (const std::optional<json::Value> inner = json::find(type, part)) collect_ids(*inner, prefix + part + ".", ids);
  }
  const std::optional<json::Value> fields = json::find(type, "fields");
  if (!fields) return;
  for (const json::Value field : simdjson::dom::array(*fields)) {
    const std::string path = prefix + json::to_text(json::require(field, "name"));
    ids[path] = json::require<int64_t>(field, "id");
    collect_ids(json::require(field, "type"), path + ".", ids);
  }
}

}  // namespace

Schema declared_columns(const TableFolder& folder, std::string_view avro_schema) {
  FieldMaker maker;
  return parse_columns(folder, avro_schema, maker);
}

TableMetadata describe_table(const TableFolder& folder, const TableConfig& config, std::string_view avro_schema,
                             std::string_view definition) {
  FieldMaker maker;
  TableMetadata table{.schema = parse_columns(folder, avro_schema, maker), .properties = config.properties};
  if (config.drops_partition_columns) add_dropped_columns(folder, config, table.schema, maker);
  if (config.path_rule == PathRule::kTimestamp) show_path_source_as_text(config, table.schema);
  read_comments(avro_schema, table.schema);
  table.properties.erase(kConfigInstant);
  for (const TimeField& time : time_fields_of(config.properties))
    std::erase_if(table.schema.fields, [&](const Field& field) { return field.name == time.column.name; });

  const auto form = std::make_shared<StoredForm>();
  form->config = config;
  form->avro_schema = avro_schema;
  form->definition = definition;
  form->lineage.last_field_id = maker.last_id();
  if (!definition.empty())
    folder.parse(carried_state_path(folder), [&] { form->lineage = apply_definition(definition, table); });
  table.native = form;

  if (PartitionSpec spec = spec_of(config, table.schema); !spec.fields.empty()) {
    table.partition_specs = {PartitionSpec{.id = kOpaqueSpecId}, std::move(spec)};
  } else if (config.drops_partition_columns && !config.partition_fields.empty()) {
    folder.refuse(ErrorKind::kUnsupported,
                  "its files lack the partition columns (hoodie.datasource.write.drop.partition.columns), and with its "
                  "key generator or their types the paths do not tell their values. Read the table with Spark.");
  }

  // Unless it is global, a record key is unique only within its partition.
  std::vector<std::string> key = config.key_fields;
  if (!key.empty() && !form->lineage.has_global_key && !declares_global_index(config))
    key.insert(key.end(), config.partition_fields.begin(), config.partition_fields.end());
  table.primary_key = ids_of(table.schema, key);
  const std::vector<FieldId> ordering = ids_of(table.schema, config.ordering_fields);
  if (ordering.size() == 1) table.ordering_field = ordering.front();

  table.write_mode = config.is_merge_on_read ? WriteMode::kMergeOnRead : WriteMode::kCopyOnWrite;
  table.layout.allows_loose_promotions = true;
  table.layout.stores_partition_columns = !config.drops_partition_columns;
  table.layout.compression = parse_codec(config.property(kCodecKey)).value_or(Compression::kSnappy);
  const int64_t target_bytes = parse_integer(config.property(kTargetBytesKey)).value_or(0);
  table.layout.target_file_bytes = target_bytes > 0 ? target_bytes : kUsualFileBytes;
  FieldMaker meta_maker(kMetaColumnIds);
  for (const std::string_view name : kMetaColumns)
    table.layout.meta_columns.push_back(meta_maker.make(name, plain(TypeKind::kString)));
  table.layout.groups = make_file_groups(folder, config, table);
  return table;
}

void check_column_names_are_stable(const TableFolder& folder, std::string_view newest) {
  // Each of these files holds all the schemas up to its own.
  std::string history;
  for (const ObjectInfo& file : folder.store().list(folder.meta_path(".schema"), {})) {
    const std::string_view name = file_name_of(file.path);
    if (name.ends_with(".schemacommit") && name.substr(0, name.find_first_of("._")) <= newest) history = file.path;
  }
  if (history.empty()) return;

  std::vector<IdsByPath> versions;
  folder.read(history, [&](const std::string& text) {
    simdjson::dom::parser parser;
    for (const json::Value schema : json::require<simdjson::dom::array>(parser.parse(text).value(), "schemas"))
      collect_ids(schema, "", versions.emplace_back());
  });
  IdsByPath id_of;
  std::map<int64_t, std::string> path_of;
  for (const IdsByPath& version : versions) {
    for (const auto& [path, id] : version) {
      if (id_of.emplace(path, id).first->second == id && path_of.emplace(id, path).first->second == path) continue;
      folder.refuse(ErrorKind::kUnsupported,
                    "the column '{}' was renamed, or dropped and added again, under hoodie.schema.on.read.enable, "
                    "which is not supported. Read the table with Spark.",
                    path);
    }
  }
}

}  // namespace lakelet::hudi
