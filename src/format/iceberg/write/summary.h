#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <unordered_set>

#include "format/iceberg/manifest/manifest.h"
#include "format/iceberg/metadata/document.h"
#include "model/change.h"

// Between a snapshot's summary and the model's account of a commit. A vacuum's announcement is not told from summaries:
// the committer looks for it itself, as it must be seen from every branch.
namespace lakelet::iceberg {

// The statement, its user and its counts of rows.
Properties summarize(const Change& change, const std::string& user);

// Fills in all but the version and the time. The operation is the statement's where Lakelet committed it.
void describe_summary(const SnapshotRecord& record, HistoryEntry& entry);

// The first application whose position was recorded with the snapshot. The table's properties have them all.
std::optional<std::string> application_of(const SnapshotRecord& record);
// Positions lie in properties, where they outlive their snapshots.
std::string application_property(std::string_view id);
ApplicationPositions application_positions(const Document& document);

// Whether the snapshot changes nothing, and only announces a vacuum.
bool announces_vacuum(const SnapshotRecord& record);

// The specification's metrics of one snapshot.
class FileCounts {
 public:
  void add(const ContentFile& file) { count(file, added_); }
  void remove(const ContentFile& file) { count(file, removed_); }
  // A total is left out where `parent`, which may be nullptr, lacks it.
  void summarize(const SnapshotRecord* parent, Properties& summary) const;

 private:
  struct Side {
    int64_t data_files = 0;
    int64_t records = 0;
    int64_t bytes = 0;
    int64_t delete_files = 0;
    int64_t position_files = 0;
    int64_t vectors = 0;
    int64_t equality_files = 0;
    int64_t position_deletes = 0;
    int64_t equality_deletes = 0;
  };

  void count(const ContentFile& file, Side& side);

  Side added_;
  Side removed_;
  std::unordered_set<std::string> partitions_;
};

}  // namespace lakelet::iceberg
