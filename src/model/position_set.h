#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace lakelet {

// A set of physical row positions in one file, as a compressed bitmap. Const methods are thread-safe.
class PositionSet {
 public:
  PositionSet();
  PositionSet(const PositionSet& other);
  PositionSet(PositionSet&& other) noexcept;
  PositionSet& operator=(const PositionSet& other);
  PositionSet& operator=(PositionSet&& other) noexcept;
  ~PositionSet();

  // False if it was there already.
  bool add(int64_t position);
  void add_all(const PositionSet& other);
  void remove_all(const PositionSet& other);

  int64_t size() const;
  bool empty() const;
  bool contains(int64_t position) const;
  // The set is not empty.
  int64_t highest() const;

  // Write the offsets i in [0, count) for which first + i is in the set, or is not, and return how many they wrote.
  size_t select_present(int64_t first, size_t count, uint32_t* offsets) const;
  size_t select_absent(int64_t first, size_t count, uint32_t* offsets) const;

  // Roaring's portable 64-bit layout, which the deletion vectors of Delta and Iceberg share.
  std::string serialize() const;
  // Throws kCorrupt.
  static PositionSet deserialize(std::string_view bytes);

 private:
  struct Bitmap;
  std::unique_ptr<Bitmap> bitmap_;
};

}  // namespace lakelet
