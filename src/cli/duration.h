#pragma once

#include <chrono>
#include <string>
#include <string_view>

namespace lakelet::cli {

// Of a time above zero such as 200ms, 30s, 5m or 1h; a bare number is seconds. Throws UsageError, which names `flag`.
std::chrono::milliseconds parse_duration(std::string_view flag, const std::string& text);

}  // namespace lakelet::cli
