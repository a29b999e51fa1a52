#include "table/compaction.h"

#include <algorithm>
#include <charconv>
#include <compare>
#include <iterator>
#include <map>
#include <utility>

#include "model/error.h"
#include "model/file_groups.h"
#include "model/slice_bytes.h"

namespace lakelet {
namespace {

using Reason = RewriteGroup::Reason;

constexpr const char* kGroupBytesProperty = "lakelet.optimize.group-bytes";
constexpr int64_t kFilesPerGroup = 8;
constexpr int64_t kLeastGroupBytes = int64_t{1} << 30;
constexpr double kSmallShareOfTarget = 0.75;
constexpr double kManyDeletesShare = 0.05;
// What is settled is rewritten only with at least a third as much again, so a row is copied a logarithmic number of
// times.
constexpr int64_t kGrowthFactor = 3;
// Sorting a run this small again costs less than keeping it apart.
constexpr int64_t kTrivialRunBytes = int64_t{256} << 10;

// Unlike SQL's order, it has a place for NULL and tells -0.0 from 0.0.
bool value_precedes(const Scalar& left, const Scalar& right) {
  if (std::holds_alternative<double>(left) && std::holds_alternative<double>(right)) {
    return std::strong_order(std::get<double>(left), std::get<double>(right)) < 0;
  }
  return left < right;
}

struct PartitionOrder {
  bool operator()(const Partition& left, const Partition& right) const {
    if (left.spec_id != right.spec_id) return left.spec_id < right.spec_id;
    return std::ranges::lexicographical_compare(left.values, right.values, value_precedes);
  }
};

// Plans one partition at a time.
class Planner {
 public:
  Planner(const TableMetadata& table, const CompactionOptions& options, const SortedRuns& runs)
      : table_(table),
        options_(options),
        runs_(runs),
        order_(options.order.empty() ? clustering_order(table) : options.order),
        target_(options.target_file_bytes.value_or(table.layout.target_file_bytes)),
        smallest_(options.smallest_file_bytes ? static_cast<double>(*options.smallest_file_bytes)
                                              : kSmallShareOfTarget * static_cast<double>(target_)),
        group_bytes_(group_bytes_of(table, options)) {}

  void plan(std::vector<FileSlice> files, std::vector<RewriteGroup>& plan) const {
    // Its rows may fall into several of today's partitions, each of which is put in order afterwards.
    const bool is_of_old_spec = files.front().partition.spec_id != table_.current_spec().id;
    std::vector<FileSlice> loose;
    std::vector<RewriteGroup> runs;
    sort_out(std::move(files), is_of_old_spec, loose, runs);
    if (order_.empty()) spare_settled(loose);

    std::vector<RewriteGroup> groups = split(std::move(loose));
    merge_runs(std::move(runs), groups.back());
    for (RewriteGroup& group : groups) {
      const std::optional<Reason> reason = reason_for(group, is_of_old_spec);
      if (!reason) continue;
      group.reason = *reason;
      if (!is_of_old_spec) group.order = order_.empty() ? inherited_order(group) : order_;
      plan.push_back(std::move(group));
    }
  }

 private:
  bool is_small(int64_t bytes) const { return static_cast<double>(bytes) < smallest_; }

  bool has_many_deletes(const FileSlice& file) const {
    if (!file.has_deletes() && file.logs.empty()) return false;
    if (options_.is_full) return true;
    const auto delete_files =
        static_cast<int64_t>(file.position_deletes.size() + file.equality_deletes.size() + file.logs.size());
    if (options_.delete_files && delete_files >= *options_.delete_files) return true;
    const std::optional<int64_t> deleted = file.deleted_rows();
    if (!deleted || !file.base.row_count) return !options_.delete_files;
    const double share = static_cast<double>(*deleted) / static_cast<double>(*file.base.row_count);
    return options_.deleted_share ? share >= *options_.deleted_share
                                  : is_small(file.base.size_bytes) || share > kManyDeletesShare;
  }

  std::optional<Reason> reason_of_its_own(const FileSlice& file) const {
    if (options_.only || options_.rewrites_all) return Reason::kAsked;
    if (has_many_deletes(file)) return Reason::kDeletes;
    const bool is_large =
        options_.largest_file_bytes && static_cast<double>(file.base.size_bytes) > *options_.largest_file_bytes;
    return is_large && runs_.record_of(file) == nullptr ? std::optional(Reason::kAsked) : std::nullopt;
  }

  // Gives the files that need a rewrite, and the runs that they could join. The rest stay as they are.
  void sort_out(std::vector<FileSlice> files, bool is_of_old_spec, std::vector<FileSlice>& loose,
                std::vector<RewriteGroup>& runs) const {
    const bool is_tables_order = order_.curve == RowOrder::Curve::kNone && order_.keys == table_.sort_order;
    std::map<const SortedRuns::Record*, RewriteGroup> recorded;
    for (FileSlice& file : files) {
      if (options_.only && !options_.only(file)) continue;
      const SortedRuns::Record* record = is_of_old_spec ? nullptr : runs_.record_of(file);
      if (reason_of_its_own(file)) {
        loose.push_back(std::move(file));
      } else if (record != nullptr && (order_.empty() || record->order == order_)) {
        recorded[record].files.push_back(std::move(file));
      } else if (!order_.empty() && is_tables_order && file.is_sorted && !is_of_old_spec) {
        if (is_small(file.base.size_bytes) || options_.is_full) runs.emplace_back().files.push_back(std::move(file));
      } else if (!order_.empty() || is_small(file.base.size_bytes)) {
        loose.push_back(std::move(file));
      }
    }
    // Where no order is asked for, a run matters only as a small file does.
    for (auto& [record, run] : recorded) {
      if (!order_.empty() || is_small(run.size_bytes())) runs.push_back(std::move(run));
    }
  }

  void spare_settled(std::vector<FileSlice>& loose) const {
    if (options_.is_full) return;
    int64_t rest = 0;
    std::vector<int64_t> sizes;
    for (const FileSlice& file : loose) {
      rest += stored_bytes(file);
      if (stored_bytes(file) > options_.settled_file_bytes && !reason_of_its_own(file))
        sizes.push_back(stored_bytes(file));
    }
    std::ranges::sort(sizes, std::greater());
    int64_t least_spared = INT64_MAX;
    for (const int64_t size : sizes) {
      rest -= size;
      if (size / kGrowthFactor <= rest) break;
      least_spared = size;
    }
    // A lone file may still be due for today's partitioning.
    if (loose.size() == 1) return;
    std::erase_if(
        loose, [&](const FileSlice& file) { return stored_bytes(file) >= least_spared && !reason_of_its_own(file); });
  }

  // At least one group, which may be empty. Files stay in the order of their age, which is often that of their values.
  std::vector<RewriteGroup> split(std::vector<FileSlice> files) const {
    std::vector<RewriteGroup> groups(1);
    int64_t bytes = 0;
    for (FileSlice& file : files) {
      if (!groups.back().files.empty() && bytes + stored_bytes(file) > group_bytes_) {
        groups.emplace_back();
        bytes = 0;
      }
      bytes += stored_bytes(file);
      groups.back().files.push_back(std::move(file));
    }
    return groups;
  }

  // Adds the smallest runs, up to the largest that is not much larger than all before it.
  void merge_runs(std::vector<RewriteGroup> runs, RewriteGroup& group) const {
    if (runs.empty()) return;
    std::ranges::stable_sort(runs, {}, &RewriteGroup::size_bytes);
    const int64_t trivial = order_.empty() ? options_.settled_file_bytes : std::min(kTrivialRunBytes, target_ / 4);
    int64_t bytes = group.size_bytes();
    size_t taken = 0;
    for (size_t i = 0; i < runs.size(); ++i) {
      const int64_t size = runs[i].size_bytes();
      if (bytes + size > group_bytes_) break;
      if (options_.is_full || size <= trivial || size / kGrowthFactor <= bytes) taken = i + 1;
      bytes += size;
    }
    if (taken == 1 && group.files.empty()) return;
    for (size_t i = 0; i < taken; ++i) std::ranges::move(runs[i].files, std::back_inserter(group.files));
  }

  std::optional<Reason> reason_for(const RewriteGroup& group, bool is_of_old_spec) const {
    if (group.files.empty()) return std::nullopt;
    for (const FileSlice& file : group.files) {
      if (const std::optional<Reason> reason = reason_of_its_own(file)) return reason;
    }
    const int64_t files = std::ssize(group.files);
    if (files < options_.fewest_files.value_or(1) && (files == 1 || group.size_bytes() <= target_)) return std::nullopt;
    if (!order_.empty()) return Reason::kOrder;
    return files > 1 || is_of_old_spec ? std::optional(Reason::kSmallFiles) : std::nullopt;
  }

  // That of most of the bytes that have one, so that a rewrite does not undo a clustering.
  RowOrder inherited_order(const RewriteGroup& group) const {
    std::map<const SortedRuns::Record*, int64_t> bytes;
    for (const FileSlice& file : group.files) {
      if (const SortedRuns::Record* record = runs_.record_of(file)) bytes[record] += file.base.size_bytes;
    }
    const auto largest = std::ranges::max_element(bytes, {}, [](const auto& entry) { return entry.second; });
    return largest != bytes.end() ? largest->first->order : RowOrder{};
  }

  const TableMetadata& table_;
  const CompactionOptions& options_;
  const SortedRuns& runs_;
  RowOrder order_;
  int64_t target_;
  double smallest_;
  int64_t group_bytes_;
};

}  // namespace

int64_t RewriteGroup::size_bytes() const {
  int64_t bytes = 0;
  for (const FileSlice& file : files) bytes += stored_bytes(file);
  return bytes;
}

int64_t group_bytes_of(const TableMetadata& table, const CompactionOptions& options) {
  if (options.group_bytes) return *options.group_bytes;
  const auto property = table.properties.find(kGroupBytesProperty);
  if (property == table.properties.end()) {
    const int64_t target = options.target_file_bytes.value_or(table.layout.target_file_bytes);
    return std::max(kLeastGroupBytes, std::min(target, INT64_MAX / kFilesPerGroup) * kFilesPerGroup);
  }
  const std::string& text = property->second;
  int64_t bytes = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), bytes).ptr == text.data() + text.size() && bytes > 0)
    return bytes;
  fail(ErrorKind::kInvalid, "The table property '{}' is '{}'. Set it to a number of bytes", property->first, text);
}

std::vector<RewriteGroup> plan_compaction(const TableMetadata& table, std::vector<FileSlice> files,
                                          const CompactionOptions& options, const SortedRuns& runs) {
  std::map<Partition, std::vector<FileSlice>, PartitionOrder> partitions;
  for (FileSlice& file : files) {
    std::vector<FileSlice>& same = partitions[file.partition];
    same.push_back(std::move(file));
  }
  const Planner planner(table, options, runs);
  std::vector<RewriteGroup> plan;
  for (auto& [partition, same] : partitions) {
    if (table.layout.groups && table.layout.groups->are_buckets(same)) {
      // Rows cannot leave their bucket.
      for (FileSlice& file : same) planner.plan({std::move(file)}, plan);
    } else {
      planner.plan(std::move(same), plan);
    }
  }
  return plan;
}

}  // namespace lakelet
