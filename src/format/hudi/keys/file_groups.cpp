#include "format/hudi/keys/file_groups.h"

#include <algorithm>

#include "format/hudi/files/partition_paths.h"
#include "format/hudi/keys/buckets.h"
#include "format/hudi/keys/java_text.h"
#include "format/hudi/keys/record_keys.h"
#include "format/hudi/keys/time_fields.h"
#include "format/hudi/log/merge_rule.h"
#include "format/hudi/log/new_blocks.h"
#include "format/hudi/metadata/avro_schema.h"
#include "format/hudi/text_parts.h"
#include "format/split.h"
#include "model/text.h"
#include "storage/location.h"

namespace lakelet::hudi {
namespace {

constexpr int64_t kMostBuckets = 99'999'999;

std::string_view key_generator(const TableConfig& config) {
  const std::string_view name = config.property("hoodie.table.keygenerator.class");
  return name.empty() ? config.property("hoodie.table.keygenerator.type") : name;
}

// One word for a built-in generator's classes and types: SIMPLE_AVRO and SimpleKeyGenerator are "simple".
std::string family_of(std::string_view generator) {
  constexpr std::string_view kPackage = "org.apache.hudi.keygen.";
  if (generator.starts_with(kPackage)) generator.remove_prefix(kPackage.size());
  std::string word = to_lower(generator);
  std::erase(word, '_');
  for (const std::string_view ending : {"keygenerator", "avro", "based", "ed"}) {
    if (word.ends_with(ending)) word.resize(word.size() - ending.size());
  }
  return word;
}

class HudiGroups final : public FileGroups {
 public:
  HudiGroups(TableFolder folder, TableConfig config, TableMetadata table)
      : folder_(std::move(folder)), config_(std::move(config)), table_(std::move(table)) {
    table_.layout.groups.reset();
    read_keys();
    read_index();
    read_merging();
    if (table_.current_spec().fields.size() != config_.partition_fields.size()) {
      note_refusal(format_text(
          "it cannot make folders of the partition fields ({}) with the key generator {}. Partition by the values of "
          "columns of strings, integers, decimals, dates or booleans",
          config_.property("hoodie.table.partition.fields"), key_generator(config_)));
    }
    for (const TimeField& field : time_fields_of(config_.properties)) rules_.folder_columns.push_back(field.column);
    rules_.small_file_bytes = parse_integer(config_.property("hoodie.parquet.small.file.limit"));
  }

  const GroupRules& rules() const override { return rules_; }

  void check_writable() const override {
    if (!refusal_.empty()) folder_.refuse(ErrorKind::kUnsupported, "Lakelet cannot write rows to it: {}.", refusal_);
  }

  GroupPlace place_of(const Partition& partition) const override {
    check_writable();
    const PartitionPaths paths(folder_, config_, table_);
    std::string path = paths.path_of(partition);
    Partition read_back = paths.partition_of(path);
    return {.folder = std::move(path), .partition = std::move(read_back)};
  }

  std::string folder_of(const FileSlice& slice) const override {
    const std::string& path = slice.base.path.empty() ? slice.logs.at(0).path : slice.base.path;
    return std::string(relative_to(folder_.location, parent_of(path)).value());
  }

  std::vector<std::optional<std::string>> folder_values(std::string_view folder) const override {
    std::vector<std::optional<std::string>> values(rules_.folder_columns.size());
    const std::vector<std::string_view> segments = parts_of(folder, '/');
    for (size_t i = 0; i < values.size(); ++i) {
      const auto field = std::ranges::find(config_.partition_fields, rules_.folder_columns[i].name);
      const auto depth = static_cast<size_t>(field - config_.partition_fields.begin());
      if (depth >= segments.size() || segments[depth].ends_with(kDefaultPartition)) continue;
      values[i] = segments[depth].substr(segments[depth].find('=') + 1);
    }
    return values;
  }

  void spell_keys(std::span<const ColumnView> key, size_t rows, bool are_stored, ColumnBuilder& out) const override {
    if (!are_stored) check_writable();
    keys_.spell(key, rows, are_stored, out);
  }

  int32_t bucket_of_key(std::string_view key) const override {
    if (!buckets_) {
      folder_.refuse(ErrorKind::kUnsupported,
                     "it has the bucket index, and neither its properties nor its keys tell how many buckets. Set '{}' "
                     "= 'BUCKET', '{}' and '{}' with ALTER TABLE, as its other writers have them.",
                     kIndexType, kBucketCount, kBucketFields);
    }
    return buckets_->of_key(key);
  }
  std::optional<int32_t> bucket_of_group(std::string_view group) const override { return bucket_in_name(group); }
  bool are_buckets(std::span<const FileSlice> slices) const override {
    return rules_.has_buckets || hides_buckets(slices);
  }

  bool learns_from(std::span<const FileSlice> slices) const override {
    return !is_taught_ && refusal_.empty() && !slices.empty() && (has_doubtful_form_ || hides_buckets(slices));
  }

  std::shared_ptr<const FileGroups> taught_by(std::span<const FileSlice> slices,
                                              std::span<const StoredKey> keys) const override {
    auto taught = std::make_shared<HudiGroups>(*this);
    taught->is_taught_ = true;
    const auto fits = [&](const StoredKey& stored) { return taught->keys_.has_form_of(stored.key); };
    if (keys_.fields.size() == 1 && !keys.empty() && std::ranges::none_of(keys, fits))
      taught->keys_.names_fields = false;
    if (const auto odd = std::ranges::find_if_not(keys, fits); odd != keys.end())
      taught->note_refusal(format_text("its record key '{}' has a form that Lakelet does not make", odd->key));
    if (hides_buckets(slices)) {
      taught->rules_.has_buckets = true;
      taught->buckets_ = infer_buckets(slices, keys, config_.key_fields);
    }
    return taught;
  }

  std::string rows_block(std::string_view commit_time, std::string_view parquet) const override {
    return parquet_block(commit_time, avro_schema_of(table_, true), parquet);
  }
  std::string deletes_block(std::string_view commit_time, std::string_view folder,
                            std::span<const std::string> keys) const override {
    return delete_block(commit_time, avro_schema_of(table_, true), folder, keys);
  }

 private:
  void note_refusal(std::string cause) {
    if (refusal_.empty()) refusal_ = std::move(cause);
  }

  // Spark takes the index from each job's options, and stores nothing of it.
  bool hides_buckets(std::span<const FileSlice> slices) const {
    return !is_taught_ && !rules_.has_buckets && !rules_.key.empty() && are_named_as_buckets(slices);
  }

  void read_keys() {
    const std::string family = family_of(key_generator(config_));
    const bool is_known = family.empty() || family == "simple" || family == "complex" || family == "nonpartition" ||
                          family == "timestamp" || family == "custom";
    if (!is_known) note_refusal(format_text("the key generator {} is not supported", key_generator(config_)));
    bool has_floating_part = false;
    for (const std::string& name : config_.key_fields) {
      const std::optional<size_t> position = table_.schema.position_of(name);
      if (!position || !is_printable(table_.schema.fields[*position].type)) {
        note_refusal(format_text(R"(the record key's field "{}" is {}. Use a column of strings, numbers or times)",
                                 name,
                                 position ? "a " + to_string(table_.schema.fields[*position].type) : "not a column"));
        rules_.key.clear();
        return;
      }
      Field& field = keys_.fields.emplace_back(table_.schema.fields[*position]);
      field.name = name;
      rules_.key.push_back(field.id);
      has_doubtful_form_ = has_doubtful_form_ || field.type.is_timestamp();
      has_floating_part = has_floating_part || field.type.is_floating();
    }
    keys_.names_fields = keys_.fields.size() > 1 || family == "complex";
    // Before version 9, some releases left the name out of a complex key of one field.
    const bool is_young = parse_integer(config_.property("hoodie.table.initial.version")).value_or(0) >= 9;
    if (keys_.fields.size() == 1 && keys_.names_fields && !is_young) has_doubtful_form_ = true;
    rules_.knows_stored_keys = is_known && !rules_.key.empty() && !has_doubtful_form_ && !has_floating_part;
  }

  void read_index() {
    if (!equals_ignoring_case(config_.property(kIndexType), "BUCKET")) return;
    rules_.has_buckets = true;
    const std::string_view engine = config_.property("hoodie.index.bucket.engine");
    if (!engine.empty() && !equals_ignoring_case(engine, "SIMPLE"))
      return note_refusal(format_text("the bucket engine {} is not supported. Use SIMPLE", engine));
    if (!config_.property("hoodie.bucket.index.partition.expressions").empty())
      return note_refusal("hoodie.bucket.index.partition.expressions is not supported");
    if (config_.key_fields.empty()) return note_refusal("the bucket index needs a PRIMARY KEY");
    const std::string_view declared = config_.property(kBucketCount);
    const int64_t count = declared.empty() ? kUsualBuckets : parse_integer(declared).value_or(0);
    if (count < 1 || count > kMostBuckets)
      return note_refusal(format_text("{} is '{}'. Use a number from 1 to {}", kBucketCount, declared, kMostBuckets));
    std::vector<std::string> fields = split(config_.property(kBucketFields), ',');
    for (const std::string& name : fields) {
      if (std::ranges::find(config_.key_fields, name) == config_.key_fields.end())
        return note_refusal(format_text(R"(the buckets' field "{}" is not in the record key. Use one that is)", name));
    }
    buckets_ = {.count = static_cast<int32_t>(count), .hashed_fields = fields.empty() ? config_.key_fields : fields};
  }

  void read_merging() {
    MergeRule merging;
    try {
      merging = merge_rule_of(config_.properties, table_, {});
    } catch (const Error&) {
      return;  // Base files need no merging.
    }
    for (const MergeRule::DeleteMarker& marker : merging.delete_markers) {
      if (marker.field.type.is_nested() || table_.schema.find(marker.field.id) == nullptr) return;
      rules_.delete_markers.emplace_back(marker.field.id, marker.value);
    }
    // Before version 8, readers may order the records of logs by the precombine field whatever the payload is.
    const std::vector<std::string> ordering = config_.has_completion_times()
                                                  ? config_.ordering_fields
                                                  : split(config_.property("hoodie.table.precombine.field"), ',');
    for (const std::string& name : ordering) {
      const std::optional<size_t> position = table_.schema.position_of(name);
      if (!position) return;
      rules_.ordering.push_back(table_.schema.fields[*position].id);
    }
    const bool has_record_keys = !equals_ignoring_case(config_.property("hoodie.populate.meta.fields"), "false");
    rules_.takes_logs = config_.is_merge_on_read && has_record_keys && !merging.fills_nulls && !merging.fills_text &&
                        (config_.key_fields.empty() || (!rules_.key.empty() && !table_.primary_key.empty()));
  }

  TableFolder folder_;
  TableConfig config_;
  TableMetadata table_;
  GroupRules rules_;
  RecordKeys keys_;
  bool has_doubtful_form_ = false;
  bool is_taught_ = false;
  std::optional<Buckets> buckets_;
  std::string refusal_;
};

}  // namespace

std::shared_ptr<const FileGroups> make_file_groups(const TableFolder& folder, const TableConfig& config,
                                                   const TableMetadata& table) {
  return std::make_shared<HudiGroups>(folder, config, table);
}

}  // namespace lakelet::hudi
