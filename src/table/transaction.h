#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "format/table_format.h"
#include "model/change.h"

namespace lakelet {

// What one statement did. Files are as Transaction::view() listed them.
struct Edit {
  Operation operation = Operation::kAppend;
  Properties parameters{};
  RowCounts rows{};
  std::vector<FileSlice> added{};
  std::vector<FileSlice> removed{};
  std::vector<FileSlice> with_new_deletes{};  // each with all its deleted positions in `pending_deletes`
  std::vector<FileSlice> change_files{};
  bool changes_rows = true;
  // As in Change.
  std::optional<Version> restored{};
  bool imports_files = false;
};

// Reads one snapshot of one table, gathers edits, and commits them as one version. Destroying it uncommitted deletes
// the files that it wrote, unless the commit's outcome is unknown. Only new_file_path() and the reads are thread-safe.
class Transaction {
 public:
  // `base` is nullptr to create the table. `label` names the table in messages.
  Transaction(Services services, std::shared_ptr<TableLog> log, SnapshotPtr base, std::string label, std::string user);
  ~Transaction();

  const std::shared_ptr<TableLog>& log() const;
  const std::string& label() const;
  const SnapshotPtr& base() const;
  // The table with the edits so far. Later edits do not change a view that was handed out. nullptr until a new table
  // has metadata.
  SnapshotPtr view() const;
  bool has_edits() const;

  void record_read(Predicate predicate);
  void record_read(FileSlice file);
  void record_read(std::shared_ptr<const KeySet> keys);

  // Refuses a table that cannot be written. Call it before the work of a write starts; the methods below imply it.
  void begin_writing();
  // In place of that, for a table service, whose committer has a plan to carry out.
  void begin_writing(std::unique_ptr<Committer> committer);
  Committer& committer();
  // The path counts as the transaction's own from here on.
  std::string new_file_path(const TableMetadata& table, const Partition& partition, FileRole role);
  // Likewise, for a path from elsewhere. Thread-safe.
  void own(std::string path);
  // A file that is kept if the own file `data_path` is, and deleted if not. Thread-safe.
  void own_companion(const std::string& data_path, std::string path);
  // `metadata` comes from TableLog::adapt. A replacement, or a new constraint or key, counts as a read of every row.
  void set_metadata(TableMetadata metadata, Operation operation, Properties parameters = {});
  // Refuses an edit that takes rows out of an append-only table. Change files are committed only if every edit that
  // changes rows has them.
  void apply(Edit edit);
  void set_application_position(const std::string& id, int64_t position);

  // Turns the change into what the format can commit, just before the commit. It may write files.
  void set_last_step(std::function<void(Change&)> step);
  // After a conflict, tries to mend a change that was made on `base`. It gives the snapshot on which the change counts
  // as made now, or nullptr if it left the change alone. A rescue replaces an earlier one of its name.
  using Rescue = std::function<SnapshotPtr(Change& change, const SnapshotPtr& base)>;
  void set_rescue(const std::string& name, Rescue rescue);

  // Runs the commit loop, and returns nullopt if there was nothing to commit. `check_cancelled` is called between
  // attempts, and may throw. Throws kConflict or kOutcomeUnknown, among others.
  std::optional<Version> commit(const std::function<void()>& check_cancelled = {});
  // In place of commit(): ends the transaction and leaves its files, for another process to commit.
  Change hand_over();
  // Whether commit_together() can take both. Each has begun writing.
  bool commits_with(const Transaction& other) const;
  // As commit(), for all the tables or for none. Gives the version of the first that has edits.
  static std::optional<Version> commit_together(std::span<const std::shared_ptr<Transaction>> tables,
                                                const std::function<void()>& check_cancelled = {});

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace lakelet
