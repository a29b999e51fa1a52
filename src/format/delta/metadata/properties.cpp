#include "format/delta/metadata/properties.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <ranges>

#include "model/text.h"

namespace lakelet::delta {
namespace {

using std::chrono::microseconds;

std::optional<microseconds> parse_time_unit(std::string_view word) {
  constexpr auto kUnits = std::to_array<std::pair<std::string_view, microseconds>>({
      {"microsecond", microseconds(1)},
      {"millisecond", std::chrono::milliseconds(1)},
      {"second", std::chrono::seconds(1)},
      {"minute", std::chrono::minutes(1)},
      {"hour", std::chrono::hours(1)},
      {"day", std::chrono::days(1)},
      {"week", std::chrono::weeks(1)},
  });
  if (word.ends_with('s')) word.remove_suffix(1);
  for (const auto& [name, unit] : kUnits) {
    if (name == word) return unit;
  }
  return std::nullopt;
}

void skip_spaces(std::string_view& text) { text.remove_prefix(std::min(text.find_first_not_of(' '), text.size())); }

std::optional<std::string> take_name(std::string_view& text) {
  skip_spaces(text);
  if (!text.starts_with('`')) {
    std::string_view name = text.substr(0, text.find_first_of(".,`"));
    text.remove_prefix(name.size());
    while (name.ends_with(' ')) name.remove_suffix(1);
    return name.empty() ? std::nullopt : std::optional(std::string(name));
  }
  std::string name;
  while (text.starts_with('`')) {
    const size_t end = text.find('`', 1);
    if (end == std::string_view::npos) return std::nullopt;
    name.append(text.substr(1, end - 1));
    text.remove_prefix(end + 1);
    if (text.starts_with('`')) name.push_back('`');
  }
  skip_spaces(text);
  return name;
}

std::string quote_if_odd(const std::string& name) {
  const auto is_plain = [](unsigned char c) { return c < 0x80 && (std::isalnum(c) != 0 || c == '_'); };
  if (std::ranges::all_of(name, is_plain) && name.find_first_not_of("0123456789") == 0) return name;
  std::string quoted = "`";
  for (const char character : name) quoted.append(character == '`' ? 2 : 1, character);
  return quoted + "`";
}

}  // namespace

std::optional<int64_t> parse_bytes(std::string_view text) {
  std::string digits = to_lower(text);
  if (digits.ends_with('b')) digits.pop_back();
  const size_t unit = digits.empty() ? std::string_view::npos : std::string_view("kmgt").find(digits.back());
  if (unit != std::string_view::npos) digits.pop_back();
  const size_t shift = unit == std::string_view::npos ? 0 : 10 * (unit + 1);
  const std::optional<int64_t> count = parse_integer(digits);
  if (!count || *count <= 0 || *count > (INT64_MAX >> shift)) return std::nullopt;
  return *count << shift;
}

std::optional<microseconds> parse_duration(std::string_view text) {
  const std::string lower = to_lower(text);
  std::vector<std::string_view> words;
  for (const auto word : std::views::split(lower, ' ')) {
    if (!word.empty()) words.emplace_back(word.begin(), word.end());
  }
  if (!words.empty() && words.front() == "interval") words.erase(words.begin());
  if (words.empty() || words.size() % 2 != 0) return std::nullopt;
  microseconds total{};
  for (size_t at = 0; at < words.size(); at += 2) {
    const auto count = parse_integer(words[at]);
    const auto unit = parse_time_unit(words[at + 1]);
    if (!count || !unit || *count < 0) return std::nullopt;
    total = std::min(kForever, total + *unit * std::min(*count, kForever / *unit));
  }
  return total;
}

std::optional<std::vector<FieldPath>> parse_paths(std::string_view text) {
  std::vector<FieldPath> paths;
  if (text.empty()) return paths;
  for (char separator = ','; separator == ',' || separator == '.'; text.remove_prefix(1)) {
    std::optional<std::string> name = take_name(text);
    if (!name) break;
    if (separator == ',') paths.emplace_back();
    paths.back().push_back(std::move(*name));
    if (text.empty()) return paths;
    separator = text.front();
  }
  return std::nullopt;
}

std::string format_paths(const std::vector<FieldPath>& paths) {
  std::vector<std::string> texts;
  for (FieldPath path : paths) {
    std::ranges::transform(path, path.begin(), quote_if_odd);
    texts.push_back(join(path, "."));
  }
  return join(texts, ",");
}

bool flag_of(const Properties& properties, const std::string& key, bool fallback) {
  return parse_flag(text_of(properties, key)).value_or(fallback);
}

microseconds retention_of(const Properties& properties, const std::string& key, microseconds fallback) {
  return properties.contains(key) ? parse_duration(text_of(properties, key)).value_or(kForever) : fallback;
}

}  // namespace lakelet::delta
