#pragma once

#include <duckdb/common/arrow/arrow.hpp>

#include "engine/result/chunk_source.h"

namespace lakelet::engine {

// A result's chunks, joined or split into Arrow batches of a bounded size. Only lakelet::Error comes out.
class ArrowBatches {
 public:
  explicit ArrowBatches(ChunkSource& source);

  void export_schema(ArrowSchema* schema);
  // False at the end.
  bool next(ArrowArray* batch);

 private:
  bool has_rows_left();

  ChunkSource& source_;
  duckdb::vector<duckdb::LogicalType> types_;  // of the batches
  duckdb::unique_ptr<duckdb::DataChunk> chunk_;
  duckdb::idx_t position_ = 0;
};

}  // namespace lakelet::engine
