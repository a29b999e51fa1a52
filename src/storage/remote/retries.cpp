#include "storage/remote/retries.h"

#include <algorithm>

namespace lakelet::remote {
namespace {

using namespace std::chrono_literals;

constexpr int kMostFailures = 10;
constexpr int kMostFailuresToConnect = 5;
constexpr auto kRetryWindow = 10s;
constexpr std::chrono::microseconds kFirstBackOff = 50ms;
constexpr std::chrono::microseconds kLongestBackOff = 2s;

}  // namespace

bool Retries::count_failure(bool was_sent) { return ++failures_ < (was_sent ? kMostFailures : kMostFailuresToConnect); }

bool Retries::back_off() {
  if (!deadline_) deadline_ = environment_.now() + kRetryWindow;
  if (environment_.now() > *deadline_) return false;
  const std::chrono::microseconds half = std::min(kFirstBackOff * (1 << (failures_ - 1)), kLongestBackOff) / 2;
  environment_.sleep(half + std::chrono::microseconds(environment_.random() % static_cast<uint64_t>(half.count())));
  return true;
}

}  // namespace lakelet::remote
