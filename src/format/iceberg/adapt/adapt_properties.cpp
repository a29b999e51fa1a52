#include <algorithm>
#include <array>

#include "format/iceberg/adapt/draft.h"
#include "format/iceberg/metadata_folder.h"
#include "model/text.h"
#include "storage/location.h"

namespace lakelet::iceberg {
namespace {

constexpr const char* kDefaultListedSnapshots = "200";

constexpr PropertySyntax kPositive{[](std::string_view text) { return parse_integer(text) > 0; }, "a positive integer"};
constexpr PropertySyntax kCount{
    [](std::string_view text) { return parse_integer(text) > 0 && parse_integer(text) <= INT32_MAX; },
    "a positive integer"};
constexpr PropertySyntax kMode{[](std::string_view text) { return text == kCopyOnWrite || text == kMergeOnRead; },
                               "copy-on-write or merge-on-read"};
constexpr PropertySyntax kCodec{[](std::string_view text) { return parse_codec(text).has_value(); },
                                "snappy, zstd, gzip or uncompressed"};
constexpr PropertySyntax kMetrics{[](std::string_view text) { return parse_metrics_mode(text).has_value(); },
                                  "none, counts, truncate(N) or full"};
constexpr PropertySyntax kFolder{[](std::string_view text) { return is_absolute(text); }, "an absolute path or a URI"};
constexpr PropertySyntax kParquet{[](std::string_view text) { return equals_ignoring_case(text, "parquet"); },
                                  "parquet, which is all that Lakelet writes"};

constexpr auto kSettings = std::to_array<std::pair<std::string_view, PropertySyntax>>({
    {property::kDeleteMode, kMode},
    {property::kUpdateMode, kMode},
    {property::kMergeMode, kMode},
    {property::kCodec, kCodec},
    {property::kTargetFileSize, kPositive},
    {property::kDataPath, kFolder},
    {property::kMetadataPath, kFolder},
    {property::kMetricsMode, kMetrics},
    {property::kMetricsColumns, kCount},
    {property::kDeletesOldMetadata, kFlagSyntax},
    {property::kPreviousVersions, kCount},
    {property::kMergesManifests, kFlagSyntax},
    {property::kManifestsToMerge, kCount},
    {property::kTargetManifestSize, kPositive},
    {property::kCollectsGarbage, kFlagSyntax},
    {property::kSnapshotAge, kPositive},
    {property::kFewestSnapshots, kCount},
    {property::kReferenceAge, kPositive},
    {property::kListedSnapshots, kCount},
    {"write.format.default", kParquet},
});

// Iceberg's own library refuses to store these.
constexpr auto kReserved = std::to_array<std::string_view>(
    {"uuid", "snapshot-count", "current-snapshot-id", "current-snapshot-summary", "current-snapshot-timestamp-ms",
     "current-schema", "default-partition-spec", "default-sort-order"});

// A column's name follows each of these.
constexpr auto kColumnPrefixes =
    std::to_array<std::string_view>({property::kColumnMetricsPrefix, "write.parquet.bloom-filter-enabled.column.",
                                     "write.parquet.stats-enabled.column."});

void check_setting(const Draft& draft, const std::string& key, const std::string& value) {
  if (std::ranges::count(kReserved, key) > 0 || key.starts_with(property::kDefinitionPrefix) ||
      key.starts_with(property::kStatePrefix) || key == kClosedProperty) {
    draft.refuse(ErrorKind::kInvalid, "the property '{}' is kept by the table itself. Leave it out.", key);
  }
  if (key == property::kEncryptionKey)
    draft.refuse(ErrorKind::kUnsupported, "Lakelet does not encrypt tables. Leave '{}' out.", key);
  if (key == property::kMetadataPath && !draft.owner.home().authority)
    draft.refuse(ErrorKind::kInvalid, "without a catalog, its metadata must lie in its folder. Leave '{}' out.", key);
  const PropertySyntax* syntax = key.starts_with(property::kColumnMetricsPrefix) ? &kMetrics : nullptr;
  for (const auto& setting : kSettings) {
    if (setting.first == key) syntax = &setting.second;
  }
  if (syntax != nullptr) draft.check_value(key, value, *syntax);
}

void adapt_format_version(Draft& draft) {
  const auto given = draft.table.properties.extract(property::kFormatVersion);
  if (given.empty()) return;
  const std::optional<int64_t> version = parse_integer(given.mapped());
  if (version < 1 || version > kNewestFormatVersion) {
    draft.refuse(ErrorKind::kUnsupported, "Lakelet does not write format version '{}'. Choose 1, 2 or 3.",
                 given.mapped());
  }
  Definition& definition = draft.definition;
  if (draft.current != nullptr && version < definition.format_version) {
    draft.refuse(ErrorKind::kInvalid, "its format version cannot go back from {} to {}. Copy it into a new table.",
                 definition.format_version, *version);
  }
  definition.format_version = static_cast<int32_t>(*version);
  if (definition.uuid.empty()) definition.uuid = draft.owner.services().environment->random_uuid();
}

void adapt_write_modes(Draft& draft) {
  TableMetadata& table = draft.table;
  const TableMetadata* original = draft.original;
  const bool is_merged = table.write_mode == WriteMode::kMergeOnRead;
  const bool is_chosen = original == nullptr ? is_merged
                                             : table.write_mode != original->write_mode ||
                                                   table.rules.delete_mode != original->rules.delete_mode ||
                                                   table.rules.update_mode != original->rules.update_mode;
  // A key asks for merge-on-read only where the table can have it.
  const bool is_first_version = draft.definition.format_version == 1;
  if (is_first_version && original == nullptr && !table.primary_key.empty()) return;
  for (const char* key : {property::kDeleteMode, property::kUpdateMode, property::kMergeMode}) {
    if (is_chosen && !draft.sets(key)) table.properties[key] = is_merged ? kMergeOnRead : kCopyOnWrite;
    if (is_first_version && draft.sets(key) && table.properties.at(key) == kMergeOnRead) {
      draft.refuse(ErrorKind::kUnsupported,
                   "merge-on-read needs format version 2. Set the property 'format-version' to '2'.");
    }
  }
}

void find_names(const std::vector<Field>& fields, const std::string& prefix, std::map<std::string, FieldId>& names) {
  for (const Field& field : fields) {
    names.emplace(prefix + field.name, field.id);
    find_names(field.type.children, prefix + field.name + ".", names);
  }
}

// These properties hold plain names, so they follow renames and drops.
void follow_columns(Draft& draft) {
  Properties& properties = draft.table.properties;
  const Schema& schema = draft.table.schema;
  std::map<std::string, FieldId> names;
  std::map<std::string, FieldId> old_names;
  find_names(schema.fields, "", names);
  if (draft.original != nullptr) find_names(draft.original->schema.fields, "", old_names);
  Properties renamed;
  for (const std::string_view prefix : kColumnPrefixes) {
    std::erase_if(properties, [&](const auto& entry) {
      const auto& [key, value] = entry;
      if (!key.starts_with(prefix)) return false;
      const std::string name = key.substr(prefix.size());
      if (draft.sets(key)) {
        if (names.contains(name)) return false;
        draft.refuse(ErrorKind::kInvalid, "the property '{}' names no column of the table. Correct it.", key);
      }
      const auto old = old_names.find(name);
      if (old == old_names.end()) return false;
      if (const FieldPath path = schema.path_of(old->second); !path.empty())
        renamed.emplace(std::string(prefix) + join(path, "."), value);
      return true;
    });
  }
  properties.merge(renamed);
}

}  // namespace

void adapt_properties(Draft& draft) {
  Properties& properties = draft.table.properties;
  for (const auto& [key, value] : properties) {
    if (draft.sets(key)) check_setting(draft, key, value);
  }
  adapt_format_version(draft);
  adapt_write_modes(draft);
  follow_columns(draft);
  if (draft.current == nullptr) {
    properties.try_emplace(property::kCodec, "snappy");
    properties.try_emplace(property::kDeletesOldMetadata, "true");
    properties.try_emplace(property::kListedSnapshots, kDefaultListedSnapshots);
  } else if (draft.original == nullptr) {
    // As in Spark, a replacement keeps the properties that it does not mention; but its own key decides its write mode.
    Properties kept = draft.current->properties;
    for (const char* key :
         {property::kDeleteMode, property::kUpdateMode, property::kMergeMode, property::kFormatVersion})
      kept.erase(key);
    for (const std::string_view prefix : kColumnPrefixes)
      std::erase_if(kept, [&](const auto& entry) { return entry.first.starts_with(prefix); });
    // Or the next refresh would overwrite the table that took a materialised view's place.
    std::erase_if(kept, [](const auto& entry) { return entry.first.starts_with("lakelet.view."); });
    properties.merge(kept);
  }
  if (!draft.table.comment.empty()) properties[property::kComment] = draft.table.comment;
  draft.definition.properties = properties;
}

}  // namespace lakelet::iceberg
