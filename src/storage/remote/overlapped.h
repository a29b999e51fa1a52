#pragma once

#include <future>
#include <string_view>
#include <utility>

#include "storage/location.h"

namespace lakelet {

// Starts a request about a remote path now, so that it shares a round trip with the caller's next. On a local disk it
// is made only if its answer is asked for. The future waits in its destructor.
template <typename Request>
auto overlapped(std::string_view path, Request request) {
  return std::async(is_remote(path) ? std::launch::async : std::launch::deferred, std::move(request));
}

}  // namespace lakelet
