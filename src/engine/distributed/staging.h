#pragma once

#include <memory>
#include <vector>

#include "engine/distributed/job_folder.h"
#include "engine/distributed/pinned_table.h"

// The shuffle of a write to a table with a key. A row takes the route of the stored file that has its key, or else one
// by its key's hash or bucket. So the task of a route meets all the rows of its keys, and no other changes its files.
namespace lakelet::engine::distributed {

inline constexpr const char* kArrivalColumn = "\x1forder";
inline constexpr int64_t kMostParts = int64_t{1} << 23;

// Of the files that hold rows with these of the table's columns.
std::shared_ptr<const TableMetadata> staged_metadata(const TableMetadata& table, const std::vector<FieldId>& columns);
int64_t route_of_staged(const FileSlice& file);

// Writes the rows into the job's folder.
StagedRows stage_rows(QueryRunner& runner, const JobDescription& job, PinnedTable& table, const JobFolder& folder,
                      int64_t part, ast::Query rows);

// For the conflict check. The transaction will own it.
std::shared_ptr<const KeySet> staged_keys(QueryRunner& runner, const Transaction& transaction,
                                          const std::vector<FieldId>& key, const std::vector<FieldId>& columns,
                                          std::vector<FileSlice> files);

}  // namespace lakelet::engine::distributed
