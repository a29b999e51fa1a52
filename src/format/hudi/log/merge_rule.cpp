#include "format/hudi/log/merge_rule.h"

#include <algorithm>

#include "format/hudi/text_parts.h"
#include "format/split.h"
#include "model/error.h"
#include "model/text.h"

namespace lakelet::hudi {
namespace {

constexpr std::string_view kEventTimeStrategy = "eeb8d96f-b1e4-49fd-bbf8-28ac514178e5";
constexpr std::string_view kCommitTimeStrategy = "ce9acb64-bde0-424c-9b91-f6ebba25356d";
constexpr std::string_view kPayloadStrategy = "00000000-0000-0000-0000-000000000000";
constexpr std::string_view kPayloadPackage = "org.apache.hudi.common.model.";
constexpr const char* kMergeProperty = "hoodie.record.merge.property.";

std::string_view property(const Properties& config, const std::string& key, const std::string& older_key = {}) {
  auto found = config.find(key);
  if (found == config.end()) found = config.find(older_key);
  return found == config.end() ? std::string_view() : found->second;
}

[[noreturn]] void refuse(std::string_view what) {
  fail(ErrorKind::kUnsupported,
       "it merges records by {}, which Lakelet cannot honour. Compact the table with Hudi first, or read its base "
       "files alone with lake_scan(..., read_optimized := true)",
       what);
}

struct Merging {
  bool by_event_time = false;
  bool fills_nulls = false;
};

Merging merging_of_payload(std::string_view payload) {
  const std::string_view name = payload.starts_with(kPayloadPackage) ? payload.substr(kPayloadPackage.size()) : "";
  if (name == "OverwriteWithLatestAvroPayload") return {};
  if (name == "DefaultHoodieRecordPayload" || name == "EventTimeAvroPayload") return {.by_event_time = true};
  if (name == "PartialUpdateAvroPayload") return {.by_event_time = true, .fills_nulls = true};
  refuse(format_text("the payload class {}", payload));
}

// From version 8 the merge mode decides. Before, the payload class does, and tables carry the event-time strategy
// whatever their payload is.
Merging merging_of(const Properties& config, bool has_ordering) {
  const std::string_view mode = table_version(config) >= 8 ? property(config, "hoodie.record.merge.mode") : "";
  if (mode == "COMMIT_TIME_ORDERING" || mode == "EVENT_TIME_ORDERING")
    return {.by_event_time = mode == "EVENT_TIME_ORDERING"};
  const std::string_view strategy =
      property(config, "hoodie.record.merge.strategy.id", "hoodie.compaction.record.merger.strategy");
  if (!strategy.empty() && strategy != kEventTimeStrategy && strategy != kCommitTimeStrategy &&
      strategy != kPayloadStrategy) {
    refuse(format_text("the merge strategy {}", strategy));
  }
  const std::string_view payload = property(config, "hoodie.compaction.payload.class");
  if (!payload.empty()) return merging_of_payload(payload);
  if (!mode.empty()) refuse(format_text("the merge mode {}", mode));
  return {.by_event_time = has_ordering && strategy != kCommitTimeStrategy};
}

Field text_column(const TableMetadata& table, std::string_view name) {
  const std::vector<Field>& meta = table.layout.meta_columns;
  if (const std::optional<size_t> position = position_among(meta, name)) return meta[*position];
  return {.name = std::string(name), .type = {.kind = TypeKind::kString}, .stored_name = std::string(name)};
}

// The column that holds the field of this dotted name, with nothing else in it.
Field column_holding(const TableMetadata& table, const std::string& name) {
  Field root{.type = {.kind = TypeKind::kStruct, .children = table.schema.fields}};
  root.type.children.insert(root.type.children.end(), table.layout.meta_columns.begin(),
                            table.layout.meta_columns.end());
  Field* field = &root;
  for (const std::string& part : split(name, '.')) {
    std::vector<Field>& children = field->type.children;
    const std::optional<size_t> position = position_among(children, part);
    if (field->type.kind != TypeKind::kStruct || !position)
      refuse(format_text("the field \"{}\" that its schema lacks", name));
    children = {Field(children[*position])};
    field = &children.front();
  }
  if (field->type.is_nested() || field->type.kind == TypeKind::kVariant)
    refuse(format_text("the {} \"{}\"", to_string(field->type), name));
  return root.type.children.front();
}

std::vector<Field> key_of(const Properties& config, const TableMetadata& table) {
  if (!equals_ignoring_case(property(config, "hoodie.populate.meta.fields"), "false"))
    return {text_column(table, "_hoodie_record_key")};
  std::vector<Field> key;
  const bool drops_partition_columns =
      equals_ignoring_case(property(config, "hoodie.datasource.write.drop.partition.columns"), "true");
  const std::vector<std::string> partition_fields = split(property(config, "hoodie.table.partition.fields"), ',');
  for (const std::string& name : split(property(config, "hoodie.table.recordkey.fields"), ',')) {
    if (drops_partition_columns && std::ranges::find(partition_fields, name) != partition_fields.end())
      refuse(format_text("the key field \"{}\" that its files lack", name));
    key.push_back(column_holding(table, name));
  }
  if (key.empty()) refuse("a key that has neither fields nor a meta column");
  return key;
}

// A key generator of the user's own may give one key to different values.
std::vector<FieldId> key_sources_of(const Properties& config, const TableMetadata& table) {
  const std::string_view generator = property(config, "hoodie.table.keygenerator.class");
  const bool is_built_in = generator.empty() ? property(config, "hoodie.table.keygenerator.type") != "USER_PROVIDED"
                                             : generator.starts_with("org.apache.hudi.keygen.");
  std::vector<FieldId> sources;
  for (const std::string& name : split(property(config, "hoodie.table.recordkey.fields"), ',')) {
    const Field* field = table.schema.find(FieldPath{name});
    if (is_built_in && field != nullptr) sources.push_back(field->id);
  }
  return sources;
}

void add_delete_markers(const Properties& config, const TableMetadata& table, bool has_operations, MergeRule& rule) {
  const Field* flag = table.schema.find(FieldPath{"_hoodie_is_deleted"});
  if (flag != nullptr && flag->type.kind == TypeKind::kBoolean) rule.delete_markers.push_back({*flag, true});
  if (has_operations) {
    for (const char* operation : {"D", "-U"})
      rule.delete_markers.push_back({text_column(table, kOperationColumn), std::string(operation)});
  }
  const auto setting = [&](const std::string& key) { return property(config, kMergeProperty + key, key); };
  const std::string name(setting("hoodie.payload.delete.field"));
  const std::string_view marker = setting("hoodie.payload.delete.marker");
  if (name.empty() != marker.empty()) refuse("only one of hoodie.payload.delete.field and its marker");
  if (name.empty()) return;
  Field column = column_holding(table, name);
  if (std::optional<Scalar> value = parse_printed(marker, innermost(column)))
    rule.delete_markers.push_back({std::move(column), std::move(*value)});
}

void add_partial_update_mode(const Properties& config, const TableMetadata& table, MergeRule& rule) {
  const std::string_view mode = property(config, "hoodie.table.partial.update.mode");
  if (mode == "IGNORE_DEFAULTS") {
    const auto has_default = [](const Field& field) { return !is_null(field.initial_default); };
    if (std::ranges::any_of(table.schema.fields, has_default)) refuse("IGNORE_DEFAULTS with defaults other than NULL");
    rule.fills_nulls = true;
  } else if (mode == "FILL_UNAVAILABLE") {
    const auto marker = config.find(std::string(kMergeProperty) + "hoodie.write.partial.update.unavailable.value");
    if (marker != config.end()) rule.fills_text = marker->second;
  } else if (!mode.empty() && mode != "NONE") {
    refuse(format_text("the partial update mode {}", mode));
  }
}

}  // namespace

MergeRule merge_rule_of(const Properties& config, const TableMetadata& table, LogContents contents) {
  const std::vector<std::string> ordering =
      split(property(config, "hoodie.table.ordering.fields", "hoodie.table.precombine.field"), ',');
  const Merging merging = merging_of(config, !ordering.empty());
  MergeRule rule{
      .key = key_of(config, table), .key_sources = key_sources_of(config, table), .fills_nulls = merging.fills_nulls};
  if (merging.by_event_time) {
    for (const std::string& name : ordering) rule.ordering.push_back(column_holding(table, name));
  }
  // Hudi spells "no ordering value" as the int 0.
  if (rule.ordering.size() == 1 && innermost(rule.ordering.front()).type.kind == TypeKind::kInt32)
    rule.no_ordering = int64_t{0};
  add_delete_markers(config, table, contents.has_operations, rule);
  // Spark does not order this payload's deletes as it does those of the merge mode that replaced it.
  if (merging.fills_nulls && (contents.has_delete_blocks || !rule.delete_markers.empty()))
    refuse("the payload class PartialUpdateAvroPayload together with deletes");
  add_partial_update_mode(config, table, rule);
  return rule;
}

std::optional<Scalar> parse_printed(std::string_view text, const Field& field) {
  if (field.type.kind == TypeKind::kString) return std::string(text);
  if (field.type.kind == TypeKind::kBoolean) {
    if (text == "true" || text == "false") return text == "true";
    return std::nullopt;
  }
  if (!field.type.is_integer()) refuse(format_text("the text of the {} \"{}\"", to_string(field.type), field.name));
  if (const std::optional<int64_t> value = parse_integer(text)) return *value;
  return std::nullopt;
}

int32_t table_version(const Properties& config) {
  return static_cast<int32_t>(parse_integer(property(config, "hoodie.table.version")).value_or(0));
}

std::vector<Field> integer_key_of(const Properties& config, const TableMetadata& table) {
  const size_t count = split(property(config, "hoodie.table.recordkey.fields"), ',').size();
  const std::string generator =
      to_lower(property(config, "hoodie.table.keygenerator.class", "hoodie.table.keygenerator.type"));
  // Some releases left the name out of a complex key of one field.
  if (count == 1 && generator.find("complex") != std::string::npos) return {};
  std::vector<std::string> partition_fields = split(property(config, "hoodie.table.partition.fields"), ',');
  for (std::string& name : partition_fields) name = name.substr(0, name.find(':'));
  std::vector<Field> key;
  for (const FieldId id : key_sources_of(config, table)) {
    const Field& field = *table.schema.find(id);
    const auto names_it = [&](const std::string& name) { return equals_ignoring_case(name, field.name); };
    if (field.type.is_integer() && names_it(field.stored_name) && std::ranges::none_of(partition_fields, names_it))
      key.push_back(field);
  }
  return key.size() == count ? key : std::vector<Field>();
}

}  // namespace lakelet::hudi
