#pragma once

#include <memory>

#include "format/change_feed.h"
#include "format/hudi/table_folder.h"

namespace lakelet::hudi {

// Its commits come in the order of their completion, or before table version 8 in that of their request.
std::unique_ptr<ChangeFeed> make_change_feed(const TableFolder& folder);

}  // namespace lakelet::hudi
