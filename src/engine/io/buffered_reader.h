#pragma once

#include <algorithm>
#include <cstring>
#include <memory>

#include "storage/object_store.h"

namespace lakelet::engine {

// Spares a local file a system call for each page header and each small page. For one thread at a time, but several
// may share the reader beneath.
class BufferedReader final : public ObjectReader {
 public:
  explicit BufferedReader(std::shared_ptr<ObjectReader> file) : file_(std::move(file)) {}

  int64_t size() const override { return file_->size(); }

  void read(int64_t offset, std::span<char> buffer) override {
    const int64_t end = offset + std::ssize(buffer);
    if (buffer.empty()) return;
    if (offset < start_ || end > end_) {
      if (std::ssize(buffer) > kBytes / 2 || offset < 0 || end > size()) return file_->read(offset, buffer);
      // A footer is read from its end.
      fill(std::max<int64_t>(std::min(offset, size() - kBytes), 0));
    }
    std::memcpy(buffer.data(), held_.get() + (offset - start_), buffer.size());
  }

 private:
  static constexpr int64_t kBytes = 16 << 10;

  void fill(int64_t start) {
    if (!held_) held_ = std::make_unique_for_overwrite<char[]>(kBytes);
    start_ = end_ = start;
    const int64_t count = std::min(kBytes, size() - start);
    file_->read(start, {held_.get(), static_cast<size_t>(count)});
    end_ += count;
  }

  std::shared_ptr<ObjectReader> file_;
  std::unique_ptr<char[]> held_;
  int64_t start_ = 0;
  int64_t end_ = 0;
};

}  // namespace lakelet::engine
