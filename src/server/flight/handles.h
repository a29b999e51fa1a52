#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "model/environment.h"
#include "model/error.h"
#include "server/queries.h"

namespace lakelet::server::flight {

// What clients refer to between calls. Each belongs to one user, and ends when it has not been used for a while.
// Thread-safe.
template <typename Kept>
class Handles {
 public:
  // `expire` may refuse, and is then asked again later.
  Handles(std::string kind, std::chrono::milliseconds lifetime, std::function<bool(Kept&)> expire)
      : kind_(std::move(kind)), lifetime_(lifetime), expire_(std::move(expire)) {}

  std::string add(const std::string& user, std::shared_ptr<Kept> kept) {
    const std::scoped_lock lock(mutex_);
    const Clock::time_point now = Clock::now();
    size_t own = 0;
    std::erase_if(entries_, [&](const auto& entry) {
      const bool ends = now - entry.second.used > lifetime_ && expire_(*entry.second.kept);
      own += !ends && entry.second.user == user ? 1 : 0;
      return ends;
    });
    if (own >= kMostPerUser)
      throw Overloaded(format_text("A user may have {} open {}s. Close some.", +kMostPerUser, kind_));
    std::string handle = system_environment()->random_uuid();
    entries_[handle] = {user, std::move(kept), now};
    return handle;
  }

  std::shared_ptr<Kept> find(const std::string& user, const std::string& handle) {
    const std::scoped_lock lock(mutex_);
    const auto found = entries_.find(handle);
    if (found == entries_.end() || found->second.user != user)
      fail(ErrorKind::kNotFound, "The {} has been closed, or has expired. Send the statement again.", kind_);
    found->second.used = Clock::now();
    return found->second.kept;
  }

  // nullptr if there is none.
  std::shared_ptr<Kept> take(const std::string& user, const std::string& handle) {
    const std::scoped_lock lock(mutex_);
    const auto found = entries_.find(handle);
    return found != entries_.end() && found->second.user == user ? entries_.extract(found).mapped().kept : nullptr;
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr size_t kMostPerUser = 1024;

  struct Entry {
    std::string user;
    std::shared_ptr<Kept> kept;
    Clock::time_point used;
  };

  std::string kind_;
  std::chrono::milliseconds lifetime_;
  std::function<bool(Kept&)> expire_;
  std::mutex mutex_;
  std::map<std::string, Entry> entries_;
};

}  // namespace lakelet::server::flight
