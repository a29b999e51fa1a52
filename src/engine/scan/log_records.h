#pragma once

#include <duckdb/common/types/column/column_data_collection.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/scan/column_file.h"
#include "format/slice_logs.h"

namespace lakelet::engine {

// Columns to read, each once.
class ColumnList {
 public:
  // Gives its place.
  size_t add(const Field& field, bool in_stored_form);
  std::vector<size_t> add_stored(const std::vector<Field>& fields);

  size_t size() const { return schema_.fields.size(); }
  const Schema& schema() const { return schema_; }
  bool is_in_stored_form(size_t place) const { return in_stored_form_[place]; }
  const duckdb::vector<duckdb::LogicalType>& types() const { return types_; }

 private:
  Schema schema_;
  std::vector<bool> in_stored_form_;
  duckdb::vector<duckdb::LogicalType> types_;
};

// Reads a file as chunks of the listed columns, and then of the rows' positions.
class ListedColumns {
 public:
  ListedColumns(std::unique_ptr<ColumnFile> file, const ColumnList& columns);

  int64_t rows() const { return file_->rows(); }
  size_t parts() const { return file_->parts(); }
  // It may be ignored.
  void suggest_filter(size_t column, const duckdb::TableFilter& filter);
  // Thread-safe.
  void read(duckdb::ClientContext& context, size_t part, const std::function<void(duckdb::DataChunk&)>& consume) const;

 private:
  std::unique_ptr<ColumnFile> file_;
  std::vector<std::optional<size_t>> places_;
  std::vector<duckdb::Value> absent_values_;
};

// The keys or the ordering values of some rows as bytes, which are equal where the values are. Those of ordering values
// are also ordered as they are.
class RowBytes {
 public:
  // `places` name columns of `rows` that hold a merge rule's fields. Throws kCorrupt for a key that is NULL.
  static RowBytes of_keys(duckdb::DataChunk& rows, const std::vector<size_t>& places);
  static RowBytes of_ordering(duckdb::DataChunk& rows, const std::vector<size_t>& places);

  const duckdb::string_t& operator[](duckdb::idx_t row) const {
    return duckdb::FlatVector::GetData<duckdb::string_t>(bytes_)[row];
  }
  duckdb::Vector& vector() { return bytes_; }

 private:
  // nullopt unless they are integers that together fit inside a string_t.
  static std::optional<RowBytes> of_integers(duckdb::DataChunk& rows, const std::vector<size_t>& places);

  duckdb::Vector bytes_{duckdb::LogicalType::BLOB};
};

// All records of a slice's logs, in order. They go to disk when memory is short.
struct LogRecords {
  enum Flag : uint8_t {
    kDeletes = 1,
    kHasNoOrdering = 2,  // only of a delete
    kIsKeyAlone = 4,     // it is of a block of deletes
  };
  enum Head : uint8_t { kKey, kOrdering, kFlags, kBlock };

  // `key` is the rule's, or stands for it. `columns` has at least one. `owner` names the table in errors.
  LogRecords(duckdb::ClientContext& context, const SliceLogs& logs, const std::vector<Field>& key,
             const ColumnList& columns, const TableMetadata& table, const std::string& owner);

  // The two have the same rows in the same chunks.
  duckdb::ColumnDataCollection heads;
  duckdb::ColumnDataCollection values;
};

}  // namespace lakelet::engine
