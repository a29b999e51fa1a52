#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "engine/query_runner.h"
#include "table/group_rows.h"

namespace lakelet::engine {

// One file to write. A next base file starts with the live rows of the destination's slice.
struct GroupJob {
  Destination destination{};
  std::vector<int64_t> marks{};  // of the further rows that go into it
  RowCounts rows{};              // that the statement inserts, updates and deletes there
  bool keeps_no_row = false;
  std::optional<FileSlice> absorbed{};  // another group, whose live rows a next base file takes too
};

// Both may be nullptr.
struct GroupInput {
  // The table's columns in stored form, carried_columns(), and a mark. Rows with no job's mark start new groups.
  duckdb::ColumnDataCollection* rows = nullptr;
  duckdb::ColumnDataCollection* deletes = nullptr;  // as GroupStream has them; only logs take them
};

// The mark that the rows of the slice have in this statement.
int64_t mark_of(QueryRunner& runner, const FileSlice& slice);

// Gives the slices that the groups have afterwards.
std::vector<FileSlice> write_groups(QueryRunner& runner, Transaction& transaction,
                                    const std::shared_ptr<const TableMetadata>& table, std::vector<GroupJob> jobs,
                                    const GroupInput& input);

// Writes only the rows that have one of the marks, into new groups.
std::vector<FileSlice> write_new_groups(QueryRunner& runner, Transaction& transaction,
                                        const std::shared_ptr<const TableMetadata>& table,
                                        duckdb::ColumnDataCollection& rows, const std::vector<int64_t>& marks);

// One new base file for each slice, in its own group.
std::vector<FileSlice> compact_groups(QueryRunner& runner, Transaction& transaction,
                                      const std::shared_ptr<const TableMetadata>& table, std::vector<FileSlice> slices);

}  // namespace lakelet::engine
