#include "ingest/replication/followed_table.h"

#include "model/error.h"
#include "model/text.h"

namespace lakelet::ingest {

void FollowedTable::describe_as(std::shared_ptr<const SourceTable> table) {
  table_ = std::move(table);
  key_columns_.clear();
  for (const std::string& name : table_->key) {
    size_t column = 0;
    while (column < table_->columns.size() && !equals_ignoring_case(table_->columns[column].name, name)) ++column;
    if (column == table_->columns.size() || table_->columns[column].is_excluded) {
      fail(ErrorKind::kInvalid, "The key of {} needs the column {}, which is missing or excluded", table_->name.text(),
           name);
    }
    key_columns_.push_back(column);
  }
}

void FollowedTable::declare() {
  const Shape shape = table_->shape();
  feed_.declare(shape);
  memo_ = shape.memo;
}

void FollowedTable::update(Row before, Row after) {
  bool has_moved = key_columns_.empty();
  for (const size_t column : key_columns_) {
    has_moved |= column < before.size() && column < after.size() && before[column] != after[column];
  }
  if (has_moved) write(RowKind::kMovedFrom, before);
  write(RowKind::kUpsert, after);
}

void FollowedTable::write(RowKind kind, Row row) {
  constexpr size_t kShownBytes = 60;
  ChangeBatch& batch = feed_.batch();
  size_t bytes = 0;
  size_t target = 0;
  for (size_t index = 0; index < table_->columns.size(); ++index) {
    const SourceColumn& column = table_->columns[index];
    if (column.is_excluded) continue;
    Cell cell = index < row.size() ? row[index] : Cell{};
    if (index >= row.size() && column.earlier_value) cell = Cell::of(*column.earlier_value);
    if (cell.state == Cell::State::kUnchanged && kind == RowKind::kUpsert) {
      batch.keep_unchanged(target);
    } else if (cell.state == Cell::State::kText && !table_->append(index, cell.text, batch.column(target))) {
      fail(ErrorKind::kUnsupported,
           "The column {} of {} holds '{}', which is no value of {}. Add as_text={} to the address or exclude the "
           "column, and run with --resnapshot",
           column.name, table_->name.text(), cell.text.substr(0, kShownBytes), to_string(column.type), column.name);
    }
    bytes += cell.text.size() + sizeof(int64_t);
    ++target;
  }
  feed_.end_row(kind, bytes);
}

}  // namespace lakelet::ingest
