#include <snappy.h>

#include <cstdlib>

#include "codec/parquet/sparse/input.h"
#include "codec/parquet/sparse/reader.h"
#include "codec/snappy_ranges.h"
#include "support/memory_store.h"
#include "targets.h"

namespace lakelet::fuzz {
namespace {

namespace sparse = parquet::sparse;

// The nearest that the sparse reader may be asked for.
Field field_of(const sparse::StoredNode& node) {
  Field field{.name = node.name, .type = {TypeKind::kStruct}, .stored_name = node.name};
  std::span<const sparse::StoredNode> parts = node.children;
  if (node.physical_type) {
    field.type.kind = node.physical_type == sparse::kByteArray ? TypeKind::kString : TypeKind::kInt64;
    if (node.physical_type == sparse::kBoolean) field.type.kind = TypeKind::kBoolean;
    return field;
  }
  if (parts.size() == 1 && parts[0].is_repeated && parts[0].children.size() <= 2) {
    if (!parts[0].children.empty()) parts = parts[0].children;
    field.type.kind = parts.size() == 2 ? TypeKind::kMap : TypeKind::kList;
  }
  for (const sparse::StoredNode& part : parts) field.type.children.push_back(field_of(part));
  return field;
}

// A buffer of Snappy that holds its bytes so many times.
std::string repeated(std::string_view buffer, size_t times) {
  sparse::Input input(buffer);
  std::string result;
  uint64_t size = input.varint() * times;
  for (; size >= 0x80; size >>= 7) result.push_back(static_cast<char>(size | 0x80));
  result.push_back(static_cast<char>(size));
  for (size_t i = 0; i < times; ++i) result += input.rest();
  return result;
}

}  // namespace

void parquet_file(std::string_view bytes) {
  MemoryStore store;
  store.put("/file", bytes);
  const sparse::Layout layout = sparse::read_layout(*store.open("/file", std::nullopt));
  const sparse::Reader reader(store.open("/file", std::nullopt));
  const auto ignore = [](const RowBatch&, std::span<const int64_t>) {};
  const std::vector<sparse::RowRange> ranges{{reader.rows() / 3, reader.rows() / 9}, {reader.rows() / 2, 1}};
  for (const sparse::StoredNode& column : layout.root.children) {
    const Schema wanted{.fields = {field_of(column)}};
    attempt([&] { reader.read(wanted, ignore); });
    if (reader.rows() > 2) attempt([&] { reader.read(wanted, ranges, ignore); });
  }
}

// A count and a buffer. Only a long one is read in ranges, and those must be what Snappy's own library gives.
void snappy_buffer(std::string_view bytes) {
  constexpr size_t kMostBytes = size_t{1} << 20;
  constexpr size_t kRangeBytes = 24;
  if (bytes.empty()) return;
  const std::string stored = repeated(bytes.substr(1), (bytes[0] & 63) + 1);
  size_t size = 0;
  std::string plain;
  const bool is_sound = snappy::GetUncompressedLength(stored.data(), stored.size(), &size) && size <= kMostBytes &&
                        snappy::Uncompress(stored.data(), stored.size(), &plain);
  const auto read = [&](size_t offset, std::span<char> out) {
    if (stored.copy(out.data(), out.size(), offset) != out.size()) std::abort();
  };
  try {
    SnappyRanges ranges(read, stored.size(), kMostBytes);
    for (const size_t offset : {size / 2, size - (size / 9), size / 3, size_t{0}}) {
      const size_t length = std::min(kRangeBytes, size - offset);
      const std::string_view range = ranges.at(offset, length);
      if (is_sound && range != plain.substr(offset, length)) std::abort();
    }
  } catch (const Error&) {
    if (is_sound) std::abort();
    throw;
  }
}

}  // namespace lakelet::fuzz
