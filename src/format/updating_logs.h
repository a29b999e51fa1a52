#pragma once

#include <memory>
#include <vector>

#include "format/slice_logs.h"

namespace lakelet {

// Logs whose records each replace a row that the base file has, and that no block before them has deleted. So their
// deletes alone tell which keys the slice has.
class UpdatingLogs : public SliceLogs {
 public:
  virtual std::shared_ptr<SliceLogs> only_deletes() const = 0;
  // Columns that tell the same records apart as the rule's key does, and are cheaper to read. Often there are none.
  virtual const std::vector<Field>& integer_key() const = 0;
};

}  // namespace lakelet
