#pragma once

#include <memory>
#include <vector>

#include "format/delta/files/base_source.h"
#include "format/delta/metadata/table_definition.h"

namespace lakelet::delta {

// The add actions of a checkpoint, as read_checkpoint_adds() gives them. Of a large local one it can read a part: first
// the column of partitions, and then the others only in the rows that are wanted.
std::unique_ptr<BaseSource> checkpoint_source(TableFolderPtr folder, std::vector<DataFile> sources,
                                              TableDefinition definition);

}  // namespace lakelet::delta
