#pragma once

#include <duckdb/common/types/data_chunk.hpp>
#include <memory>
#include <set>

#include "engine/load/files.h"
#include "engine/load/settings.h"

namespace lakelet::engine::load {

// A file that knows its columns' types: Parquet, ORC, Avro, or any file as one row. Threads may read parts at once.
class TypedFile {
 public:
  virtual ~TypedFile() = default;

  class Cursor {
   public:
    virtual ~Cursor() = default;

    // nullptr at the end of the part. Valid until the next call. Times that have nanoseconds may come as text.
    virtual duckdb::DataChunk* next() = 0;

    int64_t first_row = 0;  // of the last chunk, in the file
  };

  // The file outlives the cursor.
  virtual std::unique_ptr<Cursor> read(size_t part) const = 0;

  std::vector<std::string> names;
  duckdb::vector<duckdb::LogicalType> types;
  std::set<size_t> utc_columns;  // whose timestamps no session's zone may shift, though they name none
  size_t parts = 0;
  int64_t rows = 0;
};

// What becomes of the nanoseconds that each of ORC's timestamps has room for.
enum class Nanos : uint8_t { kRefuse, kDrop, kKeep };

std::unique_ptr<TypedFile> open_typed_file(duckdb::ClientContext& context, const InputFile& file, FileType type,
                                           Nanos nanos);

}  // namespace lakelet::engine::load
