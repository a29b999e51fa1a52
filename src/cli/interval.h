#pragma once

#include <chrono>
#include <string>

namespace lakelet::cli {

// The value of --interval, such as 200ms, 30s, 5m or 1h. Throws UsageError.
std::chrono::milliseconds parse_interval(const std::string& text);

// Returns early if a signal asks the program to stop.
void wait_unless_stopped(std::chrono::milliseconds interval);

}  // namespace lakelet::cli
