#pragma once

#include <chrono>
#include <cstdint>

namespace lakelet::ingest {

using Clock = std::chrono::steady_clock;

// From 1970.
inline int64_t now_micros() {
  return std::chrono::floor<std::chrono::microseconds>(std::chrono::system_clock::now().time_since_epoch()).count();
}

}  // namespace lakelet::ingest
