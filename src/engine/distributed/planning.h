#pragma once

#include <functional>
#include <span>
#include <vector>

#include "engine/distributed/distributed.h"
#include "engine/distributed/messages.h"
#include "engine/query_runner.h"

// What the planners of scans and of jobs share.
namespace lakelet::engine::distributed {

// Runs `body` as one statement that commits nothing, and that is not run again.
void run_once(Connection& connection, const std::function<void(QueryRunner&)>& body);

std::string time_zone_of(QueryRunner& runner);
TableName table_named(QueryRunner& runner, const dialect::QualifiedName& name);
// `snapshot` is nullptr for a new table.
TablePin pin_of(QueryRunner& runner, const TableName& name, const Transaction& table, const SnapshotPtr& snapshot,
                const TableMetadata& metadata);

// Cuts items of these sizes into stretches, and gives the end of each.
std::vector<size_t> cut_into_tasks(const std::vector<int64_t>& bytes, const TaskSizes& sizes);
void count_files(std::span<const FileSlice> files, Task& task);

}  // namespace lakelet::engine::distributed
