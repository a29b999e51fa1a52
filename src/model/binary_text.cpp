#include "model/binary_text.h"

#include <charconv>
#include <cstdint>

namespace lakelet {

std::string to_hex(std::string_view bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string text;
  for (const char byte : bytes) text += {kDigits[static_cast<uint8_t>(byte) >> 4], kDigits[byte & 0xF]};
  return text;
}

std::optional<std::string> from_hex(std::string_view text) {
  if (text.size() % 2 != 0) return std::nullopt;
  std::string bytes;
  for (const char* digits = text.begin(); digits != text.end(); digits += 2) {
    uint8_t byte = 0;
    if (std::from_chars(digits, digits + 2, byte, 16).ptr != digits + 2) return std::nullopt;
    bytes.push_back(static_cast<char>(byte));
  }
  return bytes;
}

std::string format_uuid(std::string_view bytes) {
  std::string text = to_hex(bytes);
  for (const size_t dash : {8, 13, 18, 23}) {
    if (dash < text.size()) text.insert(dash, 1, '-');
  }
  return text;
}

std::optional<std::string> parse_uuid(std::string_view text) {
  constexpr size_t kDigits = 32;
  std::string digits(text);
  std::erase(digits, '-');
  return digits.size() == kDigits ? from_hex(digits) : std::nullopt;
}

}  // namespace lakelet
