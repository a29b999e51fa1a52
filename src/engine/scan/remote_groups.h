#pragma once

#include <functional>
#include <parquet_reader.hpp>
#include <vector>

#include "engine/io/read_ahead.h"

namespace lakelet::engine {

// Brings DuckDB's decoder the column chunks of a remote Parquet file's row groups. By itself it would ask for one range
// at a time, and only when it needs it. Thread-safe.
class RemoteGroups {
 public:
  struct Parts {
    std::function<size_t()> count;
    std::function<size_t(size_t part)> group_of;
  };

  // `reader` outlives it, and is set up before the scan's ReadAhead starts the file. The Parquet file lies at `start`.
  RemoteGroups(duckdb::ClientContext& context, duckdb::ParquetReader& reader, std::shared_ptr<ReadAhead> scan,
               std::shared_ptr<remote::RemoteFile> file, int64_t start, const Parts& parts);

  // Readies `state` to decode the part. False if statistics show that no row of it passes the filters.
  bool start(duckdb::ParquetReaderScanState& state, size_t part);
  // For a part that had to be decoded.
  void note_part(bool had_rows) { ahead_.scan().note_part(had_rows); }

 private:
  bool enter(duckdb::ParquetReaderScanState& state, size_t group) const;
  std::vector<ByteRange> chunks_of(size_t group, bool only_filtered) const;
  bool has_bloom_filter_to_ask(size_t group) const;
  std::vector<ByteRange> ranges_ahead(size_t group);
  bool is_sparse() const { return reader_.filters && ahead_.scan().is_sparse(); }

  duckdb::ClientContext& context_;
  duckdb::ParquetReader& reader_;
  int64_t size_;
  std::function<size_t(size_t part)> group_of_;
  duckdb::ParquetReaderScanState probe_{};
  ReadAhead::File ahead_;  // last, since other threads call in through it
};

}  // namespace lakelet::engine
