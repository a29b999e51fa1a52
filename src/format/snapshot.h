#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "model/change.h"
#include "model/file_slice.h"
#include "model/predicate.h"
#include "model/table_metadata.h"

namespace lakelet {

struct FileQuery {
  Predicate filter{};
  // Statistics cost time and memory, so files carry only those of these fields and of the filter's.
  std::vector<FieldId> statistics{};
};

struct FileListing {
  std::vector<FileSlice> files{};  // those that might match, oldest first
  int64_t skipped = 0;
};

// One version of a table. Immutable and thread-safe; it may load its files lazily.
class Snapshot {
 public:
  virtual ~Snapshot() = default;

  virtual Version version() const = 0;
  virtual std::shared_ptr<const TableMetadata> metadata() const = 0;
  virtual FileListing files(const FileQuery& query) const = 0;
  virtual ApplicationPositions application_positions() const = 0;

  std::optional<int64_t> application_position(std::string_view id) const {
    const ApplicationPositions positions = application_positions();
    const auto found = positions.find(id);
    return found == positions.end() ? std::nullopt : std::optional(found->second);
  }
};

using SnapshotPtr = std::shared_ptr<const Snapshot>;

}  // namespace lakelet
