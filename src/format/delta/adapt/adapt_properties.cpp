#include <algorithm>
#include <array>

#include "format/delta/adapt/draft.h"
#include "model/text.h"

namespace lakelet::delta {
namespace {

constexpr PropertySyntax kPositive{
    [](std::string_view text) { return parse_integer(text) > 0 && parse_integer(text) <= INT32_MAX; },
    "a positive integer"};
constexpr PropertySyntax kCount{
    [](std::string_view text) { return parse_integer(text) >= -1 && parse_integer(text) <= INT32_MAX; },
    "a count, or -1 for all"};
constexpr PropertySyntax kBytes{[](std::string_view text) { return parse_bytes(text).has_value(); },
                                "a size such as '128mb'"};
constexpr PropertySyntax kDuration{[](std::string_view text) { return parse_duration(text).has_value(); },
                                   "a duration such as 'interval 7 days'"};
constexpr PropertySyntax kCodec{[](std::string_view text) { return parse_codec(text).has_value(); },
                                "snappy, zstd, gzip or none"};
constexpr PropertySyntax kColumns{[](std::string_view text) { return parse_paths(text).has_value(); },
                                  "columns between commas"};
constexpr PropertySyntax kPolicy{[](std::string_view text) { return text == "classic" || text == "v2"; },
                                 "classic or v2"};
constexpr PropertySyntax kMapping{
    [](std::string_view text) { return text == "none" || text == "name" || text == "id"; }, "none, name or id"};
constexpr PropertySyntax kIsolation{[](std::string_view text) { return text == "Serializable"; }, "Serializable"};
constexpr PropertySyntax kPageVersion{[](std::string_view text) { return text == "1.0.0"; }, "1.0.0"};
constexpr PropertySyntax kReader{
    [](std::string_view text) { return parse_integer(text) > 0 && parse_integer(text) <= 3; }, "1 to 3"};
constexpr PropertySyntax kWriter{
    [](std::string_view text) { return parse_integer(text) > 0 && parse_integer(text) <= 7; }, "1 to 7"};

struct Setting {
  const char* key;
  PropertySyntax syntax;
  std::string_view feature{};  // what the table needs when the flag is true
};

constexpr auto kSettings = std::to_array<Setting>({
    {property::kAppendOnly, kFlagSyntax, feature::kAppendOnly},
    {property::kChangeDataFeed, kFlagSyntax, feature::kChangeDataFeed},
    {property::kDeletionVectors, kFlagSyntax, feature::kDeletionVectors},
    {property::kInCommitTimestamps, kFlagSyntax, feature::kInCommitTimestamp},
    {property::kRowTracking, kFlagSyntax, feature::kRowTracking},
    {property::kTypeWidening, kFlagSyntax, feature::kTypeWidening},
    {property::kVariantShredding, kFlagSyntax, feature::kVariantShredding},
    {property::kCheckpointInterval, kPositive},
    {property::kCheckpointPolicy, kPolicy},
    {property::kCodec, kCodec},
    {property::kFileRetention, kDuration},
    {property::kIndexedColumns, kCount},
    {property::kLogCleanup, kFlagSyntax},
    {property::kLogRetention, kDuration},
    {property::kMappingMode, kMapping},
    {property::kMinReaderVersion, kReader},
    {property::kMinWriterVersion, kWriter},
    {property::kRandomPrefixes, kFlagSyntax},
    {property::kRandomPrefixLength, kPositive},
    {property::kStatsAsJson, kFlagSyntax},
    {property::kStatsAsStruct, kFlagSyntax},
    {property::kStatsColumns, kColumns},
    {property::kStoresPartitionColumns, kFlagSyntax},
    {property::kStringPrefixLength, kPositive},
    {property::kTargetFileSize, kBytes},
    {property::kTransactionRetention, kDuration},
    {"delta.autoOptimize.autoCompact", kFlagSyntax},
    {"delta.autoOptimize.optimizeWrite", kFlagSyntax},
    {"delta.checkpointRetentionDuration", kDuration},
    {"delta.isolationLevel", kIsolation},
    {"delta.parquet.format.version", kPageVersion},
});

constexpr std::array kHistoryKeys{property::kMaxColumnId,          property::kRowIdColumn,
                                  property::kRowVersionColumn,     property::kRowTrackingSuspended,
                                  property::kInCommitSinceVersion, property::kInCommitSinceMillis,
                                  property::kCheckpointProtection};

bool is_constraint(const std::string& key) { return to_lower(key).starts_with(property::kConstraintPrefix); }

void check_untouched(const Draft& draft, const Properties& properties) {
  for (const auto& [key, value] : properties) {
    if (!draft.changes(key)) continue;
    if (is_constraint(key)) {
      draft.folder.refuse(ErrorKind::kInvalid,
                          "'{}' is a constraint. Use ALTER TABLE with ADD CONSTRAINT or DROP CONSTRAINT.", key);
    }
    if (std::ranges::any_of(kHistoryKeys, [&](const char* kept) { return equals_ignoring_case(kept, key); })) {
      draft.folder.refuse(ErrorKind::kInvalid, "the property '{}' is kept by the table itself. Leave it as it is.",
                          key);
    }
  }
}

void add_named_feature(Draft& draft, const std::string& key, const std::string& value) {
  const std::string name = key.substr(property::kFeaturePrefix.size());
  const std::string_view feature = find_writable_feature(name);
  if (feature.empty())
    draft.folder.refuse(ErrorKind::kUnsupported, "Lakelet does not write the feature '{}'. Leave it out.", name);
  if (!equals_ignoring_case(value, "supported") && !equals_ignoring_case(value, "enabled")) {
    draft.folder.refuse(ErrorKind::kInvalid, "the property '{}' cannot be '{}'. Set it to 'supported'.", key, value);
  }
  draft.protocol.add(feature);
}

void apply_setting(Draft& draft, const std::string& given_key, const std::string& value) {
  const auto* setting =
      std::ranges::find_if(kSettings, [&](const Setting& known) { return equals_ignoring_case(known.key, given_key); });
  if (setting == kSettings.end()) {
    draft.folder.refuse(ErrorKind::kUnsupported,
                        "Lakelet does not support the property '{}'. Check its spelling, or leave it out.", given_key);
  }
  const std::string key = setting->key;
  draft.check_value(key, value, setting->syntax);
  const auto version = static_cast<int32_t>(parse_integer(value).value_or(1));
  if (key == property::kMinReaderVersion) {
    draft.protocol.raise_to(version, 1);
  } else if (key == property::kMinWriterVersion) {
    draft.protocol.raise_to(1, version);
  } else {
    draft.table.properties[key] = value;
  }
  if (!setting->feature.empty() && parse_flag(value) == true) draft.protocol.add(setting->feature);
  if (key == property::kCheckpointPolicy && value == "v2") draft.protocol.add(feature::kV2Checkpoint);
}

void apply_settings(Draft& draft) {
  Properties changed;
  for (const auto& [key, value] : draft.table.properties) {
    if (draft.changes(key) && to_lower(key).starts_with("delta.")) changed.emplace(key, value);
  }
  for (const auto& [key, value] : changed) draft.table.properties.erase(key);
  for (const auto& [key, value] : changed) {
    to_lower(key).starts_with(property::kFeaturePrefix) ? add_named_feature(draft, key, value)
                                                        : apply_setting(draft, key, value);
  }
}

void apply_write_mode(Draft& draft) {
  if (draft.changes(property::kDeletionVectors)) return;
  Properties& properties = draft.table.properties;
  if (draft.table.write_mode == WriteMode::kMergeOnRead) {
    properties[property::kDeletionVectors] = "true";
    draft.protocol.add(feature::kDeletionVectors);
  } else if (flag_of(properties, property::kDeletionVectors)) {
    properties[property::kDeletionVectors] = "false";
  }
}

void store_checks(Draft& draft) {
  Properties& properties = draft.table.properties;
  const Properties before = properties;
  std::erase_if(properties, [](const auto& entry) { return is_constraint(entry.first); });
  for (const CheckConstraint& check : draft.table.checks) {
    const std::string key = std::string(property::kConstraintPrefix) + check.name;
    // Spark looks constraints up in lower case.
    properties[before.contains(key) ? key : to_lower(key)] = stored_condition(check);
    draft.protocol.add(feature::kCheckConstraints);
  }
}

void name_row_tracking_columns(Draft& draft) {
  Properties& properties = draft.table.properties;
  if (!flag_of(properties, property::kRowTracking)) return;
  if (flag_of(properties, property::kRowTrackingSuspended)) {
    draft.folder.refuse(ErrorKind::kInvalid,
                        "row tracking is suspended while it is being dropped. Finish that with Spark first.");
  }
  Environment& environment = *draft.folder.services.environment;
  properties.try_emplace(property::kRowIdColumn, "_row-id-col-" + environment.random_uuid());
  properties.try_emplace(property::kRowVersionColumn, "_row-commit-version-col-" + environment.random_uuid());
}

}  // namespace

void adapt_properties(Draft& draft) {
  Properties& properties = draft.table.properties;
  check_untouched(draft, properties);
  if (draft.original != nullptr) check_untouched(draft, draft.original->properties);
  apply_settings(draft);
  apply_write_mode(draft);
  store_checks(draft);
  if (draft.current != nullptr && draft.original == nullptr)
    carry_history_properties(draft.current->properties, properties);
  if (!flag_of(properties, property::kInCommitTimestamps)) {
    properties.erase(property::kInCommitSinceVersion);
    properties.erase(property::kInCommitSinceMillis);
  }
  name_row_tracking_columns(draft);
}

void carry_history_properties(const Properties& current, Properties& next) {
  carry_properties(kHistoryKeys, current, next);
  if (const auto found = current.find(property::kInCommitTimestamps); found != current.end()) next.insert(*found);
}

}  // namespace lakelet::delta
