#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "engine/layout/progress.h"
#include "engine/outcome.h"
#include "engine/write/change_sink.h"
#include "engine/write/groups/group_write.h"
#include "table/row_order.h"

namespace lakelet::engine {

// Where the files of one rewrite differ from the table's own layout.
struct RewriteLayout {
  RowOrder order{};  // if there is one, the files to rewrite are of the current spec
  std::optional<int64_t> target_file_bytes{};
  Progress progress{};
  bool keeps_groups = false;  // each slice gets the next base file of its file group, as buckets always do
};

// One statement's write to one table. It runs the statement's change stream and whatever must follow it (the key
// check, copy-on-write, change files), and hands the result to the transaction as one edit. It does not commit.
class TableWrite {
 public:
  TableWrite(QueryRunner& runner, std::shared_ptr<Transaction> transaction, Operation operation);

  QueryRunner& runner() { return runner_; }
  const std::shared_ptr<Transaction>& transaction() const { return transaction_; }
  // The metadata that rows are written with. A new table has none before change_metadata().
  const TableMetadata& table() const { return *table_; }

  // These two take effect with the rows, and come before the change stream is planned.
  void remove_stored_rows() { removes_stored_rows_ = true; }
  void change_metadata(TableMetadata wanted);
  void describe(const std::string& key, std::string value) { edit_.parameters[key] = std::move(value); }

  // While it is planned: its join has looked for each key that it brings, and has seen all the stored rows.
  void trust_join(bool touches_whole_keys);

  // `plan` is called while the query is being bound. `action` names the statement to the user.
  Outcome run(const std::string& action, const std::function<ChangeQuery(duckdb::Binder&)>& plan,
              ParameterNames parameters = {}, const std::optional<Explain>& explain = {});

  // In place of run(): moves the live rows of `files` into new files, and returns those.
  std::vector<FileSlice> compact(std::vector<FileSlice> files, const RewriteLayout& layout = {});
  // As that, but leaves the transaction's edits as they are.
  std::vector<FileSlice> copy(std::vector<FileSlice> files, const RewriteLayout& layout = {});

  // In place of run(): adds another writer's files, once their rows have passed the table's constraints. `readable` is
  // the table's metadata, with which they can be read.
  void import_files(std::vector<FileSlice> files, const std::shared_ptr<const TableMetadata>& readable);

 private:
  ast::Query prepare(ChangeQuery change);
  void take_whole_files(duckdb::LogicalOperator& plan);
  void finish();
  void sort_touched_files();
  void check_keys();
  void write_old_rows_as_changes();
  void write_changes(std::vector<FileSlice> files, bool only_marked_rows, const char* kind);
  void copy_rows(std::vector<FileSlice> files, const RewriteLayout& layout = {});
  std::vector<FileSlice> copy_groups(std::vector<FileSlice> files, const RewriteLayout& layout);
  void open_data_writer(bool carries_lineage);
  void advance_identities();

  QueryRunner& runner_;
  std::shared_ptr<Transaction> transaction_;
  std::string failure_;  // how the message of an error starts
  SnapshotPtr stored_;   // nullptr for a new table
  std::shared_ptr<const TableMetadata> table_;
  bool changes_metadata_ = false;
  bool removes_stored_rows_ = false;
  bool has_unique_keys_ = false;
  bool has_sought_keys_ = false;
  bool is_upsert_ = false;

  std::optional<GroupWrite> groups_;  // takes the place of `data_` in a statement, where the table has FileGroups
  std::optional<RowWriter> data_;
  std::optional<RowWriter> changes_;
  bool streams_changes_ = false;
  std::shared_ptr<WrittenKeys> keys_;
  std::optional<ChangeSink> sink_;

  std::vector<FileSlice> unread_removals_;  // files that go whole, whose rows the stream never saw
  std::vector<FileSlice> survivors_;        // files that others follow, with the rows that do not survive marked
  Edit edit_;
};

}  // namespace lakelet::engine
