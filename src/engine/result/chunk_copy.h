#pragma once

#include <duckdb/common/types/data_chunk.hpp>

namespace lakelet::engine {

// Flat rows that share no memory with those that they were copied from.
struct ChunkCopy {
  explicit ChunkCopy(duckdb::DataChunk& source);

  duckdb::unique_ptr<duckdb::DataChunk> rows;
  size_t bytes = 0;  // about what they take
};

}  // namespace lakelet::engine
