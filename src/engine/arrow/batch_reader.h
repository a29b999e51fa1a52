#pragma once

#include <duckdb/function/table/arrow.hpp>
#include <map>
#include <memory>

namespace lakelet::engine {

// The type that BatchReader gives a column. DuckDB's own has the codes of a dictionary inside a fixed-size list.
duckdb::LogicalType type_of_column(duckdb::ClientContext& context, ArrowSchema& column);

// Turns the rows of one Arrow batch into vectors, which share its memory where the layouts agree. DuckDB converts only
// the flat arrays: it loses offsets inside nested, dictionary and view types, and then reads other rows' values.
class BatchReader {
 public:
  // The schema must outlive it.
  BatchReader(duckdb::ClientContext& context, const ArrowSchema& schema,
              duckdb::shared_ptr<duckdb::ArrowArrayWrapper> batch);

  // `out` is fresh, and has the column's type.
  void read(size_t column, duckdb::idx_t start, duckdb::idx_t count, duckdb::Vector& out);

 private:
  // Rows of an array. `start` includes the array's own offset.
  struct Range {
    const ArrowSchema& schema;
    const ArrowArray& array;
    duckdb::idx_t start;
    duckdb::idx_t count;

    Range child(int64_t index, duckdb::idx_t first, duckdb::idx_t length) const;
    bool is_null(duckdb::idx_t row) const;
    int64_t integer(size_t buffer, char format, duckdb::idx_t row) const;
  };

  void read(const Range& rows, duckdb::Vector& out);
  void read_flat(const Range& rows, duckdb::Vector& out);
  void read_lists(const Range& rows, duckdb::Vector& out);
  void read_runs(const Range& rows, duckdb::Vector& out);
  duckdb::Vector& dictionary_of(const Range& rows, const duckdb::LogicalType& type);
  static duckdb::SelectionVector codes_of(const Range& rows);

  duckdb::ClientContext& context_;
  const ArrowSchema& schema_;
  duckdb::shared_ptr<duckdb::ArrowArrayWrapper> batch_;
  std::map<const ArrowSchema*, duckdb::unique_ptr<duckdb::ArrowType>> flat_types_;
  std::map<const ArrowSchema*, duckdb::Vector> dictionaries_;  // each with a NULL at its end
};

}  // namespace lakelet::engine
