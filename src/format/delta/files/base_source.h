#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>

#include "format/delta/files/file_block.h"

namespace lakelet::delta {

// Is given a file's `partition_values`.
using PartitionTest = std::function<bool(std::string_view)>;

// Where the base of a FileSet is stored. It gives only add actions. Not thread-safe.
class BaseSource {
 public:
  struct Part {
    FileBlockPtr block{};
    int64_t files_of_whole = 0;
  };

  virtual ~BaseSource() = default;

  virtual FileBlock read_all() = 0;
  // The files of the wanted partitions, in order, and perhaps others. nullopt where it is better to read all.
  virtual std::optional<Part> read_part(const PartitionTest& wants) = 0;
  // Whether a part has been read of something that is no longer there.
  virtual bool has_vanished() const = 0;
};

}  // namespace lakelet::delta
