#include "engine/arrow/stream_pieces.h"

#include <sys/statvfs.h>

#include <duckdb/common/serializer/binary_deserializer.hpp>
#include <duckdb/common/serializer/binary_serializer.hpp>
#include <duckdb/common/serializer/memory_stream.hpp>
#include <span>

#include "engine/arrow/batch_reader.h"
#include "engine/io/temporary_file.h"
#include "model/error.h"

namespace lakelet::engine {
namespace {

constexpr duckdb::idx_t kPieceRows = duckdb::idx_t{120} * STANDARD_VECTOR_SIZE;
constexpr size_t kMostPiecesAhead = 4;

// The copies are seldom read, so they must not take the room that the table's own files need.
bool has_room(int descriptor, int64_t bytes_in_all) {
  struct statvfs disk{};
  return fstatvfs(descriptor, &disk) == 0 && std::cmp_less(bytes_in_all, disk.f_bavail * disk.f_frsize);
}

template <typename Transfer>
bool transfer_all(const Transfer& transfer, int descriptor, duckdb::data_ptr_t bytes, size_t size, int64_t offset) {
  for (size_t done = 0; done < size;) {
    const ssize_t count = transfer(descriptor, bytes + done, size - done, offset + static_cast<int64_t>(done));
    if (count <= 0) return false;
    done += static_cast<size_t>(count);
  }
  return true;
}

}  // namespace

StreamPieces::StreamPieces(duckdb::ClientContext& context, const ArrowSource& source,
                           const KeepsNanoseconds& keeps_nanoseconds) {
  if (source.open) source.open(&stream_.arrow_array_stream);
  if (stream_.arrow_array_stream.release == nullptr)
    fail(ErrorKind::kInvalid, "The Arrow stream has been released. Give a new one");
  adapt_types(stream_.arrow_array_stream, keeps_nanoseconds);
  stream_.GetSchema(schema_);
  if (std::string_view(schema_.arrow_schema.format) != "+s")
    fail(ErrorKind::kInvalid, "The Arrow stream holds single arrays. Give one of record batches");
  duckdb::ArrowTableFunction::PopulateArrowTableSchema(context, columns_, schema_.arrow_schema);
  names_ = columns_.GetNames();
  for (ArrowSchema* column : std::span(schema().children, schema().n_children))
    types_.push_back(type_of_column(context, *column));
}

StreamPieces::~StreamPieces() {
  if (copies_ >= 0) close(copies_);
}

// After a failure, many streams just end, which would pass for all the rows.
void StreamPieces::read_batch() {
  if (failure_) std::rethrow_exception(failure_);
  duckdb::shared_ptr<duckdb::ArrowArrayWrapper> batch;
  try {
    batch = stream_.GetNextChunk();
    if (batch->arrow_array.release != nullptr && std::cmp_not_equal(batch->arrow_array.n_children, types_.size()))
      fail(ErrorKind::kInvalid, "A batch of the Arrow stream has other columns than its schema");
  } catch (...) {
    failure_ = std::current_exception();
    throw;
  }
  has_ended_ = batch->arrow_array.release == nullptr;
  const auto rows = has_ended_ ? 0 : static_cast<duckdb::idx_t>(batch->arrow_array.length);
  for (duckdb::idx_t start = 0; start < rows; start += kPieceRows)
    pieces_.push_back({.batch = batch, .start = start, .rows = std::min(kPieceRows, rows - start)});
}

std::optional<duckdb::idx_t> StreamPieces::count_if_short() {
  const std::scoped_lock lock(mutex_);
  while (!has_ended_ && pieces_.size() < kMostPiecesAhead) read_batch();
  duckdb::idx_t rows = 0;
  for (const Piece& piece : pieces_) rows += piece.rows;
  return has_ended_ ? std::optional(rows) : std::nullopt;
}

std::optional<StreamPieces::Piece> StreamPieces::take(size_t number, bool will_copy) {
  const std::scoped_lock lock(mutex_);
  while (!has_ended_ && pieces_.size() <= number) read_batch();
  if (number >= pieces_.size()) return std::nullopt;
  Piece piece = pieces_[number];
  if (!piece.batch && !piece.copy_offset) {
    fail(ErrorKind::kInvalid,
         "The statement must read the Arrow stream again, and there is no copy of it. Nothing changed. Give rows that "
         "can be read twice, or make room in the temporary folder");
  }
  if (!will_copy) pieces_[number].batch.reset();
  return piece;
}

void StreamPieces::keep_copy(size_t number, const Chunks& rows) {
  duckdb::MemoryStream bytes;
  for (const duckdb::DataChunk& chunk : rows) duckdb::BinarySerializer::Serialize(chunk, bytes);
  const size_t size = bytes.GetPosition();

  std::unique_lock lock(mutex_);
  if (copies_ < 0) copies_ = open_temporary_file();
  const int64_t offset = std::exchange(copies_bytes_, copies_bytes_ + static_cast<int64_t>(size));
  bool is_copied = !are_copies_full_ && has_room(copies_, copies_bytes_);
  lock.unlock();
  is_copied = is_copied && transfer_all(pwrite, copies_, bytes.GetData(), size, offset);
  lock.lock();
  are_copies_full_ = are_copies_full_ || !is_copied;
  Piece& piece = pieces_[number];
  piece.batch.reset();
  if (!is_copied) return;
  piece.copy_offset = offset;
  piece.copy_bytes = size;
}

StreamPieces::Chunks StreamPieces::read_copy(const Piece& piece) const {
  std::vector<duckdb::data_t> bytes(piece.copy_bytes);
  if (!transfer_all(pread, copies_, bytes.data(), bytes.size(), piece.copy_offset.value()))
    fail(ErrorKind::kUnavailable, "Cannot read the copy of an Arrow stream in the temporary folder");
  duckdb::MemoryStream stream(bytes.data(), bytes.size());
  Chunks rows;
  while (stream.GetPosition() < bytes.size()) {
    duckdb::BinaryDeserializer reader(stream);
    reader.Begin();
    rows.emplace_back().Deserialize(reader);
    reader.End();
  }
  return rows;
}

}  // namespace lakelet::engine
