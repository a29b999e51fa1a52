#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "format/delta/files/base_source.h"
#include "format/delta/table_folder.h"

namespace lakelet::delta {

// The live files of one version: a base, as a checkpoint has it, under overlays of the actions that came since.
// Versions share both. Overlays merge as the digits of a binary counter carry, so there are few of them, and each
// action is copied only a logarithmic number of times. Only overlays are indexed by path. Immutable and thread-safe.
class FileSet {
 public:
  struct Narrowed;

  // `base` is read when the files are first needed. Without it the set is empty.
  explicit FileSet(TableFolderPtr folder, std::unique_ptr<BaseSource> base = nullptr);

  // The set after `actions`, in their order.
  FileSet apply(FileBlock actions) const;

  // A set with at least the files of the wanted partitions, if that spares reading all of the base.
  std::optional<Narrowed> narrowed(const PartitionTest& wants) const;

  // The blocks that hold the files, oldest first. Not every row of them is live.
  std::vector<FileBlockPtr> blocks() const;
  bool is_live(size_t block, size_t row) const;
  void for_each(const std::function<void(const FileAction&)>& visit) const;
  size_t size() const;

  // Whether loading the base has failed or will, as it does once its checkpoint has expired.
  bool has_failed() const;

 private:
  class Base;
  class Overlay;

  void merge_overlays();
  void fold_into_base();

  TableFolderPtr folder_;
  std::shared_ptr<Base> base_;
  std::vector<std::shared_ptr<const Overlay>> overlays_;  // oldest first
  int64_t growth_ = 0;                                    // add actions less remove actions, since the base was stored
};

struct FileSet::Narrowed {
  FileSet files;
  // Exact unless a commit added a file that was there already, or removed one that was not.
  int64_t files_of_whole = 0;
};

}  // namespace lakelet::delta
