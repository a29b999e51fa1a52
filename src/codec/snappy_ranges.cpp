#include "codec/snappy_ranges.h"

#include <snappy.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "model/error.h"

namespace lakelet {
namespace {

constexpr size_t kBlockBytes = size_t{64} << 10;
constexpr size_t kLeastRead = size_t{16} << 10;
// Both buffers have this much after their ends, so that a short element is copied in one piece of this size.
constexpr size_t kSlack = 16;
constexpr size_t kSegmentBytes = 2048;
constexpr size_t kLanes = 8;
constexpr size_t kStepsInRound = 32;
// A literal of more bytes has its length after its tag.
constexpr size_t kLongestShortLiteral = 60;
constexpr size_t kMostBytesInRound = kStepsInRound * (kLongestShortLiteral + 1);

// By an element's tag: its own size in the low half, and that of what it stands for in the high. 0 for a long literal.
constexpr auto kSteps = [] {
  std::array<uint64_t, 256> steps{};
  for (uint64_t tag = 0; tag < steps.size(); ++tag) {
    const uint64_t kind = tag & 3;
    const uint64_t length = kind == 1 ? ((tag >> 2) & 7) + 4 : (tag >> 2) + 1;
    const uint64_t stored = kind == 0 ? length + 1 : kind == 3 ? 5 : kind + 1;
    if (kind != 0 || length <= kLongestShortLiteral) steps[tag] = (length << 32) | stored;
  }
  return steps;
}();

using Lanes = std::array<uint64_t, kLanes>;  // each packed as a step is

// Each step waits for two loads, so one walk would leave the processor idle most of the time. A lane stops at a long
// literal.
Lanes walk_round(const uint8_t* bytes, Lanes lanes) {
  for (size_t step = 0; step < kStepsInRound; ++step) {
#pragma GCC unroll 8
    for (uint64_t& lane : lanes) lane += kSteps[bytes[static_cast<uint32_t>(lane)]];
  }
  return lanes;
}

// Walks from the start of each segment, as if an element began there, until it leaves the segment or stops.
Lanes walk_segments(const uint8_t* bytes) {
  Lanes lanes{};
  for (size_t i = 0; i < kLanes; ++i) lanes[i] = i * kSegmentBytes;
  for (bool has_moved = true; has_moved;) {
    const Lanes walked = walk_round(bytes, lanes);
    has_moved = false;
    for (size_t i = 0; i < kLanes; ++i) {
      const bool stays_inside = static_cast<uint32_t>(walked[i]) <= (i + 1) * kSegmentBytes;
      has_moved |= stays_inside && walked[i] != lanes[i];
      lanes[i] = stays_inside ? walked[i] : lanes[i];
    }
  }
  return lanes;
}

uint32_t four_bytes_at(const char* bytes) {
  uint32_t value = 0;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

// How far back a copy starts; 0 for a literal.
size_t distance_of(uint8_t tag, uint32_t following) {
  static constexpr std::array<uint32_t, 4> kMasks{0, 0xFF, 0xFFFF, 0xFFFF'FFFF};
  static constexpr std::array<uint32_t, 4> kTagMasks{0, 0xE0, 0, 0};
  return (following & kMasks[tag & 3]) | ((tag & kTagMasks[tag & 3]) << 3);
}

// Repeats the first `period` bytes of `from`, which end no later than `to` starts if they are in the same buffer.
void copy_element(const char* from, size_t length, size_t period, char* to) {
  if (length <= kSlack && period == length) [[likely]] {
    std::memmove(to, from, kSlack);
  } else if (period == length) {
    std::memcpy(to, from, length);
  } else if (period >= sizeof(uint64_t)) {
    for (size_t i = 0; i < length; i += sizeof(uint64_t)) std::memcpy(to + i, from + i, sizeof(uint64_t));
  } else {
    for (size_t i = 0; i < length; ++i) to[i] = from[i];
  }
}

void require_sound(bool holds) {
  if (!holds) fail(ErrorKind::kCorrupt, "its Snappy data is damaged");
}

}  // namespace

SnappyRanges::SnappyRanges(Read read, size_t stored_bytes, size_t most_bytes)
    : read_(std::move(read)),
      stored_bytes_(stored_bytes),
      stored_(std::make_unique_for_overwrite<char[]>(stored_bytes + kSlack)) {
  constexpr size_t kBestRatio = 22;  // a copy of 64 bytes takes 3
  std::memset(&stored_[stored_bytes], 0, kSlack);
  load(kSlack);
  require_sound(snappy::GetUncompressedLength(stored_.get(), loaded_, &size_) &&
                size_ <= std::min(most_bytes, kBestRatio * stored_bytes));
  while (static_cast<uint8_t>(stored_[first_.in++]) >= 0x80) {
  }
  next_ = first_;
  plain_ = std::make_unique_for_overwrite<char[]>(size_ + kSlack);
}

void SnappyRanges::load(size_t end) {
  if (end <= loaded_ || loaded_ == stored_bytes_) return;
  end = std::min(std::max(end, loaded_ + kLeastRead), stored_bytes_);
  read_(loaded_, {&stored_[loaded_], end - loaded_});
  loaded_ = end;
}

// It may lie past the end. The element's tag and length are loaded.
inline SnappyRanges::Place SnappyRanges::after(Place element) const {
  const auto tag = static_cast<uint8_t>(stored_[element.in]);
  if (const uint64_t step = kSteps[tag]; step != 0) [[likely]]
    return {.in = element.in + static_cast<uint32_t>(step), .out = element.out + (step >> 32)};
  const size_t length_bytes = (tag >> 2) + 1 - kLongestShortLiteral;
  const size_t length = (four_bytes_at(&stored_[element.in + 1]) & ((size_t{1} << (8 * length_bytes)) - 1)) + 1;
  return {.in = element.in + 1 + length_bytes + length, .out = element.out + length};
}

// Gives an element shortly before `target`, or before the last few segments. A walk from a wrong start mostly falls
// into step with the true one within a few elements, and from there on both are the same. Where it does not, the true
// walk goes through the segment alone.
SnappyRanges::Place SnappyRanges::skip_segments(Place place, size_t target) {
  constexpr size_t kReach = (kLanes * kSegmentBytes) + kMostBytesInRound + kSlack;
  while (place.in + kReach <= stored_bytes_) {
    const size_t start = place.in;
    load(start + kReach);
    const Lanes lanes = walk_segments(reinterpret_cast<const uint8_t*>(&stored_[start]));
    for (size_t i = 0; i < kLanes; ++i) {
      const Place before = place;
      const Place lane_end{.in = start + static_cast<uint32_t>(lanes[i]), .out = lanes[i] >> 32};
      Place lane{.in = start + (i * kSegmentBytes), .out = 0};
      while (lane.in != place.in && std::max(lane.in, place.in) < lane_end.in) {
        if (lane.in < place.in) {
          lane = after(lane);
        } else {
          place = after(place);
        }
      }
      if (lane.in == place.in) place = {.in = lane_end.in, .out = place.out + (lane_end.out - lane.out)};
      while (place.in < start + ((i + 1) * kSegmentBytes)) place = after(place);
      if (place.out > target) return before;
    }
  }
  return place;
}

// It stays where it is if no element starts there.
void SnappyRanges::skip_to(size_t block_start) {
  Place place = skip_segments(next_, block_start);
  while (place.out < block_start && place.in < stored_bytes_) {
    if (place.in + kSlack > loaded_) load(place.in + kSlack);
    place = after(place);
  }
  if (place.out != block_start) return;
  next_ = place;
  plain_start_ = block_start;
}

// False at an element that is damaged, or refers to bytes that were skipped.
bool SnappyRanges::decompress_to(size_t end) {
  const char* const stored = stored_.get();
  char* const plain = plain_.get();
  Place place = next_;
  while (place.out < end) {
    if (place.in + kSlack > loaded_) [[unlikely]] {
      if (place.in >= stored_bytes_) return false;
      load(place.in + kSlack);
    }
    const Place next = after(place);
    if (next.in > loaded_ || next.out > size_) [[unlikely]] {
      if (next.in > stored_bytes_ || next.out > size_) return false;
      load(next.in);
    }
    const auto tag = static_cast<uint8_t>(stored[place.in]);
    const size_t length = next.out - place.out;
    const size_t distance = distance_of(tag, four_bytes_at(stored + place.in + 1));
    const auto is_copy = static_cast<size_t>((tag & 3) != 0);
    if (distance > place.out - plain_start_ || distance < is_copy) return false;
    const std::array<const char*, 2> sources{stored + next.in - (length * (1 - is_copy)), plain + place.out - distance};
    copy_element(sources[is_copy], length, distance - 1 < length - 1 ? distance : length, plain + place.out);
    place = next;
  }
  next_ = place;
  return true;
}

std::string_view SnappyRanges::at(size_t offset, size_t size) {
  require_sound(offset <= size_ && size <= size_ - offset);
  const auto rewind = [&] {
    next_ = first_;
    plain_start_ = 0;
  };
  if (offset < plain_start_) rewind();
  if (const size_t block_start = offset / kBlockBytes * kBlockBytes; block_start > next_.out) skip_to(block_start);
  if (!decompress_to(offset + size)) {
    rewind();
    require_sound(decompress_to(size_) && next_.in == stored_bytes_);
  }
  return {&plain_[offset], size};
}

}  // namespace lakelet
