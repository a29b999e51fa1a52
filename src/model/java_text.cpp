#include "model/java_text.h"

#include <array>
#include <charconv>
#include <cmath>

#include "model/parse_number.h"

namespace lakelet {
namespace {

template <typename T>
std::string printed(T value) {
  if (std::isnan(value)) return "NaN";
  if (std::isinf(value)) return value < 0 ? "-Infinity" : "Infinity";
  const bool is_plain = value == 0 || (std::abs(value) >= T(1e-3) && std::abs(value) < T(1e7));
  std::array<char, 48> buffer{};
  const auto form = is_plain ? std::chars_format::fixed : std::chars_format::scientific;
  const std::string_view text(buffer.data(), std::to_chars(buffer.begin(), buffer.end(), value, form).ptr);
  const size_t mark = text.find('e');
  std::string result(text.substr(0, mark));
  if (result.find('.') == std::string::npos) result += ".0";
  if (is_plain) return result;
  return result + (text[mark + 1] == '-' ? "E-" : "E") + std::to_string(parse_integer(text.substr(mark + 2)).value());
}

}  // namespace

std::string java_text(float value) { return printed(value); }
std::string java_text(double value) { return printed(value); }

}  // namespace lakelet
