#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string_view>
#include <vector>

#include "format/iceberg/table.h"
#include "format/snapshot.h"

namespace lakelet::iceberg {

// The version of a table or branch that has no snapshot yet.
inline constexpr Version kNoSnapshot{-1};

// The data files that might match a filter, oldest first.
struct Matches {
  Predicate filter{};
  std::vector<EntryRef> files{};
  int64_t skipped = 0;
};
using MatchesPtr = std::shared_ptr<const Matches>;

// One snapshot, as one metadata file has it. A commit that adds no snapshot leaves version() as it was, so only state()
// tells whether two are the same.
class IcebergSnapshot final : public Snapshot {
 public:
  // `record` is nullptr where there is no snapshot yet.
  IcebergSnapshot(std::shared_ptr<Table> table, StatePtr state, SnapshotRecordPtr record, int32_t schema_id);

  Version version() const override { return record_ ? Version{record_->id} : kNoSnapshot; }
  std::shared_ptr<const TableMetadata> metadata() const override { return metadata_; }
  FileListing files(const FileQuery& query) const override;
  ApplicationPositions application_positions() const override;

  Table& table() const { return *table_; }
  const StatePtr& state() const { return state_; }
  const Document& document() const { return *state_->document; }
  const SnapshotRecordPtr& record() const { return record_; }
  // Empty where there is no snapshot.
  ManifestListPtr manifest_list() const;
  // A statement lists its files more than once, so the last search through more manifests than are cached is kept.
  MatchesPtr kept_matches(const Predicate& filter) const;
  void keep(MatchesPtr matches) const;

 private:
  std::shared_ptr<Table> table_;
  StatePtr state_;
  SnapshotRecordPtr record_;
  std::shared_ptr<const TableMetadata> metadata_;
  mutable std::mutex mutex_;
  mutable MatchesPtr matches_;
};

// Throws kConflict for another format's, which means that the table was dropped and made again.
const IcebergSnapshot& as_iceberg(const Snapshot& snapshot);

}  // namespace lakelet::iceberg
