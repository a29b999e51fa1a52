#pragma once

#include <map>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "format/hudi/files/file_group.h"
#include "format/hudi/files/partition_paths.h"
#include "format/hudi/table_state.h"
#include "format/snapshot.h"

namespace lakelet::hudi {

// The FileSlice::native of a slice with logs: which of their blocks count.
struct SliceOrigin final : Native {
  TableStatePtr state;
  std::string newest;
  std::string completed_before;

  VisibleInstants visible() const { return {state->timeline(), newest, completed_before}; }
};

// Refuses a file that is in its folder, and was cut short or is not Parquet.
void check_readable(const TableFolder& folder, const GroupFile& file, const DataFile& data);

// The slices of a table as of one instant. It lists the partitions' folders, each at most once, and checks them against
// the active timeline. Thread-safe.
class FileView {
 public:
  // Takes over the folders that `earlier`, which may be nullptr, has listed, as far as the commits since tell of them.
  FileView(const TableStatePtr& state, const std::string& newest, std::shared_ptr<const TableMetadata> table,
           FileView* earlier = nullptr);

  FileListing files(const Predicate& filter);
  std::vector<FileSlice> slices_in(const std::string& partition) { return folder_at(partition).slices; }

 private:
  // What the timeline knows of one partition.
  struct Recorded {
    std::map<std::string, int64_t> sizes;  // of the files that the snapshot's commits name
    std::map<std::string, int64_t> rows;   // of the base files among them that Lakelet wrote
    std::set<std::string> replaced;        // groups
    std::set<std::string> replaced_later;
    std::vector<std::string> cleaned_later;  // names
  };
  struct Folder {
    std::vector<std::string> subfolders;
    std::vector<FileSlice> slices;
  };

  void record_commits();
  void record_replacements_behind_savepoints();
  void record_later_cleans();
  void take_over(FileView& earlier);
  std::shared_ptr<const Folder> carried_forward(const std::string& path, const Folder& earlier,
                                                const std::vector<const CommitMetadata*>& commits) const;
  bool are_listed(const std::vector<std::string>& paths);
  const Folder& folder_at(const std::string& path);
  std::vector<FileSlice> slices_of(const std::string& path, const std::vector<ObjectInfo>& entries,
                                   const std::set<std::string>* only_groups = nullptr) const;
  DataFile checked(const std::string& path, const GroupFile& file) const;

  std::shared_ptr<SliceOrigin> origin_;
  const TableState& state_;
  std::shared_ptr<const TableMetadata> table_;
  PartitionPaths paths_;
  bool is_past_ = false;
  std::map<std::string, Recorded> recorded_;
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<const Folder>> folders_;
};

}  // namespace lakelet::hudi
