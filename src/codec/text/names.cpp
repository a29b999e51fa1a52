#include "codec/text/names.h"

#include <algorithm>
#include <utility>

#include "codec/text/cell.h"
#include "model/text.h"

namespace lakelet::text {
namespace {

bool is_in_word(char letter) { return is_letter(letter) || is_digit(letter) || (letter & 0x80) != 0; }

// Of the alphabets whose letters take two bytes: Western, Greek and Cyrillic.
unsigned to_lower_case(unsigned code) {
  const bool is_32_below = (code >= 0xc0 && code <= 0xde && code != 0xd7) || (code >= 0x391 && code <= 0x3ab) ||
                           (code >= 0x410 && code <= 0x42f);
  return is_32_below ? code + 32 : code;
}

std::string letters_of(std::string_view name) {
  std::string letters = snake_case(name);
  std::erase(letters, '_');
  return letters;
}

}  // namespace

std::string snake_case(std::string_view name) {
  std::string result;
  bool is_after_word = false;
  for (size_t i = 0; i < name.size(); ++i) {
    const bool is_pair = (name[i] & 0xe0) == 0xc0 && i + 1 < name.size();
    const unsigned code = is_pair ? to_lower_case((name[i] & 0x1fU) << 6 | (name[i + 1] & 0x3fU)) : 0;
    if (is_pair) ++i;
    if (code == 0xa0 || !is_in_word(name[i])) {
      is_after_word = !result.empty();
      continue;
    }
    if (std::exchange(is_after_word, false)) result += '_';
    if (is_pair) result += static_cast<char>(0xc0U | code >> 6);
    result += is_pair ? static_cast<char>(0x80U | (code & 0x3fU)) : name[i];
  }
  return to_lower(result);
}

std::string column_name_for(std::string_view heading) {
  const bool is_plain = heading.find("\u00a0") == std::string_view::npos &&
                        std::ranges::all_of(heading, [](char letter) { return is_in_word(letter) || letter == '_'; });
  std::string name = is_plain ? "" : snake_case(heading);
  return name.empty() ? std::string(heading) : name;
}

std::optional<size_t> find_name(std::span<const std::string> names, std::string_view name) {
  auto found = std::ranges::find(names, name);
  if (found == names.end())
    found = std::ranges::find_if(names, [&](const std::string& own) { return equals_ignoring_case(own, name); });
  if (found != names.end()) return found - names.begin();
  const std::string letters = letters_of(name);
  std::optional<size_t> match;
  for (size_t i = 0; i < names.size() && !letters.empty(); ++i) {
    if (letters_of(names[i]) != letters) continue;
    if (match) return std::nullopt;
    match = i;
  }
  return match;
}

}  // namespace lakelet::text
