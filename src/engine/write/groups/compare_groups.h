#pragma once

#include "engine/query_runner.h"
#include "format/group_files.h"

namespace lakelet::engine {

// It runs queries, for as long as the runner and the transaction last.
GroupComparer group_comparer(QueryRunner& runner, const Transaction& transaction);

}  // namespace lakelet::engine
