#pragma once

#include <deque>
#include <duckdb/common/arrow/arrow_wrapper.hpp>
#include <future>

#include "engine/result/chunk_source.h"

namespace lakelet::engine {

// A result's chunks, joined or split into Arrow batches of a bounded size. Only lakelet::Error comes out.
// The batches of a long result are fetched a little ahead, and converted on threads of their own.
class ArrowBatches {
 public:
  explicit ArrowBatches(ChunkSource& source);

  void export_schema(ArrowSchema* schema);
  // False at the end.
  bool next(ArrowArray* batch);
  bool has_read_ahead() const { return !coming_.empty(); }

 private:
  using Batch = std::unique_ptr<duckdb::ArrowArrayWrapper>;

  void start_batch(std::launch when);
  bool has_rows_left();

  ChunkSource& source_;
  duckdb::vector<duckdb::LogicalType> types_;  // of the batches
  std::shared_ptr<duckdb::DataChunk> chunk_;
  duckdb::idx_t position_ = 0;
  size_t given_ = 0;
  std::deque<std::future<Batch>> coming_;
};

}  // namespace lakelet::engine
