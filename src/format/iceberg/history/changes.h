#pragma once

#include <vector>

#include "format/iceberg/iceberg_snapshot.h"

namespace lakelet::iceberg {

// TableLog::changes_between(). Where `to` does not descend from `from`, as after a rollback, one change has the whole
// difference. A change of the table's definition has no snapshot of its own, and counts as part of the first change.
std::vector<CommittedChange> read_changes(const IcebergSnapshot& from, const IcebergSnapshot& to);

// The files that a snapshot of `table` appended, and those in which two of its snapshots differ. They have no
// statistics, and nullptr stands for no snapshot.
CommittedChange read_appended_files(const IcebergSnapshot& table, const SnapshotRecord& record);
CommittedChange read_file_difference(const IcebergSnapshot& table, const SnapshotRecordPtr& earlier,
                                     const SnapshotRecordPtr& later);

}  // namespace lakelet::iceberg
