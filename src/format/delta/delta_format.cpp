#include "format/delta/delta_format.h"

#include "format/delta/adapt/adapt.h"
#include "format/delta/face/face.h"
#include "format/delta/files/slices.h"
#include "format/delta/files/vectors.h"
#include "format/delta/log/feed.h"
#include "format/delta/log/history.h"
#include "format/delta/log/listing.h"
#include "format/delta/metadata/properties.h"
#include "format/delta/upkeep/upkeep.h"
#include "format/delta/write/committer.h"
#include "format/delta/write/retained_files.h"
#include "format/publishing.h"
#include "storage/remote/overlapped.h"

namespace lakelet::delta {
namespace {

constexpr std::string_view kName = "delta";

class DeltaLog final : public TableLog {
 public:
  explicit DeltaLog(const TableFolderPtr& folder) : folder_(*folder), table_(std::make_shared<OpenTable>(folder)) {}

  std::string_view format_name() const override { return kName; }
  const std::string& location() const override { return folder_.location; }
  Publishing* publishing() override { return publishing_.get(); }
  TableUpkeep* upkeep() override { return upkeep_.get(); }
  ChangeFeed* change_feed() override { return &delta::change_feed(); }

  SnapshotPtr latest() override { return table_->snapshots.latest(); }
  SnapshotPtr at(Version version) override { return table_->snapshots.at(static_cast<int64_t>(version)); }

  SnapshotPtr at(Timestamp time) override {
    const SnapshotPtr newest = latest();
    if (!newest) folder_.refuse(ErrorKind::kNotFound, "there is no table here. Check the location.");
    return at(Version{version_at(state_of(*newest), time)});
  }

  SnapshotPtr at(const std::string& name) override {
    if (const std::optional<int64_t> version = parse_integer(name)) return at(Version{*version});
    folder_.refuse(ErrorKind::kNotFound,
                   "'{}' is no version and no tag. lake_history and lake_tags list those that it has.", name);
  }

  std::vector<HistoryEntry> history(const Snapshot& newest, std::optional<size_t> limit) override {
    return read_history(state_of(newest), limit);
  }

  std::vector<CommittedChange> changes_between(const Snapshot& from, const Snapshot& to) override {
    return read_changes(state_of(from), state_of(to));
  }

  PositionSet read_deletes(const FileSlice& file) override {
    if (file.position_deletes.empty()) return {};
    const std::optional<FileAction> action = action_of(file);
    if (!action) folder_.refuse(ErrorKind::kInternal, "the file {} is not one of its snapshots.", file.base.path);
    return read_vector(folder_, *action);
  }

  TableMetadata adapt(const TableMetadata* current, TableMetadata wanted, bool replaces_rows) override {
    return delta::adapt(folder_, current, std::move(wanted), replaces_rows);
  }

  TableMetadata adapt_restored(const TableMetadata& current, const TableMetadata& past) override {
    return delta::adapt_restored(folder_, current, past);
  }

  std::unique_ptr<Committer> begin(const SnapshotPtr& base, const std::string& user) override {
    if (base) check_writable(folder_, *base->metadata());
    return make_committer(table_, user);
  }

  std::unique_ptr<RetainedFiles> retained_files(const Snapshot& newest, Timestamp cutoff) override {
    check_writable(folder_, *newest.metadata());
    return find_retained_files(state_of(newest), cutoff);
  }

 private:
  const TableFolder& folder_;  // owned by table_
  std::shared_ptr<OpenTable> table_;
  std::unique_ptr<Publishing> publishing_ = make_publishing(table_);
  std::unique_ptr<TableUpkeep> upkeep_ = make_upkeep(table_);
};

class DeltaFormat final : public TableFormat {
 public:
  std::string_view name() const override { return kName; }

  bool recognizes(const Services& services, const std::string& location) const override {
    const TableFolder folder{services, location};
    auto hint = overlapped(location, [&] { return folder.store().head(folder.log_path(kLastCheckpointName)); });
    return folder.store().head(folder.commit_path(0)) || hint.get() || !list_log(folder).empty();
  }

  std::shared_ptr<TableLog> open(const Services& services, const std::string& location) const override {
    return std::make_shared<DeltaLog>(std::make_shared<TableFolder>(services, location));
  }
};

}  // namespace

const TableFormat& delta_format() {
  static const DeltaFormat kFormat;
  return kFormat;
}

}  // namespace lakelet::delta
