#include "format/hudi/metadata/table_config.h"

#include <algorithm>

#include "format/hudi/metadata/java_properties.h"
#include "format/split.h"
#include "model/text.h"
#include "storage/location.h"

namespace lakelet::hudi {
namespace {

bool is_one_of(std::string_view text, std::initializer_list<std::string_view> choices) {
  return std::ranges::find(choices, text) != choices.end();
}

bool is_on(const TableConfig& config, const std::string& key) {
  return equals_ignoring_case(config.property(key), "true");
}

std::string_view first_set(const TableConfig& config, const std::string& key, const std::string& older_key) {
  return config.property(config.property(key).empty() ? older_key : key);
}

// A writer copies the file to the backup before it writes it anew, so the file itself may be absent or unfinished.
std::optional<Properties> read_properties(const TableFolder& folder, bool is_second_try = false) {
  bool exists = false;
  for (const std::string_view name : {kPropertiesName, kPropertiesBackupName, kPropertiesName}) {
    const std::optional<std::string> text = folder.store().get(folder.meta_path(name));
    if (!text) continue;
    exists = true;
    Properties properties = parse_java_properties(*text);
    if (properties.contains("hoodie.table.name") && properties.contains("hoodie.table.type")) return properties;
  }
  if (!exists && !holds_table(folder)) return std::nullopt;
  if (!exists && folder.store().head(folder.meta_path(kPropertiesName)) && !is_second_try)
    return read_properties(folder, true);
  folder.refuse(ErrorKind::kCorrupt, "the file {} is {}. Restore it from a backup.", folder.meta_path(kPropertiesName),
                exists ? "damaged: it lacks the table's name or type" : "missing");
}

void read_layout(const TableFolder& folder, TableConfig& config) {
  const std::string_view version = config.property("hoodie.table.version");
  if (!is_one_of(version, {"1", "2", "3", "4", "5", "6", "8", "9"})) {
    folder.refuse(ErrorKind::kUnsupported,
                  "table version {} is not supported. Lakelet reads versions 1 to 6, 8 and 9; change it with Hudi.",
                  version.empty() ? "0" : version);
  }
  config.version = version.front() - '0';
  const std::string_view layout = config.property("hoodie.timeline.layout.version");
  if (!layout.empty() && layout != (config.has_completion_times() ? "2" : "1")) {
    folder.refuse(ErrorKind::kUnsupported,
                  "timeline layout {} is not supported in table version {}. Finish the table's upgrade with Hudi.",
                  layout, version);
  }
  const auto folder_name = [&](const std::string& key, std::string_view usual) {
    const std::string_view name = config.property(key);
    if (name.find("..") != std::string_view::npos || name.starts_with('/'))
      folder.refuse(ErrorKind::kUnsupported, "{} = '{}' leads out of the table, which is not supported.", key, name);
    return std::string(name.empty() ? usual : name);
  };
  if (config.has_completion_times()) {
    config.timeline_folder = folder_name("hoodie.timeline.path", "timeline");
    config.archive_folder = config.timeline_folder + "/" + folder_name("hoodie.timeline.history.path", "history");
  } else {
    config.archive_folder = folder_name("hoodie.archivelog.folder", "archived");
  }
  config.has_utc_timeline = equals_ignoring_case(config.property("hoodie.table.timeline.timezone"), "UTC");
}

void check_kind(const TableFolder& folder, const TableConfig& config) {
  const auto require = [&](const std::string& key, std::initializer_list<std::string_view> known,
                           std::string_view what) {
    if (is_one_of(to_lower(config.property(key)), known)) return;
    folder.refuse(ErrorKind::kUnsupported, "{} is not supported ({} = {}). Read the table with Spark.", what, key,
                  config.property(key));
  };
  require("hoodie.table.type", {"copy_on_write", "merge_on_read"}, "this type of table");
  require("hoodie.table.base.file.format", {"", "parquet"}, "a base file format other than Parquet");
  require("hoodie.table.format", {"", "native"}, "a timeline in another table format");
  require("hoodie.bootstrap.base.path", {""}, "a bootstrapped table");
}

bool later_write_wins(const TableConfig& config) {
  if (config.has_completion_times()) return config.property("hoodie.record.merge.mode") == "COMMIT_TIME_ORDERING";
  return config.property("hoodie.compaction.payload.class").ends_with(".OverwriteWithLatestAvroPayload");
}

PathRule rule_of_key_generator(const TableConfig& config) {
  const std::string_view name = first_set(config, "hoodie.table.keygenerator.class", "hoodie.table.keygenerator.type");
  constexpr std::string_view kPackage = "org.apache.hudi.keygen.";
  const std::string_view own = name.starts_with(kPackage) ? name.substr(kPackage.size()) : name;
  if (is_one_of(own, {"SIMPLE", "SIMPLE_AVRO", "COMPLEX", "COMPLEX_AVRO", "SimpleKeyGenerator",
                      "SimpleAvroKeyGenerator", "ComplexKeyGenerator", "ComplexAvroKeyGenerator"})) {
    return PathRule::kValues;
  }
  return is_one_of(own, {"TIMESTAMP", "TIMESTAMP_AVRO", "TimestampBasedKeyGenerator", "TimestampBasedAvroKeyGenerator"})
             ? PathRule::kTimestamp
             : PathRule::kUnknown;
}

void read_partitioning(TableConfig& config) {
  config.partition_fields = split(config.property("hoodie.table.partition.fields"), ',');
  config.path_rule = rule_of_key_generator(config);
  // The custom key generator has a rule for each field, as in "region:SIMPLE,ts:TIMESTAMP".
  size_t simple_fields = 0;
  for (std::string& field : config.partition_fields) {
    const size_t colon = field.find(':');
    if (colon == std::string::npos) continue;
    if (equals_ignoring_case(field.substr(colon), ":simple")) ++simple_fields;
    field.resize(colon);
  }
  if (simple_fields > 0 && simple_fields == config.partition_fields.size()) config.path_rule = PathRule::kValues;
  if (is_on(config, "hoodie.datasource.write.slash.separated.date.partitioning")) config.path_rule = PathRule::kUnknown;
  config.has_hive_style_paths = is_on(config, "hoodie.datasource.write.hive_style_partitioning");
  config.has_encoded_paths = is_on(config, "hoodie.datasource.write.partitionpath.urlencode");
  config.drops_partition_columns = is_on(config, "hoodie.datasource.write.drop.partition.columns");
}

}  // namespace

bool holds_table(const TableFolder& folder) {
  if (folder.store().head(folder.meta_path(kPropertiesName))) return true;
  bool has_content = false;
  bool is_being_created = false;
  for (const ObjectInfo& entry : folder.store().list(folder.meta_path(""), {})) {
    const std::string_view name = file_name_of(entry.path);
    if (name == kPropertiesName || name == kPropertiesBackupName) return true;
    is_being_created = is_being_created || name == kCreationMarkName;
    // Writers make these before they look whether the table is there.
    has_content = has_content || !is_one_of(name, {".aux", ".heartbeat", ".locks", ".temp", "lock"});
  }
  return has_content && !is_being_created;
}

std::optional<TableConfig> read_config(const TableFolder& folder) {
  std::optional<Properties> properties = read_properties(folder);
  if (!properties) return std::nullopt;
  return make_config(folder, std::move(*properties));
}

TableConfig make_config(const TableFolder& folder, Properties properties) {
  TableConfig config{.properties = std::move(properties)};
  read_layout(folder, config);
  check_kind(folder, config);
  config.is_merge_on_read = equals_ignoring_case(config.property("hoodie.table.type"), "MERGE_ON_READ");
  config.key_fields = split(config.property("hoodie.table.recordkey.fields"), ',');
  config.ordering_fields =
      split(first_set(config, "hoodie.table.ordering.fields", "hoodie.table.precombine.field"), ',');
  if (later_write_wins(config)) config.ordering_fields.clear();
  read_partitioning(config);
  return config;
}

}  // namespace lakelet::hudi
