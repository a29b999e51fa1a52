#pragma once

#include <memory>
#include <parquet_reader.hpp>

#include "codec/parquet/sparse/layout.h"
#include "model/file_slice.h"

namespace lakelet::engine {

// A Parquet file's footer, in a small part of the time that DuckDB takes over the statistics of every chunk.
struct BriefFooter {
  parquet::sparse::Layout layout;
  // Has the schema and the properties, and no row groups.
  duckdb::shared_ptr<duckdb::ParquetFileMetadataCache> for_duckdb;
};

// The database caches it. Throws kCorrupt or kUnsupported for a footer that DuckDB may yet be able to read.
duckdb::shared_ptr<const BriefFooter> brief_footer_of(duckdb::ClientContext& context, const DataFile& file,
                                                      ObjectReader& bytes);

}  // namespace lakelet::engine
