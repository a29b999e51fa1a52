#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <utility>

#include "storage/object_store.h"

namespace lakelet::remote {

// The reader of every remote store. It reads large ranges in parallel parts, straight into the caller's buffer.
class RangeReader : public ObjectReader {
 public:
  RangeReader(std::string path, int64_t size_bytes) : path_(std::move(path)), size_(size_bytes) {}

  static size_t requests_for(size_t bytes);

  int64_t size() const final { return size_; }
  void read(int64_t offset, std::span<char> buffer) final { read_version(offset, buffer); }
  // Also names the server and the version of the object that gave the bytes. Empty if there is no one such name.
  std::string read_version(int64_t offset, std::span<char> buffer);

 protected:
  struct Received {
    size_t bytes = 0;  // fewer than were asked for if the object ends early
    std::string version{};
  };

  // One request, with its retries. Thread-safe.
  virtual Received request(int64_t offset, std::span<char> buffer) = 0;

 private:
  std::string path_;
  int64_t size_;
};

}  // namespace lakelet::remote
