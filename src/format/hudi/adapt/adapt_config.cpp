#include <algorithm>

#include "format/hudi/adapt/draft.h"
#include "format/hudi/adapt/properties.h"
#include "format/hudi/keys/time_fields.h"
#include "format/split.h"
#include "model/text.h"
#include "storage/location.h"

namespace lakelet::hudi {
namespace {

std::string names_of(const Schema& schema, const std::vector<FieldId>& ids) {
  std::vector<std::string> names;
  for (const FieldId id : ids) names.push_back(join(schema.path_of(id), "."));
  return join(names, ",");
}

void set_or_erase(Properties& config, const std::string& key, const std::string& value) {
  config.erase(key);
  if (!value.empty()) config[key] = value;
}

uint32_t crc32_of(std::string_view bytes) {
  uint32_t crc = ~0U;
  for (const char byte : bytes) {
    crc ^= static_cast<unsigned char>(byte);
    for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1) ^ ((crc & 1) * 0xEDB88320U);
  }
  return ~crc;
}

void set_layout(const TableFolder& folder, Properties& config) {
  config.try_emplace(kVersion, "9");
  config.try_emplace("hoodie.table.name", file_name_of(folder.location));
  config["hoodie.table.checksum"] = std::to_string(
      crc32_of(format_text("{}.{}", text_of(config, "hoodie.database.name"), config["hoodie.table.name"])));
  config["hoodie.table.initial.version"] = config[kVersion];
  config["hoodie.table.timeline.timezone"] = "UTC";
  const bool is_old = config[kVersion] == "6";
  config["hoodie.timeline.layout.version"] = is_old ? "1" : "2";
  config["hoodie.archivelog.folder"] = is_old ? "archived" : "history";
  if (is_old) return;
  config["hoodie.timeline.path"] = "timeline";
  config["hoodie.timeline.history.path"] = "history";
}

void set_merging(const Draft& draft, Properties& config) {
  const TableMetadata& table = draft.table;
  const bool is_chosen = draft.original == nullptr && config.contains(kMergeMode);
  const bool by_event_time =
      is_chosen ? to_lower(config[kMergeMode]) == "event_time_ordering" : table.ordering_field.has_value();
  if (by_event_time && !table.ordering_field)
    draft.folder.refuse(ErrorKind::kInvalid, "EVENT_TIME_ORDERING needs an 'ordering_field'. Name one.");
  const std::string payload(text_of(config, kPayloadClass));
  const std::string usual = "org.apache.hudi.common.model.DefaultHoodieRecordPayload";
  const std::string overwriting = "org.apache.hudi.common.model.OverwriteWithLatestAvroPayload";
  if ((!payload.empty() && payload != usual && payload != overwriting) || text_of(config, kMergeMode) == "CUSTOM") {
    draft.folder.refuse(ErrorKind::kUnsupported, "Lakelet cannot set up merging by the payload class {}. Use Spark.",
                        payload);
  }
  const bool overwrites = !by_event_time || (draft.original == nullptr && payload == overwriting);
  const std::string& version = config.at(kVersion);
  const std::string field = table.ordering_field ? names_of(table.schema, {*table.ordering_field}) : "";
  set_or_erase(config, kOrderingFields, version == "9" ? field : "");
  set_or_erase(config, kPrecombineField, version == "9" ? "" : field);
  set_or_erase(config, kPayloadClass, version == "9" ? "" : overwrites ? overwriting : usual);
  set_or_erase(config, kMergeMode, version == "6" ? "" : overwrites ? "COMMIT_TIME_ORDERING" : "EVENT_TIME_ORDERING");
  config.erase(kMergeStrategy);
  if (version == "8")
    config[kMergeStrategy] =
        overwrites ? "ce9acb64-bde0-424c-9b91-f6ebba25356d" : "eeb8d96f-b1e4-49fd-bbf8-28ac514178e5";
}

// Gives the fields that make folders.
PartitionSpec take_buckets(const Draft& draft, Properties& config) {
  PartitionSpec folders;
  bool has_buckets = false;
  for (const PartitionField& part : draft.table.current_spec().fields) {
    if (part.transform.kind != TransformKind::kBucket) {
      folders.fields.push_back(part);
      continue;
    }
    const std::string name = names_of(draft.table.schema, {part.source});
    if (std::exchange(has_buckets, true) || std::ranges::count(draft.table.primary_key, part.source) == 0) {
      draft.folder.refuse(ErrorKind::kUnsupported,
                          "Hudi cannot partition by {}. Its bucket index takes one bucket(), of a primary key column.",
                          to_string(part.transform, name));
    }
    config[kIndexType] = "BUCKET";
    config[kBucketCount] = std::to_string(part.transform.width);
    config[kBucketFields] = name;
  }
  return folders;
}

void set_keys_and_folders(const Draft& draft, Properties& config) {
  const Schema& schema = draft.table.schema;
  std::vector<std::string> sources;
  std::vector<std::string> times;
  for (const PartitionField& part : take_buckets(draft, config).fields) {
    const Field& source = *schema.find(part.source);
    const TransformKind kind = part.transform.kind;
    const bool is_plain =
        kind == TransformKind::kIdentity || (kind == TransformKind::kDay && source.type.kind == TypeKind::kDate);
    const std::optional<std::string> name = is_plain ? source.name : time_field_name(source.name, kind);
    if (!name || !schema.position_of(part.source) || source.identity || std::ranges::count(sources, *name) > 0) {
      draft.folder.refuse(ErrorKind::kUnsupported,
                          "Hudi cannot partition by {}. Partition once by a top-level column, which may be generated.",
                          to_string(part.transform, names_of(schema, {part.source})));
    }
    sources.push_back(*name);
    if (!is_plain) times.push_back(*name);
  }
  set_or_erase(config, kKeyFields, names_of(schema, draft.table.primary_key));
  set_or_erase(config, kPartitionFields, join(sources, ","));
  set_or_erase(config, kTimeFieldsKey, join(times, ","));
  config.try_emplace("hoodie.datasource.write.hive_style_partitioning", "true");
  config.try_emplace("hoodie.datasource.write.partitionpath.urlencode", "true");
  if (config.contains(kGeneratorClass) || config.contains(kGeneratorType)) return;

  // As Spark chooses.
  std::pair generator{"COMPLEX", "ComplexKeyGenerator"};
  if (sources.size() == 1 && draft.table.primary_key.size() <= 1) generator = {"SIMPLE", "SimpleKeyGenerator"};
  if (sources.empty()) generator = {"NON_PARTITION", "NonpartitionedKeyGenerator"};
  config[kGeneratorType] = generator.first;
  if (config.at(kVersion) == "6") config[kGeneratorClass] = std::string("org.apache.hudi.keygen.") + generator.second;
}

void check_same_keys_and_folders(Draft& draft) {
  const auto is_same = [](const PartitionField& left, const PartitionField& right) {
    return left.source == right.source && left.transform == right.transform;
  };
  if (!std::ranges::equal(draft.current->current_spec().fields, draft.table.current_spec().fields, is_same)) {
    draft.folder.refuse(
        ErrorKind::kUnsupported,
        "Hudi cannot add, drop or replace a partition field. Use CREATE OR REPLACE TABLE ... AS SELECT, or Iceberg.");
  }
  const std::vector<FieldId>& key = draft.table.primary_key;
  const std::vector<FieldId>& key_before = draft.current->primary_key;
  const std::vector<std::string> names = split(names_of(draft.table.schema, key), ',');
  const bool is_record_key =
      !key.empty() && std::ranges::is_permutation(names, stored_form_of(*draft.current).config.key_fields);
  if (key != key_before && is_record_key) {
    draft.lineage.has_global_key = true;
  } else if (!std::ranges::is_permutation(key, key_before)) {
    draft.folder.refuse(
        ErrorKind::kUnsupported,
        "Hudi cannot add, drop or change a primary key, since each row stores its record key. Declare it "
        "in CREATE OR REPLACE TABLE.");
  }
  if (draft.current->write_mode == WriteMode::kMergeOnRead && draft.table.write_mode == WriteMode::kCopyOnWrite) {
    draft.folder.refuse(
        ErrorKind::kUnsupported,
        "Hudi cannot change write_mode from merge_on_read to copy_on_write. Use CREATE OR REPLACE TABLE "
        "... AS SELECT.");
  }
}

}  // namespace

Properties take_config(Draft& draft) {
  const Properties none;
  const Properties& stored = draft.current != nullptr ? stored_form_of(*draft.current).config.properties : none;
  Properties config;
  for (const auto& [key, value] : Properties(draft.table.properties)) {
    if (is_config_key(key) || stored.contains(key)) config.insert(draft.table.properties.extract(key));
  }
  draft.current != nullptr ? carry_properties(kLayoutKeys, stored, config) : set_layout(draft.folder, config);
  // The consent is a standing one.
  if (draft.current != nullptr && draft.original == nullptr && !config.contains(kDropMetadataTable) &&
      draft.current->properties.contains(kDropMetadataTable)) {
    draft.table.properties.insert(*draft.current->properties.find(kDropMetadataTable));
  }

  if (draft.original != nullptr) {
    check_same_keys_and_folders(draft);
  } else {
    config.try_emplace("hoodie.table.base.file.format", "PARQUET");
    config["hoodie.populate.meta.fields"] = "true";
    config["hoodie.datasource.write.drop.partition.columns"] = "false";
    set_keys_and_folders(draft, config);
  }
  if (draft.original == nullptr || draft.table.ordering_field != draft.current->ordering_field)
    set_merging(draft, config);
  if (draft.original == nullptr || draft.table.write_mode != draft.current->write_mode)
    config[kType] = draft.table.write_mode == WriteMode::kMergeOnRead ? "MERGE_ON_READ" : "COPY_ON_WRITE";
  return config;
}

}  // namespace lakelet::hudi
