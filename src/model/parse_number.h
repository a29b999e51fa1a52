#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string_view>

namespace lakelet {

// nullopt unless the whole text is one that the type holds, in decimal digits and with no plus sign.
template <typename Number>
std::optional<Number> parse_number(std::string_view text) {
  Number value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  return error == std::errc() && end == text.end() ? std::optional(value) : std::nullopt;
}

inline std::optional<int64_t> parse_integer(std::string_view text) { return parse_number<int64_t>(text); }

}  // namespace lakelet
