#pragma once

#include <memory>

#include "format/slice_logs.h"

namespace lakelet {

// Logs whose records each replace a row that the base file has, and that no block before them has deleted. So their
// deletes alone tell which keys the slice has.
class UpdatingLogs : public SliceLogs {
 public:
  virtual std::shared_ptr<SliceLogs> only_deletes() const = 0;
};

}  // namespace lakelet
