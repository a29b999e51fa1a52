#include "format/delta/adapt/adapt.h"

#include <algorithm>

#include "format/delta/adapt/draft.h"
#include "format/delta/metadata/hidden_columns.h"

namespace lakelet::delta {
namespace {

std::vector<Field*> columns_named_by(Draft& draft, const std::string& key) {
  const std::string_view text = text_of(draft.table.properties, key);
  const auto refuse = [&] {
    draft.folder.refuse(ErrorKind::kInvalid, "the property '{}' cannot be '{}'. Name columns of the table.", key, text);
  };
  const std::optional<std::vector<FieldPath>> paths = parse_paths(text);
  if (!paths) refuse();
  std::vector<Field*> columns;
  for (const FieldPath& path : paths.value()) {
    columns.push_back(draft.table.schema.find(path));
    if (columns.back() == nullptr) refuse();
  }
  return columns;
}

std::vector<FieldId> key_columns_named_by(Draft& draft, const std::string& key) {
  std::vector<FieldId> ids;
  for (const Field* column : columns_named_by(draft, key)) {
    if (!draft.table.schema.position_of(column->id) || column->type.is_nested() ||
        std::ranges::count(ids, column->id) > 0) {
      draft.folder.refuse(ErrorKind::kInvalid,
                          "'{}' cannot name '{}'. Name distinct top-level columns of simple types.", key, column->name);
    }
    ids.push_back(column->id);
  }
  return ids;
}

void read_native_keys(Draft& draft) {
  TableMetadata& table = draft.table;
  if (draft.changes(property::kPrimaryKey)) {
    std::vector<FieldId> key = key_columns_named_by(draft, property::kPrimaryKey);
    if (!key.empty() && draft.keeps_rows) {
      draft.folder.refuse(ErrorKind::kInvalid,
                          "existing rows must be checked against a key. Declare it in CREATE TABLE.");
    }
    for (Field* column : columns_named_by(draft, property::kPrimaryKey)) column->nullable = false;
    table.primary_key = std::move(key);
  }
  if (draft.changes(property::kOrderingField)) {
    const std::vector<FieldId> ids = key_columns_named_by(draft, property::kOrderingField);
    if (ids.size() > 1)
      draft.folder.refuse(ErrorKind::kInvalid, "'{}' names several columns. Name one.", property::kOrderingField);
    table.ordering_field = ids.empty() ? std::nullopt : std::optional(ids.front());
  }
}

void store_reference(TableMetadata& table, const std::string& key, const std::vector<FieldId>& ids) {
  std::vector<FieldPath> paths;
  for (const FieldId id : ids) paths.push_back(stored_path_of(table.schema, id));
  table.properties.erase(key);
  if (!paths.empty()) table.properties[key] = format_paths(paths);
}

// The property holds plain names, so it follows renames and drops.
void update_stats_columns(Draft& draft) {
  if (draft.changes(property::kStatsColumns)) {
    columns_named_by(draft, property::kStatsColumns);
    return;
  }
  const auto before = parse_paths(text_of(draft.table.properties, property::kStatsColumns));
  if (!before || draft.original == nullptr) return;
  std::vector<FieldPath> after;
  for (const FieldPath& path : *before) {
    const Field* old = draft.original->schema.find(path);
    if (old != nullptr && draft.table.schema.find(old->id) != nullptr)
      after.push_back(draft.table.schema.path_of(old->id));
  }
  if (after != *before) draft.table.properties[property::kStatsColumns] = format_paths(after);
}

void check_reserved_names(const Draft& draft) {
  const TableMetadata& table = draft.table;
  const auto reserve = [&](std::string_view name, std::string_view owner) {
    if (name.empty() || !table.schema.position_of(name)) return;
    draft.folder.refuse(ErrorKind::kInvalid, "{} reserves the column name '{}'. Rename the column.", owner, name);
  };
  for (const char* key : {property::kRowIdColumn, property::kRowVersionColumn})
    reserve(text_of(table.properties, key), "row tracking");
  if (!flag_of(table.properties, property::kChangeDataFeed)) return;
  for (const char* name : {"_change_type", "_commit_version", "_commit_timestamp"})
    reserve(name, "the change data feed");
}

// A legacy version implies features that a new table never used, and listing them would turn writers away.
Protocol without_unused_features(const Draft& draft, const Properties& given) {
  Protocol protocol = draft.protocol;
  const TableMetadata& table = draft.table;
  bool has_generated = false;
  bool has_identity = false;
  for (const Field& field : table.schema.fields) {
    has_generated = has_generated || field.generated_as;
    has_identity = has_identity || field.identity;
  }
  const auto keep_if = [&](std::string_view feature, bool is_used) {
    const bool is_named = std::ranges::any_of(given, [&](const auto& entry) {
      return entry.first.starts_with(property::kFeaturePrefix) &&
             find_writable_feature(entry.first.substr(property::kFeaturePrefix.size())) == feature;
    });
    if (!is_used && !is_named) std::erase(protocol.writer_features, feature);
  };
  keep_if(feature::kCheckConstraints, !table.checks.empty());
  keep_if(feature::kChangeDataFeed, flag_of(table.properties, property::kChangeDataFeed));
  keep_if(feature::kGeneratedColumns, has_generated);
  keep_if(feature::kIdentityColumns, has_identity);
  return protocol;
}

TableDefinition new_definition(const TableFolder& folder) {
  TableDefinition definition;
  definition.metadata.id = folder.services.environment->random_uuid();
  definition.metadata.created_millis = folder.now_millis();
  return definition;
}

// Writes `table` into `definition`, and derives the rest of it from that. Both tables are revealed.
TableMetadata finish(TableMetadata table, TableDefinition definition, const TableMetadata* current) {
  MetadataAction& metadata = definition.metadata;
  if (current == nullptr || table.schema != current->schema) metadata.schema_json = to_schema_json(table.schema);
  metadata.description = table.comment.empty() ? std::nullopt : std::optional(table.comment);
  metadata.configuration = table.properties;
  metadata.partition_columns.clear();
  for (const PartitionField& part : table.current_spec().fields) metadata.partition_columns.push_back(part.name);
  const bool keeps_clustering =
      current != nullptr && table.clustering == current->clustering && table.schema == current->schema;
  if (definition.protocol.supports(feature::kClustering) && (!keeps_clustering || definition.clustering.empty())) {
    definition.clustering = to_clustering_configuration(table);
  }
  complete_from(std::move(definition), table);
  return table;
}

}  // namespace

TableMetadata adapt(const TableFolder& folder, const TableMetadata* stored, TableMetadata wanted, bool replaces_rows) {
  if (stored != nullptr) check_writable(folder, *stored);
  const TableMetadata revealed = stored != nullptr ? reveal_columns(*stored) : TableMetadata();
  const TableMetadata* current = stored != nullptr ? &revealed : nullptr;
  TableDefinition definition = current != nullptr ? definition_of(*current) : new_definition(folder);
  const Properties given = wanted.properties;
  Draft draft{{current, std::move(wanted), replaces_rows, std::bind_front(&TableFolder::refuse_with, &folder)},
              folder,
              definition.protocol};
  adapt_properties(draft);
  read_native_keys(draft);
  update_stats_columns(draft);
  generate_partition_columns(draft);
  adapt_schema(draft);
  check_partitioning(draft);
  check_reserved_names(draft);

  TableMetadata& table = draft.table;
  store_reference(table, property::kPrimaryKey, table.primary_key);
  store_reference(table, property::kOrderingField,
                  table.ordering_field ? std::vector{*table.ordering_field} : std::vector<FieldId>());
  if (!table.clustering.empty()) draft.protocol.add(feature::kClustering);
  definition.protocol = current != nullptr ? draft.protocol : without_unused_features(draft, given);
  TableMetadata adapted = finish(std::move(table), std::move(definition), current);
  check_partition_columns_can_be_stored(folder, adapted);
  return adapted;
}

TableMetadata adapt_restored(const TableFolder& folder, const TableMetadata& current, const TableMetadata& past) {
  check_writable(folder, current);
  check_writable(folder, past);
  TableDefinition definition = definition_of(current);
  // Features may have been dropped since, and the restored files may need them.
  definition.protocol.add_all(definition_of(past).protocol);
  if (definition.protocol.supports(feature::kClustering) && !past.current_spec().fields.empty()) {
    folder.refuse(ErrorKind::kUnsupported,
                  "it is clustered now, and was partitioned then. Copy that version into a new table.");
  }

  TableMetadata table = reveal_columns(past);
  table.properties.erase(property::kInCommitTimestamps);
  carry_history_properties(current.properties, table.properties);
  for (const char* key : {property::kMaxColumnId, property::kRowIdColumn, property::kRowVersionColumn}) {
    if (const auto found = past.properties.find(key); found != past.properties.end()) table.properties.insert(*found);
  }
  keep_high_water_marks(current.schema, table.schema, &Field::stored_name);
  const TableMetadata revealed = reveal_columns(current);
  return finish(std::move(table), std::move(definition), &revealed);
}

}  // namespace lakelet::delta
