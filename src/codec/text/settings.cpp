#include "codec/text/settings.h"

#include <simdjson.h>

#include <algorithm>

#include "codec/text/cell.h"
#include "model/format_text.h"

namespace lakelet::text {

std::string Settings::option(std::string_view name, std::string_view value) const {
  if (is_pipeline && name == "rejects") return "--dead-letter TABLE";
  if (is_pipeline) return format_text("--option '{}={}'", name, value.empty() ? "true" : value);
  std::string result = is_copy ? "" : "--";
  for (const char letter : name) {
    if (is_copy) {
      result += is_letter(letter) ? static_cast<char>(letter & ~0x20) : letter;
    } else {
      result += letter == '_' ? '-' : letter;
    }
  }
  if (value.empty()) return result;
  const auto is_plain = [&](char letter) { return is_digit(letter) || (!is_copy && is_letter(letter)); };
  const bool is_bare = value == "true" || value == "false" || value == "N" || std::ranges::all_of(value, is_plain);
  return is_bare ? format_text("{} {}", result, value) : format_text("{} '{}'", result, value);
}

std::string shown(std::string_view value) {
  constexpr size_t kMostBytes = 80;
  size_t size = std::min(value.size(), kMostBytes);
  const bool is_utf8 = simdjson::validate_utf8(value);
  while (is_utf8 && size < value.size() && (value[size] & 0xc0) == 0x80) --size;
  std::string result = "'";
  for (const char letter : value.substr(0, size)) {
    const auto byte = static_cast<unsigned char>(letter);
    const bool is_printable = byte >= 0x20 && (byte < 0x80 || is_utf8);
    result += is_printable ? std::string(1, letter) : letter == '\t' ? "\\t" : format_text("\\x{:02X}", byte);
  }
  return result + (size < value.size() ? "...'" : "'");
}

}  // namespace lakelet::text
