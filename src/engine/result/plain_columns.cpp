#include "engine/result/plain_columns.h"

#include <sys/mman.h>

#include <cstring>

#include "model/error.h"

namespace lakelet::engine {
namespace {

using duckdb::FlatVector;
using duckdb::idx_t;
using duckdb::LogicalType;
using duckdb::LogicalTypeId;
using duckdb::PhysicalType;
using duckdb::string_t;
using duckdb::Vector;

constexpr size_t kBufferAlignment = 64;
constexpr size_t kPageBytes = 4096;

size_t padded(size_t bytes) { return (bytes + kBufferAlignment - 1) / kBufferAlignment * kBufferAlignment; }

// A result that is kept gets fresh memory, and faulting that in page by page costs more than filling it. Huge pages
// would be slower still where a virtual machine has handed them back to its host.
std::shared_ptr<char> allocate(size_t bytes) {
  constexpr int kPopulateWrite = 23;  // MADV_POPULATE_WRITE, which older kernels refuse
  const bool is_large = bytes >= 64 * kPageBytes;
  void* memory = nullptr;
  if (posix_memalign(&memory, is_large ? kPageBytes : kBufferAlignment, bytes) != 0) throw std::bad_alloc();
  if (is_large) madvise(memory, bytes, kPopulateWrite);
  return {static_cast<char*>(memory), std::free};
}

struct ArrayParts {
  std::shared_ptr<char> memory;
  std::array<const void*, 3> buffers{};
};

template <typename Stored>
void widen_decimals(const char* values, idx_t count, char* out) {
  for (idx_t row = 0; row < count; ++row) {
    const __int128 wide = reinterpret_cast<const Stored*>(values)[row];
    std::memcpy(out + (row * sizeof wide), &wide, sizeof wide);
  }
}

// One column of a batch: first measured, then written.
class ColumnExport {
 public:
  ColumnExport(std::span<const ChunkPiece> pieces, duckdb::column_t column)
      : pieces_(pieces), column_(column), type_(vector_of(pieces.front()).GetType()) {
    for (const ChunkPiece& piece : pieces) {
      rows_ += piece.end - piece.begin;
      for_each_null(piece, [&](idx_t) { ++nulls_; });
      if (is_text()) for_each_text(piece, [&](const string_t& text) { text_bytes_ += text.GetSize(); });
    }
    if (text_bytes_ > std::numeric_limits<int32_t>::max()) {
      fail(ErrorKind::kInvalid,
           "A value is too long for Arrow's 32-bit offsets. Read it after SET arrow_large_buffer_size = true");
    }
  }

  size_t bytes() const {
    return validity_bytes() + value_bytes() + (is_text() ? padded(text_bytes_ + string_t::INLINE_BYTES) : 0);
  }

  ArrowArray write(const std::shared_ptr<char>& memory, char* out) const {
    char* values = out + validity_bytes();
    char* texts = values + value_bytes();
    if (nulls_ > 0) write_validity(reinterpret_cast<uint8_t*>(out));
    is_text() ? write_texts(reinterpret_cast<int32_t*>(values), texts) : write_values(values);
    auto* parts = new ArrayParts{.memory = memory, .buffers = {nulls_ > 0 ? out : nullptr, values, texts}};
    ArrowArray array{};
    array.length = static_cast<int64_t>(rows_);
    array.null_count = static_cast<int64_t>(nulls_);
    array.n_buffers = is_text() ? 3 : 2;
    array.buffers = parts->buffers.data();
    array.private_data = parts;
    array.release = [](ArrowArray* self) {
      delete static_cast<ArrayParts*>(self->private_data);
      self->release = nullptr;
    };
    return array;
  }

 private:
  Vector& vector_of(const ChunkPiece& piece) const { return piece.chunk->data[column_]; }
  bool is_text() const { return type_.InternalType() == PhysicalType::VARCHAR; }
  size_t stored_width() const { return duckdb::GetTypeIdSize(type_.InternalType()); }
  size_t width() const { return type_.id() == LogicalTypeId::DECIMAL ? sizeof(__int128) : stored_width(); }
  size_t validity_bytes() const { return nulls_ > 0 ? padded((rows_ + 7) / 8) : 0; }
  size_t value_bytes() const { return padded(is_text() ? (rows_ + 1) * sizeof(int32_t) : rows_ * width()); }

  // By its place in the piece.
  template <typename Body>
  void for_each_null(const ChunkPiece& piece, const Body& body) const {
    const duckdb::ValidityMask& validity = FlatVector::Validity(vector_of(piece));
    if (validity.AllValid()) return;
    for (idx_t row = piece.begin; row < piece.end; ++row) {
      if (!validity.RowIsValid(row)) body(row - piece.begin);
    }
  }

  // NULL is empty.
  template <typename Body>
  void for_each_text(const ChunkPiece& piece, const Body& body) const {
    const string_t empty("", 0);
    const auto* texts = FlatVector::GetData<string_t>(vector_of(piece));
    const duckdb::ValidityMask& validity = FlatVector::Validity(vector_of(piece));
    if (validity.AllValid()) {
      for (const string_t& text : std::span(texts + piece.begin, texts + piece.end)) body(text);
      return;
    }
    for (idx_t row = piece.begin; row < piece.end; ++row) body(validity.RowIsValid(row) ? texts[row] : empty);
  }

  void write_validity(uint8_t* bits) const {
    std::memset(bits, 0xFF, validity_bytes());
    idx_t first = 0;
    for (const ChunkPiece& piece : pieces_) {
      for_each_null(piece, [&](idx_t row) { bits[(first + row) / 8] &= ~(1U << ((first + row) % 8)); });
      first += piece.end - piece.begin;
    }
  }

  void write_values(char* out) const {
    for (const ChunkPiece& piece : pieces_) {
      const idx_t count = piece.end - piece.begin;
      const char* values =
          duckdb::char_ptr_cast(FlatVector::GetData(vector_of(piece))) + (piece.begin * stored_width());
      if (width() == stored_width()) {
        std::memcpy(out, values, count * width());
      } else {
        constexpr std::array kByWidth{widen_decimals<int16_t>, widen_decimals<int32_t>, widen_decimals<int64_t>};
        kByWidth.at(std::countr_zero(stored_width()) - 1)(values, count, out);
      }
      out += count * width();
    }
  }

  void write_texts(int32_t* offsets, char* out) const {
    int32_t end = 0;
    *offsets++ = end;
    for (const ChunkPiece& piece : pieces_) {
      for_each_text(piece, [&](const string_t& text) {
        const auto size = static_cast<int32_t>(text.GetSize());
        // A copy of fixed length needs no call, and the buffer has room for it.
        if (text.IsInlined()) {
          std::memcpy(out + end, text.GetPrefix(), string_t::INLINE_BYTES);
        } else {
          std::memcpy(out + end, text.GetPointer(), size);
        }
        *offsets++ = end += size;
      });
    }
  }

  std::span<const ChunkPiece> pieces_;
  duckdb::column_t column_;
  const LogicalType& type_;
  size_t rows_ = 0;
  size_t nulls_ = 0;
  size_t text_bytes_ = 0;
};

}  // namespace

bool is_plain_column(const LogicalType& type, const duckdb::ClientProperties& options) {
  if (type.HasAlias()) return false;
  const bool has_first_layouts = options.arrow_output_version < duckdb::ArrowFormatVersion::V1_4;
  switch (type.id()) {
    case LogicalTypeId::TINYINT:
    case LogicalTypeId::SMALLINT:
    case LogicalTypeId::INTEGER:
    case LogicalTypeId::BIGINT:
    case LogicalTypeId::FLOAT:
    case LogicalTypeId::DOUBLE:
    case LogicalTypeId::DATE:
    case LogicalTypeId::TIME:
    case LogicalTypeId::TIMESTAMP:
    case LogicalTypeId::TIMESTAMP_NS:
    case LogicalTypeId::TIMESTAMP_TZ:
      return true;
    case LogicalTypeId::DECIMAL:
      return has_first_layouts;
    case LogicalTypeId::VARCHAR:
    case LogicalTypeId::BLOB:
      return has_first_layouts && options.arrow_offset_size == duckdb::ArrowOffsetSize::REGULAR;
    default:
      return false;
  }
}

void export_plain_columns(std::span<const ChunkPiece> pieces, std::span<const duckdb::column_t> columns,
                          std::span<ArrowArray> arrays) {
  std::vector<ColumnExport> exports;
  size_t bytes = 0;
  for (const duckdb::column_t column : columns) bytes += exports.emplace_back(pieces, column).bytes();
  const std::shared_ptr<char> memory = allocate(bytes);
  char* out = memory.get();
  for (size_t i = 0; i < columns.size(); ++i) {
    arrays[columns[i]] = exports[i].write(memory, out);
    out += exports[i].bytes();
  }
}

}  // namespace lakelet::engine
