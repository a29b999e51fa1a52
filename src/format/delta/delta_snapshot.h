#pragma once

#include <atomic>
#include <memory>
#include <mutex>

#include "format/delta/log/table_state.h"
#include "format/snapshot.h"

namespace lakelet::delta {

class DeltaSnapshot final : public Snapshot {
 public:
  explicit DeltaSnapshot(TableState state) : state_(std::move(state)) {}

  const TableState& state() const { return state_; }

  Version version() const override { return Version{state_.version}; }
  std::shared_ptr<const TableMetadata> metadata() const override { return state_.metadata; }
  FileListing files(const FileQuery& query) const override;
  ApplicationPositions application_positions() const override;

 private:
  TableState state_;
};

// `snapshot` comes from a Delta log.
const TableState& state_of(const Snapshot& snapshot);

// Keeps the newest known snapshot of one table. Thread-safe.
class SnapshotCache {
 public:
  explicit SnapshotCache(TableFolderPtr folder) : folder_(std::move(folder)) {}

  // Asks the store. nullptr if there is no table.
  SnapshotPtr latest();
  SnapshotPtr at(int64_t version);
  // After a commit of this process.
  void advance(const SnapshotPtr& committed);

 private:
  SnapshotPtr cached();
  SnapshotPtr refresh(const SnapshotPtr& known, std::chrono::microseconds unseen_for) const;

  TableFolderPtr folder_;
  std::mutex mutex_;
  SnapshotPtr newest_;
  std::atomic<Timestamp> last_asked_{};  // every commit after newest_ is younger than this
};

}  // namespace lakelet::delta
