#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "storage/object_store.h"

namespace lakelet::parquet::sparse {

// Numbered as in parquet.thrift. A file may have others.
inline constexpr int64_t kBoolean = 0, kInt32 = 1, kInt64 = 2, kInt96 = 3, kFloat = 4, kDouble = 5, kByteArray = 6,
                         kFixedBytes = 7;

struct StoredNode {
  std::string name{};
  std::optional<int64_t> physical_type{};  // of a leaf
  uint64_t value_bytes = 0;                // in a plain page; 0 for booleans and byte arrays
  bool is_repeated = false;
  // Whether an annotation makes its values anything but signed integers or text.
  bool has_other_meaning = false;
  uint32_t definition = 0;  // the level at which it is there
  uint32_t repetition = 0;
  size_t leaf = 0;  // its place among a row group's chunks
  std::vector<StoredNode> children{};
};

struct StoredChunk {
  int64_t codec = 0;
  int64_t entries = 0;  // values and NULLs
  int64_t start = 0;
  int64_t size_bytes = 0;
};

struct StoredGroup {
  int64_t rows = 0;
  std::vector<StoredChunk> chunks{};  // one for each leaf, all inside the file
};

// What a footer says of where things lie.
struct Layout {
  StoredNode root{};
  std::vector<StoredGroup> groups{};
  int64_t rows = 0;
  std::string footer_without_groups{};
};

Layout read_layout(ObjectReader& file);

}  // namespace lakelet::parquet::sparse
