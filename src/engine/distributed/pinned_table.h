#pragma once

#include <memory>
#include <vector>

#include "engine/distributed/messages.h"
#include "engine/query_runner.h"

namespace lakelet::engine::distributed {

// A driver's table, as a worker finds it again. It reads no more of the table's history than it is asked for, and the
// tasks of one plan that a process runs share what it has read.
class PinnedTable {
 public:
  PinnedTable(QueryRunner& runner, const TablePin& pin);

  // The files that a task brought.
  TableSource source_of(std::vector<FileSlice> files);
  TableSource source_of(std::shared_ptr<const TableMetadata> table, std::vector<FileSlice> files);
  // All the files of the pinned version, in terms of `table`.
  TableSource whole(std::shared_ptr<const TableMetadata> table);

  // With the format's own parts, as the driver's commit will have it.
  std::shared_ptr<const TableMetadata> writable_metadata(bool is_changed);
  std::unique_ptr<Committer> join(const std::string& shared);

 private:
  struct Loaded;
  class Cache;

  void open();
  SnapshotPtr snapshot();
  void restore_natives(std::vector<FileSlice>& files);
  TableMetadata adapted(bool is_changed);
  std::shared_ptr<const FileGroups> taught_groups(const std::shared_ptr<const TableMetadata>& table);

  QueryRunner& runner_;
  const TablePin& pin_;
  std::shared_ptr<Loaded> loaded_;
  std::shared_ptr<TableLog> log_;
  SnapshotPtr latest_;  // once it is opened, unless the table is new
};

// Some files as a table of their own, outside any transaction.
TableSource source_of_files(const Services& services, const std::shared_ptr<TableLog>& log, const std::string& label,
                            std::shared_ptr<const TableMetadata> table, std::vector<FileSlice> files);

}  // namespace lakelet::engine::distributed
