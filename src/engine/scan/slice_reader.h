#pragma once

#include <duckdb/common/constants.hpp>
#include <duckdb/planner/table_filter.hpp>
#include <duckdb/planner/table_filter_state.hpp>
#include <memory>
#include <optional>
#include <vector>

#include "engine/scan/column_file.h"
#include "engine/scan/delete_groups.h"
#include "engine/scan/log_records.h"
#include "engine/scan/table_source.h"

namespace lakelet::engine {

// The virtual columns of a scan. Their names start with a control character, so that no table's column hides them.
struct VirtualColumn {
  duckdb::column_t id;
  const char* name;
};
inline constexpr duckdb::column_t kFirstVirtualColumn = (duckdb::column_t{1} << 63) + 100;
inline constexpr VirtualColumn kAddressColumn{kFirstVirtualColumn,
                                              "\x1f"
                                              "address"};
inline constexpr VirtualColumn kRowIdColumn{kFirstVirtualColumn + 1, "\x1frow_id"};
inline constexpr VirtualColumn kLastChangedColumn{kFirstVirtualColumn + 2, "\x1flast_changed"};
// The last two again, under the names that the table gives them.
inline constexpr duckdb::column_t kNamedRowIdColumn = kFirstVirtualColumn + 3;
inline constexpr duckdb::column_t kNamedLastChangedColumn = kFirstVirtualColumn + 4;
// The slice's sequence_number.
inline constexpr VirtualColumn kSequenceColumn{kFirstVirtualColumn + 5, "\x1fsequence"};
// From here on, by their position, the layout's meta columns.
inline constexpr duckdb::column_t kFirstMetaColumn = kFirstVirtualColumn + 10;
// From here on, by their position, the columns that have a stored form.
inline constexpr duckdb::column_t kFirstStoredFormColumn = kFirstVirtualColumn + 100;
// The name under which a scan gives the column in stored form.
std::string stored_form_name(const Field& column);

// What a scan asks of each of its files. What it refers to outlives the scan.
struct ScanRequest {
  const TableSource& source;
  std::shared_ptr<const TableMetadata> table;
  duckdb::vector<duckdb::ColumnIndex> columns;
  const duckdb::TableFilterSet* filters;     // by place in `columns`; may be nullptr
  duckdb::vector<duckdb::idx_t> projection;  // the places in `columns` that are output
  RowAddresses& addresses;
  ObjectStore& store;
};

// The live rows of one file slice, in parts that threads can read at once.
class SliceReader {
 public:
  // It merges the slice's logs here, on up to `threads` threads.
  SliceReader(duckdb::ClientContext& context, const ScanRequest& request, const FileSlice& slice,
              std::vector<AppliedDeletes> equality_deletes, size_t threads);

  size_t parts() const { return parts_; }

  class Cursor {
   public:
    Cursor(duckdb::ClientContext& context, std::shared_ptr<const SliceReader> reader);

    const SliceReader& reader() const { return *reader_; }
    void start(size_t part);
    // False at the end of the part.
    bool next(duckdb::DataChunk& output);

   private:
    duckdb::DataChunk* next_logged();
    bool decode();
    duckdb::idx_t select_logged(duckdb::SelectionVector& kept) const;
    duckdb::idx_t apply_filters(duckdb::SelectionVector& kept);

    std::shared_ptr<const SliceReader> reader_;
    std::unique_ptr<ColumnFile::Cursor> file_;
    int64_t rows_left_ = 0;  // where the file is not opened
    bool is_in_logs_ = false;
    duckdb::idx_t next_chunk_ = 0;
    duckdb::idx_t end_chunk_ = 0;
    duckdb::DataChunk logged_;
    const int64_t* logged_positions_ = nullptr;
    duckdb::DataChunk rows_;
    std::vector<duckdb::unique_ptr<duckdb::TableFilterState>> filter_states_;
  };

 private:
  // Where a column's values come from: the file, or where it has none or NULL, `constant` plus the row's position if
  // `counts_up`.
  struct Origin {
    duckdb::Value constant{};
    std::optional<size_t> stored{};
    std::optional<size_t> logged{};  // its place among the rows that the logs give
    bool is_virtual = false;
    bool counts_up = false;
  };

  // Applied after decoding.
  struct LateFilter {
    size_t place;
    const duckdb::TableFilter* filter;
    bool is_for_logs_only;
  };

  bool is_ruled_out(duckdb::ClientContext& context) const;
  void open(duckdb::ClientContext& context, size_t threads);
  PositionSet merge(duckdb::ClientContext& context, size_t threads);
  void place_filters();
  Origin locate(const duckdb::ColumnIndex& column, const std::shared_ptr<const PositionSet>& deleted);
  Origin locate(const Field& field, const duckdb::ColumnIndex* children, bool in_stored_form);
  size_t locate_key(const Field& field);
  const Scalar* constant_of(const duckdb::ColumnIndex& column) const;
  duckdb::Value value_of(const duckdb::ColumnIndex& column) const;

  const ScanRequest& request_;
  const FileSlice& slice_;
  std::unique_ptr<ColumnFile> file_;
  std::vector<Origin> origins_;  // of the request's columns, and then of the others that equality deletes test
  std::vector<AppliedDeletes> equality_deletes_;
  std::vector<std::vector<size_t>> key_columns_;  // for each of those, the places of its columns in `origins_`
  std::optional<size_t> position_column_;
  std::vector<LateFilter> late_filters_;
  std::shared_ptr<SliceLogs> logs_;  // until they are merged; nullptr if none of their blocks counts
  ColumnList log_columns_;
  std::unique_ptr<duckdb::ColumnDataCollection> log_rows_;
  std::vector<int64_t> log_positions_;
  size_t base_parts_ = 0;  // the parts of `log_rows_` follow them
  size_t parts_ = 0;
};

}  // namespace lakelet::engine
