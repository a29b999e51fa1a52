#pragma once

#include <memory>
#include <parquet_reader.hpp>
#include <vector>

#include "engine/scan/page_cache.h"

namespace lakelet::engine {

// Has one thread's Parquet decoder read from the PageCache, and fills that. Decompression is the largest single cost
// of most queries.
class WarmPages {
 public:
  WarmPages(duckdb::ClientContext& context, const duckdb::ParquetReader& reader)
      : reader_(reader), cache_(PageCache::of(context)) {}

  // The decoder has entered a row group, and has read none of its rows.
  void enter(duckdb::ParquetReaderScanState& state);
  // The row group has given rows, so all of its columns are being read.
  void note_rows();

 private:
  const duckdb::ParquetReader& reader_;
  duckdb::shared_ptr<PageCache> cache_;
  std::vector<PageCache::Key> cold_;
  // What the decoder is given in place of the file and of the row group's chunks.
  std::unique_ptr<duckdb_apache::thrift::protocol::TProtocol> protocol_;
  duckdb::vector<duckdb_parquet::ColumnChunk> chunks_;
};

}  // namespace lakelet::engine
