#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <string>
#include <string_view>

// The characters of UTF-8 text. Other bytes give some answer, and no read past the end.
namespace lakelet {

inline bool continues_character(char byte) { return (static_cast<uint8_t>(byte) & 0xC0) == 0x80; }

// The size of the first `characters`, or of all if there are fewer.
inline size_t prefix_bytes(std::string_view text, size_t characters) {
  for (size_t at = 0; at < text.size(); ++at) {
    if (!continues_character(text[at]) && characters-- == 0) return at;
  }
  return text.size();
}

// `text` is not empty.
inline uint32_t take_code_point(std::string_view& text) {
  const auto lead = static_cast<uint8_t>(text.front());
  const size_t size = std::clamp<size_t>(std::countl_one(lead), 1, std::min<size_t>(4, text.size()));
  uint32_t code = size == 1 ? lead : lead & (0x7FU >> size);
  for (size_t i = 1; i < size; ++i) code = (code << 6) | (static_cast<uint8_t>(text[i]) & 0x3FU);
  text.remove_prefix(size);
  return code;
}

inline void append_utf8(std::string& text, uint32_t code) {
  const int tail = (code >= 0x80 ? 1 : 0) + (code >= 0x800 ? 1 : 0) + (code >= 0x10000 ? 1 : 0);
  text += static_cast<char>(tail == 0 ? code : (0xFF80U >> tail) | (code >> (6 * tail)));
  for (int i = tail - 1; i >= 0; --i) text += static_cast<char>(0x80U | ((code >> (6 * i)) & 0x3FU));
}

}  // namespace lakelet
