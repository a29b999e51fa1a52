#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/file_slice.h"
#include "storage/object_store.h"
#include "table/index/definition.h"
#include "table/index/sought_keys.h"

namespace lakelet::index {

class Cache;

// One index of one data file: where it lies, and what it must say of itself.
struct Target {
  Target(const std::string& location, const DataFile& file, const Definition& index);

  std::string path;
  std::string identity;
  std::optional<int64_t> rows;
  bool carries_values;
};

// The physical rows of a data file, deleted ones included, that have one of the sought keys.
struct Found {
  enum class Outcome : uint8_t {
    kFound,
    kMissing,  // or out of reach
    kDamaged,  // or another file's
    kTooMany,
  };
  struct Row {
    int64_t position;
    uint32_t key;  // its place among the sought keys
    uint32_t carried_bytes;
    uint64_t carried_start;
  };

  Outcome outcome = Outcome::kFound;  // the rest counts only with kFound
  int64_t file_rows = 0;
  std::vector<Row> rows{};  // by position
  std::string carried{};
};

// Reads and verifies only the pages and buckets that the keys lead to. Up to `threads` threads share many keys in a
// local index. Thread-safe.
Found search(ObjectStore& store, Cache& cache, const Target& target, const SoughtKeys& keys, size_t most_rows,
             size_t threads = 1);

// Reads and verifies all of it. Throws if the store fails.
bool is_sound(ObjectStore& store, const Target& target);

}  // namespace lakelet::index
