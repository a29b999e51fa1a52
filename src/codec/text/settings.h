#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "codec/text/moments.h"

namespace lakelet::text {

enum class TotalRow : uint8_t { kRefuse, kSkip, kKeep };

// What the user has said about a file. The rest is detected.
struct Settings {
  std::string encoding{};
  std::string delimiter{};
  std::optional<char> quote{};  // '\0' for none
  std::optional<char> escape{};
  char comment = '\0';
  std::optional<bool> has_header{};
  std::optional<size_t> skipped_lines{};
  std::optional<size_t> skipped_rows_below_header{};
  size_t footer_rows = 0;
  TotalRow total_row = TotalRow::kRefuse;
  std::optional<bool> keeps_spaces{};
  std::optional<bool> keeps_blank_rows{};
  bool pads_rows = false;
  std::vector<std::string> nulls{};
  std::optional<bool> has_quoted_nulls{};
  char decimal_mark = '\0';
  DateOrder date_order = DateOrder::kUnknown;
  // The user's own format of dates, which is tried first. Thread-safe.
  std::function<std::optional<Moment>(std::string_view)> parse_formatted{};
  bool by_position = false;
  // COPY differs where DuckDB's does: it reads back what COPY TO wrote, and takes columns by position if it must.
  bool is_copy = false;
  bool is_pipeline = false;  // whose settings are spelled --option name=value

  // How the user would give a setting, for messages.
  std::string option(std::string_view name, std::string_view value = {}) const;
};

// A value for a message: in quotes, on one line, and cut if it is long.
std::string shown(std::string_view value);

}  // namespace lakelet::text
