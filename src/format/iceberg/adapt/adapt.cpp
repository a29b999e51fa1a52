#include <algorithm>

#include "format/iceberg/adapt/draft.h"
#include "format/iceberg/metadata/describe.h"
#include "format/iceberg/metadata/name_mapping.h"
#include "format/iceberg/write/entry_points.h"

namespace lakelet::iceberg {
namespace {

Definition new_definition(const Table& table) {
  return {.uuid = table.services().environment->random_uuid(), .location = table.location()};
}

Draft start_draft(Table& table, const TableMetadata* current, TableMetadata wanted, bool replaces_rows,
                  Definition definition) {
  const auto refusal = [&table](ErrorKind kind, std::string_view cause) { refuse(table, kind, "{}", cause); };
  Draft draft{{current, std::move(wanted), replaces_rows, refusal}, table, std::move(definition)};
  draft.cause_if_gone = "its key, partitioning or sort order uses a column that is gone. Change that first.";
  return draft;
}

TableMetadata finish(Definition definition, const TableMetadata& table) {
  store_definition_properties(table, definition.properties);
  const int32_t schema_id = definition.current_schema_id;
  return describe(std::make_shared<const Definition>(std::move(definition)), schema_id);
}

void check_reserved_names(const Draft& draft) {
  if (draft.definition.format_version < 3) return;
  for (const char* name : {"_row_id", "_last_updated_sequence_number"}) {
    if (draft.table.schema.position_of(name))
      draft.refuse(ErrorKind::kInvalid, "row lineage reserves the column name '{}'. Rename the column.", name);
  }
}

void follow_with_name_mapping(Draft& draft) {
  const auto mapping = draft.definition.properties.find(kNameMappingProperty);
  if (mapping == draft.definition.properties.end()) return;
  NameMapping parsed = parse_name_mapping(mapping->second);
  if (draft.current != nullptr && draft.current->schema != draft.table.schema)
    mapping->second = to_json(extend_name_mapping(std::move(parsed), draft.table.schema));
}

// Values that were handed out since must not be handed out again.
void keep_identities(const Schema& current, Schema& restored) {
  for (Field& field : restored.fields) {
    const Field* now = current.find(field.id);
    if (now != nullptr && now->identity) field.identity = now->identity;
  }
}

}  // namespace

TableMetadata adapt(Table& table, const TableMetadata* current, TableMetadata wanted, bool replaces_rows) {
  Draft draft = start_draft(table, current, std::move(wanted), replaces_rows,
                            current != nullptr ? *native_of(*current).definition : new_definition(table));
  adapt_properties(draft);
  adapt_schema(draft);
  adapt_partitioning(draft);
  adapt_sort_order(draft);
  check_reserved_names(draft);
  follow_with_name_mapping(draft);
  return finish(std::move(draft.definition), draft.table);
}

// A snapshot records only its schema, so the rest stays as it is wherever that schema allows it.
TableMetadata adapt_restored(Table& table, const TableMetadata& current, const TableMetadata& past) {
  const int32_t schema_id = native_of(past).schema_id;
  Definition definition = *native_of(current).definition;
  if (schema_id == definition.current_schema_id) return current;

  TableMetadata restored = describe(native_of(current).definition, schema_id);
  keep_identities(current.schema, restored.schema);
  const auto is_gone = [&](FieldId id) { return restored.schema.find(id) == nullptr; };
  std::erase_if(restored.partition_specs.back().fields,
                [&](const PartitionField& field) { return is_gone(field.source); });
  std::erase_if(restored.sort_order, [&](const SortField& field) { return is_gone(field.source); });
  definition.current_schema_id = schema_id;
  std::erase_if(definition.properties,
                [](const auto& entry) { return entry.first.starts_with(property::kDefinitionPrefix); });

  Draft draft = start_draft(table, &current, std::move(restored), true, std::move(definition));
  draft.original = nullptr;
  adapt_partitioning(draft);
  adapt_sort_order(draft);
  follow_with_name_mapping(draft);
  return finish(std::move(draft.definition), draft.table);
}

}  // namespace lakelet::iceberg
