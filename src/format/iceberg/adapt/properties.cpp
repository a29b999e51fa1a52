#include "format/iceberg/adapt/properties.h"

#include <algorithm>

#include "format/iceberg/adapt/defaults.h"
#include "format/iceberg/write/entry_points.h"
#include "model/format_text.h"
#include "model/text.h"

namespace lakelet::iceberg {
namespace {

constexpr int64_t kDefaultTargetFileBytes = int64_t{512} << 20;
constexpr int64_t kLongestRetentionMs = int64_t{1} << 45;

std::string key_for(const char* prefix, FieldId id) { return prefix + std::to_string(static_cast<int32_t>(id)); }

std::vector<int64_t> integers_of(const Properties& properties, const std::string& key) {
  std::vector<int64_t> values;
  for (std::string_view rest = text_of(properties, key); !rest.empty();) {
    const size_t comma = std::min(rest.find(','), rest.size());
    const std::optional<int64_t> value = parse_integer(rest.substr(0, comma));
    if (!value) return {};
    values.push_back(*value);
    rest.remove_prefix(std::min(comma + 1, rest.size()));
  }
  return values;
}

// Another engine may have dropped some of them.
std::vector<FieldId> columns_of(const Properties& properties, const std::string& key, const Schema& schema) {
  std::vector<FieldId> ids;
  for (const int64_t value : integers_of(properties, key)) {
    const FieldId id{static_cast<int32_t>(value)};
    if (schema.find(id) != nullptr) ids.push_back(id);
  }
  return ids;
}

void apply_to_fields(const Properties& properties, std::vector<Field>& fields) {
  const auto expression = [&](const char* prefix, FieldId id) -> std::optional<StoredExpression> {
    const std::string_view sql = text_of(properties, key_for(prefix, id));
    return sql.empty() ? std::nullopt : std::optional(StoredExpression{std::string(sql)});
  };
  for (Field& field : fields) {
    field.write_default = native_write_default(field);
    if (!field.write_default) field.write_default = expression(property::kDefaultPrefix, field.id);
    field.generated_as = expression(property::kGeneratedPrefix, field.id);
    if (const auto rule = integers_of(properties, key_for(property::kIdentityPrefix, field.id)); rule.size() >= 3) {
      field.identity = {.start = rule[0], .step = rule[1], .allows_explicit_values = rule[2] != 0};
      if (rule.size() > 3) field.identity->high_water_mark = rule[3];
    }
    apply_to_fields(properties, field.type.children);
  }
}

void store_fields(const std::vector<Field>& fields, Properties& stored) {
  for (const Field& field : fields) {
    if (field.write_default && !native_write_default(field))
      stored[key_for(property::kDefaultPrefix, field.id)] = field.write_default->spark_sql;
    if (field.generated_as) stored[key_for(property::kGeneratedPrefix, field.id)] = field.generated_as->spark_sql;
    if (const std::optional<IdentityRule>& rule = field.identity) {
      stored[key_for(property::kIdentityPrefix, field.id)] =
          format_text("{},{},{}{}", rule->start, rule->step, rule->allows_explicit_values ? 1 : 0,
                      rule->high_water_mark ? "," + std::to_string(*rule->high_water_mark) : "");
    }
    store_fields(field.type.children, stored);
  }
}

void apply_write_modes(const Definition& definition, TableMetadata& table) {
  const auto mode_of = [&](const char* key) {
    return definition.format_version > 1 && equals_ignoring_case(text_of(definition.properties, key), kMergeOnRead)
               ? WriteMode::kMergeOnRead
               : WriteMode::kCopyOnWrite;
  };
  table.write_mode = mode_of(property::kMergeMode);
  if (const WriteMode mode = mode_of(property::kDeleteMode); mode != table.write_mode) table.rules.delete_mode = mode;
  if (const WriteMode mode = mode_of(property::kUpdateMode); mode != table.write_mode) table.rules.update_mode = mode;
}

bool is_state(const Properties::value_type& entry) { return entry.first.starts_with(property::kStatePrefix); }

}  // namespace

std::optional<Compression> parse_codec(std::string_view text) {
  return equals_ignoring_case(text, "none") ? std::nullopt : lakelet::parse_codec(text);
}

std::optional<MetricsMode> parse_metrics_mode(std::string_view text) {
  const std::string mode = to_lower(text);
  if (mode == "none" || mode == "counts") return MetricsMode{.has_counts = mode == "counts", .bound_length = 0};
  if (mode == "full") return MetricsMode{.bound_length = SIZE_MAX};
  constexpr std::string_view kTruncate = "truncate(";
  if (!mode.starts_with(kTruncate) || !mode.ends_with(')')) return std::nullopt;
  const auto length = parse_integer(mode.substr(kTruncate.size(), mode.size() - kTruncate.size() - 1));
  return length > 0 ? std::optional(MetricsMode{.bound_length = static_cast<size_t>(*length)}) : std::nullopt;
}

bool flag_of(const Properties& properties, const std::string& key, bool if_absent) {
  return properties.contains(key) ? equals_ignoring_case(text_of(properties, key), "true") : if_absent;
}

bool defines_same_table(const Definition& left, const Definition& right) {
  if (&left == &right) return true;
  const auto without_state = [](Definition definition) {
    std::erase_if(definition.properties, is_state);
    return definition;
  };
  return without_state(left) == without_state(right);
}

void apply_properties(const Definition& definition, const SchemaRecord& schema, TableMetadata& table) {
  const Properties& stored = definition.properties;
  const auto is_column = [&](FieldId id) { return table.schema.position_of(id).has_value(); };
  if (std::ranges::all_of(schema.identifier_fields, is_column)) table.primary_key = schema.identifier_fields;
  if (const auto ids = columns_of(stored, property::kOrderingField, table.schema); !ids.empty())
    table.ordering_field = ids.front();
  table.clustering = columns_of(stored, property::kClustering, table.schema);
  table.comment = text_of(stored, property::kComment);
  for (const auto& [key, value] : stored) {
    if (!key.starts_with(property::kCheckPrefix)) continue;
    table.checks.push_back({.name = key.substr(std::string_view(property::kCheckPrefix).size()), .condition = {value}});
  }
  apply_to_fields(stored, table.schema.fields);
  apply_write_modes(definition, table);

  table.layout.stores_partition_columns = true;
  table.layout.compression = parse_codec(text_of(stored, property::kCodec)).value_or(Compression::kZstd);
  const std::optional<int64_t> file_bytes = integer_of(stored, property::kTargetFileSize);
  table.layout.target_file_bytes = file_bytes > 0 ? *file_bytes : kDefaultTargetFileBytes;
  if (const std::optional<int64_t> age = integer_of(stored, property::kSnapshotAge); age >= 0)
    table.rules.file_retention = std::chrono::milliseconds(std::min(*age, kLongestRetentionMs));

  table.properties = stored;
  std::erase_if(table.properties, [](const auto& entry) {
    return is_state(entry) || entry.first.starts_with(property::kDefinitionPrefix) || entry.first == property::kComment;
  });
  table.properties[property::kFormatVersion] = std::to_string(definition.format_version);
}

void store_definition_properties(const TableMetadata& table, Properties& stored) {
  const size_t before = stored.size();
  const auto store_columns = [&](const char* key, const std::vector<FieldId>& ids) {
    std::vector<std::string> numbers;
    for (const FieldId id : ids) numbers.push_back(key_for("", id));
    if (!ids.empty()) stored[key] = join(numbers, ",");
  };
  if (table.ordering_field) store_columns(property::kOrderingField, {*table.ordering_field});
  store_columns(property::kClustering, table.clustering);
  for (const CheckConstraint& check : table.checks)
    stored[property::kCheckPrefix + check.name] = stored_condition(check);
  store_fields(table.schema.fields, stored);
  if (stored.size() > before) stored[property::kDefinitionVersion] = std::to_string(kNewestDefinitionVersion);
}

}  // namespace lakelet::iceberg
