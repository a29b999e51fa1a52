#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>

#include "model/column_view.h"
#include "model/file_slice.h"
#include "model/schema.h"
#include "storage/object_store.h"

namespace lakelet {

// An ORC or Avro data file, decoded into the shape and the types of a table's fields. Fields match by stored_id at
// every depth, or by mapped_names in a file that has no ids. One that the file lacks has its initial_default. Only
// exact widenings are converted, and anything else throws kCorrupt. Thread-safe.
class RecordFile {
 public:
  virtual ~RecordFile() = default;

  // Parts can be read at once, and hold the file's rows in order.
  virtual size_t parts() const = 0;
  virtual int64_t rows() const = 0;
  // Its own fields, with names and types alone. Throws kUnsupported for a type that no table has.
  virtual Schema schema() const = 0;
  // Whether any of its fields has an id.
  virtual bool has_ids() const = 0;
  // Whether the file stores this top-level field.
  virtual bool has(const Field& field) const = 0;

  class Cursor {
   public:
    virtual ~Cursor() = default;

    struct Rows {
      RowBatch batch;  // from 1 to kMostRows; valid until the next call
      int64_t first_position = 0;
    };
    static constexpr size_t kMostRows = 2048;
    // nullopt at the end of the part.
    virtual std::optional<Rows> next() = 0;
  };

  // `wanted` may have no fields. The file outlives the cursor.
  virtual std::unique_ptr<Cursor> read(size_t part, const Schema& wanted) const = 0;
};

// `file` is not Parquet, and its row count is checked. Here and in the methods, kCorrupt and kUnsupported have a cause
// that names no file, for the caller to complete. A missing file throws kNotFound.
std::unique_ptr<RecordFile> open_record_file(ObjectStore& store, const DataFile& file);
std::unique_ptr<RecordFile> open_record_file(std::unique_ptr<ObjectReader> source, FileEncoding encoding);

// A key of Field::native. ORC's timestamps all have nanoseconds, which such a field refuses rather than drops.
inline constexpr const char* kRefusesNanos = "lakelet.refuses_nanos";

}  // namespace lakelet
