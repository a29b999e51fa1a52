#pragma once

#include <string>

#include "format/group_files.h"
#include "format/hudi/feed/change_logs.h"

namespace lakelet::hudi {

struct NewChangeLog {
  std::string path;
  std::string instant;
  std::string folder;  // the partition's, relative to the table
  ChangeLogMode mode;
};

// Writes what tells the two slices of a group apart. Gives the file's size.
int64_t write_change_log(ObjectStore& store, const NewChangeLog& log, const GroupComparison& slices,
                         const GroupComparer& compare);

}  // namespace lakelet::hudi
