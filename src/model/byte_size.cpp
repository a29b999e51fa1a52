#include "model/byte_size.h"

#include <charconv>
#include <cmath>

#include "model/text.h"

namespace lakelet {
namespace {

// Zero for what is not a unit.
double bytes_in(std::string_view unit) {
  if (unit == "b") return 1;
  const size_t prefix = unit.empty() ? std::string_view::npos : std::string_view("kmgt").find(unit.front());
  if (prefix == std::string_view::npos) return 0;
  const std::string_view rest = unit.substr(1);
  if (rest == "ib") return std::pow(1024, prefix + 1);
  return rest.empty() || rest == "b" ? std::pow(1000, prefix + 1) : 0;
}

}  // namespace

std::optional<int64_t> parse_byte_size(std::string_view text) {
  double amount = 0;
  std::string_view unit(std::from_chars(text.begin(), text.end(), amount, std::chars_format::fixed).ptr, text.end());
  if (unit.starts_with(' ')) unit.remove_prefix(1);
  const double bytes = amount * bytes_in(to_lower(unit));
  if (bytes >= 1 && bytes <= 1e18) return static_cast<int64_t>(bytes);
  return std::nullopt;
}

}  // namespace lakelet
