#include "format/iceberg/write/summary.h"

#include "format/iceberg/adapt/properties.h"

namespace lakelet::iceberg {
namespace {

constexpr const char* kStatement = "lakelet.statement";
constexpr const char* kUser = "lakelet.user";
constexpr const char* kRowsInserted = "lakelet.rows-inserted";
constexpr const char* kRowsUpdated = "lakelet.rows-updated";
constexpr const char* kRowsDeleted = "lakelet.rows-deleted";
constexpr const char* kRowsCopied = "lakelet.rows-copied";
constexpr const char* kApplication = "lakelet.application";
constexpr std::string_view kParameterPrefix = "lakelet.parameter.";
constexpr const char* kVacuum = "VACUUM";
// Every commit writes the summaries of all listed snapshots again.
constexpr size_t kLongestParameter = 1024;

std::optional<std::string> find_text(const Properties& summary, const char* key) {
  const auto found = summary.find(key);
  return found != summary.end() ? std::optional(found->second) : std::nullopt;
}

}  // namespace

Properties summarize(const Change& change, const std::string& user) {
  Properties summary{
      {"engine-name", "Lakelet"}, {"engine-version", LAKELET_VERSION}, {kStatement, statement_name(change)}};
  if (!user.empty()) summary[kUser] = user;
  const RowCounts& rows = change.rows;
  for (const auto& [key, count] : {std::pair{kRowsInserted, rows.inserted}, std::pair{kRowsUpdated, rows.updated},
                                   std::pair{kRowsDeleted, rows.deleted}, std::pair{kRowsCopied, rows.copied}}) {
    if (count != 0) summary[key] = std::to_string(count);
  }
  for (const auto& [key, value] : change.parameters) {
    if (value.size() <= kLongestParameter) summary[std::string(kParameterPrefix) + key] = value;
  }
  if (!change.positions.empty()) summary[kApplication] = change.positions.begin()->first;
  return summary;
}

void describe_summary(const SnapshotRecord& record, HistoryEntry& entry) {
  const Properties summary = record.summary();
  const std::optional<std::string> statement = find_text(summary, kStatement);
  entry.operation = statement.value_or(record.operation);
  entry.user = find_text(summary, kUser);
  entry.engine = find_text(summary, "engine-name");
  if (const auto version = find_text(summary, "engine-version"); version && entry.engine)
    *entry.engine += "/" + *version;
  if (statement) {
    entry.rows_inserted = integer_of(summary, kRowsInserted).value_or(0);
    entry.rows_updated = integer_of(summary, kRowsUpdated).value_or(0);
    entry.rows_deleted = integer_of(summary, kRowsDeleted).value_or(0);
  } else if (record.operation == "append") {
    entry.rows_inserted = integer_of(summary, "added-records");
  }
  // Writers leave out the counts that are zero.
  if (statement || summary.contains("total-data-files")) {
    entry.files_added = integer_of(summary, "added-data-files").value_or(0);
    entry.files_removed = integer_of(summary, "deleted-data-files").value_or(0);
  }
  for (const auto& [key, value] : summary) {
    if (key.starts_with(kParameterPrefix)) {
      entry.parameters.emplace(key.substr(kParameterPrefix.size()), value);
    } else if (key != kStatement && key != kUser && !key.starts_with("engine-")) {
      entry.metrics.emplace(key, value);
    }
  }
}

std::optional<std::string> application_of(const SnapshotRecord& record) {
  if (record.json.find(kApplication) == std::string::npos) return std::nullopt;
  return find_text(record.summary(), kApplication);
}

std::string application_property(std::string_view id) { return std::string(property::kApplicationPrefix).append(id); }

ApplicationPositions application_positions(const Document& document) {
  const Properties& properties = document.definition->properties;
  ApplicationPositions positions;
  for (const auto& [key, text] : properties) {
    if (!key.starts_with(property::kApplicationPrefix)) continue;
    if (const std::optional<int64_t> position = integer_of(properties, key))
      positions.emplace(key.substr(std::string_view(property::kApplicationPrefix).size()), *position);
  }
  return positions;
}

bool announces_vacuum(const SnapshotRecord& record) { return text_of(record.summary(), kStatement) == kVacuum; }

void FileCounts::count(const ContentFile& file, Side& side) {
  partitions_.insert(file.partition.identity());
  side.bytes += file.is_vector() ? file.content_size.value_or(0) : file.size_bytes;
  if (file.content == Content::kData) {
    ++side.data_files;
    side.records += file.record_count;
    return;
  }
  ++side.delete_files;
  const bool is_equality = file.content == Content::kEqualityDeletes;
  (is_equality ? side.equality_deletes : side.position_deletes) += file.record_count;
  ++(is_equality ? side.equality_files : file.is_vector() ? side.vectors : side.position_files);
}

void FileCounts::summarize(const SnapshotRecord* parent, Properties& summary) const {
  const Properties before = parent != nullptr ? parent->summary() : Properties();
  const auto put = [&](int64_t Side::* count, const std::string& name, const char* removed, bool has_total) {
    if (added_.*count != 0) summary["added-" + name] = std::to_string(added_.*count);
    if (removed_.*count != 0) summary[removed + name] = std::to_string(removed_.*count);
    const std::optional<int64_t> total = parent != nullptr ? integer_of(before, "total-" + name) : 0;
    if (has_total && total >= removed_.*count && total < INT64_MAX / 2)
      summary["total-" + name] = std::to_string(*total - removed_.*count + added_.*count);
  };
  put(&Side::data_files, "data-files", "deleted-", true);
  put(&Side::records, "records", "deleted-", true);
  put(&Side::bytes, "files-size", "removed-", true);
  put(&Side::delete_files, "delete-files", "removed-", true);
  put(&Side::position_files, "position-delete-files", "removed-", false);
  put(&Side::vectors, "dvs", "removed-", false);
  put(&Side::equality_files, "equality-delete-files", "removed-", false);
  put(&Side::position_deletes, "position-deletes", "removed-", true);
  put(&Side::equality_deletes, "equality-deletes", "removed-", true);
  summary["changed-partition-count"] = std::to_string(partitions_.size());
}

}  // namespace lakelet::iceberg
