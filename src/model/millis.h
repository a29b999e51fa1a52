#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>

#include "model/environment.h"

// Times as the formats store them: in milliseconds since 1970.
namespace lakelet {

inline int64_t to_millis(Timestamp time) {
  return std::chrono::floor<std::chrono::milliseconds>(time.time_since_epoch()).count();
}

// A file may state any number. The sum of two results does not overflow.
inline std::chrono::microseconds duration_from_millis(int64_t millis) {
  constexpr int64_t kMostMillis = INT64_MAX / 2000;
  return std::chrono::milliseconds(std::clamp(millis, -kMostMillis, kMostMillis));
}

inline Timestamp from_millis(int64_t millis) { return Timestamp(duration_from_millis(millis)); }

}  // namespace lakelet
