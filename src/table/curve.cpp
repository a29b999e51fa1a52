#include "table/curve.h"

#include <algorithm>
#include <array>
#include <bit>
#include <limits>
#include <utility>

namespace lakelet {
namespace {

using Key = KeySample::Row::Key;

constexpr size_t kMostSampledRows = size_t{1} << 16;
constexpr size_t kMostSampledBytes = 512;
constexpr int kMostRankBits = 12;

// The finaliser of SplitMix64. A fixed stride would fall in step with periodic keys.
uint64_t draw_for(uint64_t row) {
  uint64_t bits = row * 0x9E37'79B9'7F4A'7C15;
  bits = (bits ^ (bits >> 30U)) * 0xBF58'476D'1CE4'E5B9;
  bits = (bits ^ (bits >> 27U)) * 0x94D0'49BB'1331'11EB;
  return bits ^ (bits >> 31U);
}

// The last of the ascending numbers that is not above `number`, or else the first.
size_t last_up_to(const std::vector<int64_t>& numbers, int64_t number) {
  return static_cast<size_t>(std::upper_bound(numbers.begin() + 1, numbers.end(), number) - numbers.begin() - 1);
}

// J. Skilling, "Programming the Hilbert curve" (2004): afterwards, interleaving the ranks gives the place on Hilbert's
// curve. Each step runs over all the rows without a branch, so that it is vectorised.
void transpose_for_hilbert(uint16_t* ranks, size_t axes, int bits, size_t rows) {
  uint16_t* first = ranks;
  for (int bit = bits - 1; bit > 0; --bit) {
    const auto below = static_cast<uint16_t>((1U << bit) - 1);
    for (size_t row = 0; row < rows; ++row) first[row] ^= below & -((first[row] >> bit) & 1);
    for (size_t axis = 1; axis < axes; ++axis) {
      uint16_t* other = ranks + axis * Curve::kMostRows;
      for (size_t row = 0; row < rows; ++row) {
        const auto is_set = static_cast<uint16_t>(-((other[row] >> bit) & 1));
        const auto swapped = static_cast<uint16_t>((first[row] ^ other[row]) & below & ~is_set);
        first[row] ^= (below & is_set) | swapped;
        other[row] ^= swapped;
      }
    }
  }
  for (size_t axis = 1; axis < axes; ++axis) {
    uint16_t* other = ranks + axis * Curve::kMostRows;
    const uint16_t* previous = other - Curve::kMostRows;
    for (size_t row = 0; row < rows; ++row) other[row] ^= previous[row];
  }
  // Each bit becomes the parity of the last axis's bits above it.
  std::array<uint16_t, Curve::kMostRows> flips{};
  const uint16_t* last = ranks + (axes - 1) * Curve::kMostRows;
  for (size_t row = 0; row < rows; ++row) {
    auto flip = static_cast<uint16_t>(last[row] >> 1U);
    for (const unsigned shift : {1U, 2U, 4U, 8U}) flip ^= flip >> shift;
    flips[row] = flip;
  }
  for (size_t axis = 0; axis < axes; ++axis) {
    for (size_t row = 0; row < rows; ++row) ranks[axis * Curve::kMostRows + row] ^= flips[row];
  }
}

struct Piece {
  uint64_t start = 0;
  size_t samples = 0;
};

// Halves a box at the highest bit in which its places differ.
void halve(std::span<const uint64_t> places, uint64_t start, double most_samples, std::vector<Piece>& pieces) {
  if (static_cast<double>(places.size()) <= most_samples || places.front() == places.back()) {
    pieces.push_back({.start = start, .samples = places.size()});
    return;
  }
  const uint64_t middle = places.back() & ~(std::bit_floor(places.front() ^ places.back()) - 1);
  const auto lower = static_cast<size_t>(std::ranges::lower_bound(places, middle) - places.begin());
  halve(places.first(lower), start, most_samples, pieces);
  halve(places.subspan(lower), middle, most_samples, pieces);
}

}  // namespace

void KeySample::add(std::span<const KeyColumn> keys, size_t rows) {
  const std::scoped_lock lock(mutex_);
  for (size_t row = 0; row < rows; ++row) {
    const uint64_t draw = draw_for(static_cast<uint64_t>(++rows_seen_));
    if (draw > highest_draw_) continue;
    std::vector<Key>& sampled = rows_.emplace_back(Row{.draw = draw, .keys = std::vector<Key>(keys.size())}).keys;
    for (size_t i = 0; i < keys.size(); ++i) {
      sampled[i].is_valid = keys[i].is_valid(row);
      if (!sampled[i].is_valid) continue;
      sampled[i].holds_bytes = keys[i].holds_bytes();
      if (keys[i].holds_bytes()) {
        sampled[i].bytes = keys[i].bytes(row).substr(0, kMostSampledBytes);
      } else {
        sampled[i].number = keys[i].number(row);
      }
    }
    if (rows_.size() <= kMostSampledRows) continue;
    highest_draw_ /= 2;
    std::erase_if(rows_, [&](const Row& kept) { return kept.draw > highest_draw_; });
  }
}

Curve::Axis::Axis(const KeySample& sample, size_t key, int bits) {
  std::vector<std::pair<int64_t, std::string_view>> values;
  bool holds_bytes = false;
  for (const KeySample::Row& row : sample.rows()) {
    if (row.keys[key].is_valid) values.emplace_back(row.keys[key].number, row.keys[key].bytes);
    holds_bytes = holds_bytes || row.keys[key].holds_bytes;
  }
  std::ranges::sort(values);
  const size_t total = sample.rows().size();
  const size_t nulls = total - values.size();
  // A range has the rank of its middle, so a frequent value falls on the side of a cut where most of its rows belong.
  const auto rank_between = [&](size_t begin, size_t end) {
    return static_cast<uint16_t>(std::min(((begin + end) << bits) / (2 * total), (size_t{1} << bits) - 1));
  };
  rank_of_null_ = rank_between(0, nulls);
  if (values.empty()) values.emplace_back();

  const size_t step = std::max<size_t>(total >> bits, 1);
  for (size_t begin = 0, end = 0; begin < values.size(); begin = end) {
    const auto& last = values[std::min(begin + step, values.size()) - 1];
    const auto [same, after] = std::ranges::equal_range(values, last);
    // A frequent value gets a range of its own.
    const bool is_frequent = static_cast<size_t>(after - same) > step && last != values[begin];
    end = static_cast<size_t>((is_frequent ? same : after) - values.begin());
    ranks_.push_back(rank_between(nulls + begin, nulls + end));
    numbers_.push_back(values[begin].first);
    bytes_.emplace_back(values[begin].second);
  }
  if (!holds_bytes) return;
  shared_prefix_.assign(bytes_.front().begin(), std::ranges::mismatch(bytes_.front(), bytes_.back()).in1);
  for (size_t i = 0; i < bytes_.size(); ++i) numbers_[i] = abbreviate(bytes_[i]);
}

// The eight bytes after the shared prefix, as a number that never falls as the bytes rise.
int64_t Curve::Axis::abbreviate(std::string_view bytes) const {
  if (!bytes.starts_with(shared_prefix_))
    return bytes < shared_prefix_ ? std::numeric_limits<int64_t>::min() : std::numeric_limits<int64_t>::max();
  uint64_t word = 0;
  bytes.copy(reinterpret_cast<char*>(&word), sizeof word, shared_prefix_.size());
  return static_cast<int64_t>(__builtin_bswap64(word) ^ (uint64_t{1} << 63U));
}

uint16_t Curve::Axis::rank_of(int64_t number) const { return ranks_[last_up_to(numbers_, number)]; }

uint16_t Curve::Axis::rank_of(std::string_view bytes) const {
  const int64_t abbreviation = abbreviate(bytes);
  return ranks_[settle(last_up_to(numbers_, abbreviation), abbreviation, bytes)];
}

size_t Curve::Axis::settle(size_t last, int64_t abbreviation, std::string_view bytes) const {
  if (numbers_[last] != abbreviation || bytes_[last] <= bytes) return last;
  const auto above = std::upper_bound(bytes_.begin(), bytes_.begin() + static_cast<ptrdiff_t>(last), bytes);
  return static_cast<size_t>(std::max<ptrdiff_t>(above - bytes_.begin() - 1, 0));
}

// All the rows take each step of the binary search together, so that no load waits for another.
void Curve::Axis::rank(const KeyColumn& key, size_t rows, uint16_t* ranks) const {
  std::array<int64_t, kMostRows> numbers{};
  std::array<uint32_t, kMostRows> ranges{};
  for (size_t row = 0; row < rows; ++row) {
    if (key.is_valid(row)) numbers[row] = key.holds_bytes() ? abbreviate(key.bytes(row)) : key.number(row);
  }
  // The first step leaves a power of two, so that the others can shift. A choice would be compiled into a branch.
  const auto excess = static_cast<uint32_t>(numbers_.size() - std::bit_floor(numbers_.size()));
  const int64_t first_middle = numbers_[excess];
  for (size_t row = 0; row < rows; ++row) ranges[row] = first_middle <= numbers[row] ? excess : 0;
  for (int bit = static_cast<int>(std::bit_width(numbers_.size())) - 2; bit >= 0; --bit) {
    const int64_t* middles = numbers_.data() + (size_t{1} << bit);
    for (size_t row = 0; row < rows; ++row)
      ranges[row] += static_cast<uint32_t>(middles[ranges[row]] <= numbers[row]) << bit;
  }
  for (size_t row = 0; row < rows; ++row) {
    if (!key.is_valid(row)) {
      ranks[row] = rank_of_null_;
    } else {
      ranks[row] = ranks_[key.holds_bytes() ? settle(ranges[row], numbers[row], key.bytes(row)) : ranges[row]];
    }
  }
}

Curve::Curve(RowOrder::Curve kind, const KeySample& sample)
    : kind_(kind),
      rows_per_sample_(static_cast<double>(sample.rows_seen()) / static_cast<double>(sample.rows().size())) {
  const size_t axes = sample.rows().front().keys.size();
  bits_ = std::min(kMostRankBits, static_cast<int>(64 / axes));
  for (size_t key = 0; key < axes; ++key) axes_.emplace_back(sample, key, bits_);
  spread_.resize(size_t{1} << bits_);
  for (size_t rank = 1; rank < spread_.size(); ++rank) spread_[rank] = (spread_[rank / 2] << axes) | (rank % 2);

  sampled_places_.resize(sample.rows().size());
  std::vector<uint16_t> ranks(axes * kMostRows);
  for (size_t first = 0; first < sampled_places_.size(); first += kMostRows) {
    const size_t rows = std::min(kMostRows, sampled_places_.size() - first);
    for (size_t axis = 0; axis < axes; ++axis) {
      const Axis& ranked = axes_[axis];
      for (size_t row = 0; row < rows; ++row) {
        const Key& key = sample.rows()[first + row].keys[axis];
        ranks[axis * kMostRows + row] = !key.is_valid     ? ranked.rank_of_null()
                                        : key.holds_bytes ? ranked.rank_of(key.bytes)
                                                          : ranked.rank_of(key.number);
      }
    }
    interleave(ranks.data(), rows, &sampled_places_[first]);
  }
  std::ranges::sort(sampled_places_);
}

void Curve::interleave(uint16_t* ranks, size_t rows, uint64_t* places) const {
  if (kind_ == RowOrder::Curve::kHilbert) transpose_for_hilbert(ranks, axes_.size(), bits_, rows);
  std::fill_n(places, rows, 0);
  for (size_t axis = 0; axis < axes_.size(); ++axis) {
    for (size_t row = 0; row < rows; ++row) places[row] = (places[row] << 1U) | spread_[ranks[axis * kMostRows + row]];
  }
}

void Curve::place(std::span<const KeyColumn> keys, size_t rows, uint64_t* places) const {
  std::vector<uint16_t> ranks(axes_.size() * kMostRows);
  for (size_t axis = 0; axis < axes_.size(); ++axis) {
    axes_[axis].rank(keys[axis], rows, &ranks[axis * kMostRows]);
  }
  interleave(ranks.data(), rows, places);
}

std::vector<uint64_t> Curve::cuts(double most_rows) const {
  const double most_samples = most_rows / rows_per_sample_;
  std::vector<Piece> pieces;
  halve(sampled_places_, 0, most_samples, pieces);
  // Where keys go together, some boxes are nearly empty. They join a neighbour.
  const auto is_sliver = [&](size_t samples) { return static_cast<double>(samples) < most_samples / 4; };
  std::vector<uint64_t> starts;
  size_t open = pieces.front().samples;
  for (const Piece& piece : std::span(pieces).subspan(1)) {
    if ((is_sliver(open) || is_sliver(piece.samples)) && static_cast<double>(open + piece.samples) <= most_samples) {
      open += piece.samples;
    } else {
      starts.push_back(piece.start);
      open = piece.samples;
    }
  }
  return starts;
}

}  // namespace lakelet
