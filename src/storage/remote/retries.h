#pragma once

#include <optional>

#include "model/environment.h"

namespace lakelet::remote {

inline constexpr long kConnectTimeoutMs = 4'000;
inline constexpr long kStallTimeoutMs = 15'000;

// When one call to a store is tried again.
class Retries {
 public:
  explicit Retries(Environment& environment) : environment_(environment) {}

  // False if that was the last try. A server that takes no connection gets fewer.
  bool count_failure(bool was_sent);
  int failures() const { return failures_; }
  // Sleeps before the next try, or is false if the time for tries is over.
  bool back_off();

 private:
  Environment& environment_;
  int failures_ = 0;
  std::optional<Timestamp> deadline_;
};

}  // namespace lakelet::remote
