#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// This folder reads CSV and JSON as people save them. Its errors have a cause that names no file, for the caller to
// complete.
namespace lakelet::text {

enum class CellKind : uint8_t {
  kNull,
  kText,    // of a CSV file, where only the spelling tells the type
  kString,  // the rest are JSON's
  kNumber,
  kBoolean,
  kObject,
  kArray,
};

// One value, as it was written. The members of an object or an array follow it in memory, each with its own.
struct Cell {
  std::string_view text{};  // without quotes and escapes; the JSON of an object or an array
  std::string_view name{};  // as a member of an object
  uint32_t extent = 1;      // in cells, with itself
  CellKind kind = CellKind::kNull;
  bool is_quoted = false;

  bool is_nested() const { return kind == CellKind::kObject || kind == CellKind::kArray; }
  // Of the first member, and past the last.
  const Cell* first() const { return this + 1; }
  const Cell* after() const { return this + extent; }
};

inline bool is_digit(char letter) { return static_cast<unsigned char>(letter - '0') < 10; }
inline bool is_letter(char letter) { return static_cast<unsigned char>((letter | 0x20) - 'a') < 26; }

// Without the spaces, tabs and no-break spaces around it.
inline std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kNoBreakSpace = "\u00a0";
  while (text.starts_with(' ') || text.starts_with('\t') || text.starts_with(kNoBreakSpace))
    text.remove_prefix(text.front() == kNoBreakSpace.front() ? 2 : 1);
  while (text.ends_with(' ') || text.ends_with('\t') || text.ends_with(kNoBreakSpace))
    text.remove_suffix(text.back() == kNoBreakSpace.back() ? 2 : 1);
  return text;
}

}  // namespace lakelet::text
