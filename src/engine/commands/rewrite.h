#pragma once

#include <optional>

#include "engine/dialect/statement.h"
#include "engine/layout/progress.h"
#include "engine/query_runner.h"
#include "table/compaction.h"

namespace lakelet::engine {

// What OPTIMIZE, REORG, rewrite_data_files and a table's own upkeep share.
struct RewriteRequest {
  std::optional<dialect::Sql> where{};  // limits it to the files that might match
  std::string alias{};                  // of the table, in `where`
  CompactionOptions choice{};
  bool purges = false;  // takes exactly the files that hold deleted rows or dropped columns
  // Bounds on all that it reads.
  std::optional<size_t> most_files{};
  std::optional<int64_t> most_bytes{};
  bool retries = true;  // plans again, for the groups that it lost to writers and for its own leftovers
};

struct RewriteResult {
  size_t files_read = 0;
  int64_t bytes_read = 0;
  size_t files_written = 0;
  size_t deletes_spent = 0;          // files or vectors of deleted positions that no data file has any more
  size_t files_left = 0;             // that were due, but that writers kept changing
  std::optional<Version> version{};  // of the last commit
};

// In words, for the statement's effect.
std::string to_string(const RewriteResult& result, bool purges);

// Plans on the table's latest version, and commits group by group, so what it finished stays if it throws. It ends the
// workspace's transaction, which must have no edits.
RewriteResult rewrite_files(QueryRunner& runner, std::shared_ptr<TableLog> log, std::string label,
                            const RewriteRequest& request);

// One step of that, which edits the transaction and does not commit. Gives the new files, by the order that they are
// in.
std::vector<RewriteGroup> rewrite_groups(QueryRunner& runner, const std::shared_ptr<Transaction>& table,
                                         std::span<const RewriteGroup> groups, const RewriteRequest& request = {},
                                         Progress progress = {});

// Empty if the statement names none.
RowOrder row_order_of(const TableMetadata& table, const dialect::Optimize& optimize);

std::vector<FileSlice> files_that_might_match(QueryRunner& runner, const Transaction& table, const std::string& alias,
                                              const dialect::Sql& condition);

}  // namespace lakelet::engine
