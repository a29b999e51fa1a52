#include <algorithm>
#include <map>

#include "format/iceberg/adapt/properties.h"
#include "format/iceberg/metadata/schema_json.h"
#include "format/iceberg/served/tables.h"
#include "format/iceberg/served/updates.h"
#include "format/iceberg/write/revision.h"

namespace lakelet::iceberg {
namespace {

// Clients show these among a table's properties, and no table stores them.
constexpr const char* kReservedProperties[] = {"format-version",           "uuid",
                                               "snapshot-count",           "current-snapshot-id",
                                               "current-snapshot-summary", "current-snapshot-timestamp-ms",
                                               "current-schema",           "default-partition-spec",
                                               "default-sort-order"};

using NewIds = std::map<FieldId, FieldId>;

// From 1, and siblings before their children, as Iceberg's own catalogs do.
void renumber(std::vector<Field>& fields, NewIds& ids) {
  for (Field& field : fields) {
    const FieldId id{static_cast<int32_t>(ids.size()) + 1};
    field.id = ids[field.id] = id;
  }
  for (Field& field : fields) renumber(field.type.children, ids);
}

FieldId new_id(const NewIds& ids, FieldId given) {
  if (const auto found = ids.find(given); found != ids.end()) return found->second;
  fail(ErrorKind::kInvalid, "The schema has no column with the id {}.", static_cast<int32_t>(given));
}

void renumber(TransformedSource& of, const NewIds& ids) {
  if (of.transform.kind == TransformKind::kUnknown)
    fail(ErrorKind::kInvalid, "The transform '{}' is unknown.", of.unknown_transform);
  of.source = new_id(ids, of.source);
  of.unknown.erase("source-ids");
}

Definition read_definition(json::Value request) {
  Definition definition{.schemas = {read_schema(json::require(request, "schema"))}, .specs = {{}}, .sort_orders = {{}}};
  SchemaRecord& schema = definition.schemas[0];
  NewIds ids;
  schema.id = 0;
  renumber(schema.schema.fields, ids);
  for (FieldId& id : schema.identifier_fields) id = new_id(ids, id);
  definition.last_column_id = static_cast<int32_t>(ids.size());

  if (const auto spec = json::find(request, "partition-spec"))
    definition.specs[0] = read_spec(json::require(*spec, "fields"));
  for (SpecField& field : definition.specs[0].fields) {
    renumber(field.of, ids);
    field.id = ++definition.last_partition_id;
  }
  OrderRecord& order = definition.sort_orders[0];
  if (const auto given = json::find(request, "write-order")) order.fields = read_order_fields(*given);
  for (OrderField& field : order.fields) renumber(field.of, ids);
  definition.default_sort_order_id = order.id = order.fields.empty() ? 0 : 1;

  Properties& properties = definition.properties = read_properties(request, "properties");
  if (const auto version = properties.find(property::kFormatVersion); version != properties.end()) {
    const std::optional<int64_t> number = parse_integer(version->second);
    if (number < 1 || number > kNewestFormatVersion)
      fail(ErrorKind::kInvalid, "The format version must be from 1 to {}, not {}.", kNewestFormatVersion,
           version->second);
    definition.format_version = static_cast<int32_t>(*number);
  }
  for (const char* key : kReservedProperties) properties.erase(key);
  check_definition(definition);
  return definition;
}

}  // namespace

ServedMetadata stage_creation(Environment& environment, std::string_view request, const std::string& location) {
  Definition definition = read_request(request, read_definition);
  definition.uuid = environment.random_uuid();
  definition.location = location.substr(0, location.find_last_not_of('/') + 1);
  return {.json = to_json(Document{.definition = std::make_shared<const Definition>(std::move(definition)),
                                   .last_updated_ms = to_millis(environment.now())})};
}

std::string creation_of(const ServedMetadata& staged) {
  const Document document = parse_document(staged.json, {});
  const Definition& table = *document.definition;
  JsonWriter out;
  out.begin_object().key("requirements").raw(R"([{"type":"assert-create"}])").key("updates").begin_array();
  const auto update = [&](std::string_view action, std::string_view key) -> JsonWriter& {
    return out.begin_object().key("action").string(action).key(key);
  };
  update("assign-uuid", "uuid").string(table.uuid).end_object();
  update("upgrade-format-version", "format-version").number(table.format_version).end_object();
  update("add-schema", "schema").raw(to_json(table.current_schema())).end_object();
  update("add-spec", "spec").raw(to_json(table.spec(0))).end_object();
  update("add-sort-order", "sort-order").raw(to_json(table.sort_order(table.default_sort_order_id))).end_object();
  update("set-default-sort-order", "sort-order-id").number(table.default_sort_order_id).end_object();
  update("set-location", "location").string(table.location).end_object();
  update("set-properties", "updates").string_map(table.properties).end_object();
  return out.end_array().end_object().take();
}

}  // namespace lakelet::iceberg
