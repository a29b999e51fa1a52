#include "format/iceberg/iceberg_format.h"

#include <algorithm>
#include <mutex>

#include "format/iceberg/adapt/properties.h"
#include "format/iceberg/authority.h"
#include "format/iceberg/face/face.h"
#include "format/iceberg/history/changes.h"
#include "format/iceberg/history/feed.h"
#include "format/iceberg/history/history.h"
#include "format/iceberg/history/inspect.h"
#include "format/iceberg/metadata_folder.h"
#include "format/iceberg/upkeep/upkeep.h"
#include "format/iceberg/write/entry_points.h"
#include "format/publishing.h"
#include "model/error.h"
#include "model/text.h"

namespace lakelet::iceberg {
namespace {

constexpr size_t kMostNamesInAMessage = 10;

// One branch of a table.
class IcebergLog final : public CatalogTable {
 public:
  explicit IcebergLog(std::shared_ptr<Table> table, std::string branch = kMainBranch)
      : table_(std::move(table)), branch_(std::move(branch)) {}

  Table& table() const { return *table_; }

  std::string_view format_name() const override { return kFormatName; }
  const std::string& location() const override { return table_->location(); }
  bool survives_move() const override { return false; }
  bool edits_history() const override { return true; }
  Publishing* publishing() override { return publishing_.get(); }
  ChangeFeed* change_feed() override { return feed_.get(); }
  TableUpkeep* upkeep() override { return branch_ == kMainBranch ? upkeep_.get() : nullptr; }

  std::string identity() const override {
    const Home& home = table_->home();
    std::string identity =
        home.authority ? home.authority->identity() + '\0' + home.id.space + '\0' + home.id.name : home.location;
    if (home.is_relocated) identity += '\0';
    return branch_ == kMainBranch ? identity : identity + '\0' + branch_;
  }

  std::shared_ptr<TableLog> branch(const std::string& name) override {
    return std::make_shared<IcebergLog>(table_, name);
  }

  std::optional<MetadataTable> inspect(const Snapshot& snapshot, std::string_view name) override {
    return iceberg::inspect(as_iceberg(snapshot), name);
  }

  SnapshotPtr latest() override { return head_in(table_->refresh()); }
  SnapshotPtr snapshot_of(const Head& head) override { return head_in(table_->state_of(head)); }

  SnapshotPtr at(Version version) override {
    const StatePtr state = existing_state();
    if (const auto record = table_->find_snapshot(*state, static_cast<int64_t>(version)))
      return as_it_was(state, record);
    fail(ErrorKind::kNotFound,
         "The Iceberg table at {} has no snapshot {}, or it has expired. DESCRIBE HISTORY lists those that it has.",
         location(), static_cast<int64_t>(version));
  }

  SnapshotPtr at(Timestamp time) override {
    const StatePtr state = existing_state();
    return as_it_was(state, snapshot_at(*table_, *state, branch_, time));
  }

  SnapshotPtr at(const std::string& name) override { return named_in(existing_state(), name); }

  SnapshotPtr named_in(const Snapshot& seen, const std::string& name) override {
    const StatePtr& state = as_iceberg(seen).state();
    return name == branch_ ? head_in(state) : named_in(state, name);
  }

  std::vector<HistoryEntry> history(const Snapshot& newest, std::optional<size_t> limit) override {
    return read_history(as_iceberg(newest), branch_, limit);
  }

  std::vector<CommittedChange> changes_between(const Snapshot& from, const Snapshot& to) override {
    return read_changes(as_iceberg(from), as_iceberg(to));
  }

  PositionSet read_deletes(const FileSlice& file) override {
    PositionSet all;
    if (file.position_deletes.empty()) return all;
    const NativeFile* native = native_of(file);
    if (native == nullptr) fail(ErrorKind::kInternal, "No snapshot of {} has listed {}.", location(), file.base.path);
    const Paths paths = table_->paths();
    for (const EntryRef& deletes : native->position_deletes) {
      const auto by_file = table_->deleted_positions(paths, deletes.entry->file);
      if (const auto own = by_file->find(native->data.entry->file.path); own != by_file->end())
        all.add_all(own->second);
    }
    return all;
  }

  TableMetadata adapt(const TableMetadata* current, TableMetadata wanted, bool replaces_rows) override {
    return iceberg::adapt(*table_, current, std::move(wanted), replaces_rows);
  }

  TableMetadata adapt_restored(const TableMetadata& current, const TableMetadata& past) override {
    return iceberg::adapt_restored(*table_, current, past);
  }

  std::unique_ptr<Committer> begin(const SnapshotPtr& base, const std::string& user) override {
    return iceberg::begin(table_, branch_, base, user);
  }

  std::unique_ptr<RetainedFiles> retained_files(const Snapshot& newest, Timestamp cutoff) override {
    return iceberg::retained_files(as_iceberg(newest), cutoff);
  }

 private:
  StatePtr existing_state() {
    StatePtr state = table_->refresh();
    if (!state) fail(ErrorKind::kNotFound, "There is no Iceberg table at {}. Check the location.", location());
    return state;
  }

  SnapshotPtr named_in(const StatePtr& state, const std::string& name) {
    const Document& document = *state->document;
    if (const auto reference = document.refs.find(name); reference != document.refs.end())
      return reference->second.is_tag ? as_it_was(state, document.head_of(name)) : as_it_is(state, name);
    if (name == kMainBranch) return as_it_is(state, name);
    if (const std::optional<int64_t> id = parse_integer(name)) return at(Version{*id});
    std::vector<std::string> names;
    for (const auto& [other, reference] : document.refs) {
      if (names.size() <= kMostNamesInAMessage) names.push_back(names.size() < kMostNamesInAMessage ? other : "others");
    }
    fail(ErrorKind::kNotFound, "The Iceberg table at {} has no branch or tag '{}'. It has {}.", location(), name,
         names.empty() ? "none" : lakelet::join(names, ", "));
  }

  // A branch is read with the current schema, and any other snapshot with its own.
  std::shared_ptr<const IcebergSnapshot> as_it_is(const StatePtr& state, const std::string& branch) const {
    const Document& document = *state->document;
    return std::make_shared<IcebergSnapshot>(table_, state, document.head_of(branch),
                                             document.definition->current_schema_id);
  }

  SnapshotPtr as_it_was(const StatePtr& state, const SnapshotRecordPtr& record) const {
    return std::make_shared<IcebergSnapshot>(
        table_, state, record, record->schema_id.value_or(state->document->definition->current_schema_id));
  }

  SnapshotPtr head_in(const StatePtr& state) {
    if (!state) return nullptr;
    if (branch_ != kMainBranch) {
      const auto reference = state->document->refs.find(branch_);
      if (reference == state->document->refs.end() || reference->second.is_tag) return nullptr;
    }
    const std::scoped_lock lock(mutex_);
    if (!head_ || head_->state() != state) head_ = as_it_is(state, branch_);
    return head_;
  }

  std::shared_ptr<Table> table_;
  std::string branch_;
  std::unique_ptr<Publishing> publishing_ = make_publishing(table_, branch_);
  std::unique_ptr<TableUpkeep> upkeep_ = make_upkeep(table_);
  std::unique_ptr<ChangeFeed> feed_ = make_change_feed(branch_);
  std::mutex mutex_;
  std::shared_ptr<const IcebergSnapshot> head_;
};

std::shared_ptr<IcebergLog> open_at(const Services& services, Home home) {
  return std::make_shared<IcebergLog>(std::make_shared<Table>(services, std::move(home)));
}

class IcebergFormat final : public TableFormat {
 public:
  std::string_view name() const override { return kFormatName; }

  bool recognizes(const Services& services, const std::string& location) const override {
    ObjectStore& store = *services.store;
    if (is_metadata_file(location)) return store.head(location).has_value();
    return store.head(version_hint_path(location)) ||
           std::ranges::any_of(store.list(metadata_folder(location), {}), [](const ObjectInfo& object) {
             return folder_version_of(object.path) || catalog_version_of(object.path);
           });
  }

  std::shared_ptr<TableLog> open(const Services& services, const std::string& location) const override {
    return open_at(
        services, {.kind = is_metadata_file(location) ? Home::Kind::kFile : Home::Kind::kFolder, .location = location});
  }
};

}  // namespace

const TableFormat& iceberg_format() {
  static const IcebergFormat kFormat;
  return kFormat;
}

std::shared_ptr<TableLog> open_relocated(TableLog& log) {
  const auto* own = dynamic_cast<IcebergLog*>(&log);
  if (own == nullptr || own->table().home().authority) return nullptr;
  Home home = own->table().home();
  home.is_relocated = true;
  return open_at(own->table().services(), std::move(home));
}

Table& table_of(TableLog& log) { return dynamic_cast<IcebergLog&>(log).table(); }

std::shared_ptr<CatalogTable> open_in_catalog(const Services& services, std::shared_ptr<CommitAuthority> authority,
                                              TableId table, std::string location, std::optional<Head> head) {
  std::shared_ptr<IcebergLog> log = open_at(services, {.kind = Home::Kind::kCatalog,
                                                       .location = std::move(location),
                                                       .authority = std::move(authority),
                                                       .id = std::move(table)});
  try {
    if (head && head->json) log->table().state_of(*head);
  } catch (const Error&) {
    // Its first use says what is wrong, and until then it can be listed and dropped.
  }
  return log;
}

std::optional<std::string> hand_over(TableLog& log) {
  const auto* own = dynamic_cast<IcebergLog*>(&log);
  return own != nullptr ? std::optional(hand_over(own->table())) : std::nullopt;
}

}  // namespace lakelet::iceberg
