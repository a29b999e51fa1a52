#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string_view>

namespace lakelet {

// nullopt unless the whole text is one, in decimal digits.
inline std::optional<int64_t> integer_of(std::string_view text) {
  int64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  return error == std::errc() && end == text.end() ? std::optional(value) : std::nullopt;
}

}  // namespace lakelet
