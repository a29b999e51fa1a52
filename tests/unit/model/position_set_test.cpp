#include "model/position_set.h"

#include <gtest/gtest.h>

#include <random>
#include <set>

#include "model/error.h"

namespace lakelet {
namespace {

TEST(PositionSet, SelectsAsAPlainSetDoes) {
  std::mt19937_64 random(1);
  constexpr int64_t kSpan = 20'000;
  // The positions straddle the boundary between two 32-bit bitmaps.
  constexpr int64_t kStart = (int64_t{1} << 32) - (kSpan / 2);
  for (const int draws : {0, 10, 3000, 60'000}) {
    PositionSet written;
    std::set<int64_t> expected;
    for (int i = 0; i < draws; ++i) {
      const int64_t position = kStart + static_cast<int64_t>(random() % kSpan);
      ASSERT_EQ(written.add(position), expected.insert(position).second);
    }
    const PositionSet set = PositionSet::deserialize(written.serialize());
    ASSERT_EQ(set.size(), std::ssize(expected));
    for (int64_t first = kStart - 100; first < kStart + kSpan; first += 1777) {
      const size_t count = random() % 2049;
      std::vector<uint32_t> present;
      std::vector<uint32_t> absent;
      for (uint32_t i = 0; i < count; ++i) (expected.contains(first + i) ? present : absent).push_back(i);
      std::vector<uint32_t> offsets(count);
      EXPECT_EQ(std::vector(offsets.data(), offsets.data() + set.select_present(first, count, offsets.data())),
                present);
      EXPECT_EQ(std::vector(offsets.data(), offsets.data() + set.select_absent(first, count, offsets.data())), absent);
    }
  }
}

TEST(PositionSet, CopiesAreIndependent) {
  PositionSet small;
  small.add(1);
  PositionSet large = small;
  large.add(9);
  EXPECT_FALSE(small.contains(9));
  large.remove_all(small);
  EXPECT_FALSE(large.contains(1));
  small.add_all(large);
  EXPECT_EQ(small.size(), 2);
  EXPECT_EQ(small.highest(), 9);
}

TEST(PositionSet, RefusesDamagedBytes) {
  PositionSet set;
  for (const int64_t position : {3, 500, 900}) set.add(position);
  const std::string bytes = set.serialize();
  for (size_t size = 0; size < bytes.size(); ++size)
    EXPECT_THROW(PositionSet::deserialize(bytes.substr(0, size)), Error);
  EXPECT_THROW(PositionSet::deserialize(bytes + "x"), Error);
  std::string out_of_order = bytes;
  out_of_order.back() = '\0';
  EXPECT_THROW(PositionSet::deserialize(out_of_order), Error);
}

}  // namespace
}  // namespace lakelet
