#include "format/delta/checkpoint/log_keeper.h"

#include <algorithm>
#include <set>

#include "format/delta/checkpoint/reader.h"
#include "format/delta/checkpoint/writer.h"
#include "format/delta/metadata/properties.h"
#include "format/tag_file.h"

namespace lakelet::delta {
namespace {

constexpr int64_t kShortestInterval = 100;
constexpr int64_t kLongestInterval = 1600;
// The interval doubles until a checkpoint rewrites at most this many files for each commit.
constexpr size_t kFilesPerCommit = 50;
// A commit of this many files is slower to replay than a checkpoint.
constexpr size_t kLargeCommit = 10'000;
constexpr std::chrono::days kDefaultLogRetention{30};
// A younger sidecar may belong to a checkpoint that is still being written.
constexpr std::chrono::days kSidecarGrace{2};
// Far longer than SnapshotCache goes without a listing.
constexpr std::chrono::days kOldEnoughForBatch{1};

bool is_checkpoint_due(const TableState& state, size_t file_actions) {
  if (const auto interval = integer_of(state.metadata->properties, property::kCheckpointInterval); interval > 0) {
    return state.version > 0 && state.version % *interval == 0;
  }
  if (file_actions >= kLargeCommit) return true;
  if (state.version == 0 || state.version % kShortestInterval != 0) return false;
  const size_t files = state.files.size();
  int64_t interval = kShortestInterval;
  while (interval < kLongestInterval && static_cast<size_t>(interval) * kFilesPerCommit < files) interval *= 2;
  return state.version % interval == 0;
}

const Checkpoint* checkpoint_for(const LogListing& listing, int64_t version) {
  const auto later = std::ranges::upper_bound(listing.checkpoints, version, {}, &Checkpoint::version);
  return later == listing.checkpoints.begin() ? nullptr : &*std::prev(later);
}

// The newest checkpoint that lies at or before a commit that has expired, as have all before it.
const Checkpoint* find_oldest_kept(const LogListing& listing, int64_t cutoff_millis) {
  int64_t expired = -1;
  for (const auto& [version, file] : listing.commits) {
    if (to_millis(file.modified) > cutoff_millis) break;
    expired = version;
  }
  return checkpoint_for(listing, expired);
}

// `wanted`, or the earlier checkpoint that a tag needs. No version before the result can be tagged from now on.
const Checkpoint* spare_tags(const TableFolder& folder, const LogListing& listing, const Checkpoint& wanted) {
  const Checkpoint* kept = nullptr;
  edit_tags(folder.services, folder.location, [&](TagFile& file) {
    const Tag* tag = file.oldest();
    kept = tag != nullptr && tag->version < Version{wanted.version}
               ? checkpoint_for(listing, static_cast<int64_t>(tag->version))
               : &wanted;
    if (kept != nullptr) file.history_start = std::max(file.history_start.value_or(Version{}), Version{kept->version});
  });
  return kept;
}

bool has_files_before(const LogListing& listing, const Checkpoint* kept) {
  return kept != nullptr &&
         (listing.commits.begin()->first < kept->version || !other_files_before(listing, kept->version).empty());
}

}  // namespace

std::chrono::microseconds log_retention_of(const TableState& state) {
  return retention_of(state.metadata->properties, property::kLogRetention, kDefaultLogRetention);
}

void remove_commits_before(const TableFolder& folder, const LogListing& listing, int64_t kept) {
  const Timestamp long_ago = folder.services.environment->now() - kOldEnoughForBatch;
  const auto end = listing.commits.lower_bound(kept);
  auto commit = listing.commits.begin();
  std::vector<std::string> batch;
  for (; commit != end && commit->second.modified < long_ago; ++commit) batch.push_back(commit->second.path);
  folder.store().remove(batch);
  for (; commit != end; ++commit) folder.store().remove({&commit->second.path, 1});
}

std::vector<std::string> other_files_before(const LogListing& listing, int64_t kept) {
  std::vector<std::string> paths;
  for (const auto& [first, compaction] : listing.compactions) {
    if (first <= kept) paths.push_back(compaction.file.path);
  }
  for (const Checkpoint& checkpoint : listing.checkpoints) {
    if (checkpoint.version >= kept) break;
    for (const ObjectInfo& part : checkpoint.parts) paths.push_back(part.path);
  }
  for (const auto& [version, file] : listing.others) {
    if (version < kept) paths.push_back(file.path);
  }
  return paths;
}

bool is_sound(const TableFolder& folder, const Checkpoint& checkpoint) {
  return std::ranges::all_of(read_checkpoint_head(folder, checkpoint).sidecars,
                             [&](const DataFile& sidecar) { return folder.store().head(sidecar.path).has_value(); });
}

void remove_unused_sidecars(const TableFolder& folder, const LogListing& listing, int64_t kept) {
  std::set<std::string> unused;
  for (const ObjectInfo& file : folder.store().list(folder.log_path("_sidecars"), {})) {
    if (!file.is_folder && file.modified < folder.services.environment->now() - kSidecarGrace) unused.insert(file.path);
  }
  for (const Checkpoint& checkpoint : listing.checkpoints) {
    if (checkpoint.version < kept || unused.empty()) continue;
    for (const DataFile& sidecar : read_checkpoint_head(folder, checkpoint).sidecars) unused.erase(sidecar.path);
  }
  folder.store().remove(std::vector(unused.begin(), unused.end()));
}

bool is_history_protected(const TableState& newest, int64_t kept) {
  return newest.definition().protocol.supports(feature::kCheckpointProtection) &&
         kept < integer_of(newest.metadata->properties, property::kCheckpointProtection).value_or(0);
}

void LogKeeper::tidy(const TableState& committed, size_t file_actions) {
  if (is_checkpoint_due(committed, file_actions)) checkpoint(committed);
}

void LogKeeper::checkpoint(const TableState& newest) {
  write_checkpoint(newest);
  if (flag_of(newest.metadata->properties, property::kLogCleanup, true)) expire(newest);
}

void LogKeeper::expire(const TableState& newest) {
  const TableFolder& folder = *newest.folder;
  const int64_t cutoff_millis = to_millis(folder.services.environment->now() - log_retention_of(newest));
  if (cutoff_millis < oldest_commit_millis_) return;
  const LogListing listing = list_log(folder);
  if (listing.commits.empty()) return;
  oldest_commit_millis_ = to_millis(listing.commits.begin()->second.modified);

  const Checkpoint* kept = find_oldest_kept(listing, cutoff_millis);
  if (!has_files_before(listing, kept)) return;
  kept = spare_tags(folder, listing, *kept);
  if (!has_files_before(listing, kept) || is_history_protected(newest, kept->version) || !is_sound(folder, *kept))
    return;
  remove_commits_before(folder, listing, kept->version);
  folder.store().remove(other_files_before(listing, kept->version));
  remove_unused_sidecars(folder, listing, kept->version);
}

}  // namespace lakelet::delta
