#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>

#include "storage/object_store.h"

namespace lakelet {

// For a length that another file states. If it is large, its last byte is read first, so that a wrong one throws
// kCorrupt before it takes memory.
inline std::string read_stated_range(ObjectReader& file, int64_t offset, int64_t length) {
  constexpr int64_t kMostTrustedBytes = int64_t{16} << 20;
  if (char last = 0; length > kMostTrustedBytes) file.read(offset + length - 1, {&last, 1});
  std::string bytes(static_cast<size_t>(length), '\0');
  file.read(offset, bytes);
  return bytes;
}

// The last stretch of a file that was read.
class FileWindow {
 public:
  explicit FileWindow(ObjectReader& file) : file_(file), file_bytes_(static_cast<size_t>(file.size())) {}

  // Fewer bytes at the end of the file, which `offset` is not past. If it has to read, it reads `ahead` more.
  std::string_view at(size_t offset, size_t size, size_t ahead = 0) {
    size = std::min(size, file_bytes_ - offset);
    if (offset < offset_ || offset + size > offset_ + bytes_.size()) {
      // A read that fails leaves the window empty.
      std::string bytes = std::exchange(bytes_, {});
      bytes.resize(std::min(size + ahead, file_bytes_ - offset));
      file_.read(static_cast<int64_t>(offset), bytes);
      offset_ = offset;
      bytes_ = std::move(bytes);
    }
    return std::string_view(bytes_).substr(offset - offset_, size);
  }
  size_t file_bytes() const { return file_bytes_; }

 private:
  ObjectReader& file_;
  size_t file_bytes_;
  size_t offset_ = 0;
  std::string bytes_;
};

}  // namespace lakelet
