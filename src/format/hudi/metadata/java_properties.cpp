#include "format/hudi/metadata/java_properties.h"

#include <algorithm>
#include <charconv>

#include "model/code_points.h"
#include "model/format_text.h"

namespace lakelet::hudi {
namespace {

constexpr std::string_view kBlanks = " \t\f";

void skip_any(std::string_view& text, std::string_view characters) {
  text.remove_prefix(std::min(text.find_first_not_of(characters), text.size()));
}

// Takes "\uXXXX" if the text starts with it.
std::optional<uint32_t> take_code_unit(std::string_view& text) {
  constexpr size_t kLength = 6;
  if (text.size() < kLength || !text.starts_with("\\u")) return std::nullopt;
  uint32_t unit = 0;
  if (std::from_chars(text.data() + 2, text.data() + kLength, unit, 16).ptr != text.data() + kLength)
    return std::nullopt;
  text.remove_prefix(kLength);
  return unit;
}

// Takes characters up to the first of `ends` that is not escaped.
std::string take_until(std::string_view& text, std::string_view ends) {
  std::string out;
  while (!text.empty() && ends.find(text.front()) == std::string_view::npos) {
    if (std::optional<uint32_t> code = take_code_unit(text)) {
      const bool starts_pair = (*code & 0xFC00U) == 0xD800U;
      if (const auto low = starts_pair ? take_code_unit(text) : std::nullopt)
        code = 0x10000U + ((*code & 0x3FFU) << 10) + (*low & 0x3FFU);
      append_utf8(out, (*code & ~0x7FFU) == 0xD800U ? 0xFFFDU : *code);
      continue;
    }
    const bool is_escaped = text.front() == '\\' && text.size() > 1;
    char next = text[is_escaped ? 1 : 0];
    text.remove_prefix(is_escaped ? 2 : 1);
    if (is_escaped && (next == '\r' || next == '\n')) {
      if (next == '\r' && text.starts_with('\n')) text.remove_prefix(1);
      skip_any(text, kBlanks);
      continue;
    }
    if (const size_t place = std::string_view("tnrf").find(next); is_escaped && place != std::string_view::npos)
      next = "\t\n\r\f"[place];
    append_utf8(out, static_cast<unsigned char>(next));
  }
  return out;
}

void append_escaped(std::string& out, std::string_view text, bool is_key) {
  for (bool is_first = true; !text.empty(); is_first = false) {
    const uint32_t code = take_code_point(text);
    if (code >= 0x10000) {
      out += format_text("\\u{:04X}\\u{:04X}", 0xD800U + ((code - 0x10000U) >> 10), 0xDC00U + (code & 0x3FFU));
    } else if (code < ' ' || code > '~') {
      out += format_text("\\u{:04X}", code);
    } else {
      const auto plain = static_cast<char>(code);
      if (std::string_view("\\=:#!").find(plain) != std::string_view::npos || (plain == ' ' && (is_key || is_first)))
        out += '\\';
      out += plain;
    }
  }
}

}  // namespace

std::string format_java_properties(const Properties& properties) {
  std::string text;
  for (const auto& [key, value] : properties) {
    append_escaped(text, key, true);
    text += '=';
    append_escaped(text, value, false);
    text += '\n';
  }
  return text;
}

Properties parse_java_properties(std::string_view text) {
  Properties properties;
  for (skip_any(text, " \t\f\r\n"); !text.empty(); skip_any(text, " \t\f\r\n")) {
    if (text.front() == '#' || text.front() == '!') {
      text.remove_prefix(std::min(text.find_first_of("\r\n"), text.size()));
      continue;
    }
    const std::string key = take_until(text, "=: \t\f\r\n");
    skip_any(text, kBlanks);
    if (text.starts_with('=') || text.starts_with(':')) text.remove_prefix(1);
    skip_any(text, kBlanks);
    properties[key] = take_until(text, "\r\n");
  }
  return properties;
}

}  // namespace lakelet::hudi
