#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string_view>

namespace lakelet {

// Gives short stretches of what a Snappy buffer holds. It reads the buffer only as far as it must, and decompresses
// only from the last multiple of 64 KiB, where the usual compressors start afresh; if one did not, then from the start.
// Damage that it meets throws kCorrupt.
class SnappyRanges {
 public:
  // Fills `bytes` from this offset in the buffer.
  using Read = std::function<void(size_t offset, std::span<char> bytes)>;

  SnappyRanges(Read read, size_t stored_bytes, size_t most_bytes);

  // Valid until the next call. It is fastest if the offsets ascend.
  std::string_view at(size_t offset, size_t size);

 private:
  // Where an element starts, in the buffer and in what it holds.
  struct Place {
    size_t in;
    size_t out;
  };

  void load(size_t end);
  Place after(Place element) const;
  Place skip_segments(Place place, size_t target);
  void skip_to(size_t block_start);
  bool decompress_to(size_t end);

  Read read_;
  size_t stored_bytes_;
  std::unique_ptr<char[]> stored_;
  size_t loaded_ = 0;
  size_t size_ = 0;
  std::unique_ptr<char[]> plain_;  // is filled from `plain_start_` to `next_`
  size_t plain_start_ = 0;
  Place first_{};
  Place next_{};
};

}  // namespace lakelet
