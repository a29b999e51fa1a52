#pragma once

#include <arrow/result.h>

#include <utility>

#include "lakelet/error.h"

namespace lakelet::server {

inline void check(const arrow::Status& status) {
  if (!status.ok()) throw Error(status.IsIOError() ? ErrorKind::kUnavailable : ErrorKind::kInvalid, status.message());
}

template <typename T>
T checked(arrow::Result<T> result) {
  check(result.status());
  return std::move(result).ValueUnsafe();
}

}  // namespace lakelet::server
