#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "model/column_builder.h"
#include "model/schema.h"

namespace lakelet::ingest {

enum class RowKind : uint8_t {
  // The row as it is now. It replaces the row of its key; without a key it is added.
  kUpsert,
  // Only the key counts. Without a key every column does, and one equal row goes.
  kDelete,
  // A kDelete that is the first half of an update. The next row is the kUpsert, which may have another key.
  kMovedFrom,
};

// Changes to one table, in the source's order. Append to the columns, then end the row through its TableFeed.
class ChangeBatch {
 public:
  struct Cell {
    uint32_t row;
    uint32_t column;
  };

  explicit ChangeBatch(const Schema& schema) : values_(schema) {}

  size_t rows() const { return kinds_.size(); }
  // A column that gets no value for a row is NULL. Text must be UTF-8.
  ColumnBuilder& column(size_t position) { return values_.column(position); }
  ColumnBuilder& column(std::string_view name) { return values_.column(name); }
  // In place of a value in a kUpsert: the column keeps the one that it had, under the kMovedFrom's key if there is one.
  void keep_unchanged(size_t column) {
    unchanged_.push_back({.row = static_cast<uint32_t>(rows()), .column = static_cast<uint32_t>(column)});
  }

  // The rest is for the pipeline.
  void end_row(RowKind kind) {
    values_.end_row();
    kinds_.push_back(kind);
  }
  RowBatch values() const { return values_.batch(); }
  const std::vector<RowKind>& kinds() const { return kinds_; }
  const std::vector<Cell>& unchanged() const { return unchanged_; }

 private:
  BatchBuilder values_;
  std::vector<RowKind> kinds_;
  std::vector<Cell> unchanged_;  // by row
};

}  // namespace lakelet::ingest
