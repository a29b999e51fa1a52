#pragma once

#include <deque>
#include <duckdb/common/arrow/arrow_wrapper.hpp>
#include <duckdb/function/table/arrow.hpp>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "engine/arrow/adapted_types.h"
#include "lakelet/writing.h"

namespace lakelet::engine {

// One reading of an Arrow stream, cut into numbered pieces that threads convert on their own. A stream that can be read
// only once serves later scans from copies in a temporary file. Thread-safe.
class StreamPieces {
 public:
  struct Piece {
    duckdb::shared_ptr<duckdb::ArrowArrayWrapper> batch{};  // nullptr once it has been handed out for good
    duckdb::idx_t start = 0;
    duckdb::idx_t rows = 0;
    std::optional<int64_t> copy_offset{};
    size_t copy_bytes = 0;
  };
  using Chunks = std::deque<duckdb::DataChunk>;

  StreamPieces(duckdb::ClientContext& context, const ArrowSource& source, const KeepsNanoseconds& keeps_nanoseconds);
  StreamPieces(const StreamPieces&) = delete;
  StreamPieces& operator=(const StreamPieces&) = delete;
  ~StreamPieces();

  const ArrowSchema& schema() const { return schema_.arrow_schema; }
  const duckdb::ArrowTableSchema& columns() const { return columns_; }
  const duckdb::vector<std::string>& names() const { return names_; }
  const duckdb::vector<duckdb::LogicalType>& types() const { return types_; }
  // Reads a little ahead. nullopt if the stream goes on.
  std::optional<duckdb::idx_t> count_if_short();

  // nullopt past the end. With `will_copy`, the piece stays until keep_copy() has it.
  std::optional<Piece> take(size_t number, bool will_copy);
  // If the temporary folder is full, the piece is let go, and only a scan that needs it again fails.
  void keep_copy(size_t number, const Chunks& rows);
  Chunks read_copy(const Piece& piece) const;

 private:
  void read_batch();

  duckdb::ArrowArrayStreamWrapper stream_;
  duckdb::ArrowSchemaWrapper schema_;
  duckdb::ArrowTableSchema columns_;
  duckdb::vector<std::string> names_;
  duckdb::vector<duckdb::LogicalType> types_;

  std::mutex mutex_;
  std::vector<Piece> pieces_;
  bool has_ended_ = false;
  std::exception_ptr failure_;
  int copies_ = -1;
  int64_t copies_bytes_ = 0;
  bool are_copies_full_ = false;
};

}  // namespace lakelet::engine
