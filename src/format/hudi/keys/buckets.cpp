#include "format/hudi/keys/buckets.h"

#include <algorithm>
#include <numeric>

#include "format/hudi/keys/java_text.h"
#include "format/hudi/text_parts.h"

namespace lakelet::hudi {
namespace {

constexpr size_t kBucketDigits = 8;
constexpr size_t kNone = std::string_view::npos;

// A value may hold both marks, so Hudi ends it at the last comma before the first colon that follows a comma.
size_t end_of_value(std::string_view key, size_t start) {
  const size_t colon = key.find(':', key.find(',', start));
  return colon == kNone ? key.size() : key.rfind(',', colon);
}

// Java's hash of the list of the fields' values. It takes them out of the key's text, and failing that takes all of it.
int64_t hash_of(std::string_view key, const std::vector<std::string>& fields) {
  uint32_t hash = 1;
  bool has_values = false;
  const bool has_parts = key.find(',') != kNone;
  for (size_t start = 0, colon = 0; has_parts && (colon = key.find(':', start)) != kNone;) {
    const size_t end = end_of_value(key, colon);
    if (std::ranges::find(fields, key.substr(start, colon - start)) != fields.end()) {
      const std::string_view value = key.substr(colon + 1, end - colon - 1);
      hash = (31 * hash) + (value == "__null__" || value == "__empty__" ? 0 : java_hash(value));
      has_values = true;
    }
    start = end + 1;
  }
  return (has_values ? hash : 31 + java_hash(key)) & INT32_MAX;
}

// Each key's hash lies a multiple of the count away from its bucket.
std::vector<int32_t> counts_that_fit(std::span<const StoredKey> keys, const std::vector<std::string>& fields,
                                     int32_t highest_bucket) {
  int64_t multiple = 0;
  for (const StoredKey& stored : keys)
    multiple = std::gcd(multiple, hash_of(stored.key, fields) - bucket_in_name(stored.group).value());
  if (multiple == 0) return {highest_bucket + 1, highest_bucket + 2};  // as does any other
  std::vector<int32_t> counts;
  for (int64_t factor = 1; factor * factor <= multiple; ++factor) {
    if (multiple % factor != 0) continue;
    if (factor > highest_bucket) counts.push_back(static_cast<int32_t>(factor));
    if (const int64_t other = multiple / factor; other != factor && other > highest_bucket)
      counts.push_back(static_cast<int32_t>(other));
  }
  return counts;
}

}  // namespace

int32_t Buckets::of_key(std::string_view key) const {
  return static_cast<int32_t>(hash_of(key, hashed_fields) % count);
}

std::optional<int32_t> bucket_in_name(std::string_view group) {
  if (group.size() < kBucketDigits || group.find_first_not_of("0123456789") < kBucketDigits) return std::nullopt;
  return static_cast<int32_t>(parse_integer(group.substr(0, kBucketDigits)).value());
}

bool are_named_as_buckets(std::span<const FileSlice> slices) {
  const auto is_bucket = [](const FileSlice& slice) {
    return slice.group.starts_with("0000") && bucket_in_name(slice.group);
  };
  return !slices.empty() && std::ranges::all_of(slices, is_bucket);
}

std::optional<Buckets> infer_buckets(std::span<const FileSlice> slices, std::span<const StoredKey> keys,
                                     const std::vector<std::string>& key_fields) {
  int32_t highest = 0;
  for (const FileSlice& slice : slices) highest = std::max(highest, bucket_in_name(slice.group).value());
  std::vector<std::vector<std::string>> choices{key_fields};
  for (size_t i = 0; key_fields.size() > 1 && i < key_fields.size(); ++i) choices.push_back({key_fields[i]});
  std::optional<Buckets> found;
  for (const std::vector<std::string>& fields : choices) {
    for (const int32_t count : counts_that_fit(keys, fields, highest)) {
      if (found && (found->count != 1 || count != 1)) return std::nullopt;
      found = {.count = count, .hashed_fields = fields};
    }
  }
  return found;
}

}  // namespace lakelet::hudi
