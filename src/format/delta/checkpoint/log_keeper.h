#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>

#include "format/delta/log/listing.h"
#include "format/delta/log/table_state.h"

namespace lakelet::delta {

// Writes one table's checkpoints when they are due, and then expires its log. Thread-safe.
class LogKeeper {
 public:
  // `committed` is the version that this process has just committed, with so many file actions.
  void tidy(const TableState& committed, size_t file_actions);
  // Whether one is due or not.
  void checkpoint(const TableState& newest);

 private:
  void expire(const TableState& newest);

  // No commit is older than this, so until it expires the log need not be listed.
  std::atomic<int64_t> oldest_commit_millis_ = INT64_MIN;
};

std::chrono::microseconds log_retention_of(const TableState& state);
// Deletes the commits before `kept`. Writers and caches take a commit that is there as proof of all after it, and a
// batch has no order. So only commits that are too old for anyone to rely on that go in one.
void remove_commits_before(const TableFolder& folder, const LogListing& listing, int64_t kept);
// The checkpoints, compactions and checksums that go with those commits, and after them.
std::vector<std::string> other_files_before(const LogListing& listing, int64_t kept);
bool is_sound(const TableFolder& folder, const Checkpoint& checkpoint);
// Protected history may go only all at once.
bool is_history_protected(const TableState& newest, int64_t kept);
void remove_unused_sidecars(const TableFolder& folder, const LogListing& listing, int64_t kept);

}  // namespace lakelet::delta
