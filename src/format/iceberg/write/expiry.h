#pragma once

#include <string>
#include <unordered_set>
#include <vector>

#include "format/iceberg/write/archive.h"

namespace lakelet::iceberg {

// Which snapshots and references the specification's "Snapshot Retention Policy" lets go.
struct ExpiryPlan {
  Archived archived{};
  std::vector<SnapshotRecordPtr> expired{};
  std::unordered_set<int64_t> expired_ids{};
  std::vector<std::string> expired_references{};
};

// `keeps_what_was_current` also keeps each snapshot that a reader may have opened since `older_than`, however old it
// is. Refuses a table whose files may be shared with another.
ExpiryPlan plan_expiry(Table& table, const TableState& state, const history::ExpireVersions& request,
                       bool keeps_what_was_current);

void expire_snapshots(Revision& revision, const history::ExpireVersions& request, bool keeps_what_was_current);

// After the revision has landed: deletes the files that only its expired snapshots reached, and reports how many. It
// throws nothing; what it cannot delete is left as orphans.
void delete_expired_files(Revision& revision);

// The time before which any vacuum may have taken orphans, or zero.
int64_t vacuumed_before_ms(const Definition& definition);

}  // namespace lakelet::iceberg
