#pragma once

#include <duckdb/common/arrow/arrow.hpp>
#include <duckdb/common/types/data_chunk.hpp>
#include <duckdb/main/client_properties.hpp>
#include <memory>
#include <span>

// Numbers, times and texts as Arrow arrays. DuckDB's converter, which does the other types, makes calls for each value
// and grows its buffers as it goes.
namespace lakelet::engine {

// Some rows of a flat chunk.
struct ChunkPiece {
  std::shared_ptr<duckdb::DataChunk> chunk;
  duckdb::idx_t begin;
  duckdb::idx_t end;
};

bool is_plain_column(const duckdb::LogicalType& type, const duckdb::ClientProperties& options);

// Fills `arrays` at the places that `columns` lists. They share one allocation, and can be released in any order.
void export_plain_columns(std::span<const ChunkPiece> pieces, std::span<const duckdb::column_t> columns,
                          std::span<ArrowArray> arrays);

}  // namespace lakelet::engine
