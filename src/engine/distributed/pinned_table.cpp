#include "engine/distributed/pinned_table.h"

#include <deque>
#include <duckdb/parser/statement/set_statement.hpp>
#include <duckdb/storage/object_cache.hpp>
#include <mutex>
#include <unordered_map>

#include "engine/commands/table_copies.h"
#include "engine/distributed/planning.h"
#include "engine/write/groups/stored_keys.h"
#include "model/error.h"
#include "table/pending_files.h"
#include "table/pending_snapshot.h"

namespace lakelet::engine::distributed {
namespace {

constexpr size_t kPlansKept = 4;

// Only its format can read those.
bool needs_native(const FileSlice& file) { return !file.position_deletes.empty() || !file.logs.empty(); }

// A compaction that began before the pinned version and ended later gives a group other files in that version.
std::string place_of(const FileSlice& file) {
  return file.group.empty() ? key_of(file) : file.partition.identity() + file.group;
}

}  // namespace

struct PinnedTable::Loaded {
  std::string id;
  Predicate filter;

  std::recursive_mutex mutex{};  // guards all below
  SnapshotPtr snapshot{};
  std::optional<std::unordered_map<std::string, std::shared_ptr<const Native>>> natives{};  // by place_of
  std::shared_ptr<const FileGroups> groups{};
};

class PinnedTable::Cache final : public duckdb::ObjectCacheEntry {
 public:
  static std::string ObjectType() { return "lakelet.pinned_tables"; }  // NOLINT(readability-identifier-naming)
  std::string GetObjectType() override { return ObjectType(); }
  duckdb::optional_idx GetEstimatedCacheMemory() const override { return {}; }

  std::shared_ptr<Loaded> of(const TablePin& pin) {
    const std::scoped_lock lock(mutex_);
    for (const std::shared_ptr<Loaded>& plan : plans_) {
      if (plan->id == pin.id && plan->filter == pin.filter) return plan;
    }
    if (plans_.size() == kPlansKept) plans_.pop_front();
    return plans_.emplace_back(std::make_shared<Loaded>(pin.id, pin.filter));
  }

 private:
  std::mutex mutex_;
  std::deque<std::shared_ptr<Loaded>> plans_;
};

TableSource source_of_files(const Services& services, const std::shared_ptr<TableLog>& log, const std::string& label,
                            std::shared_ptr<const TableMetadata> table, std::vector<FileSlice> files) {
  return engine::source_of_files(Transaction(services, log, nullptr, label, ""), std::move(table), std::move(files));
}

PinnedTable::PinnedTable(QueryRunner& runner, const TablePin& pin)
    : runner_(runner),
      pin_(pin),
      loaded_(duckdb::ObjectCache::GetObjectCache(runner.context()).GetOrCreate<Cache>(Cache::ObjectType())->of(pin)),
      log_(runner.workspace().database().formats().open(pin.location, pin.format)) {
  if (runner.workspace().is_explicit())
    fail(ErrorKind::kInvalid, "A task on table {} cannot run inside BEGIN. Give it a session of its own", pin.label);
  if (time_zone_of(runner) != pin.time_zone) {
    runner.run(duckdb::make_uniq<duckdb::SetVariableStatement>("TimeZone", ast::constant(duckdb::Value(pin.time_zone)),
                                                               duckdb::SetScope::SESSION));
  }
  // The lookup brings the credentials that a catalog vends.
  const std::string name = pin.name.name.substr(0, pin.name.name.find(dialect::kPathSeparator));
  if (!format_of_location_schema(pin.name.space)) runner.workspace().find({pin.name.space, name, pin.name.catalog});
}

void PinnedTable::open() {
  if (latest_ || !pin_.version) return;
  const std::shared_ptr<Transaction> table = runner_.workspace().open(pin_.name);
  if (table->log()->location() != pin_.location) {
    fail(ErrorKind::kConflict, "Table {} was at {} for the driver, and is at {} for this worker. Give both one lake",
         pin_.label, pin_.location, table->log()->location());
  }
  log_ = table->log();
  latest_ = table->base();
}

SnapshotPtr PinnedTable::snapshot() {
  open();
  const std::scoped_lock lock(loaded_->mutex);
  if (!loaded_->snapshot) loaded_->snapshot = latest_->version() == pin_.version ? latest_ : log_->at(*pin_.version);
  return loaded_->snapshot;
}

TableSource PinnedTable::whole(std::shared_ptr<const TableMetadata> table) {
  auto view = std::make_shared<PendingSnapshot>(
      PendingSnapshot::Content{.label = pin_.label, .base = snapshot(), .metadata = std::move(table)});
  return {.label = pin_.label, .log = log_, .snapshot = std::move(view)};
}

void PinnedTable::restore_natives(std::vector<FileSlice>& files) {
  if (std::ranges::none_of(files, needs_native)) return;
  open();
  const std::scoped_lock lock(loaded_->mutex);
  if (!loaded_->natives) {
    FileListing listed = whole(std::make_shared<TableMetadata>(pin_.table)).snapshot->files({.filter = pin_.filter});
    loaded_->natives.emplace();
    for (FileSlice& file : listed.files) {
      if (needs_native(file)) loaded_->natives->emplace(place_of(file), std::move(file.native));
    }
  }
  for (FileSlice& file : files) {
    if (!needs_native(file)) continue;
    const auto found = loaded_->natives->find(place_of(file));
    if (found == loaded_->natives->end()) {
      fail(ErrorKind::kConflict, "The version of table {} that was planned no longer has the file {}. Plan again",
           pin_.label, key_of(file));
    }
    file.native = found->second;
  }
}

TableSource PinnedTable::source_of(std::shared_ptr<const TableMetadata> table, std::vector<FileSlice> files) {
  restore_natives(files);
  return source_of_files(runner_.workspace().database().services(), log_, pin_.label, std::move(table),
                         std::move(files));
}

TableSource PinnedTable::source_of(std::vector<FileSlice> files) {
  auto table = std::make_shared<TableMetadata>();
  if (std::ranges::any_of(files, needs_native)) *table = *snapshot()->metadata();
  overlay(*table, pin_.table);
  return source_of(std::move(table), std::move(files));
}

// The driver's metadata is not stored yet, so the format makes its own parts of it again.
TableMetadata PinnedTable::adapted(bool is_changed) {
  if (!latest_) {
    const TableSource sent = source_of(std::make_shared<TableMetadata>(pin_.table), {});
    return log_->adapt(nullptr, definition_like(sent, pin_.format, true), false);
  }
  const std::shared_ptr<const TableMetadata> current = latest_->metadata();
  if (!is_changed) return *current;
  TableMetadata wanted = *current;
  wanted.schema = pin_.table.schema;
  return log_->adapt(current.get(), std::move(wanted), false);
}

// A task sees too few of the files to tell how the table's other writers spell and place keys.
std::shared_ptr<const FileGroups> PinnedTable::taught_groups(const std::shared_ptr<const TableMetadata>& table) {
  const std::scoped_lock lock(loaded_->mutex);
  if (loaded_->groups) return loaded_->groups;
  const FileGroups& groups = *table->layout.groups;
  std::vector<FileSlice> slices;
  if (pin_.version >= Version{0} && !groups.rules().key.empty()) slices = snapshot()->files({}).files;
  if (!groups.learns_from(slices)) return loaded_->groups = groups.taught_by({}, {});
  const Transaction reader(runner_.workspace().database().services(), log_, nullptr, pin_.label, "");
  return loaded_->groups = groups.taught_by(slices, sample_keys(runner_, reader, snapshot()->metadata(), slices));
}

std::shared_ptr<const TableMetadata> PinnedTable::writable_metadata(bool is_changed) {
  open();
  auto table = std::make_shared<TableMetadata>(adapted(is_changed));
  // Stored names may be random, so those of metadata that was made again differ.
  const bool is_same =
      latest_ && !is_changed
          ? table->schema == pin_.table.schema && table->partition_specs == pin_.table.partition_specs
          : std::ranges::equal(table->schema.fields, pin_.table.schema.fields, {}, &Field::id, &Field::id);
  if (!is_same) {
    fail(ErrorKind::kConflict, "Another writer changed the definition of table {}. Nothing was changed; run it again",
         pin_.label);
  }
  overlay(*table, pin_.table);
  if (table->layout.groups) table->layout.groups = taught_groups(table);
  return table;
}

std::unique_ptr<Committer> PinnedTable::join(const std::string& shared) {
  open();
  return log_->join(latest_, shared);
}

}  // namespace lakelet::engine::distributed
