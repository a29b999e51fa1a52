#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "codec/parquet/sparse/input.h"

namespace lakelet::parquet::sparse {

// Reads Parquet's hybrid of run-length and bit-packed runs, without spelling out the first kind.
class HybridRuns {
 public:
  // Zeros without end.
  HybridRuns() = default;
  HybridRuns(std::string_view bytes, uint32_t bit_width) : input_(bytes), bit_width_(bit_width), left_(0) {
    require_sound(bit_width <= 32, "bit width");
  }
  // Bits with no header.
  static HybridRuns of_bits(std::string_view bytes) {
    HybridRuns runs({}, 1);
    runs.start_packed(bytes, bytes.size() * 8);
    return runs;
  }

  uint32_t value() {
    fill();
    if (!is_packed_) return value_;
    uint64_t word = 0;
    const size_t first = bit_ / 8;
    if (packed_.size() - first >= sizeof word) {
      std::memcpy(&word, packed_.data() + first, sizeof word);
    } else {
      std::memcpy(&word, packed_.data() + first, packed_.size() - first);
    }
    return static_cast<uint32_t>((word >> (bit_ % 8)) & ((uint64_t{1} << bit_width_) - 1));
  }

  // So many values from here on are known to be equal. At least one.
  uint64_t equal() {
    fill();
    return is_packed_ ? 1 : left_;
  }

  void skip(uint64_t count) {
    while (count > 0) {
      fill();
      const uint64_t step = std::min(count, left_);
      left_ -= step;
      bit_ += step * bit_width_;
      count -= step;
    }
  }

 private:
  void fill() {
    while (left_ == 0) start_run();
  }

  void start_run() {
    const uint64_t header = input_.varint();
    const uint64_t length = header >> 1;
    require_sound(length <= UINT32_MAX, "length of a run");
    if ((header & 1) != 0 && bit_width_ > 0) {
      // Some writers leave out the last run's padding.
      const std::string_view bytes = input_.take(std::min<uint64_t>(length * bit_width_, input_.rest().size()));
      return start_packed(bytes, bytes.size() * 8 / bit_width_);
    }
    is_packed_ = false;
    left_ = (header & 1) != 0 ? length * 8 : length;
    value_ = input_.fixed((bit_width_ + 7) / 8);
  }

  void start_packed(std::string_view bytes, uint64_t count) {
    is_packed_ = true;
    packed_ = bytes;
    bit_ = 0;
    left_ = count;
  }

  Input input_;
  uint32_t bit_width_ = 0;
  uint64_t left_ = UINT64_MAX;  // of the run
  bool is_packed_ = false;
  uint32_t value_ = 0;
  std::string_view packed_;
  uint64_t bit_ = 0;
};

}  // namespace lakelet::parquet::sparse
