#include "engine/scan/warm_pages.h"

#include <zstd.h>

#include <reader/struct_column_reader.hpp>
#include <thrift_tools.hpp>

#include "engine/scan/chunk_range.h"

// DuckDB's own Snappy, which is twice as fast as the packaged one. Their headers have the same name.
// NOLINTBEGIN(readability-identifier-naming)
namespace duckdb_snappy {
bool GetUncompressedLength(const char* compressed, size_t size, size_t* result);
bool RawUncompress(const char* compressed, size_t size, char* out);
}  // namespace duckdb_snappy
// NOLINTEND(readability-identifier-naming)

namespace lakelet::engine {
namespace {

using duckdb::idx_t;
using duckdb::ThriftFileTransport;
using duckdb_apache::thrift::protocol::TCompactProtocolT;
using duckdb_parquet::ColumnMetaData;
using duckdb_parquet::CompressionCodec;
using duckdb_parquet::PageHeader;
using duckdb_parquet::PageType;

constexpr int64_t kSmallestChunk = int64_t{64} << 10;
constexpr int64_t kLargestChunk = int64_t{64} << 20;

// A chunk that hardly shrank is read at the speed of a copy anyway.
bool is_costly(const ColumnMetaData& chunk) {
  const int64_t size = chunk.total_uncompressed_size;
  return (chunk.codec == CompressionCodec::SNAPPY || chunk.codec == CompressionCodec::ZSTD) && size >= kSmallestChunk &&
         size <= kLargestChunk && chunk.total_compressed_size > 0 && chunk.total_compressed_size < size - size / 10;
}

struct Page {
  std::string header;       // of the page as it is when decompressed
  std::string_view levels;  // in a version 2 page, what is stored as it is
  std::string_view packed;
  size_t unpacked_size = 0;
};

// DuckDB leaves out Thrift's own transport for memory.
struct HeaderBytes final : duckdb_apache::thrift::transport::TVirtualTransport<HeaderBytes> {
  uint32_t read(uint8_t* out, uint32_t size) {
    const size_t count = unread.copy(reinterpret_cast<char*>(out), size);
    unread.remove_prefix(count);
    return static_cast<uint32_t>(count);
  }
  void write(const uint8_t* bytes, uint32_t size) { written.append(reinterpret_cast<const char*>(bytes), size); }

  std::string_view unread;
  std::string written;
};

// Empty if the chunk is not as its footer describes it. The decoder then deals with it.
std::vector<Page> pages_of(std::string_view bytes, const ColumnMetaData& chunk) {
  std::vector<Page> pages;
  const auto headers = std::make_shared<HeaderBytes>();
  TCompactProtocolT<HeaderBytes> protocol(headers);
  int64_t values = 0;
  int64_t room = chunk.total_uncompressed_size;
  while (values < chunk.num_values) {
    PageHeader header;
    headers->unread = bytes;
    try {
      header.read(&protocol);
    } catch (const duckdb_apache::thrift::TException&) {
      return {};
    }
    bytes = headers->unread;
    const int64_t stored = header.compressed_page_size;
    const int64_t size = header.uncompressed_page_size;
    int64_t levels = 0;
    if (const auto& second = header.data_page_header_v2; header.type == PageType::DATA_PAGE_V2) {
      const bool is_packed = second.is_compressed || !second.__isset.is_compressed;
      levels = is_packed ? int64_t{second.repetition_levels_byte_length} + second.definition_levels_byte_length : size;
      values += second.num_values;
    } else if (header.type == PageType::DATA_PAGE) {
      values += header.data_page_header.num_values;
    }
    room -= size;
    if (levels < 0 || levels > std::min(stored, size) || stored > std::ssize(bytes) || room < 0) return {};
    header.compressed_page_size = header.uncompressed_page_size;
    header.write(&protocol);
    const std::string_view body = bytes.substr(0, static_cast<size_t>(stored));
    const auto split = static_cast<size_t>(levels);
    pages.push_back({std::exchange(headers->written, {}), body.substr(0, split), body.substr(split),
                     static_cast<size_t>(size - levels)});
    bytes.remove_prefix(body.size());
  }
  return pages;
}

bool unpack(CompressionCodec::type codec, const Page& page, char* out) {
  const std::string_view packed = page.packed;
  if (packed.empty()) return page.unpacked_size == 0;
  if (codec == CompressionCodec::ZSTD)
    return ZSTD_decompress(out, page.unpacked_size, packed.data(), packed.size()) == page.unpacked_size;
  size_t size = 0;
  return duckdb_snappy::GetUncompressedLength(packed.data(), packed.size(), &size) && size == page.unpacked_size &&
         duckdb_snappy::RawUncompress(packed.data(), packed.size(), out);
}

// The chunk as a writer would have stored it without compression. Not valid if it is damaged.
duckdb::BufferHandle decompressed(PageCache& cache, ThriftFileTransport& file, const ColumnMetaData& chunk) {
  const auto start = static_cast<idx_t>(range_of(chunk).offset);
  const auto length = static_cast<uint32_t>(chunk.total_compressed_size);
  if (start > file.GetSize() || length > file.GetSize() - start) return {};
  const auto stored = std::make_unique_for_overwrite<char[]>(length);
  file.SetLocation(start);
  file.read(reinterpret_cast<uint8_t*>(stored.get()), length);

  const std::vector<Page> pages = pages_of({stored.get(), length}, chunk);
  if (pages.empty()) return {};
  size_t size = 0;
  for (const Page& page : pages) size += page.header.size() + page.levels.size() + page.unpacked_size;
  // The spare byte keeps the read of an empty last page inside the buffer.
  duckdb::BufferHandle result = cache.allocate(size + 1);
  char* out = reinterpret_cast<char*>(result.Ptr());
  for (const Page& page : pages) {
    out = std::ranges::copy(page.levels, std::ranges::copy(page.header, out).out).out;
    if (!unpack(chunk.codec, page, out)) return {};
    out += page.unpacked_size;
  }
  std::fill(out, reinterpret_cast<char*>(result.Ptr()) + result.GetFileBuffer().Size(), 0);
  return result;
}

// The decoder reads only through this transport, whose prefetched ranges can be any memory.
void lend(ThriftFileTransport& transport, idx_t place, duckdb::BufferHandle pages) {
  transport.RegisterPrefetch(0, 1, false);
  duckdb::ReadHead& head = *transport.GetReadHead(0);
  head.location = place;
  head.size = pages.GetFileBuffer().Size();
  head.buffer_ptr = pages.Ptr();
  head.buffer_handle = std::move(pages);
  head.data_isset = true;
}

ThriftFileTransport& transport_of(duckdb_apache::thrift::protocol::TProtocol& protocol) {
  return static_cast<ThriftFileTransport&>(*protocol.getTransport());
}

}  // namespace

void WarmPages::enter(duckdb::ParquetReaderScanState& state) {
  cold_.clear();
  protocol_.reset();
  const idx_t number = state.group_idx_list.front();
  const duckdb_parquet::RowGroup& group = reader_.GetFileMetadata()->row_groups[number];
  if (std::cmp_greater_equal(state.offset_in_group, group.num_rows)) return;  // Its statistics rule it out.

  for (const duckdb::ColumnIndex& column : reader_.column_indexes) {
    const duckdb::ParquetColumnSchema& schema = reader_.root_schema->children[column.GetPrimaryIndex()];
    const idx_t leaf = schema.column_index;
    if (schema.schema_type != duckdb::ParquetColumnSchemaType::COLUMN || !schema.children.empty()) continue;
    if (leaf >= group.columns.size() || !is_costly(group.columns[leaf].meta_data)) continue;

    const PageCache::Key key{reader_.metadata, &group.columns[leaf]};
    auto [pages, is_worth_keeping] = cache_->find(key);
    if (is_worth_keeping) pages = decompressed(*cache_, transport_of(*state.thrift_file_proto), key.chunk->meta_data);
    if (!pages.IsValid()) {
      cold_.push_back(key);
      continue;
    }
    if (is_worth_keeping) cache_->keep(key, pages);

    if (!protocol_) {
      protocol_ = std::make_unique<TCompactProtocolT<ThriftFileTransport>>(
          std::make_shared<ThriftFileTransport>(*state.file_handle, false));
      chunks_.resize(group.columns.size());
    }
    // Far apart and past the file's end, so that a read beyond a chunk fails.
    const idx_t place = state.file_handle->GetFileSize() + ((column.GetPrimaryIndex() + 1) << 32);
    lend(transport_of(*protocol_), place, std::move(pages));
    chunks_[leaf].__isset.meta_data = true;
    ColumnMetaData& lent = chunks_[leaf].meta_data;
    lent.codec = CompressionCodec::UNCOMPRESSED;
    lent.num_values = key.chunk->meta_data.num_values;
    lent.data_page_offset = static_cast<int64_t>(place);
    auto& decoders = state.root_reader->Cast<duckdb::StructColumnReader>();
    decoders.GetChildReader(column.GetPrimaryIndex()).InitializeRead(number, chunks_, *protocol_);
  }
}

void WarmPages::note_rows() {
  for (const PageCache::Key& key : cold_) cache_->note_read(key);
  cold_.clear();
}

}  // namespace lakelet::engine
