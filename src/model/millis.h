#pragma once

#include <chrono>
#include <cstdint>

#include "model/environment.h"

// Times as the formats store them: in milliseconds since 1970.
namespace lakelet {

inline int64_t to_millis(Timestamp time) {
  return std::chrono::floor<std::chrono::milliseconds>(time.time_since_epoch()).count();
}

inline Timestamp from_millis(int64_t millis) { return Timestamp(std::chrono::milliseconds(millis)); }

}  // namespace lakelet
