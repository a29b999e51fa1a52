#include "format/hudi/files/partition_paths.h"

#include <algorithm>

#include "format/hudi/keys/java_text.h"
#include "format/hudi/keys/time_fields.h"
#include "format/hudi/metadata/describe.h"
#include "format/hudi/text_parts.h"
#include "format/utf8.h"
#include "model/calendar.h"
#include "model/decimal.h"
#include "model/partition_range.h"
#include "model/percent_encoding.h"
#include "model/pruning.h"

namespace lakelet::hudi {
namespace {

constexpr std::string_view kOldDefaultPartition = "default";

std::optional<Scalar> parse_value(const std::string& text, const Type& type) {
  if (type.kind == TypeKind::kString) return is_utf8(text) ? std::optional<Scalar>(text) : std::nullopt;
  if (type.kind == TypeKind::kBoolean)
    return text == "true" || text == "false" ? std::optional<Scalar>(text == "true") : std::nullopt;
  if (type.kind == TypeKind::kDecimal) return parse_decimal(text, type.precision, type.scale);
  if (type.kind == TypeKind::kDate) return parse_date(text);
  const std::optional<int64_t> number = parse_integer(text);
  if (number && type.kind == TypeKind::kInt32 && *number != static_cast<int32_t>(*number)) return std::nullopt;
  return number;
}

bool is_period(const PartitionField& field) { return field.transform.kind != TransformKind::kIdentity; }

bool is_control(char character) { return static_cast<uint8_t>(character) < ' ' || character == '\x7F'; }

std::string escaped(std::string_view text) {
  constexpr std::string_view kEscaped = R"("#%'*/:=?\{[]^)";
  std::string result;
  for (const char& character : text) {
    const bool is_kept = !is_control(character) && kEscaped.find(character) == std::string_view::npos;
    result += is_kept ? std::string(1, character) : percent_encode({&character, 1});
  }
  return result;
}

bool is_folder_name(std::string_view name) {
  return !name.empty() && name != "." && name != ".." && !name.starts_with(".hoodie") && name != "_lakelet" &&
         name != "_delta_log" && std::ranges::none_of(name, is_control);
}

}  // namespace

std::string PartitionPaths::path_of(const Partition& partition) const {
  const std::vector<PartitionField>& fields = table_.current_spec().fields;
  std::string path;
  for (size_t i = 0; i < fields.size(); ++i) {
    const Scalar& value = partition.values.at(i);
    std::string text = is_null(value)         ? ""
                       : is_period(fields[i]) ? spell_period(fields[i].transform.kind, std::get<int64_t>(value))
                                              : printed(value, table_.schema.find(fields[i].source)->type);
    if (text.empty()) text = kDefaultPartition;
    const std::string segment =
        (config_.has_hive_style_paths ? fields[i].name + "=" : "") + (config_.has_encoded_paths ? escaped(text) : text);
    // Only a lone field's value may be a path, since readers tell the fields apart by their depth.
    const std::vector<std::string_view> names = parts_of(segment, '/');
    if (!std::ranges::all_of(names, is_folder_name) || (names.size() > 1 && fields.size() > 1)) {
      folder_.refuse(ErrorKind::kInvalid,
                     R"(the value '{}' of "{}" cannot be the name of one of its folders. Use another value.)", text,
                     fields[i].name);
    }
    path += (i == 0 ? "" : "/") + segment;
  }
  return path;
}

std::optional<Scalar> PartitionPaths::value_of(std::string_view segment, const PartitionField& field) const {
  const Type& type = table_.schema.find(field.source)->type;
  // Where the files have the column, they settle what the path leaves open. Otherwise the path is all there is.
  const bool files_can_tell = !config_.drops_partition_columns;
  const std::string prefix = field.name + "=";
  if (config_.has_hive_style_paths && segment.starts_with(prefix)) {
    segment.remove_prefix(prefix.size());
  } else if (segment != kDefaultPartition &&
             (config_.has_hive_style_paths || (files_can_tell && segment.starts_with(prefix)))) {
    return std::nullopt;
  }
  // The default folder also has the rows for which another engine gave no period.
  if (is_period(field)) return parse_period(field.transform.kind, segment);
  if (segment == kDefaultPartition)
    return files_can_tell && type.kind == TypeKind::kString ? std::nullopt : std::optional(Scalar{});
  if (files_can_tell && segment == kOldDefaultPartition) return std::nullopt;
  if (config_.has_encoded_paths) return parse_value(percent_decode(segment), type);
  if (files_can_tell && segment.find('%') != std::string_view::npos) return std::nullopt;
  return parse_value(std::string(segment), type);
}

Partition PartitionPaths::partition_of(std::string_view path) const {
  const std::vector<PartitionField>& fields = table_.current_spec().fields;
  if (fields.empty()) return {};
  // A lone field's value may have slashes.
  const std::vector<std::string_view> segments =
      fields.size() == 1 && config_.drops_partition_columns ? std::vector{path} : parts_of(path, '/');
  Partition partition;
  for (size_t i = 0; i < fields.size() && segments.size() == fields.size(); ++i) {
    if (std::optional<Scalar> value = value_of(segments[i], fields[i])) partition.values.push_back(std::move(*value));
  }
  if (partition.values.size() == fields.size()) return partition;
  if (config_.drops_partition_columns) {
    folder_.refuse(ErrorKind::kUnsupported,
                   "its files lack the partition columns, and the path '{}' does not tell their values. Read the table "
                   "with Spark.",
                   path);
  }
  return {.spec_id = kOpaqueSpecId};
}

bool PartitionPaths::might_match(const Predicate& filter, std::string_view path) const {
  const std::vector<PartitionField>& fields = table_.current_spec().fields;
  const std::vector<std::string_view> segments = parts_of(path, '/');
  std::map<FieldId, FieldSummary> known;
  for (size_t i = 0; i < fields.size() && i < segments.size(); ++i) {
    const std::optional<Scalar> value = value_of(segments[i], fields[i]);
    if (!value) break;
    if (is_period(fields[i])) {
      std::vector<PartitionRange> ranges(fields.size());
      ranges[i] = {.may_have_null = false, .may_have_nan = false, .lower = *value, .upper = *value};
      if (!RangePruner(filter, table_).might_match(table_.current_spec().id, ranges)) return false;
      continue;
    }
    FieldSummary& summary = known[fields[i].source];
    summary = {.type = &table_.schema.find(fields[i].source)->type,
               .statistics = {.lower = *value, .upper = *value, .null_count = is_null(*value) ? 1 : 0},
               .rows = 1};
    if (auto* upper = std::get_if<std::string>(&summary.statistics.upper); upper && !config_.has_encoded_paths) {
      // The value may go on after a slash, which shifts the fields that follow unless they are named.
      *upper += static_cast<char>('/' + 1);
      if (!config_.has_hive_style_paths) break;
    }
  }
  return evaluate(filter, [&](FieldId id) {
           const auto found = known.find(id);
           return found == known.end() ? std::nullopt : std::optional(found->second);
         }) != Match::kNone;
}

}  // namespace lakelet::hudi
