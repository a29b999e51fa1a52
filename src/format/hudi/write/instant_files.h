#pragma once

#include <map>
#include <mutex>
#include <set>
#include <string>

#include "format/hudi/write/commit_content.h"

namespace lakelet::hudi {

// Names the data files of one pending instant, and marks each for Hudi's rollback before it exists. Thread-safe.
class InstantFiles {
 public:
  // `state` is the table's when the instant was requested, and nullptr for a new table. The runs of one plan share
  // its time, and `run` keeps their files apart. A log's name has no room for that, but only for the file's number.
  InstantFiles(const TableFolder& folder, TableStatePtr state, std::string time, int32_t run = 0,
               int32_t first_number = 0)
      : folder_(folder), state_(std::move(state)), time_(std::move(time)), run_(run), files_named_(first_number) {}

  std::string new_base_path(const std::string& partition, const std::string& group, bool group_exists);
  // A new table's logs are named as from table version 8, which for an instant's own groups comes to the same.
  std::string new_log_path(const FileSlice& slice);
  std::string new_change_log_path(const std::string& partition, const std::string& group);
  bool is_reserved(const FileSlice& slice) const { return plan_for(slice) != nullptr; }
  bool has_rivals() const;

  // Counts the files that other processes have marked for the instant as its own.
  void adopt_marked_files();
  std::set<std::string> paths() const;
  // Deletes the files that the edits do not name, and makes their folders partitions. False if they name all.
  bool keep_only(const GroupEdits& edits);
  bool lacks_a_file() const;
  void remove_files();
  void remove_markers() const;

 private:
  const Instant* plan_for(const FileSlice& slice) const;
  std::string mark(const std::string& partition, const std::string& name, std::string_view kind);
  void make_partition(const std::string& partition) const;

  const TableFolder& folder_;
  TableStatePtr state_;
  std::string time_;
  int32_t run_;
  mutable std::mutex mutex_;
  std::set<std::string> paths_;
  int64_t files_named_;
};

}  // namespace lakelet::hudi
