#pragma once

#include <cstdint>

#include "model/file_slice.h"

namespace lakelet {

// Of the base file and the logs.
inline int64_t stored_bytes(const FileSlice& file) {
  int64_t bytes = file.base.size_bytes;
  for (const DataFile& log : file.logs) bytes += log.size_bytes;
  return bytes;
}

}  // namespace lakelet
