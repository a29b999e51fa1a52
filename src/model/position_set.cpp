#include "model/position_set.h"

#include <roaring/roaring64.h>

#include <algorithm>
#include <array>
#include <limits>
#include <new>

#include "model/error.h"

namespace lakelet {
namespace {

using namespace roaring::api;

template <typename T>
T* allocated(T* pointer) {
  if (pointer == nullptr) throw std::bad_alloc();
  return pointer;
}

// Visits, in order, the offsets i in [0, count) for which first + i is in the bitmap.
template <typename Visit>
void for_each_offset(const roaring64_bitmap_t* bits, uint64_t first, size_t count, Visit visit) {
  uint64_t remaining = count == 0 ? 0 : roaring64_bitmap_range_cardinality(bits, first, first + count);
  if (remaining == 0) return;
  const std::unique_ptr<roaring64_iterator_t, decltype(&roaring64_iterator_free)> iterator(
      allocated(roaring64_iterator_create(bits)), roaring64_iterator_free);
  roaring64_iterator_move_equalorlarger(iterator.get(), first);
  std::array<uint64_t, 256> positions;
  while (remaining > 0) {
    const uint64_t wanted = std::min<uint64_t>(remaining, positions.size());
    roaring64_iterator_read(iterator.get(), positions.data(), wanted);
    for (uint64_t i = 0; i < wanted; ++i) visit(static_cast<uint32_t>(positions[i] - first));
    remaining -= wanted;
  }
}

[[noreturn]] void fail_damaged(std::string_view cause) {
  fail(ErrorKind::kCorrupt, "A bitmap of deleted rows is damaged: {}.", cause);
}

}  // namespace

struct PositionSet::Bitmap {
  explicit Bitmap(roaring64_bitmap_t* owned) : bits(allocated(owned)) {}
  Bitmap(const Bitmap&) = delete;
  Bitmap& operator=(const Bitmap&) = delete;
  ~Bitmap() { roaring64_bitmap_free(bits); }

  roaring64_bitmap_t* bits;
};

PositionSet::PositionSet() : bitmap_(std::make_unique<Bitmap>(roaring64_bitmap_create())) {}
PositionSet::PositionSet(const PositionSet& other)
    : bitmap_(std::make_unique<Bitmap>(roaring64_bitmap_copy(other.bitmap_->bits))) {}
PositionSet::PositionSet(PositionSet&& other) noexcept = default;
PositionSet& PositionSet::operator=(PositionSet&& other) noexcept = default;
PositionSet::~PositionSet() = default;

PositionSet& PositionSet::operator=(const PositionSet& other) {
  if (this != &other) *this = PositionSet(other);
  return *this;
}

bool PositionSet::add(int64_t position) {
  return roaring64_bitmap_add_checked(bitmap_->bits, static_cast<uint64_t>(position));
}

void PositionSet::add_all(const PositionSet& other) { roaring64_bitmap_or_inplace(bitmap_->bits, other.bitmap_->bits); }

void PositionSet::remove_all(const PositionSet& other) {
  bitmap_ = std::make_unique<Bitmap>(roaring64_bitmap_andnot(bitmap_->bits, other.bitmap_->bits));
}

int64_t PositionSet::size() const { return static_cast<int64_t>(roaring64_bitmap_get_cardinality(bitmap_->bits)); }

bool PositionSet::empty() const { return roaring64_bitmap_is_empty(bitmap_->bits); }

bool PositionSet::contains(int64_t position) const {
  return roaring64_bitmap_contains(bitmap_->bits, static_cast<uint64_t>(position));
}

int64_t PositionSet::highest() const { return static_cast<int64_t>(roaring64_bitmap_maximum(bitmap_->bits)); }

size_t PositionSet::select_present(int64_t first, size_t count, uint32_t* offsets) const {
  uint32_t* out = offsets;
  for_each_offset(bitmap_->bits, static_cast<uint64_t>(first), count, [&](uint32_t offset) { *out++ = offset; });
  return static_cast<size_t>(out - offsets);
}

size_t PositionSet::select_absent(int64_t first, size_t count, uint32_t* offsets) const {
  uint32_t* out = offsets;
  uint32_t next = 0;
  const auto fill_up_to = [&](uint32_t end) {
    for (uint32_t offset = next; offset < end; ++offset) *out++ = offset;
    next = end + 1;
  };
  for_each_offset(bitmap_->bits, static_cast<uint64_t>(first), count, fill_up_to);
  fill_up_to(static_cast<uint32_t>(count));
  return static_cast<size_t>(out - offsets);
}

std::string PositionSet::serialize() const {
  const Bitmap packed(roaring64_bitmap_copy(bitmap_->bits));
  roaring64_bitmap_run_optimize(packed.bits);
  std::string bytes(roaring64_bitmap_portable_size_in_bytes(packed.bits), '\0');
  roaring64_bitmap_portable_serialize(packed.bits, bytes.data());
  return bytes;
}

PositionSet PositionSet::deserialize(std::string_view bytes) {
  if (bytes.empty() || roaring64_bitmap_portable_deserialize_size(bytes.data(), bytes.size()) != bytes.size()) {
    fail_damaged("its length does not fit its content");
  }
  roaring64_bitmap_t* bits = roaring64_bitmap_portable_deserialize_safe(bytes.data(), bytes.size());
  if (bits == nullptr) fail_damaged("it cannot be decoded");
  PositionSet result;
  result.bitmap_ = std::make_unique<Bitmap>(bits);
  const char* reason = nullptr;
  if (!roaring64_bitmap_internal_validate(bits, &reason))
    fail_damaged(reason != nullptr ? reason : "it is inconsistent");
  if (roaring64_bitmap_maximum(bits) > uint64_t{std::numeric_limits<int64_t>::max()}) {
    fail_damaged("it holds a negative position");
  }
  return result;
}

}  // namespace lakelet
