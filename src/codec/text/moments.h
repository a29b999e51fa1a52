#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace lakelet::text {

enum class DateOrder : uint8_t { kUnknown, kDayFirst, kMonthFirst };

// A date, perhaps with a time and an offset from UTC.
struct Moment {
  int64_t days = 0;
  int64_t nanos = 0;  // of the day
  std::optional<int32_t> offset_seconds{};
  bool has_time = false;
  bool depends_on_order = false;  // as 03/04/2026 does, and 25/04/2026
  bool lacks_century = false;     // then `days` only tells that the date can exist
};

// Takes 2026-01-15, 2026/01/15, 15.01.2026, 1/15/2026, 15 Jan 2026, 15-Jan-26 and Thursday, January 15th, 2026, each
// with an optional time. `order` is for the forms that depend on it, which kUnknown fails.
bool parse_moment(std::string_view text, DateOrder order, Moment& moment);

// 10:30, 10:30:15.25 or 10:30 PM, in nanoseconds.
std::optional<int64_t> parse_time_of_day(std::string_view text);

}  // namespace lakelet::text
