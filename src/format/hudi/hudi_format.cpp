#include "format/hudi/hudi_format.h"

#include "format/hudi/adapt/adapt.h"
#include "format/hudi/feed/change_logs.h"
#include "format/hudi/feed/feed.h"
#include "format/hudi/log/open_logs.h"
#include "format/hudi/metadata/definition.h"
#include "format/hudi/past_versions.h"
#include "format/hudi/services/archiver.h"
#include "format/hudi/services/cleaner.h"
#include "format/hudi/services/hudi_services.h"
#include "format/hudi/table.h"
#include "format/hudi/timeline/changes.h"
#include "format/hudi/upkeep/upkeep.h"
#include "format/hudi/write/committer.h"
#include "format/hudi/write/instant_writer.h"
#include "model/file_groups.h"

namespace lakelet::hudi {
namespace {

constexpr std::string_view kName = "hudi";

class HudiLog final : public TableLog {
 public:
  explicit HudiLog(TableFolder folder)
      : table_(std::make_shared<Table>(std::move(folder))), folder_(table_->folder()) {}

  std::string_view format_name() const override { return kName; }
  const std::string& location() const override { return folder_.location; }

  SnapshotPtr latest() override { return table_->refresh(); }
  SnapshotPtr at(Version version) override { return at(std::to_string(static_cast<int64_t>(version))); }

  SnapshotPtr at(const std::string& name) override { return snapshot_at(existing(), name); }
  SnapshotPtr at(Timestamp time) override { return snapshot_at(existing(), time); }

  std::vector<HistoryEntry> history(const Snapshot& newest, std::optional<size_t> limit) override {
    return whole_history(as_hudi(folder_, newest), limit);
  }

  PositionSet read_deletes(const FileSlice& /*file*/) override { return {}; }

  std::shared_ptr<SliceLogs> open_logs(const FileSlice& file, const TableMetadata& table) override {
    if (std::shared_ptr<SliceLogs> images = open_images(folder_.services.store, file)) return images;
    const PendingSlice* pending = pending_part(file);
    const auto* origin = dynamic_cast<const SliceOrigin*>((pending != nullptr ? pending->stored : file.native).get());
    if (origin == nullptr && pending == nullptr)
      folder_.refuse(ErrorKind::kInternal, "it was given another table's logs.");
    const auto counts = [&](std::string_view instant) {
      return (pending != nullptr && instant == pending->commit_time) ||
             (origin != nullptr && origin->visible().contains(instant));
    };
    const TableConfig& config = origin != nullptr ? origin->state->config() : stored_form_of(table).config;
    return open_slice_logs(folder_.services.store, config.properties, table, file.logs, counts);
  }

  std::vector<CommittedChange> changes_between(const Snapshot& from, const Snapshot& to) override {
    return hudi::changes_between(as_hudi(folder_, from), as_hudi(folder_, to));
  }

  TableMetadata adapt(const TableMetadata* current, TableMetadata wanted, bool replaces_rows) override {
    return hudi::adapt(folder_, current, std::move(wanted), replaces_rows);
  }

  TableMetadata adapt_restored(const TableMetadata& current, const TableMetadata& past) override {
    return hudi::adapt_restored(folder_, current, past);
  }

  std::unique_ptr<Committer> begin(const SnapshotPtr& base, const std::string& user) override {
    return begin_write(table_, base ? HudiSnapshotPtr(base, &as_hudi(folder_, *base)) : nullptr,
                       {.user = user, .tidy = [table = table_] { archive_if_due(*table); }});
  }

  std::unique_ptr<Committer> join(const SnapshotPtr& base, const std::string& shared) override {
    return join_write(table_, base ? &as_hudi(folder_, *base) : nullptr, shared);
  }

  std::unique_ptr<RetainedFiles> retained_files(const Snapshot& /*newest*/, Timestamp cutoff) override {
    return hudi::retained_files(*table_, cutoff);
  }

  TableServices* table_services() override { return services_.get(); }
  ChangeFeed* change_feed() override { return feed_.get(); }
  TableUpkeep* upkeep() override { return upkeep_.get(); }

 private:
  HudiSnapshotPtr existing() const {
    HudiSnapshotPtr newest = table_->refresh();
    if (!newest) folder_.refuse(ErrorKind::kNotFound, "there is no table here. Check the location.");
    return newest;
  }

  TablePtr table_;
  const TableFolder& folder_;
  std::unique_ptr<TableServices> services_ = make_table_services(table_);
  std::unique_ptr<TableUpkeep> upkeep_ = make_upkeep(table_);
  std::unique_ptr<ChangeFeed> feed_ = make_change_feed(folder_);
};

class HudiFormat final : public TableFormat {
 public:
  std::string_view name() const override { return kName; }

  bool recognizes(const Services& services, const std::string& location) const override {
    return holds_table({services, location});
  }

  std::shared_ptr<TableLog> open(const Services& services, const std::string& location) const override {
    return std::make_shared<HudiLog>(TableFolder{services, location});
  }
};

}  // namespace

const TableFormat& hudi_format() {
  static const HudiFormat kFormat;
  return kFormat;
}

}  // namespace lakelet::hudi
