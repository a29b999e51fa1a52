#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string_view>

#include "model/column_builder.h"

namespace lakelet::ingest {

// One value of a row, as its database prints it. The copy and the log both pass through this form, so they agree.
struct Cell {
  enum class State : uint8_t { kNull, kText, kUnchanged };

  State state = State::kNull;
  std::string_view text{};

  static Cell of(std::string_view text) { return {.state = State::kText, .text = text}; }
  bool operator==(const Cell&) const = default;
};

template <typename Number>
std::optional<Number> parse_number(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

// For numbers, ISO dates and timestamps, booleans, and text or bytes as they are. It never rounds: false, with nothing
// appended, if the text is no value of the type.
bool append_plain(std::string_view text, const Type& type, ColumnBuilder& column);

// A decimal, or text where there are too many digits for one.
Type decimal_or_text(int32_t precision, int32_t scale);

}  // namespace lakelet::ingest
