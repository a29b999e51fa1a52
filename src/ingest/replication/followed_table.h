#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "ingest/replication/source_table.h"
#include "ingest/replication/values.h"

namespace lakelet::ingest {

// A source's table on its way into the lake. Rows have a cell for each of its columns; those missing at the end, as in
// rows logged before a column was added, take its earlier value.
class FollowedTable {
 public:
  using Row = std::span<const Cell>;

  explicit FollowedTable(TableFeed& feed) : feed_(feed), memo_(feed.stored_memo()) {}

  TableFeed& feed() const { return feed_; }
  const SourceTable& table() const { return *table_; }
  void describe_as(std::shared_ptr<const SourceTable> table);
  // Gives the lake's table these columns.
  void declare();
  // Whether the log is enough to keep the lake's table equal.
  bool is_continued() const { return table_->continues(stored) && table_->extends(memo_); }
  const std::vector<size_t>& key_columns() const { return key_columns_; }

  void insert(Row row) { write(RowKind::kUpsert, row); }
  // With a key, `before` needs only that, and may be empty if it has not changed.
  void update(Row before, Row after);
  void remove(Row row) { write(RowKind::kDelete, row); }

  Position stored{};      // as of the last copy, or of the start
  int64_t position = 0;   // the table has the log up to here
  bool is_stale = false;  // only a new copy can make it equal

 private:
  void write(RowKind kind, Row row);

  TableFeed& feed_;
  std::string memo_;  // of the last shape
  std::shared_ptr<const SourceTable> table_;
  std::vector<size_t> key_columns_;
};

}  // namespace lakelet::ingest
