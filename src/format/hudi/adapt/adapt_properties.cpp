#include <algorithm>
#include <array>

#include "format/hudi/adapt/draft.h"
#include "format/hudi/adapt/properties.h"
#include "format/split.h"
#include "model/text.h"

namespace lakelet::hudi {
namespace {

// Other spellings of a key: Spark SQL's, and those of Hudi's write options.
constexpr auto kAliases = std::to_array<std::pair<std::string_view, const char*>>({
    {"type", kType},
    {"hoodie.datasource.write.table.type", kType},
    {"format-version", kVersion},
    {"hoodie.write.table.version", kVersion},
    {"primarykey", kKeyFields},
    {"hoodie.datasource.write.recordkey.field", kKeyFields},
    {"hoodie.datasource.write.partitionpath.field", kPartitionFields},
    {"orderingfields", kOrderingFields},
    {"precombinefield", kOrderingFields},
    {"hoodie.datasource.write.precombine.field", kOrderingFields},
    {"recordmergemode", kMergeMode},
    {"hoodie.write.record.merge.mode", kMergeMode},
    {"payloadclass", kPayloadClass},
    {"hoodie.datasource.write.payload.class", kPayloadClass},
    {"hoodie.datasource.write.keygenerator.class", kGeneratorClass},
});

// Stored rows depend on the keys that start so.
constexpr auto kFixedPrefixes = std::to_array<std::string_view>(
    {"hoodie.table.", "hoodie.timeline.", "hoodie.keygen.", "hoodie.record.merge.", "hoodie.compaction.payload.",
     "hoodie.populate.meta.fields", "hoodie.datasource.write.hive_style_partitioning",
     "hoodie.datasource.write.partitionpath.", "hoodie.datasource.write.drop.partition.columns",
     "hoodie.datasource.write.slash.", "hoodie.bootstrap."});

[[noreturn]] void refuse_value(const Draft& draft, const std::string& key, std::string_view allowed) {
  draft.folder.refuse(ErrorKind::kInvalid, "the property '{}' cannot be '{}'. It must be {}.", key,
                      text_of(draft.table.properties, key), allowed);
}

void resolve_aliases(Draft& draft) {
  Properties& properties = draft.table.properties;
  for (const auto& [key, value] : Properties(properties)) {
    const auto* alias = std::ranges::find(kAliases, to_lower(key), &std::pair<std::string_view, const char*>::first);
    if (alias == kAliases.end() || !draft.changes(key)) continue;
    if (draft.changes(alias->second) && text_of(properties, alias->second) != value)
      refuse_value(draft, key, format_text("the same as '{}'", alias->second));
    properties.erase(key);
    properties[alias->second] = value;
  }
}

std::vector<Field*> columns_named_by(Draft& draft, const std::string& key) {
  std::vector<Field*> columns;
  for (const std::string& name : split(text_of(draft.table.properties, key), ',')) {
    Field* column = draft.table.schema.find(FieldPath{name});
    if (column == nullptr || column->type.is_nested() || std::ranges::count(columns, column) > 0)
      refuse_value(draft, key, "distinct top-level columns of simple types");
    columns.push_back(column);
  }
  return columns;
}

// The model now has what the property said, and the property goes back to what it was.
void consume(Draft& draft, const std::string& key) {
  draft.table.properties.erase(key);
  if (draft.original != nullptr && draft.original->properties.contains(key))
    draft.table.properties[key] = draft.original->properties.at(key);
}

void read_shape(Draft& draft) {
  TableMetadata& table = draft.table;
  const bool names_type = draft.changes(kType);
  if (names_type) {
    const std::string type = to_lower(text_of(table.properties, kType));
    const bool merges = type == "mor" || type == "merge_on_read";
    if (!merges && type != "cow" && type != "copy_on_write") refuse_value(draft, kType, "'cow' or 'mor'");
    table.write_mode = merges ? WriteMode::kMergeOnRead : WriteMode::kCopyOnWrite;
    consume(draft, kType);
  }
  if (draft.changes(kKeyFields)) {
    table.primary_key.clear();
    for (Field* column : columns_named_by(draft, kKeyFields)) {
      column->nullable = false;
      table.primary_key.push_back(column->id);
    }
    consume(draft, kKeyFields);
  }
  if (draft.changes(kPartitionFields)) {
    PartitionSpec spec;
    for (const Field* column : columns_named_by(draft, kPartitionFields)) spec.fields.push_back({.source = column->id});
    table.partition_specs = {std::move(spec)};
    consume(draft, kPartitionFields);
  }
  for (const char* key : {kOrderingFields, kPrecombineField}) {
    if (!draft.changes(key)) continue;
    const std::vector<Field*> columns = columns_named_by(draft, key);
    if (columns.size() > 1) refuse_value(draft, key, "one column");
    table.ordering_field = columns.empty() ? std::nullopt : std::optional(columns.front()->id);
    consume(draft, key);
  }
}

void check_setting(const Draft& draft, const std::string& key) {
  const std::string value = to_lower(text_of(draft.table.properties, key));
  const bool is_layout = std::ranges::count(kLayoutKeys, key) > 0;
  const bool is_open_at_creation = key == kVersion || key == "hoodie.table.name" || key == "hoodie.database.name" ||
                                   (key == "hoodie.table.timeline.timezone" && value == "utc");
  const bool is_repeated = draft.current != nullptr && to_lower(text_of(draft.current->properties, key)) == value;
  if (is_layout && !is_repeated && (draft.current != nullptr || !is_open_at_creation)) {
    draft.folder.refuse(ErrorKind::kUnsupported, "the property '{}' cannot be changed. Leave it as it is{}.", key,
                        key == kVersion ? ", or upgrade the table with Spark" : "");
  }
  const bool is_fixed = std::ranges::any_of(kFixedPrefixes, [&](auto prefix) { return key.starts_with(prefix); });
  if (is_fixed && draft.original != nullptr) {
    draft.folder.refuse(ErrorKind::kUnsupported,
                        "its rows depend on the property '{}', so it cannot change. Use CREATE OR REPLACE TABLE.", key);
  }
  if (!draft.table.properties.contains(key)) return;
  if (key == kVersion && value != "6" && value != "8" && value != "9") refuse_value(draft, key, "6, 8 or 9");
  if (key == kDropMetadataTable && value != "true" && value != "false") refuse_value(draft, key, "true or false");
  if (key == kCodecKey && !parse_codec(value)) refuse_value(draft, key, "snappy, zstd, gzip or none");
  if (key == kTargetBytesKey && parse_integer(value).value_or(0) <= 0) refuse_value(draft, key, "a number of bytes");
  if (key == kMergeMode && value != "commit_time_ordering" && value != "event_time_ordering")
    refuse_value(draft, key, "COMMIT_TIME_ORDERING or EVENT_TIME_ORDERING");
  const bool is_unwritten = (key == "hoodie.datasource.write.drop.partition.columns" && value != "false") ||
                            (key == "hoodie.populate.meta.fields" && value != "true");
  if (is_unwritten) refuse_value(draft, key, "left at its default");
}

}  // namespace

void read_native_keys(Draft& draft) {
  resolve_aliases(draft);
  read_shape(draft);
  Properties keys = draft.table.properties;
  if (draft.original != nullptr) keys.insert(draft.original->properties.begin(), draft.original->properties.end());
  for (const auto& [key, value] : keys) {
    if (draft.changes(key)) check_setting(draft, key);
  }
}

}  // namespace lakelet::hudi
