#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/file_groups.h"

// The simple bucket index: a hash of the record key picks one of a partition's file groups.
namespace lakelet::hudi {

inline constexpr const char* kIndexType = "hoodie.index.type";
inline constexpr const char* kBucketCount = "hoodie.bucket.index.num.buckets";
inline constexpr const char* kBucketFields = "hoodie.bucket.index.hash.field";
inline constexpr int64_t kUsualBuckets = 256;

struct Buckets {
  int32_t count = 0;
  std::vector<std::string> hashed_fields{};  // some of the record key's

  int32_t of_key(std::string_view key) const;
};

// A bucket's number stands in the place of the first eight digits of its group's UUID.
std::optional<int32_t> bucket_in_name(std::string_view group);
// Whether there are groups, and their names would hardly be chance.
bool are_named_as_buckets(std::span<const FileSlice> slices);

// The only buckets that could have put `keys` into their groups, or nullopt if there are none or several.
std::optional<Buckets> infer_buckets(std::span<const FileSlice> slices, std::span<const StoredKey> keys,
                                     const std::vector<std::string>& key_fields);

}  // namespace lakelet::hudi
