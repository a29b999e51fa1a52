#include "table/auto_compaction.h"

#include <algorithm>
#include <map>
#include <span>
#include <utility>

#include "model/file_groups.h"
#include "model/slice_bytes.h"

namespace lakelet {
namespace {

using Files = AutoCompaction::Files;

constexpr int64_t kCommitsPerRound = 8;
constexpr int64_t kFirstRound = 2 * kCommitsPerRound;
constexpr int64_t kCommitsPerThoroughRound = 16 * kCommitsPerRound;

// What one round reads of each kind.
constexpr int64_t kMostBytes = int64_t{128} << 20;
constexpr size_t kMostFiles = 1024;
// What a writer waits for, unless one file is larger.
constexpr int64_t kStepBytes = int64_t{20} << 20;

// Every write to a keyed table looks into each of its files, so those get fewer.
constexpr size_t kManyFiles = 64;
constexpr size_t kManyKeyedFiles = 32;
// Small inserts fill a file group past this size before they start another.
constexpr int64_t kUnfilledGroupBytes = int64_t{32} << 10;
// A merge reads at least this many times its largest file, so a row is copied a logarithmic number of times.
constexpr int64_t kGrowth = 4;

// Deleted rows, or logs, pay for the rewrite of their file once they are this share of it.
constexpr double kWasteShare = 0.3;
constexpr double kThoroughWasteShare = 0.1;
constexpr int64_t kFewestDeletedRows = 50'000;
constexpr size_t kFewestLogs = 32;
// Opening a log costs a scan about as much as reading this much more.
constexpr int64_t kBytesPerLog = int64_t{256} << 10;

bool is_wasteful(const FileSlice& file, bool is_thorough) {
  if (!file.logs.empty()) {
    const int64_t cost = stored_bytes(file) - file.base.size_bytes + std::ssize(file.logs) * kBytesPerLog;
    return file.logs.size() >= kFewestLogs &&
           static_cast<double>(cost) >= kWasteShare * static_cast<double>(file.base.size_bytes);
  }
  const int64_t deleted = file.deleted_rows().value_or(0);
  const double share = is_thorough ? kThoroughWasteShare : kWasteShare;
  return deleted >= kFewestDeletedRows && file.base.row_count &&
         static_cast<double>(deleted) >= share * static_cast<double>(*file.base.row_count);
}

// A merge ends file groups, and then no later commit can be archived until their files are cleaned. That slows every
// statement far more than groups that each took many commits to fill, unless updates copy every group that they touch.
size_t fewest_to_merge(const TableMetadata& table, std::span<const FileSlice> files) {
  const bool is_keyed = !table.primary_key.empty();
  const size_t many = is_keyed ? kManyKeyedFiles : kManyFiles;
  if (!table.layout.groups || (is_keyed && !table.layout.groups->rules().takes_logs)) return many;
  const auto unfilled = std::ranges::count_if(
      files, [](const FileSlice& file) { return !file.logs.empty() || file.base.size_bytes < kUnfilledGroupBytes; });
  return static_cast<size_t>(unfilled) < many ? kMostFiles : many;
}

// How many of `files`, which are sorted by size, make a merge that is worth it.
size_t files_to_merge(std::span<const FileSlice> files, size_t many) {
  int64_t bytes = 0;
  size_t count = 0;
  for (size_t i = 0; i < files.size(); ++i) {
    const int64_t size = stored_bytes(files[i]);
    if (bytes + size > kMostBytes || i == kMostFiles) return count == i || count >= many ? count : 0;
    bytes += size;
    if (bytes >= kGrowth * size) count = i + 1;
  }
  return count >= many ? count : 0;
}

int64_t bytes_of(const Files& files) {
  int64_t bytes = 0;
  for (const FileSlice& file : files) bytes += stored_bytes(file);
  return bytes;
}

// The first group is taken whatever its size, or a large file would never be.
void keep_one_round(std::vector<Files>& groups) {
  std::ranges::stable_sort(groups, std::greater(),
                           [](const Files& group) { return group.size() + group[0].logs.size(); });
  int64_t bytes = 0;
  size_t files = 0;
  for (size_t i = 0; i < groups.size(); ++i) {
    bytes += bytes_of(groups[i]);
    files += groups[i].size();
    if (i > 0 && (bytes > kMostBytes || files > kMostFiles)) return groups.resize(i);
  }
}

}  // namespace

bool is_compaction_round(int64_t commit_count) {
  return commit_count >= kFirstRound && commit_count % kCommitsPerRound == 0;
}

// Other writers may have committed since the round was called for.
bool is_thorough_round(int64_t commit_count) {
  return commit_count >= kCommitsPerThoroughRound && commit_count % kCommitsPerThoroughRound < kCommitsPerRound;
}

AutoCompaction plan_auto_compaction(const TableMetadata& table, std::vector<FileSlice> files, bool is_thorough) {
  const int64_t small_bytes = std::min(table.layout.target_file_bytes, kMostBytes) / (2 * kGrowth);
  const size_t many = fewest_to_merge(table, files);
  const bool may_merge = files.size() >= many && !(table.layout.groups && table.layout.groups->are_buckets(files));
  AutoCompaction plan;
  std::vector<Files> logged;
  const auto take_if_wasteful = [&](FileSlice& file) {
    if (is_wasteful(file, is_thorough))
      (file.logs.empty() ? plan.rewritten : logged).emplace_back().push_back(std::move(file));
  };
  std::map<std::string, Files> small;
  for (FileSlice& file : files) {
    if (!may_merge || stored_bytes(file) > small_bytes) {
      take_if_wasteful(file);
      continue;
    }
    Files& group = small[file.partition.identity()];
    group.push_back(std::move(file));
  }
  for (auto& [partition, group] : small) {
    if (group.size() >= many) std::ranges::sort(group, {}, [](const FileSlice& file) { return stored_bytes(file); });
    const size_t merged = group.size() >= many ? files_to_merge(group, many) : 0;
    for (FileSlice& file : std::span(group).subspan(merged)) take_if_wasteful(file);
    group.resize(merged);
    if (merged > 0) plan.rewritten.push_back(std::move(group));
  }
  keep_one_round(plan.rewritten);
  keep_one_round(logged);
  for (Files& alone : logged) plan.logged.push_back(std::move(alone.front()));
  return plan;
}

std::vector<Files> in_short_steps(std::vector<Files> rewritten) {
  std::vector<Files> steps;
  const auto add = [&](Files files) {
    const bool joins = !steps.empty() && bytes_of(steps.back()) + bytes_of(files) <= kStepBytes;
    std::ranges::move(files, std::back_inserter(joins ? steps.back() : steps.emplace_back()));
  };
  for (Files& group : rewritten) {
    if (group.size() == 1) {
      add(std::move(group));
      continue;
    }
    // The files come by size, so the last of a piece is its largest.
    Files piece;
    int64_t bytes = 0;
    for (size_t i = 0; i < group.size(); ++i) {
      const int64_t size = stored_bytes(piece.emplace_back(std::move(group[i])));
      bytes += size;
      if (bytes < kGrowth * size || (bytes < kStepBytes && i + 1 < group.size())) continue;
      add(std::exchange(piece, {}));
      bytes = 0;
    }
  }
  return steps;
}

}  // namespace lakelet
