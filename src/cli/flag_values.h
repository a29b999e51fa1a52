#pragma once

#include <chrono>
#include <cstdint>
#include <string_view>

// These throw UsageError, which names the flag.
namespace lakelet::cli {

int parse_whole_number(std::string_view flag, std::string_view text, int least, int most);
// In bytes, from text such as 2GB or 512MiB.
int64_t parse_size(std::string_view flag, std::string_view text);
// From text such as 200ms, 30s, 5m or 1h. A bare number counts seconds.
std::chrono::milliseconds parse_time(std::string_view flag, std::string_view text);

}  // namespace lakelet::cli
