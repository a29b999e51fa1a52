#pragma once

#include <duckdb/common/types/data_chunk.hpp>
#include <vector>

#include "model/position_set.h"

namespace lakelet::engine {

// Takes deleted rows out of a decoder's chunks. DuckDB's slicing would allocate new codes for each dictionary column of
// each chunk. A chunk is valid until the next call.
class RowDropper {
 public:
  // The chunk's first row lies at `first`.
  void drop(const PositionSet& deleted, int64_t first, duckdb::DataChunk& rows) {
    if (!kept_.IsSet()) kept_.Initialize(STANDARD_VECTOR_SIZE);
    const size_t count = deleted.select_absent(first, rows.size(), kept_.data());
    if (count == rows.size()) return;
    rows.SetCardinality(count);
    if (count == 0) return;
    codes_.resize(rows.ColumnCount());
    for (size_t i = 0; i < rows.ColumnCount(); ++i) {
      duckdb::Vector& column = rows.data[i];
      if (column.GetVectorType() == duckdb::VectorType::DICTIONARY_VECTOR && !column.GetType().IsNested()) {
        narrow(duckdb::DictionaryVector::SelVector(column), count, codes_[i]);
      } else {
        column.Slice(kept_, count);
      }
    }
  }

 private:
  void narrow(duckdb::SelectionVector& codes, size_t count, duckdb::SelectionVector& room) {
    if (!room.IsSet()) room.Initialize(STANDARD_VECTOR_SIZE);
    const duckdb::sel_t* const kept = kept_.data();
    const duckdb::sel_t* const all = codes.data();
    duckdb::sel_t* const out = room.data();
    for (size_t row = 0; row < count; ++row) out[row] = all != nullptr ? all[kept[row]] : kept[row];
    codes.Initialize(room);
  }

  duckdb::SelectionVector kept_;
  std::vector<duckdb::SelectionVector> codes_;  // by column
};

}  // namespace lakelet::engine
