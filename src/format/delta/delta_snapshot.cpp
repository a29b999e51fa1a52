#include "format/delta/delta_snapshot.h"

#include <ranges>

#include "format/delta/checkpoint/log_keeper.h"
#include "format/delta/files/slices.h"
#include "format/delta/log/listing.h"
#include "storage/location.h"
#include "storage/remote/overlapped.h"

namespace lakelet::delta {
namespace {

// Past this many new commits, one listing is cheaper than asking for each.
constexpr size_t kRemoteProbes = 3;
constexpr size_t kLocalProbes = 1000;
// Some servers read all of a folder for any listing of it.
constexpr int64_t kLongestListedLog = 10'000;
constexpr size_t kCommitsWorthACheckpoint = 256;

// Expired commits may be deleted in any order, so one that is missing ends the log only if it could not have expired.
size_t probes_for(const TableState& state, std::chrono::microseconds unseen_for) {
  constexpr std::chrono::hours kLongestWithoutListing{1};
  if (unseen_for >= kLongestWithoutListing || unseen_for >= log_retention_of(state) / 2) return 0;
  return is_remote(state.folder->location) ? kRemoteProbes : kLocalProbes;
}

// Those after `version`, or nullopt if they have a gap, or if a checkpoint is the shorter way.
std::optional<std::vector<ObjectInfo>> listed_commits(LogListing listing, int64_t version) {
  const int64_t newest = listing.newest_version().value_or(version);
  std::vector<ObjectInfo> commits;
  for (auto& [number, commit] : std::ranges::subrange(listing.commits.upper_bound(version), listing.commits.end())) {
    if (number != ++version) return std::nullopt;
    commits.push_back(std::move(commit));
  }
  const bool is_far_behind = commits.size() > kCommitsWorthACheckpoint && !listing.checkpoints.empty();
  return version < newest || is_far_behind ? std::nullopt : std::optional(std::move(commits));
}

// The commits after `version`, or nullopt if they have a gap.
std::optional<std::vector<ObjectInfo>> probe_commits(const TableFolder& folder, int64_t version, size_t probes) {
  std::vector<ObjectInfo> commits;
  while (commits.size() < probes) {
    std::optional<ObjectInfo> commit = folder.store().head(folder.commit_path(version + 1));
    if (!commit) return commits;
    commits.push_back(std::move(*commit));
    ++version;
  }
  std::optional<std::vector<ObjectInfo>> rest = listed_commits(list_log(folder, version + 1), version);
  if (rest) rest->insert(rest->begin(), commits.begin(), commits.end());
  return rest;
}

// nullopt if the table must be loaded afresh.
std::optional<std::vector<ObjectInfo>> find_newer_commits(const TableState& state, size_t probes) {
  const TableFolder& folder = *state.folder;
  // S3 lists in order from any name, and no trimming takes the newest commit. So one listing tells it all.
  if (folder.location.starts_with("s3://") && state.version < kLongestListedLog &&
      state.anchor.path == folder.commit_path(state.version)) {
    // Whoever may list a bucket need not have the right to read the table.
    auto is_readable = overlapped(folder.location, [&] { return state.is_anchored(); });
    LogListing listing = list_log(folder, state.version);
    if (!is_readable.get()) return std::nullopt;
    const auto anchor = listing.commits.find(state.version);
    if (anchor == listing.commits.end() || anchor->second.etag != state.anchor.etag) return std::nullopt;
    return listed_commits(std::move(listing), state.version);
  }
  std::optional<std::vector<ObjectInfo>> commits = probe_commits(folder, state.version, probes);
  // Logs are trimmed from their oldest end, so an anchor that is still there shows that no commit was missed above.
  return commits && state.is_anchored() ? std::move(commits) : std::nullopt;
}

SnapshotPtr to_snapshot(std::optional<TableState> state) {
  return state ? std::make_shared<DeltaSnapshot>(std::move(*state)) : nullptr;
}

}  // namespace

FileListing DeltaSnapshot::files(const FileQuery& query) const {
  return list_files(*state_.folder, *state_.metadata, state_.files, query);
}

ApplicationPositions DeltaSnapshot::application_positions() const {
  ApplicationPositions positions;
  for (const auto& [id, transaction] : *state_.transactions) positions.emplace(id, transaction.version);
  return positions;
}

const TableState& state_of(const Snapshot& snapshot) {
  const auto* delta = dynamic_cast<const DeltaSnapshot*>(&snapshot);
  if (delta == nullptr) fail(ErrorKind::kInternal, "The snapshot does not come from a Delta log.");
  return delta->state();
}

SnapshotPtr SnapshotCache::latest() {
  const Timestamp now = folder_->services.environment->now();
  const auto unseen_for = std::chrono::abs(now - last_asked_.load());
  const SnapshotPtr known = cached();
  SnapshotPtr current = known ? refresh(known, unseen_for) : nullptr;
  if (!current) current = to_snapshot(load_state(folder_, std::nullopt));
  const std::scoped_lock lock(mutex_);
  if (newest_ != known) return current;
  newest_ = current;
  last_asked_ = now;
  return current;
}

SnapshotPtr SnapshotCache::at(int64_t version) {
  if (SnapshotPtr known = cached()) {
    const TableState& state = state_of(*known);
    if (state.version == version && !state.files.has_failed() && state.is_anchored()) return known;
  }
  SnapshotPtr snapshot = to_snapshot(load_state(folder_, version));
  if (!snapshot) folder_->refuse(ErrorKind::kNotFound, "there is no table here. Check the location.");
  return snapshot;
}

void SnapshotCache::advance(const SnapshotPtr& committed) {
  const std::scoped_lock lock(mutex_);
  if (!newest_ || newest_->version() < committed->version()) newest_ = committed;
}

SnapshotPtr SnapshotCache::cached() {
  const std::scoped_lock lock(mutex_);
  return newest_;
}

// nullptr if the table must be loaded afresh.
SnapshotPtr SnapshotCache::refresh(const SnapshotPtr& known, std::chrono::microseconds unseen_for) const {
  const TableState& state = state_of(*known);
  if (state.files.has_failed()) return nullptr;
  const auto commits = find_newer_commits(state, probes_for(state, unseen_for));
  if (!commits) return nullptr;
  if (commits->empty()) return known;

  std::vector<std::string> paths;
  for (const ObjectInfo& commit : *commits) paths.push_back(commit.path);
  Actions actions;
  try {
    read_actions(*folder_, paths, actions);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kCorrupt) throw;
    return nullptr;
  }
  TableState next = state.after(std::move(actions), state.version + std::ssize(*commits));
  next.anchor = commits->back();
  return to_snapshot(std::move(next));
}

}  // namespace lakelet::delta
