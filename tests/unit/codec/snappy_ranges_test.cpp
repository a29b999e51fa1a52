#include "codec/snappy_ranges.h"

#include <gtest/gtest.h>

#include <random>

#include "codec/compression.h"
#include "model/error.h"

namespace lakelet {
namespace {

// Stretches of small numbers, of counting ones, of noise and of zeros, which make every kind of element.
std::string mixed_bytes(std::mt19937_64& random, size_t size) {
  std::string bytes;
  while (bytes.size() < size) {
    const uint64_t kind = random() % 4;
    for (uint64_t left = random() % 6000; left > 0; --left) {
      const uint64_t value = kind == 0 ? random() % 1'000'000 : kind == 1 ? bytes.size() : kind == 2 ? random() : 0;
      bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
    }
  }
  bytes.resize(size);
  return bytes;
}

SnappyRanges ranges_of(std::string_view stored, size_t most_bytes) {
  return {[stored](size_t offset, std::span<char> bytes) {
            ASSERT_EQ(stored.copy(bytes.data(), bytes.size(), offset), bytes.size());
          },
          stored.size(), most_bytes};
}

TEST(SnappyRanges, GivesAnyStretch) {
  std::mt19937_64 random(1);  // NOLINT(cert-msc*, bugprone-random-generator-seed)
  for (int round = 0; round < 30; ++round) {
    const std::string bytes = mixed_bytes(random, round < 3 ? round : random() % 400'000);
    const std::string stored = compress(Packing::kSnappy, bytes);
    SnappyRanges ranges = ranges_of(stored, bytes.size());
    for (int i = 0; i < 30; ++i) {
      const size_t offset = random() % (bytes.size() + 1);
      const size_t size = std::min<size_t>(random() % (i % 10 == 9 ? 100'000 : 16), bytes.size() - offset);
      ASSERT_TRUE(ranges.at(offset, size) == std::string_view(bytes).substr(offset, size)) << round << ' ' << offset;
    }
    EXPECT_THROW(ranges.at(bytes.size(), 1), Error);
  }
}

TEST(SnappyRanges, FollowsCopiesFromAnEarlierBlock) {
  // 2^17 bytes: a literal of four, and then copies from four bytes back.
  std::string stored =
      "\x80\x80\x08\x0c"
      "abcd";
  const auto copy = [&](int length) { stored += {static_cast<char>(((length - 1) << 2) | 2), 4, 0}; };
  copy(60);
  for (int i = 1; i < 2048; ++i) copy(64);
  SnappyRanges ranges = ranges_of(stored, 1 << 17);
  EXPECT_EQ(ranges.at(100'001, 5), "bcdab");
  EXPECT_EQ(ranges.at(2, 3), "cda");
}

TEST(SnappyRanges, RefusesDamageOrStaysInsideItsBuffers) {
  std::mt19937_64 random(2);  // NOLINT(cert-msc*, bugprone-random-generator-seed)
  const std::string stored = compress(Packing::kSnappy, mixed_bytes(random, 200'000));
  EXPECT_THROW(ranges_of(stored, 199'999), Error);
  for (size_t size = 0; size < stored.size(); size += 997)
    EXPECT_THROW(ranges_of(std::string_view(stored).substr(0, size), 200'000).at(199'999, 1), Error) << size;
  for (int round = 0; round < 200; ++round) {
    std::string damaged = stored;
    damaged[random() % damaged.size()] = static_cast<char>(random());
    try {
      EXPECT_EQ(ranges_of(damaged, 200'000).at(random() % 199'000, 8).size(), 8U);
    } catch (const Error& error) {
      EXPECT_EQ(error.kind(), ErrorKind::kCorrupt);
    }
  }
}

}  // namespace
}  // namespace lakelet
