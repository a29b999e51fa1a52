#include "format/hudi/services/archiver.h"

#include <algorithm>

#include "format/hudi/metadata/carried_state.h"
#include "format/hudi/services/archive_writer.h"
#include "format/hudi/services/plans.h"
#include "format/hudi/services/stored_files.h"
#include "format/hudi/text_parts.h"
#include "format/hudi/write/heartbeat.h"
#include "format/hudi/write/locked_timeline.h"
#include "format/hudi/write/rollback.h"
#include "format/property_values.h"
#include "model/parallel.h"
#include "model/text.h"
#include "storage/location.h"

namespace lakelet::hudi {
namespace {

// Hudi's defaults.
constexpr int64_t kFewestCommits = 20;
constexpr int64_t kMostCommits = 30;
// It bounds the memory, and the time for which the lock is held.
constexpr size_t kMostCommitsAtOnce = 500;

// Readers would take the files for a live group's once the commit is out of their sight.
bool has_replaced_files(const TableState& state, const Instant& commit) {
  if (commit.action != Action::kReplaceCommit) return false;
  for (const auto& [partition, groups] : state.commit(commit).replaced_groups) {
    const std::set<std::string> replaced(groups.begin(), groups.end());
    for (const ObjectInfo& entry : state.folder().store().list(partition_folder(state.folder(), partition), {})) {
      const std::optional<GroupFile> file = parse_file_name(file_name_of(entry.path));
      if (file && replaced.contains(file->group)) return true;
    }
  }
  return false;
}

// A write that began long ago and completed last may be alone in carrying the table's definition and positions.
bool loses_carried_state(const TableState& state, const std::string& first_retained, const std::string& newest) {
  std::vector<Instant> retained = state.timeline().instants();
  std::erase_if(retained, [&](const Instant& instant) { return instant.time < first_retained; });
  const TableState after(state.folder(), state.config(), Timeline(std::move(retained)), &state);
  return read_carried_state(after, newest).sequence < read_carried_state(state, newest).sequence;
}

// The oldest commits that can go. What is older than the active timeline counts as committed, so a completed commit
// stays before the first pending write.
std::vector<const Instant*> archivable_commits(const TableState& state, int64_t fewest, int64_t most) {
  const Timeline& timeline = state.timeline();
  std::vector<const Instant*> commits = timeline.commits();
  if (std::ssize(commits) <= most) return {};
  // The newest schema stays too.
  const auto has_schema = [&](const Instant* commit) {
    return !state.commit(*commit).only_moves_rows() && state.commit(*commit).schema.find('{') != std::string::npos;
  };
  const auto with_schema = std::find_if(commits.rbegin(), commits.rend(), has_schema);
  if (with_schema != commits.rend()) fewest = std::max<int64_t>(fewest, with_schema - commits.rbegin() + 1);
  size_t count = std::min(commits.size() - static_cast<size_t>(fewest), kMostCommitsAtOnce);
  for (const Instant& instant : timeline.instants()) {
    // Spark's compaction takes a commit for pending, and drops its logs, if it is archived and an older instant is not.
    const bool is_undoing = instant.action == Action::kRestore;
    if (instant.is_completed() && instant.action != Action::kSavepoint && instant.action != Action::kIndexing) continue;
    if (instant.action == Action::kSavepoint && timeline.find_write(instant.time) != nullptr) continue;
    // A write is checked from the version that it read, and others may have begun between that and its own instant.
    const size_t margin = is_undoing || is_plan(state, instant) ? 0 : static_cast<size_t>(fewest) - 1;
    while (count > 0 && (is_undoing || commits[count + margin]->time > instant.time)) --count;
  }
  for (size_t i = 0; i < count; ++i) {
    if (timeline.has_savepoint(commits[i]->time) || has_replaced_files(state, *commits[i])) count = i;
  }
  while (count > 0 && loses_carried_state(state, commits[count]->time, commits.back()->time)) --count;
  commits.resize(count);
  return commits;
}

// A worker that was given up for dead may have finished a file after the commit, which is all that disowns it.
void remove_disowned(const TableState& state, const Instant& instant, const std::string& markers) {
  const TableFolder& folder = state.folder();
  const CommitMetadata& commit = state.commit(instant);
  if (!commit.is_lakelets()) return;
  std::set<std::string_view> named;
  for (const auto& [partition, files] : commit.written) {
    for (const WrittenFile& file : files) named.insert(file.name);
  }
  std::vector<std::string> disowned;
  for (const ObjectInfo& marker : folder.store().list(markers, {.recursive = true})) {
    std::string_view path = relative_to(markers, marker.path).value_or("");
    path = path.substr(0, path.rfind(".marker."));
    const std::optional<GroupFile> file = parse_file_name(file_name_of(path));
    if (file && file->writer() == instant.time && !named.contains(file->name))
      disowned.push_back(child_of(folder.location, path));
  }
  remove_files(folder, disowned);
}

// A writer that was taken for dead, and rolled back, may have written on. Its files would count from now on.
void remove_leftovers(const TableState& state, const std::string& first_retained) {
  const TableFolder& folder = state.folder();
  std::vector<std::string> failed;
  for (const ObjectInfo& entry : folder.store().list(folder.meta_path(".temp"), {})) {
    const std::string time(file_name_of(entry.path));
    if (!entry.is_folder || !is_instant_time(time) || time >= first_retained) continue;
    if (state.timeline().is_committed(time)) {
      if (const Instant* commit = state.timeline().find_write(time)) remove_disowned(state, *commit, entry.path);
      folder.store().remove_folder(entry.path);
    } else if (state.timeline().find_write(time) == nullptr) {
      failed.push_back(time);
    }
  }
  if (!failed.empty()) remove_files_of(folder, failed);
  // Those of writers that were killed just before they requested an instant, or just after they completed it.
  for (const ObjectInfo& entry : folder.store().list(folder.meta_path(".heartbeat"), {})) {
    const std::string time(file_name_of(entry.path));
    if (is_instant_time(time) && time < first_retained) remove_heartbeat(folder, time);
  }
}

// A reader that lists the timeline meanwhile must find no completed instant pending, and no gap among them.
void remove_from_active(const TableState& state, const std::vector<const Instant*>& instants) {
  const TableFolder& folder = state.folder();
  std::set<std::string_view> times;
  std::vector<std::string> completed;
  for (const Instant* instant : instants) {
    times.insert(instant->time);
    completed.push_back(instant->path);
  }
  std::vector<std::string> pending;
  for (const ObjectInfo& entry : folder.store().list(folder.meta_path(state.config().timeline_folder), {})) {
    const std::string_view name = file_name_of(entry.path);
    if (times.contains(name.substr(0, name.find('.'))) && (name.ends_with(".requested") || name.ends_with(".inflight")))
      pending.push_back(entry.path);
  }
  remove_files(folder, pending);
  if (!is_remote(folder.location)) return remove_files(folder, completed);
  for (const std::string& path : completed) folder.remove(path);
}

int64_t archive_some(Table& table, int64_t fewest, int64_t most) {
  LockedTimeline locked(table);
  const TableState& state = locked.state();
  const TableFolder& folder = state.folder();
  std::vector<const Instant*> instants = archivable_commits(state, fewest, most);
  if (instants.empty()) return 0;
  const auto commits = std::ssize(instants);
  locked.drop_metadata_table();
  remove_leftovers(state, state.timeline().commits()[commits]->time);
  const std::string last = instants.back()->time;
  for (const Instant& instant : state.timeline().instants()) {
    const bool is_bookkeeping = instant.action == Action::kClean || instant.action == Action::kRollback;
    if (is_bookkeeping && instant.is_completed() && instant.time < last) instants.push_back(&instant);
  }
  std::ranges::stable_sort(instants, {}, &Instant::time);

  std::vector<ArchivedInstant> rows(instants.size());
  for_each_in_parallel(rows.size(), is_remote(folder.location) ? folder.request_threads() : 1, [&](size_t i) {
    const Instant& instant = *instants[i];
    rows[i].instant = instant;
    folder.read(instant.path, [&](const std::string& bytes) { rows[i].metadata = bytes; });
    const bool has_plan = instant.action == Action::kClean || instant.action == Action::kReplaceCommit ||
                          instant.plan_path.ends_with("compaction.requested");
    if (has_plan && !instant.plan_path.empty()) rows[i].plan = folder.store().get(instant.plan_path).value_or("");
  });
  locked.confirm_lock();
  add_to_archive(folder, state.config(), rows);
  locked.confirm_lock();
  // An archive has no place for a restore. Its rollbacks are there.
  for (const Instant& instant : state.timeline().instants()) {
    if (instant.action == Action::kRestore && instant.is_completed() && instant.time < last) locked.remove(instant);
  }
  remove_from_active(state, instants);
  return commits;
}

}  // namespace

int64_t archive(Table& table, int64_t fewest, int64_t most) {
  int64_t total = 0;
  for (int64_t count = kMostCommitsAtOnce; count == kMostCommitsAtOnce; total += count)
    count = archive_some(table, fewest, total == 0 ? most : fewest);
  return total;
}

int64_t fewest_active_commits(const Properties& settings) {
  return std::max<int64_t>(integer_of(settings, "hoodie.keep.min.commits").value_or(kFewestCommits), 2);
}

int64_t count_archivable(const TableState& state, const Properties& settings) {
  const int64_t fewest = fewest_active_commits(settings);
  return std::ssize(archivable_commits(state, fewest, fewest));
}

void archive_if_due(Table& table) {
  const HudiSnapshotPtr known = table.known();
  if (!known) return;
  const Properties& settings = known->metadata()->properties;
  if (equals_ignoring_case(text_of(settings, "hoodie.archive.automatic"), "false")) return;
  const int64_t fewest = fewest_active_commits(settings);
  const int64_t most = integer_of(settings, "hoodie.keep.max.commits").value_or(kMostCommits);
  // Where something holds archival up, it is tried only as often as it would run.
  const int64_t step = std::max<int64_t>(most, fewest) - fewest + 1;
  // What is known was read just before the commit.
  const int64_t surplus = std::ssize(known->state()->timeline().commits()) + 1 - fewest;
  if (surplus > 0 && surplus % step == 0 && !archivable_commits(*known->state(), fewest - 1, fewest - 1).empty())
    archive(table, fewest, fewest);
}

}  // namespace lakelet::hudi
