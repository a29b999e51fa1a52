#include <algorithm>
#include <unordered_map>

#include "format/iceberg/metadata/document.h"
#include "format/iceberg/metadata/json_parts.h"

namespace lakelet::iceberg {
namespace {

std::string require_text(json::Value object, std::string_view key) {
  return std::string(json::require<std::string_view>(object, key));
}

// Java writes -1 for no snapshot.
std::optional<int64_t> find_snapshot_id(json::Value object, std::string_view key) {
  const auto id = json::find_as<int64_t>(object, key);
  return id == -1 ? std::nullopt : id;
}

int32_t read_format_version(json::Value root) {
  const auto version = json::require<int64_t>(root, "format-version");
  if (version < 1 || version > kNewestFormatVersion) {
    fail(ErrorKind::kUnsupported, "it has format version {}, and Lakelet reads versions 1 to {}", version,
         kNewestFormatVersion);
  }
  return static_cast<int32_t>(version);
}

void read_schemas(json::Value root, Definition& definition) {
  for (const json::Value item : items_of(root, "schemas")) definition.schemas.push_back(read_schema(item));
  if (definition.schemas.empty()) {
    definition.schemas.push_back(read_schema(json::require(root, "schema")));
    definition.current_schema_id = definition.schemas.front().id;
  } else {
    definition.current_schema_id = require_int32(root, "current-schema-id");
  }
  definition.last_column_id = require_int32(root, "last-column-id");
}

void read_specs(json::Value root, Definition& definition) {
  for (const json::Value item : items_of(root, "partition-specs")) definition.specs.push_back(read_spec(item));
  if (definition.specs.empty()) {
    definition.specs.push_back(read_spec(json::require(root, "partition-spec")));
  } else {
    definition.default_spec_id = require_int32(root, "default-spec-id");
  }
  int32_t& last = definition.last_partition_id;
  last = find_int32(root, "last-partition-id").value_or(last);
  for (const SpecRecord& spec : definition.specs) {
    for (const SpecField& field : spec.fields) last = std::max(last, field.id);
  }
}

void read_sort_orders(json::Value root, Definition& definition) {
  std::vector<OrderRecord>& orders = definition.sort_orders;
  for (const json::Value item : items_of(root, "sort-orders")) orders.push_back(read_sort_order(item));
  definition.default_sort_order_id = find_int32(root, "default-sort-order-id").value_or(0);
  if (definition.default_sort_order_id == 0 && std::ranges::count(orders, 0, &OrderRecord::id) == 0)
    orders.emplace_back();
}

std::shared_ptr<const Definition> read_definition(json::Value root, const Document* previous) {
  Definition definition{.format_version = read_format_version(root),
                        .uuid = json::find_text(root, "table-uuid").value_or(""),
                        .location = require_text(root, "location"),
                        .properties = read_properties(root, "properties")};
  read_schemas(root, definition);
  read_specs(root, definition);
  read_sort_orders(root, definition);
  if (previous != nullptr && *previous->definition == definition) return previous->definition;
  return std::make_shared<Definition>(std::move(definition));
}

std::vector<SnapshotRecordPtr> read_snapshots(json::Value root, const Document* previous) {
  // The path of a manifest list is unique to its snapshot.
  std::unordered_map<std::string_view, const SnapshotRecordPtr*> known;
  if (previous != nullptr) {
    for (const SnapshotRecordPtr& record : previous->snapshots) known.emplace(record->manifest_list, &record);
  }
  std::vector<SnapshotRecordPtr> snapshots;
  for (const json::Value item : items_of(root, "snapshots")) {
    const auto found = known.find(json::find_as<std::string_view>(item, "manifest-list").value_or(""));
    const bool is_known = found != known.end() && (*found->second)->id == json::require<int64_t>(item, "snapshot-id");
    snapshots.push_back(is_known ? *found->second : read_snapshot(item));
  }
  // Some servers list them in no order.
  std::ranges::stable_sort(snapshots, {}, [](const SnapshotRecordPtr& record) {
    return std::pair(record->sequence_number, record->timestamp_ms);
  });
  return snapshots;
}

std::vector<MetadataLogEntryPtr> read_metadata_log(json::Value root, const Document* previous) {
  std::unordered_map<std::string_view, const MetadataLogEntryPtr*> known;
  if (previous != nullptr) {
    for (const MetadataLogEntryPtr& entry : previous->metadata_log) known.emplace(entry->file, &entry);
  }
  std::vector<MetadataLogEntryPtr> log;
  for (const json::Value item : items_of(root, "metadata-log")) {
    const auto file = json::require<std::string_view>(item, "metadata-file");
    const auto time = json::require<int64_t>(item, "timestamp-ms");
    const auto found = known.find(file);
    const bool is_known = found != known.end() && (*found->second)->timestamp_ms == time;
    log.push_back(is_known ? *found->second : make_metadata_log_entry(time, std::string(file)));
  }
  return log;
}

std::map<std::string, Reference> read_references(json::Value root) {
  std::map<std::string, Reference> refs;
  if (const auto members = json::find_as<simdjson::dom::object>(root, "refs")) {
    for (const auto [name, item] : *members) {
      if (find_snapshot_id(item, "snapshot-id")) refs[std::string(name)] = read_reference(item);
    }
  }
  if (const auto current = find_snapshot_id(root, "current-snapshot-id")) {
    const int64_t main = refs.try_emplace(kMainBranch, Reference{.snapshot_id = *current}).first->second.snapshot_id;
    if (main != *current)
      fail(ErrorKind::kCorrupt, "its current snapshot is {}, but its main branch is at {}", *current, main);
  }
  return refs;
}

std::vector<StatisticsFile> read_statistics(json::Value root, std::string_view key) {
  std::vector<StatisticsFile> files;
  for (const json::Value item : items_of(root, key)) files.push_back(read_statistics_file(item));
  return files;
}

Document read_root(json::Value root, const Document* previous) {
  Document document{.definition = read_definition(root, previous),
                    .last_sequence_number = json::find_as<int64_t>(root, "last-sequence-number").value_or(0),
                    .last_updated_ms = json::require<int64_t>(root, "last-updated-ms"),
                    .next_row_id = json::find_as<int64_t>(root, "next-row-id"),
                    .refs = read_references(root),
                    .snapshots = read_snapshots(root, previous),
                    .metadata_log = read_metadata_log(root, previous),
                    .statistics = read_statistics(root, "statistics"),
                    .partition_statistics = read_statistics(root, "partition-statistics"),
                    .unknown = members_besides(root, {"format-version",
                                                      "table-uuid",
                                                      "location",
                                                      "last-sequence-number",
                                                      "last-updated-ms",
                                                      "last-column-id",
                                                      "schema",
                                                      "schemas",
                                                      "current-schema-id",
                                                      "partition-spec",
                                                      "partition-specs",
                                                      "default-spec-id",
                                                      "last-partition-id",
                                                      "properties",
                                                      "current-snapshot-id",
                                                      "snapshots",
                                                      "snapshot-log",
                                                      "metadata-log",
                                                      "sort-orders",
                                                      "default-sort-order-id",
                                                      "refs",
                                                      "statistics",
                                                      "partition-statistics",
                                                      "next-row-id"})};
  for (const json::Value item : items_of(root, "snapshot-log")) {
    document.snapshot_log.push_back({.timestamp_ms = json::require<int64_t>(item, "timestamp-ms"),
                                     .snapshot_id = json::require<int64_t>(item, "snapshot-id")});
  }
  for (const auto& [name, reference] : document.refs) {
    if (!document.find_snapshot(reference.snapshot_id))
      fail(ErrorKind::kCorrupt, "'{}' is at snapshot {}, which it does not list", name, reference.snapshot_id);
  }
  return document;
}

}  // namespace

Properties read_properties(json::Value object, std::string_view key) {
  Properties properties;
  if (const auto members = json::find_as<simdjson::dom::object>(object, key)) {
    for (const auto [name, value] : *members) {
      if (!value.is_null()) properties.emplace(name, json::to_text(value));
    }
  }
  return properties;
}

SnapshotRecordPtr read_snapshot(json::Value object) {
  const auto summary = json::find(object, "summary");
  SnapshotRecord record{.id = json::require<int64_t>(object, "snapshot-id"),
                        .parent_id = find_snapshot_id(object, "parent-snapshot-id"),
                        .sequence_number = json::find_as<int64_t>(object, "sequence-number").value_or(0),
                        .timestamp_ms = json::require<int64_t>(object, "timestamp-ms"),
                        .operation = summary ? json::find_text(*summary, "operation").value_or("") : "",
                        .manifest_list = json::find_text(object, "manifest-list").value_or(""),
                        .schema_id = find_int32(object, "schema-id"),
                        .first_row_id = json::find_as<int64_t>(object, "first-row-id"),
                        .added_rows = json::find_as<int64_t>(object, "added-rows"),
                        .is_encrypted = json::find(object, "key-id").has_value(),
                        .json = simdjson::minify(object)};
  if (record.manifest_list.empty()) record.manifests = json::to_texts(json::require(object, "manifests"));
  return std::make_shared<SnapshotRecord>(std::move(record));
}

Reference read_reference(json::Value object) {
  return {.snapshot_id = json::require<int64_t>(object, "snapshot-id"),
          .is_tag = json::require<std::string_view>(object, "type") == "tag",
          .min_snapshots_to_keep = find_int32(object, "min-snapshots-to-keep"),
          .max_snapshot_age_ms = json::find_as<int64_t>(object, "max-snapshot-age-ms"),
          .max_ref_age_ms = json::find_as<int64_t>(object, "max-ref-age-ms"),
          .unknown = members_besides(
              object, {"snapshot-id", "type", "min-snapshots-to-keep", "max-snapshot-age-ms", "max-ref-age-ms"})};
}

StatisticsFile read_statistics_file(json::Value object) {
  return {.snapshot_id = json::require<int64_t>(object, "snapshot-id"),
          .path = require_text(object, "statistics-path"),
          .json = simdjson::minify(object)};
}

Properties SnapshotRecord::summary() const {
  Properties summary = read_json(json, [](json::Value item) { return read_properties(item, "summary"); });
  summary.erase("operation");
  return summary;
}

Document parse_document(std::string_view json, std::string_view path, const Document* previous) {
  try {
    return read_json(json, [&](json::Value root) { return read_root(root, previous); });
  } catch (const Error& error) {
    fail(error.kind(), "Cannot read the Iceberg metadata file {}: {}. {}", path, error.what(),
         error.kind() == ErrorKind::kCorrupt ? "Restore it from a backup, or read an earlier one with lake_scan."
                                             : "Read the table with an engine that supports it.");
  }
}

}  // namespace lakelet::iceberg
