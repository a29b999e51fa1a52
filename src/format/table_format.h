#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "codec/parquet/row_reader.h"
#include "format/snapshot.h"
#include "model/change.h"
#include "model/column_builder.h"
#include "model/environment.h"
#include "storage/object_store.h"

namespace lakelet {

// All that a format may use of the outside world.
struct Services {
  std::shared_ptr<ObjectStore> store;
  std::shared_ptr<Environment> environment;
  std::shared_ptr<parquet::RowReader> parquet_reader;
};

// A staged file serves its own transaction, and no commit names it.
enum class FileRole : uint8_t { kData, kChanges, kStaged };

enum class PublishOutcome : uint8_t { kCommitted, kLost, kUnknown };

struct PublishResult {
  PublishOutcome outcome = PublishOutcome::kUnknown;
  Version version{};  // where committed
  // What a history edit did, under the names of the columns that Spark's procedure for it returns, in their order.
  std::vector<std::pair<std::string, Scalar>> report{};
};

class ChangeFeed;
class Committer;
class GroupFiles;
class Publishing;
class SliceLogs;
class TableServices;
class TableUpkeep;

// One table's part in a commit to several.
struct CommitPart {
  Committer& committer;
  SnapshotPtr parent;
  const Change& change;
};

// The format's side of one transaction, from before its first data file until after its commit.
class Committer {
 public:
  virtual ~Committer() = default;

  // Before each statement's first file, for a format that announces a write by its kind.
  virtual void expect(Operation /*operation*/) {}
  // nullptr unless the table has FileGroups.
  virtual GroupFiles* group_files() { return nullptr; }
  // A fresh path for a new file. Thread-safe.
  virtual std::string new_file_path(const TableMetadata& table, const Partition& partition, FileRole role) = 0;

  // What TableLog::join() needs, in another process, to write files for this commit.
  virtual std::string share() { return {}; }

  // One attempt at the format's atomic step, directly on top of `parent`, which is nullptr for a new table. The change
  // has been checked against every commit up to `parent`. It throws only if nothing was published.
  virtual PublishResult publish(const SnapshotPtr& parent, const Change& change) = 0;

  // Whether one atomic step can publish both tables' changes.
  virtual bool publishes_with(const Committer& /*other*/) const { return false; }
  // As publish(), for all the parts or for none. The first is this committer's, and resolve() on it speaks for all.
  virtual PublishResult publish_together(std::span<const CommitPart> parts);

  // After kUnknown: looks for this commit's own id, and may repeat the very same step. kLost means that the attempt
  // can never land any more.
  virtual PublishResult resolve() = 0;

  // After kCommitted: checkpoints and trims the log. A failure here does not fail the commit. In a commit to several
  // tables, `committed` is the first one's.
  virtual void tidy(Version committed) = 0;

  // After a failure that is certain: removes what the committer itself wrote, such as deletion vectors.
  virtual void abandon() = 0;
};

// Whether `path`, relative to the table, holds something that some retained version needs.
class RetainedFiles {
 public:
  virtual ~RetainedFiles() = default;

  enum class Verdict : uint8_t {
    kKeep,     // retained, or not a vacuum's business: hidden, or part of another table inside this one
    kExpired,  // only versions past the retention held it
    kUnknown,  // no version that the log remembers held it: an orphan, or a running writer's
  };
  virtual Verdict judge(std::string_view relative_path) const = 0;
};

// A listing of what the format stores about a table, such as its manifests.
struct MetadataTable {
  Schema schema;
  BatchBuilder rows;
};

// The history of one table. It keeps its newest snapshot, so a refresh costs only the new commits. Thread-safe.
class TableLog {
 public:
  virtual ~TableLog() = default;

  virtual std::string_view format_name() const = 0;
  virtual const std::string& location() const = 0;
  // Equal for two logs that commit to the same place.
  virtual std::string identity() const { return location(); }

  // The same table, with latest() and the commits on one of its branches. nullptr if the format has none.
  virtual std::shared_ptr<TableLog> branch(const std::string& /*name*/) { return nullptr; }
  // Such as "snapshots", in lower case. nullopt if the format has none of that name.
  virtual std::optional<MetadataTable> inspect(const Snapshot& /*snapshot*/, std::string_view /*name*/) {
    return std::nullopt;
  }
  // Whether the table still opens after its folder was renamed.
  virtual bool survives_move() const { return true; }
  // Whether the format can carry out a history::Edit.
  virtual bool edits_history() const { return false; }

  // What only some formats have. Each lasts as long as the log, and may be nullptr.
  virtual TableServices* table_services() { return nullptr; }
  virtual TableUpkeep* upkeep() { return nullptr; }
  virtual Publishing* publishing() { return nullptr; }
  virtual ChangeFeed* change_feed() { return nullptr; }

  // Asks the store. nullptr if there is no table here yet.
  virtual SnapshotPtr latest() = 0;
  // These throw kNotFound, naming what is available. A name is a tag or branch, or a version's digits.
  virtual SnapshotPtr at(Version version) = 0;
  virtual SnapshotPtr at(Timestamp time) = 0;
  virtual SnapshotPtr at(const std::string& name) = 0;
  // What the name stood for when `seen`, which this table gave, was the latest. For the log's own branch that
  // is what latest() gave, which may be nullptr.
  virtual SnapshotPtr named_in(const Snapshot& /*seen*/, const std::string& name) { return at(name); }

  // Newest first, up to and including `newest`.
  virtual std::vector<HistoryEntry> history(const Snapshot& newest, std::optional<size_t> limit) = 0;
  // Each commit after `from` up to and including `to`, oldest first. Throws kConflict if `to` does not descend from
  // `from`, as when the table was dropped and made again.
  virtual std::vector<CommittedChange> changes_between(const Snapshot& from, const Snapshot& to) = 0;
  // All that `position_deletes` of the file delete.
  virtual PositionSet read_deletes(const FileSlice& file) = 0;
  // The records of the slice's `logs`. nullptr in a format that has none.
  virtual std::shared_ptr<SliceLogs> open_logs(const FileSlice& /*file*/, const TableMetadata& /*table*/) {
    return nullptr;
  }

  // Makes `wanted`, an edited copy of `current` (nullptr for a new table), into metadata that the format can store, or
  // refuses by name. It replaces types that the format lacks, gives new fields (those whose id `current` does not
  // have) their final ids and stored names, raises the protocol as little as it can, and derives layout and rules.
  // `replaces_rows` says that no file of `current` survives, so that any change of schema or partitioning is safe.
  virtual TableMetadata adapt(const TableMetadata* current, TableMetadata wanted, bool replaces_rows) = 0;
  // The metadata that a restore of `past` on top of `current` commits.
  virtual TableMetadata adapt_restored(const TableMetadata& current, const TableMetadata& past) = 0;

  // Refuses, by name, a table with features that Lakelet cannot write. `base` is nullptr for a new table. `user` goes
  // into the history.
  virtual std::unique_ptr<Committer> begin(const SnapshotPtr& base, const std::string& user) = 0;

  // As begin(), for files that the committer which gave `shared` will publish.
  virtual std::unique_ptr<Committer> join(const SnapshotPtr& base, const std::string& /*shared*/) {
    return begin(base, "");
  }

  // What the versions from `cutoff` up to `newest` need. Refuses what begin() refuses.
  virtual std::unique_ptr<RetainedFiles> retained_files(const Snapshot& newest, Timestamp cutoff) = 0;
};

class TableFormat {
 public:
  virtual ~TableFormat() = default;

  // As it is written after USING.
  virtual std::string_view name() const = 0;
  // Whether the location holds this format's metadata, sound or damaged.
  virtual bool recognizes(const Services& services, const std::string& location) const = 0;
  // Reads nothing yet; the table need not exist.
  virtual std::shared_ptr<TableLog> open(const Services& services, const std::string& location) const = 0;
};

}  // namespace lakelet
