#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "model/column_view.h"
#include "model/table_metadata.h"

namespace lakelet {

// A group's slice, and the next base file that a commit gives it.
struct GroupComparison {
  std::shared_ptr<const TableMetadata> table;
  FileSlice before;
  FileSlice after;
};

// Hands over the rows that were not merely copied, on any threads: the table's columns and the record key as they were,
// and then as they are. The key is NULL on a side that lacks the row.
using GroupComparer = std::function<void(const GroupComparison&, const std::function<void(const RowBatch&)>&)>;

// Names the files of one commit to a table with FileGroups. Readers find such files by listing folders, so the
// committer deletes those that its change does not name, once it is sure to publish and before it does. Thread-safe.
//
// The change has no position deletes. A slice in `added` starts a group, or follows the slice of its group that is in
// `removed`. A group with a slice in `removed` and none in `added` ends.
class GroupFiles {
 public:
  virtual ~GroupFiles() = default;

  // The commit's version, as its rows and log blocks carry it.
  virtual std::string commit_time() = 0;
  virtual std::string new_group(std::optional<int32_t> bucket) = 0;
  // `folder` is the partition's, relative to the table. Each call gives another path, even for one group.
  virtual std::string new_base_path(const std::string& folder, const std::string& group, bool group_exists) = 0;
  // For a log that is to follow those of the slice.
  virtual std::string new_log_path(const FileSlice& slice) = 0;
  // Whether a pending table service has the slice's group, so that a new base file for it would conflict.
  virtual bool is_reserved(const FileSlice& /*slice*/) { return false; }
  // Whether another write was running when this one began.
  virtual bool has_rivals() { return false; }
  // A file could not be finished, and so may yet arrive.
  virtual void note_failed_upload() {}

  // The committer calls it while it publishes, if the table stores its changes.
  GroupComparer compare;

  // Keeps the sequence numbers of the commit's writers apart.
  int64_t new_writer_number() { return writers_++; }
  // Where several processes write for the commit, each takes a range of its own.
  void number_writers_from(int64_t first) { writers_ = first; }

 private:
  std::atomic<int64_t> writers_ = 0;
};

}  // namespace lakelet
