#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory_resource>
#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

#include "model/column_view.h"
#include "model/scalar.h"

namespace lakelet::parquet {

// A value's place in its chunk's dictionary.
using Code = uint16_t;
constexpr Code kNoCode = 0xFFFF;

// Numbers distinct values in order of first appearance, up to kNoCode of them. Values are the same when their bits
// are, so 0.0 is not -0.0 and a NaN equals itself. It owns the strings in it.
template <typename T>
class Dictionary {
 public:
  std::span<const T> values() const { return values_; }
  size_t memory_bytes() const { return values_.size() * sizeof(T) + table_.size() * sizeof(Code) + text_bytes_; }

  [[gnu::always_inline]] Code code_of(const T& value) {
    size_t bucket = hash(value) >> shift_;
    for (Code code = table_[bucket]; code != kNoCode; code = table_[bucket]) {
      if (same(values_[code], value)) [[likely]] {
        return code;
      }
      bucket = (bucket + 1) & mask_;
    }
    return add(value, bucket);
  }

 private:
  static constexpr bool kIsString = std::is_same_v<T, StringRef>;
  static constexpr size_t kFirstBuckets = 64;
  // A sparse table, because a collision costs a mispredicted branch on every row of the value.
  static constexpr size_t kBucketsPerValue = 4;
  // 2^64 over the golden ratio, which spreads a range of integers with almost no collision.
  static constexpr uint64_t kMultiplier = 0x9E3779B97F4A7C15;

  static auto words_of(const T& value) {
    using Word = std::conditional_t<sizeof(T) == sizeof(uint32_t), uint32_t, uint64_t>;
    return std::bit_cast<std::array<Word, sizeof(T) / sizeof(Word)>>(value);
  }

  static uint64_t word_at(const char* bytes) {
    uint64_t word = 0;
    std::memcpy(&word, bytes, sizeof word);
    return word;
  }

  static uint64_t mix(uint64_t mixed, uint64_t word) {
    return (std::rotl(mixed, 32) ^ word ^ (word >> 32)) * kMultiplier;
  }

  // These two take texts of a word or more, whose last word overlaps the one before. A library call would cost more
  // than the few words that most have.
  static uint64_t hash_long(std::string_view text) {
    const size_t last = text.size() - sizeof(uint64_t);
    uint64_t mixed = text.size();
    for (size_t at = 0; at < last; at += sizeof(uint64_t)) mixed = mix(mixed, word_at(text.data() + at));
    return mix(mix(mixed, word_at(text.data() + last)), 0);
  }

  static bool same_long(const char* left, const char* right, size_t size) {
    const size_t last = size - sizeof(uint64_t);
    uint64_t differences = word_at(left + last) ^ word_at(right + last);
    for (size_t at = 0; at < last && differences == 0; at += sizeof(uint64_t))
      differences = word_at(left + at) ^ word_at(right + at);
    return differences == 0;
  }

  [[gnu::always_inline]] static uint64_t hash(const T& value) {
    if constexpr (kIsString) {
      if (value.size() > StringRef::kInlineBytes) return hash_long(value.view());
    }
    uint64_t mixed = 0;
    for (const uint64_t word : words_of(value)) mixed = mix(mixed, word);
    return mixed;
  }

  [[gnu::always_inline]] static bool same(const T& left, const T& right) {
    const auto left_words = words_of(left);
    const auto right_words = words_of(right);
    if (left_words.front() != right_words.front()) return false;
    if (left_words.back() == right_words.back()) return true;
    if constexpr (kIsString)
      return left.size() > StringRef::kInlineBytes && same_long(left.data(), right.data(), left.size());
    return false;
  }

  [[gnu::noinline]] Code add(T value, size_t bucket) {
    if constexpr (kIsString) {
      if (value.size() > StringRef::kInlineBytes) {
        auto* copy = static_cast<char*>(text_.allocate(value.size(), 1));
        value = StringRef({copy, value.view().copy(copy, value.size())});
        text_bytes_ += value.size();
      }
    }
    const auto code = static_cast<Code>(values_.size());
    table_[bucket] = code;
    if (values_.empty()) values_.reserve(kFirstBuckets / kBucketsPerValue);
    values_.push_back(value);
    if (values_.size() * kBucketsPerValue > table_.size()) grow();
    return code;
  }

  void grow() {
    table_.assign(table_.size() * 4, kNoCode);
    mask_ = table_.size() - 1;
    shift_ = std::countl_zero(mask_);
    for (size_t code = 0; code < values_.size(); ++code) {
      size_t bucket = hash(values_[code]) >> shift_;
      while (table_[bucket] != kNoCode) bucket = (bucket + 1) & mask_;
      table_[bucket] = static_cast<Code>(code);
    }
  }

  std::vector<T> values_;
  std::vector<Code> table_ = std::vector<Code>(kFirstBuckets, kNoCode);
  uint64_t mask_ = kFirstBuckets - 1;
  int shift_ = std::countl_zero(mask_);
  std::pmr::monotonic_buffer_resource text_{std::pmr::new_delete_resource()};
  size_t text_bytes_ = 0;
};

}  // namespace lakelet::parquet
