#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string_view>

#include "codec/parquet/sparse/layout.h"
#include "model/column_view.h"
#include "model/schema.h"
#include "storage/object_store.h"

namespace lakelet::parquet::sparse {

struct RowRange {
  int64_t first = 0;
  int64_t count = 0;
};

// Reads few rows of a large Parquet file of metadata, or columns that are mostly runs, at a cost that follows the runs
// and the pages that it needs. It makes many small reads, so it suits local files.
//
// It knows booleans, integers and strings, in structs, lists and maps, in plain and dictionary pages. Anything else
// throws kUnsupported, and damage kCorrupt; the caller then turns to the RowReader, which reads it or says what is
// wrong.
class Reader {
 public:
  // Row i of the batch stands for `repeats[i]` equal rows in a row. Both are valid during the call only.
  using Consume = std::function<void(const RowBatch& batch, std::span<const int64_t> repeats)>;

  explicit Reader(std::unique_ptr<ObjectReader> file) : file_(std::move(file)), layout_(read_layout(*file_)) {}

  int64_t rows() const { return layout_.rows; }
  bool has_field(std::string_view column, std::string_view child) const;

  // Fields match by stored_name. One of which the file has no leaf is NULL. `ranges` ascend, and lie in the file.
  void read(const Schema& wanted, std::span<const RowRange> ranges, const Consume& consume) const;
  void read(const Schema& wanted, const Consume& consume) const {
    const RowRange all{0, rows()};
    read(wanted, {&all, 1}, consume);
  }

 private:
  std::unique_ptr<ObjectReader> file_;
  Layout layout_;
};

}  // namespace lakelet::parquet::sparse
