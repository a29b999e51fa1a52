#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "format/hudi/files/file_view.h"
#include "format/hudi/metadata/carried_state.h"
#include "format/hudi/table_state.h"
#include "format/snapshot.h"

namespace lakelet::hudi {

// The completed writes that were requested up to one instant. Since instants complete out of order, a later listing of
// the timeline may give the same version more rows.
class HudiSnapshot final : public Snapshot {
 public:
  // `newest` is empty for a table without commits, whose version is 0. It takes over what still holds of `previous`.
  HudiSnapshot(TableStatePtr state, std::string newest, const HudiSnapshot* previous = nullptr);

  Version version() const override;
  std::shared_ptr<const TableMetadata> metadata() const override { return metadata_; }
  FileListing files(const FileQuery& query) const override;
  ApplicationPositions application_positions() const override;

  const TableStatePtr& state() const { return state_; }
  // The version's instant, or empty.
  const std::string& newest() const { return newest_; }
  VisibleInstants visible() const { return {state_->timeline(), newest_}; }
  const CarriedState& carried() const { return carried_; }
  std::vector<FileSlice> slices_in(const std::string& partition) const { return view().slices_in(partition); }
  // Newest first, as far back as the active timeline goes.
  std::vector<HistoryEntry> history(std::optional<size_t> limit) const;

 private:
  std::vector<const Instant*> commits_newest_first() const;
  std::string_view avro_schema() const;
  FileView& view() const;

  TableStatePtr state_;
  std::string newest_;
  CarriedState carried_;
  std::shared_ptr<const TableMetadata> metadata_;
  mutable std::mutex mutex_;
  mutable std::shared_ptr<FileView> view_;
  mutable std::shared_ptr<FileView> earlier_view_;  // until there is `view_`
};

using HudiSnapshotPtr = std::shared_ptr<const HudiSnapshot>;

// For a snapshot that this format gave.
const HudiSnapshot& as_hudi(const TableFolder& folder, const Snapshot& snapshot);
Version version_of(std::string_view time);

}  // namespace lakelet::hudi
