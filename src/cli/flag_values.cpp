#include "cli/flag_values.h"

#include <charconv>
#include <cmath>

#include "cli/exit_status.h"
#include "model/format_text.h"
#include "model/text.h"

namespace lakelet::cli {
namespace {

constexpr std::chrono::days kLongestTime{366};

// Zero for what is not a unit.
double bytes_in(std::string_view unit) {
  if (unit == "b") return 1;
  const size_t prefix = unit.empty() ? std::string_view::npos : std::string_view("kmgt").find(unit.front());
  if (prefix == std::string_view::npos) return 0;
  const std::string_view rest = unit.substr(1);
  if (rest == "ib") return std::pow(1024, prefix + 1);
  return rest.empty() || rest == "b" ? std::pow(1000, prefix + 1) : 0;
}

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
  double amount = 0;
  std::string_view unit(std::from_chars(text.begin(), text.end(), amount, std::chars_format::fixed).ptr, text.end());
  if (unit.starts_with(' ')) unit.remove_prefix(1);
  const double bytes = amount * bytes_in(to_lower(unit));
  if (bytes >= 1 && bytes <= 1e18) return static_cast<int64_t>(bytes);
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
