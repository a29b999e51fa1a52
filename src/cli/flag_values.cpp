#include "cli/flag_values.h"

#include <charconv>

#include "cli/exit_status.h"
#include "model/byte_size.h"
#include "model/format_text.h"

namespace lakelet::cli {
namespace {

constexpr std::chrono::days kLongestTime{366};

double seconds_in(std::string_view unit) {
  if (unit == "ms") return 0.001;
  return unit.empty() || unit == "s" ? 1 : unit == "m" ? 60 : unit == "h" ? 3600 : 0;
}

}  // namespace

int parse_whole_number(std::string_view flag, std::string_view text, int least, int most) {
  int number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error == std::errc() && end == text.end() && number >= least && number <= most) return number;
  throw UsageError(format_text("{} needs a whole number from {} to {}, not '{}'", flag, least, most, text));
}

int64_t parse_size(std::string_view flag, std::string_view text) {
  if (const std::optional<int64_t> bytes = parse_byte_size(text)) return *bytes;
  throw UsageError(format_text("{} needs a size such as 2GB or 512MiB, not '{}'", flag, text));
}

std::chrono::milliseconds parse_time(std::string_view flag, std::string_view text) {
  double count = 0;
  const std::string_view unit(std::from_chars(text.begin(), text.end(), count).ptr, text.end());
  const std::chrono::duration<double> time(count * seconds_in(unit));
  if (time.count() > 0 && time <= kLongestTime) return std::chrono::ceil<std::chrono::milliseconds>(time);
  throw UsageError(format_text("{} needs a time such as 30s, 5m or 1h, not '{}'", flag, text));
}

}  // namespace lakelet::cli
