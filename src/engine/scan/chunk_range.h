#pragma once

#include <parquet_reader.hpp>

#include "engine/io/read_ahead.h"

namespace lakelet::engine {

// Where a column chunk lies in its file. Some writers give a missing dictionary the offset 0.
inline ByteRange range_of(const duckdb_parquet::ColumnMetaData& chunk) {
  const bool has_dictionary = chunk.__isset.dictionary_page_offset && chunk.dictionary_page_offset >= 4;
  return {has_dictionary ? chunk.dictionary_page_offset : chunk.data_page_offset, chunk.total_compressed_size};
}

}  // namespace lakelet::engine
