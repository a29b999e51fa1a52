#include "engine/catalog/known_tables.h"

#include <duckdb/storage/object_cache.hpp>
#include <future>

#include "catalog/directory/directory_catalog.h"
#include "engine/catalog/recorded_tables.h"
#include "format/precedence.h"

namespace lakelet::engine {
namespace {

constexpr size_t kMostKnownTables = 256;

// What a name stood for the last time.
struct Known {
  TableName spelling{};
  bool is_external = false;
  std::weak_ptr<TableLog> log{};
  std::weak_ptr<const Snapshot> snapshot{};
  std::shared_ptr<TableLog> recorded_log{};  // the same log, if it is not the catalog's
  bool is_changing = false;                  // so that a query on the snapshot would likely be wasted
  uint64_t last_use = 0;
};

class KnownTables final : public duckdb::ObjectCacheEntry {
 public:
  // NOLINTNEXTLINE(readability-identifier-naming): DuckDB calls it
  static std::string ObjectType() { return "lakelet_known_tables"; }
  std::string GetObjectType() override { return ObjectType(); }
  duckdb::optional_idx GetEstimatedCacheMemory() const override { return {}; }

  std::optional<Known> find(const TableName& name) {
    const std::scoped_lock lock(mutex_);
    const auto found = tables_.find({name.space, name.name});
    return found == tables_.end() ? std::nullopt : std::optional(found->second);
  }

  void keep(const TableName& name, Known known) {
    const std::scoped_lock lock(mutex_);
    known.last_use = ++uses_;
    tables_[{name.space, name.name}] = std::move(known);
    if (tables_.size() > kMostKnownTables)
      tables_.erase(std::ranges::min_element(tables_, {}, [](const auto& entry) { return entry.second.last_use; }));
  }

 private:
  std::mutex mutex_;
  std::map<std::pair<std::string, std::string>, Known> tables_;
  uint64_t uses_ = 0;
};

SnapshotPtr latest_or_null(const std::shared_ptr<TableLog>& log) {
  try {
    return log->latest();
  } catch (const Error&) {
    return nullptr;  // Whoever opens the table asks again, and hears why.
  }
}

class Lookup {
 public:
  Lookup(Database& database, const TableName& name, TableUse use)
      : database_(database),
        catalog_(database.catalog("")),
        memory_(database.duckdb().instance->GetObjectCache().GetOrCreate<KnownTables>(KnownTables::ObjectType())),
        name_(name),
        use_(use),
        own_folder_(own_folder_of(*catalog_, name)) {
    if (std::optional<Known> known = memory_->find(name)) {
      // A write must advance the log that the rest of the process uses.
      if (use == TableUse::kQuery || !known->recorded_log) known_ = std::move(*known);
    } else if (use == TableUse::kQuery) {
      is_first_ = true;
      recall();
    }
    log_ = known_.log.lock();
    last_ = known_.snapshot.lock();
  }

  std::optional<Relation> expected() const {
    if (use_ != TableUse::kQuery || !log_ || !last_ || known_.is_changing) return std::nullopt;
    return Relation{
        .name = known_.spelling, .log = log_, .is_external = known_.is_external, .snapshot = [snapshot = last_] {
          return snapshot;
        }};
  }

  std::optional<Relation> ask() {
    std::optional<Relation> relation = find_and_refresh();
    if (relation && relation->log && !relation->damage) {
      const bool is_same_table = is_known_table(*relation);
      if (!is_same_table) open(*relation);
      relation->log = log_;
      if (latest_) relation->snapshot = [snapshot = latest_] { return snapshot; };
      memory_->keep(name_, {.spelling = relation->name,
                            .is_external = relation->is_external,
                            .log = log_,
                            .snapshot = latest_,
                            .recorded_log = known_.recorded_log,
                            .is_changing = use_ == TableUse::kWrite || (is_same_table && latest_ != last_)});
    } else {
      memory_->keep(name_, {});
    }
    return relation;
  }

 private:
  void recall() {
    const auto presumptions = std::make_shared<remote::Presumptions>();
    const std::optional<OpenedTable> table =
        own_folder_ ? open_as_recorded(database_, *own_folder_, presumptions) : std::nullopt;
    if (!table) return;
    known_ = {.spelling = name_, .log = table->log, .snapshot = table->snapshot, .recorded_log = table->log};
    recalled_files_ = presumptions;
  }

  bool is_at_home(const Relation& relation) const {
    return relation.name == name_ && !relation.is_external && relation.log->location() == own_folder_;
  }

  bool is_known_table(const Relation& relation) const {
    if (!log_ || !relation.log) return false;
    return relation.log == log_ ||
           (known_.recorded_log && is_at_home(relation) && relation.log->format_name() == log_->format_name());
  }

  // A conversion in place leaves the old metadata as it was, and adds a log of a format that is detected before it.
  bool is_still_at_home() const {
    std::future<bool> may_be_converted;
    if (recalled_files_) {
      may_be_converted = std::async(std::launch::async, [this] {
        return may_hold_format_before(*database_.services().store, log_->location(), log_->format_name());
      });
    }
    return !has_left_own_folder(*catalog_, name_) && !(may_be_converted.valid() && may_be_converted.get());
  }

  // A name mostly keeps its table, so that is refreshed while the catalog is asked.
  std::optional<Relation> find_and_refresh() {
    if (!log_) return catalog_->find(name_);
    auto refreshed = std::async(std::launch::async, latest_or_null, log_);
    std::optional<Relation> relation = expected();
    const bool needs_no_search = relation && is_at_home(*relation) && is_still_at_home();
    if (!needs_no_search) relation = catalog_->find(name_);
    latest_ = refreshed.get();
    if (recalled_files_) {
      const std::string location = log_->location();
      if (!recalled_files_->settle()) {
        log_.reset();
        latest_.reset();
      }
      if (latest_ != last_ || !relation || !is_known_table(*relation)) forget_recording(database_, location);
    }
    return needs_no_search && latest_ != last_ ? catalog_->find(name_) : relation;
  }

  void open(const Relation& relation) {
    const std::optional<OpenedTable> recorded =
        is_first_ && is_at_home(relation) ? open_and_record(database_, *relation.log) : std::nullopt;
    known_.recorded_log = recorded ? recorded->log : nullptr;
    log_ = recorded ? recorded->log : relation.log;
    latest_ = recorded ? recorded->snapshot : latest_or_null(log_);
    try {
      // The binder would do it for one table after another.
      if (is_first_ && !recorded && latest_) prepare_for_scans(*latest_);
    } catch (const Error&) {  // The scan meets it too.
    }
  }

  Database& database_;
  std::shared_ptr<Catalog> catalog_;
  duckdb::shared_ptr<KnownTables> memory_;
  TableName name_;
  TableUse use_;
  std::optional<std::string> own_folder_;
  bool is_first_ = false;  // no statement has named it yet, and this one is a query
  Known known_;
  std::shared_ptr<remote::Presumptions> recalled_files_;  // set if the table has just been opened as it was recorded
  std::shared_ptr<TableLog> log_;
  SnapshotPtr last_;
  SnapshotPtr latest_;
};

}  // namespace

std::optional<Relation> look_up(Database& database, const TableName& name, TableUse use,
                                const std::function<void(std::optional<Relation>)>& expect) {
  Lookup lookup(database, name, use);
  expect(lookup.expected());
  return lookup.ask();
}

bool is_same_snapshot(const Relation& expected, const std::optional<Relation>& found) {
  return found && found->name == expected.name && found->is_external == expected.is_external && found->snapshot &&
         found->snapshot() == expected.snapshot();
}

}  // namespace lakelet::engine
