#pragma once

#include <algorithm>
#include <bit>
#include <duckdb/common/types/string_type.hpp>
#include <duckdb/storage/arena_allocator.hpp>
#include <vector>

namespace lakelet::engine {

// Numbers keys in the order in which they first come. Lookups are thread-safe.
class KeyTable {
 public:
  static constexpr uint32_t kAbsent = UINT32_MAX;

  KeyTable(duckdb::Allocator& allocator, size_t expected_keys)
      : arena_(allocator), slots_(std::bit_ceil(std::max(kFirstSlots, expected_keys))) {}

  // The low half of the hash places the key, so the high half is the caller's to partition by.
  uint32_t find(const duckdb::string_t& key, uint64_t hash) const { return slots_[place_of(key, hash)].number; }
  uint32_t add(const duckdb::string_t& key, uint64_t hash);
  void prefetch(uint64_t hash) const { __builtin_prefetch(&slots_[hash & (slots_.size() - 1)]); }
  // Once the slot has arrived.
  void prefetch_key(uint64_t hash) const {
    const Slot& slot = slots_[hash & (slots_.size() - 1)];
    if (slot.number != kAbsent && slot.hash == static_cast<uint32_t>(hash)) __builtin_prefetch(&keys_[slot.number]);
  }
  // A copy that lives as long as the table.
  duckdb::string_t keep(const duckdb::string_t& bytes);

 private:
  static constexpr size_t kFirstSlots = 4096;

  struct Slot {
    uint32_t hash = 0;
    uint32_t number = kAbsent;
  };

  size_t place_of(const duckdb::string_t& key, uint64_t hash) const {
    const size_t mask = slots_.size() - 1;
    for (size_t place = hash & mask;; place = (place + 1) & mask) {
      const Slot& slot = slots_[place];
      if (slot.number == kAbsent || (slot.hash == static_cast<uint32_t>(hash) && keys_[slot.number] == key))
        return place;
    }
  }
  void grow();

  duckdb::ArenaAllocator arena_;
  std::vector<duckdb::string_t> keys_;
  std::vector<Slot> slots_;  // a power of two, and at least half are free
};

}  // namespace lakelet::engine
