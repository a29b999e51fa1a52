#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "model/error.h"

namespace lakelet::ingest {

// Reads a message of a database's log from front to back. Reading past its end throws kCorrupt.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  std::string_view rest() const { return rest_; }
  bool at_end() const { return rest_.empty(); }

  std::string_view take(uint64_t size) {
    if (size > rest_.size()) damaged("it ends too soon");
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }
  std::string_view take_until_zero() {
    const std::string_view text = take(rest_.find('\0'));
    take(1);
    return text;
  }
  uint8_t byte() { return static_cast<uint8_t>(take(1)[0]); }
  // Of up to 8 bytes.
  uint64_t big_endian(size_t size) {
    uint64_t value = 0;
    for (const char byte : take(size)) value = (value << 8) | static_cast<uint8_t>(byte);
    return value;
  }
  uint64_t little_endian(size_t size) {
    const std::string_view bytes = take(size);
    uint64_t value = 0;
    while (size > 0) value = (value << 8) | static_cast<uint8_t>(bytes[--size]);
    return value;
  }

  [[noreturn]] static void damaged(std::string_view cause) {
    fail(ErrorKind::kCorrupt, "A message of the source's log is damaged: {}. Copy the tables again with --resnapshot",
         cause);
  }

 private:
  std::string_view rest_;
};

}  // namespace lakelet::ingest
