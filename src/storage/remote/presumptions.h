#pragma once

#include <functional>
#include <future>
#include <map>
#include <mutex>
#include <string>
#include <utility>

namespace lakelet::remote {

// What some work takes for granted while the store is still being asked. Nothing that it made may be shown or kept
// until settle() has said yes. Thread-safe.
class Presumptions {
 public:
  // `on_failure` runs on a check's thread, and never after settle() has returned.
  explicit Presumptions(std::function<void()> on_failure = [] {}) : on_failure_(std::move(on_failure)) {}

  // Starts the check of a claim, unless it has begun. A check that throws has failed. False if no more can be
  // presumed, so that the caller must wait for the store.
  bool presume(const std::string& claim, std::function<bool()> check);
  // Takes no more, and waits to say whether all held.
  bool settle();

 private:
  std::function<void()> on_failure_;
  std::mutex mutex_;
  bool is_closed_ = false;
  std::map<std::string, std::shared_future<bool>> checks_;
};

}  // namespace lakelet::remote
