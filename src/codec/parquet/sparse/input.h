#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>

#include "model/error.h"

namespace lakelet::parquet::sparse {

inline void require_sound(bool holds, std::string_view what) {
  if (!holds) fail(ErrorKind::kCorrupt, "its {} is damaged", what);
}

inline void require_known(bool holds, std::string_view what) {
  if (!holds) fail(ErrorKind::kUnsupported, "it has an uncommon {}", what);
}

// Takes values off the front of bytes that another owns. Throws kCorrupt past their end.
class Input {
 public:
  Input() = default;
  explicit Input(std::string_view bytes) : rest_(bytes) {}

  std::string_view rest() const { return rest_; }

  std::string_view take(uint64_t size) {
    require_sound(size <= rest_.size(), "length of a value");
    const std::string_view bytes = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return bytes;
  }
  uint8_t byte() { return static_cast<uint8_t>(take(1).front()); }
  // Little-endian, of at most four bytes.
  uint32_t fixed(size_t size = sizeof(uint32_t)) {
    uint32_t value = 0;
    if (size > 0) std::memcpy(&value, take(size).data(), size);
    return value;
  }
  uint64_t varint() {
    uint64_t value = 0;
    for (int shift = 0;; shift += 7) {
      require_sound(shift < 64, "encoding of a number");
      const uint8_t next = byte();
      value |= uint64_t{next & 0x7fU} << shift;
      if (next < 0x80) return value;
    }
  }

 private:
  std::string_view rest_;
};

}  // namespace lakelet::parquet::sparse
