#include "table/health.h"

#include <algorithm>
#include <set>

#include "model/error.h"
#include "model/wording.h"
#include "table/clustering_depth.h"
#include "table/erasure.h"
#include "table/index/inventory.h"

namespace lakelet {
namespace {

using Figures = std::vector<Figure>;

template <typename Number>
double real(Number number) {
  return static_cast<double>(number);
}

bool is_due_for_purge(const FileSlice& file, const UpkeepPolicy& policy) {
  const auto delete_files = file.position_deletes.size() + file.equality_deletes.size() + file.logs.size();
  if (delete_files == 0) return false;
  if (std::cmp_greater_equal(delete_files, policy.delete_files)) return true;
  if (const std::optional<int64_t> deleted = file.deleted_rows(); deleted && file.base.row_count)
    return real(*deleted) >= policy.deleted_share * real(*file.base.row_count);
  // Where rows cannot be counted, bytes stand in for them.
  int64_t bytes = 0;
  for (const auto& deletes : file.equality_deletes) bytes += deletes->file.size_bytes;
  for (const DataFile& log : file.logs) bytes += log.size_bytes;
  return real(bytes) >= policy.deleted_share * real(file.base.size_bytes);
}

Figures measure_deletes(const std::vector<FileSlice>& files, const UpkeepPolicy& policy) {
  int64_t rows = 0;
  int64_t deleted = 0;
  int64_t uncounted = 0;
  int64_t logs = 0;
  std::set<std::string_view> delete_files;
  bool is_share_due = false;
  bool are_deletes_due = false;
  bool are_logs_due = false;
  for (const FileSlice& file : files) {
    const bool is_counted = file.base.row_count && file.deleted_rows();
    rows += is_counted ? *file.base.row_count : 0;
    deleted += is_counted ? *file.deleted_rows() : 0;
    uncounted += is_counted ? 0 : 1;
    logs += std::ssize(file.logs);
    for (const StoredDeletes& deletes : file.position_deletes) delete_files.insert(deletes.id);
    for (const auto& deletes : file.equality_deletes) delete_files.insert(deletes->file.path);
    if (!is_due_for_purge(file, policy)) continue;
    const bool is_by_share =
        is_counted && real(*file.deleted_rows()) >= policy.deleted_share * real(*file.base.row_count);
    (!file.logs.empty() ? are_logs_due : is_by_share ? is_share_due : are_deletes_due) = true;
  }
  const std::string left_out =
      uncounted > 0 ? format_text(", without {} that only a scan can count", counted(uncounted, "file")) : "";
  const bool is_known = files.empty() || uncounted < std::ssize(files);
  const auto if_known = [&](double value) { return is_known ? std::optional(value) : std::nullopt; };
  return {{"deleted_rows", if_known(real(deleted)), "still stored" + left_out},
          {"deleted_share", if_known(rows > 0 ? real(deleted) / real(rows) : 0), "of the stored rows" + left_out,
           is_share_due},
          {"delete_files", real(delete_files.size()), "delete files and deletion vectors", are_deletes_due},
          {"log_files", real(logs), "logs that every scan merges", are_logs_due}};
}

// Those that the table asks for, or else those that its files were last put in order by, or else its key.
std::vector<FieldId> ordering_columns(const TableMetadata& table, const std::vector<FileSlice>& files,
                                      const SortedRuns& runs) {
  if (!table.clustering.empty()) return table.clustering;
  if (!table.sort_order.empty()) return {table.sort_order.front().source};
  for (auto file = files.rbegin(); file != files.rend(); ++file) {
    const SortedRuns::Record* record = runs.record_of(*file);
    if (record == nullptr || record->order.empty()) continue;
    std::vector<FieldId> columns;
    for (const SortField& key : record->order.keys) columns.push_back(key.source);
    if (record->order.curve == RowOrder::Curve::kNone) columns.resize(1);
    return columns;
  }
  return table.primary_key.empty() ? std::vector<FieldId>() : std::vector{table.primary_key.front()};
}

Figures measure_files(const Housekeeper& table, const Snapshot& snapshot, const UpkeepPolicy& policy) {
  const std::shared_ptr<const TableMetadata> metadata = snapshot.metadata();
  std::vector<FileSlice> files = snapshot.files({}).files;
  const CompactionOptions options = compaction_for(policy, Task::kCompact);
  const int64_t small_bytes = metadata->layout.target_file_bytes / 4 * 3;
  std::vector<int64_t> sizes;
  int64_t bytes = 0;
  for (const FileSlice& file : files) {
    sizes.push_back(file.base.size_bytes);
    bytes += file.base.size_bytes;
    for (const DataFile& log : file.logs) bytes += log.size_bytes;
  }
  std::ranges::sort(sizes);
  const auto size_at = [&](size_t place) { return sizes.empty() ? std::nullopt : std::optional(real(sizes[place])); };

  const SortedRuns runs(table.store(), table.log->location(), *metadata);
  Figure small{"small_files", real(std::ranges::lower_bound(sizes, small_bytes) - sizes.begin()),
               format_text("data files under {} bytes", small_bytes)};
  Figure depth{"clustering_depth", clustering_depth(snapshot, ordering_columns(*metadata, files, runs)),
               "files of a partition that a search by its order or key must open"};
  for (const RewriteGroup& group : plan_compaction(*metadata, std::move(files), options, runs))
    (group.reason == RewriteGroup::Reason::kOrder ? depth : small).is_due = true;
  return {{"files", real(sizes.size()), "data files"},
          {"total_bytes", real(bytes), "of data files and their logs"},
          {"smallest_file_bytes", size_at(0)},
          {"median_file_bytes", size_at(sizes.size() / 2)},
          {"largest_file_bytes", size_at(sizes.size() - 1)},
          std::move(small),
          std::move(depth)};
}

Figures measure_waste(const Housekeeper& table, const TableMetadata& metadata, const UpkeepPolicy& policy, Task task) {
  VacuumOptions options = vacuum_for(metadata, policy, task);
  options.dry_run = true;
  Figure waste{.name = task == Task::kExpire ? "reclaimable_bytes" : "orphan_bytes"};
  try {
    const VacuumReport report = vacuum(table, options);
    int64_t bytes = 0;
    for (const ObjectInfo& file : report.files) bytes += file.size_bytes;
    const int64_t files = task == Task::kExpire ? std::ssize(report.files) : report.orphan_files;
    waste.value = real(task == Task::kExpire ? bytes : report.orphan_bytes);
    waste.detail = format_text("in {} that {}", counted(files, "old file"),
                               task == Task::kExpire ? "no retained version needs" : "no version names");
    waste.is_due = files > 0;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kUnsupported && error.kind() != ErrorKind::kInvalid) throw;
    waste.detail = error.what();  // Its files are not Lakelet's to delete.
  }
  if (task == Task::kExpire) return {waste};
  const Erasures erasures(table);
  const bool is_due = waste.value && !options.only_orphans && erasures.have_step_due(table.now() - *options.retention);
  return {waste, {"pending_erasures", real(erasures.size()), "purges whose rows may still be stored", is_due}};
}

}  // namespace

std::vector<Figure> measure(const Housekeeper& table, const Snapshot& snapshot, const UpkeepPolicy& policy, Task task) {
  switch (task) {
    case Task::kPurge:
      return measure_deletes(snapshot.files({}).files, policy);
    case Task::kCompact:
      return measure_files(table, snapshot, policy);
    case Task::kIndex: {
      const std::vector<FileSlice> files = snapshot.files({}).files;
      const size_t count =
          index::find_unindexed(table.store(), table.log->location(), *snapshot.metadata(), files).size();
      return {{"unindexed_files", real(count), "data files that lack an index", count > 0}};
    }
    case Task::kCheckpoint: {
      Backlog backlog = table.upkeep().backlog(snapshot);
      return {{"metadata_backlog", real(backlog.count), std::move(backlog.unit), backlog.count >= policy.backlog}};
    }
    case Task::kOrphans:
    case Task::kExpire:
      break;
  }
  return measure_waste(table, *snapshot.metadata(), policy, task);
}

CompactionOptions compaction_for(const UpkeepPolicy& policy, Task task) {
  if (task == Task::kPurge) return {.only = [policy](const FileSlice& file) { return is_due_for_purge(file, policy); }};
  // Deletes are the other task's business.
  return {.fewest_files = policy.small_files, .delete_files = INT64_MAX, .deleted_share = 2};
}

VacuumOptions vacuum_for(const TableMetadata& table, const UpkeepPolicy& policy, Task task) {
  const std::chrono::microseconds own = table.rules.file_retention;
  if (task == Task::kExpire) return {.retention = own, .force = true, .spares_orphans = true};
  // What looks like an orphan may be a file of another engine's long write, whatever the table's retention.
  return {.retention = std::max<std::chrono::microseconds>(own, kShortestSafeRetention),
          .only_orphans = !policy.allows(Task::kExpire)};
}

}  // namespace lakelet
