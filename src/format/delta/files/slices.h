#pragma once

#include <cstddef>
#include <span>

#include "format/delta/files/file_set.h"
#include "format/delta/stats/stats_json.h"
#include "format/snapshot.h"

namespace lakelet::delta {

// The action that a slice was made from, valid for as long as the slice. Gives nullopt for a file not yet committed.
std::optional<FileAction> action_of(const FileSlice& file);

// Turns file actions into slices. Not thread-safe.
class SliceReader {
 public:
  SliceReader(const TableFolder& folder, const TableMetadata& table, StatsLayout layout);

  // Sets the row count and the statistics.
  void read_statistics(const FileAction& action, FileSlice& slice);
  // Sets all but those and the partition.
  static void read_files(const TableFolder& folder, const FileBlockPtr& block, size_t row, FileSlice& slice);
  FileSlice read(const FileBlockPtr& block, size_t row);

 private:
  const TableFolder& folder_;
  const TableMetadata& table_;
  StatsLayout layout_;
  StatsParser parser_;
};

FileListing list_files(const TableFolder& folder, const TableMetadata& table, const FileSet& files,
                       const FileQuery& query);

}  // namespace lakelet::delta
