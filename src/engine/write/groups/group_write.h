#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>

#include "engine/write/groups/group_stream.h"
#include "engine/write/groups/write_groups.h"

namespace lakelet::engine {

// One statement's write to a table with FileGroups. It decides which groups get which file, and leaves the table in
// the form that it will be committed in, so that later statements of the transaction read it as any other.
class GroupWrite {
 public:
  // `stored` is nullptr for a new table. It may run queries.
  GroupWrite(QueryRunner& runner, Transaction& transaction, SnapshotPtr stored, Operation operation);

  // While the statement's query is bound.
  GroupStream& start(const TableMetadata& table, const ChangeStream& stream, bool is_upsert, bool removes_stored_rows);
  // The statement touches all the stored rows of a key, or none.
  void assume_whole_keys() { touches_whole_keys_ = true; }
  // Adds the files to `edit`. `marked` are the touched slices, with the touched rows in `pending_deletes`. The groups
  // of `edit.removed` lose all their rows.
  void finish(const std::vector<FileSlice>& marked, Edit& edit);

 private:
  // The groups that get a base file only to take new rows.
  struct Filled {
    std::set<std::pair<std::string, std::string>> groups{};  // by folder and id
    std::vector<int64_t> marks{};                            // of those rows
  };

  GroupJob& job_for(const FileSlice& slice, bool may_be_log);
  void list_neighbours();
  void send_to_buckets();
  void rule_out_duplicates();
  void rule_out_revived_keys();
  Filled fill_small_groups();
  void allow_own_groups(Filled filled, const Edit& edit);

  QueryRunner& runner_;
  Transaction& transaction_;
  SnapshotPtr stored_;
  bool is_whole_transaction_;
  bool is_overwrite_;  // whose new rows must stay apart from the old until finish_overwrite()
  bool touches_whole_keys_ = false;
  std::vector<FileSlice> teachers_;
  std::vector<StoredKey> sampled_keys_;

  std::shared_ptr<const TableMetadata> table_;
  std::optional<RowWriter> direct_;
  std::optional<WrittenKeys> touched_keys_;
  std::optional<GroupStream> stream_;

  std::map<std::string, std::vector<FileSlice>> neighbours_;  // the stored slices, by the folders in which rows arrive
  std::map<int64_t, GroupJob> jobs_;                          // by the mark of their slice, or of their arrivals
};

}  // namespace lakelet::engine
