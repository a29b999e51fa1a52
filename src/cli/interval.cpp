#include "cli/interval.h"

#include <poll.h>

#include <algorithm>

#include "cli/flag_values.h"
#include "cli/signals.h"

namespace lakelet::cli {

using std::chrono::milliseconds;

milliseconds parse_interval(const std::string& text) { return parse_time("--interval", text); }

void wait_unless_stopped(milliseconds interval) {
  const auto end = std::chrono::steady_clock::now() + interval;
  while (!is_stop_requested()) {
    const auto left = std::chrono::ceil<milliseconds>(end - std::chrono::steady_clock::now());
    if (left.count() <= 0) return;
    pollfd stop{.fd = stop_descriptor(), .events = POLLIN};
    poll(&stop, 1, static_cast<int>(std::min<milliseconds>(left, std::chrono::hours(1)).count()));
  }
}

}  // namespace lakelet::cli
