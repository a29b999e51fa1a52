#include "format/hudi/log/log_file.h"

#include "model/error.h"

namespace lakelet::hudi {
namespace {

constexpr size_t kLengthBytes = sizeof(uint64_t);
constexpr size_t kHeaderAhead = size_t{64} << 10;
constexpr size_t kSearchBytes = size_t{4} << 10;
constexpr size_t kSearchAhead = size_t{1} << 20;
constexpr size_t kMostTornBlocks = 10'000;
constexpr uint32_t kMostEntries = 1000;
constexpr uint32_t kMostEntryBytes = uint32_t{64} << 20;

size_t find_magic(FileWindow& window, size_t from) {
  for (; from + kBlockMagic.size() <= window.file_bytes(); from += kSearchBytes) {
    const size_t found = window.at(from, kSearchBytes + kBlockMagic.size(), kSearchAhead).find(kBlockMagic);
    if (found != std::string_view::npos) return from + found;
  }
  return window.file_bytes();
}

void read_entries(FieldReader& in, std::map<HeaderKey, std::string>& entries) {
  const uint32_t count = in.read_int();
  if (count > kMostEntries) fail(ErrorKind::kCorrupt, "a block's header has {} entries", count);
  for (uint32_t i = 0; i < count; ++i) {
    const auto key = static_cast<HeaderKey>(in.read_int());
    const uint32_t size = in.read_int();
    if (key == HeaderKey::kRecordPositions || size > kMostEntryBytes) {
      in.skip(size);
    } else {
      const std::string_view value = in.read_bytes(size);
      entries[key] = value;
    }
  }
}

// Fills `block` as far as it can. Gives its end if it is whole.
std::optional<size_t> read_block(FileWindow& window, size_t limit, StoredBlock& block) {
  FieldReader in(window, block.offset, limit, kHeaderAhead);
  try {
    const bool has_magic = in.read_bytes(kBlockMagic.size()) == kBlockMagic;
    const uint64_t length = in.read_long();
    const size_t start = in.offset();
    block.format_version = static_cast<int32_t>(in.read_int());
    block.type = static_cast<BlockType>(in.read_int());
    read_entries(in, block.header);
    block.content_bytes = in.read_long();
    block.content_offset = in.offset();
    in.skip(block.content_bytes);
    std::map<HeaderKey, std::string> footer;
    read_entries(in, footer);
    const bool ends_alike = in.read_long() == length + kBlockMagic.size();
    if (has_magic && ends_alike && in.offset() - start == length) return in.offset();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kCorrupt) throw;
  }
  return std::nullopt;
}

// Whether the lengths at both ends agree, which they do not in a block that its writer never finished.
bool is_framed(FileWindow& window, size_t offset) {
  FieldReader in(window, offset, window.file_bytes(), 0);
  if (in.remaining() < kBlockMagic.size() + kLengthBytes) return false;
  in.skip(kBlockMagic.size());
  const uint64_t length = in.read_long();
  if (length < kLengthBytes || length > in.remaining()) return false;
  in.skip(length - kLengthBytes);
  return in.read_long() == length + kBlockMagic.size();
}

}  // namespace

std::string_view StoredBlock::entry(HeaderKey key) const {
  const auto found = header.find(key);
  return found == header.end() ? std::string_view() : found->second;
}

std::vector<StoredBlock> find_blocks(const std::string& path, ObjectReader& file) {
  FileWindow window(file);
  std::vector<StoredBlock> blocks;
  size_t torn_blocks = 0;
  for (size_t offset = 0; offset < window.file_bytes();) {
    StoredBlock block{.path = path, .offset = offset};
    std::optional<size_t> end = read_block(window, window.file_bytes(), block);
    block.is_whole = end.has_value();
    if (!end) {
      if (++torn_blocks > kMostTornBlocks)
        fail(ErrorKind::kCorrupt, "more than {} of its blocks are not whole", kMostTornBlocks);
      // Its header must not be made of the bytes of the block that was appended after it.
      end = find_magic(window, offset + 1);
      block = {.path = path, .offset = offset};
      read_block(window, *end, block);
      if (block.instant().empty() && is_framed(window, offset))
        fail(ErrorKind::kCorrupt, "the header of its block at byte {} is damaged", offset);
    }
    blocks.push_back(std::move(block));
    offset = *end;
  }
  return blocks;
}

std::string_view FieldReader::read_bytes(uint64_t size) {
  skip(size);
  return window_.at(offset_ - size, size, ahead_);
}

void FieldReader::skip(uint64_t size) {
  if (size > remaining()) fail(ErrorKind::kCorrupt, "a value runs past the end of its block");
  offset_ += size;
}

uint64_t FieldReader::read_number(size_t size) {
  uint64_t value = 0;
  for (const char byte : read_bytes(size)) value = (value << 8) | static_cast<uint8_t>(byte);
  return value;
}

}  // namespace lakelet::hudi
