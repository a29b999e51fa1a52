#include "storage/remote/presumptions.h"

#include <system_error>

namespace lakelet::remote {
namespace {

constexpr size_t kMostChecks = 256;  // each has a thread

bool passes(const std::function<bool()>& check) {
  try {
    return check();
  } catch (const std::exception&) {
    return false;  // The work is done again without presuming, and then hears why.
  }
}

}  // namespace

bool Presumptions::presume(const std::string& claim, std::function<bool()> check) {
  const std::scoped_lock lock(mutex_);
  if (is_closed_) return false;
  if (checks_.contains(claim)) return true;
  if (checks_.size() == kMostChecks) return false;
  auto verdict = [this, check = std::move(check)] {
    const bool holds = passes(check);
    if (!holds) on_failure_();
    return holds;
  };
  try {
    checks_.emplace(claim, std::async(std::launch::async, std::move(verdict)));
  } catch (const std::system_error&) {
    return false;
  }
  return true;
}

bool Presumptions::settle() {
  {
    const std::scoped_lock lock(mutex_);
    is_closed_ = true;
  }
  bool all_hold = true;
  for (const auto& [claim, verdict] : checks_) all_hold = verdict.get() && all_hold;
  return all_hold;
}

}  // namespace lakelet::remote
