#include "format/iceberg/iceberg_snapshot.h"

#include "format/iceberg/scan/listing.h"
#include "format/iceberg/write/summary.h"
#include "model/error.h"

namespace lakelet::iceberg {

IcebergSnapshot::IcebergSnapshot(std::shared_ptr<Table> table, StatePtr state, SnapshotRecordPtr record,
                                 int32_t schema_id)
    : table_(std::move(table)),
      state_(std::move(state)),
      record_(std::move(record)),
      metadata_(table_->described(state_->document->definition, schema_id)) {}

FileListing IcebergSnapshot::files(const FileQuery& query) const { return list_files(*this, query); }

ApplicationPositions IcebergSnapshot::application_positions() const {
  return iceberg::application_positions(document());
}

ManifestListPtr IcebergSnapshot::manifest_list() const {
  return record_ ? table_->manifest_list(*state_, *record_) : std::make_shared<ManifestList>();
}

MatchesPtr IcebergSnapshot::kept_matches(const Predicate& filter) const {
  const std::scoped_lock lock(mutex_);
  return matches_ && matches_->filter == filter ? matches_ : nullptr;
}

void IcebergSnapshot::keep(MatchesPtr matches) const {
  const std::scoped_lock lock(mutex_);
  matches_ = std::move(matches);
}

const IcebergSnapshot& as_iceberg(const Snapshot& snapshot) {
  const auto* own = dynamic_cast<const IcebergSnapshot*>(&snapshot);
  if (own == nullptr)
    fail(ErrorKind::kConflict, "The table was dropped and made again in another format. Nothing was changed.");
  return *own;
}

}  // namespace lakelet::iceberg
