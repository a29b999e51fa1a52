#include "engine/dialect/spark/number_text.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "engine/dialect/spark/expression.h"
#include "model/java_text.h"
#include "model/text.h"

namespace lakelet::dialect {
namespace {

constexpr size_t kNone = std::string_view::npos;
constexpr std::string_view kDigits = "0123456789";
constexpr int64_t kMostDigits = 400;  // more than any DOUBLE has on either side of its point

// The value is 0.digits times ten to the power `point`.
struct Digits {
  bool is_negative = false;
  std::string digits{};  // the first is not 0
  int64_t point = 0;
};

bool accept_sign(std::string_view& text) {
  const bool is_negative = text.starts_with('-');
  if (is_negative || text.starts_with('+')) text.remove_prefix(1);
  return is_negative;
}

std::string_view take_digits(std::string_view& text) {
  const std::string_view digits = text.substr(0, text.find_first_not_of(kDigits));
  text.remove_prefix(digits.size());
  return digits;
}

std::optional<Digits> read_digits(std::string_view text) {
  Digits number{.is_negative = accept_sign(text)};
  number.digits = take_digits(text);
  number.point = static_cast<int64_t>(number.digits.size());
  if (text.starts_with('.')) {
    text.remove_prefix(1);
    number.digits += take_digits(text);
  }
  if (number.digits.empty()) return std::nullopt;
  if (text.starts_with('e') || text.starts_with('E')) {
    text.remove_prefix(1);
    const bool is_negative = accept_sign(text);
    const std::string_view digits = take_digits(text);
    int32_t exponent = 0;
    if (std::from_chars(digits.data(), digits.data() + digits.size(), exponent).ec != std::errc()) return std::nullopt;
    number.point += is_negative ? -exponent : exponent;
  }
  if (!text.empty()) return std::nullopt;
  const size_t zeros = std::min(number.digits.find_first_not_of('0'), number.digits.size());
  number.digits.erase(0, zeros);
  number.point = number.digits.empty() ? 0 : number.point - static_cast<int64_t>(zeros);
  return number;
}

// The first `kept` digits as a whole number, rounded by the rest.
std::string rounded_digits(const std::string& digits, int64_t kept, Rounding rounding) {
  if (kept < 0) return "";
  const auto count = static_cast<size_t>(kept);
  std::string result = digits.substr(0, count);
  result.resize(count, '0');
  if (count >= digits.size() || digits[count] < '5') return result;
  const bool is_tie = digits[count] == '5' && digits.find_first_not_of('0', count + 1) == kNone;
  if (is_tie && rounding == Rounding::kHalfEven && (result.empty() || result.back() % 2 == 0)) return result;
  const size_t last = result.find_last_not_of('9');
  std::fill(result.begin() + static_cast<ptrdiff_t>(last + 1), result.end(), '0');
  if (last == kNone) return "1" + result;
  ++result[last];
  return result;
}

}  // namespace

std::string_view trimmed(std::string_view text) {
  const auto is_blank = [](char c) { return static_cast<unsigned char>(c) <= ' ' || c == '\x7F'; };
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

std::optional<std::string> plain_integer(std::string_view text) {
  std::string_view digits = text = trimmed(text);
  accept_sign(digits);
  if (digits.empty() || digits.find_first_not_of(kDigits) != kNone) return std::nullopt;
  return std::string(text);
}

std::optional<std::string> plain_floating(std::string_view text) {
  text = trimmed(text);
  if (text.find_first_of("nN") != kNone) {
    const std::string word = to_lower(text);
    if (!is_among(word, "nan inf +inf -inf infinity +infinity -infinity")) return std::nullopt;
    return word == "nan" ? word : word.starts_with('-') ? "-inf" : "inf";
  }
  if (!text.empty() && text.find_last_of("dDfF") == text.size() - 1) text.remove_suffix(1);
  const std::optional<Digits> number = read_digits(text);
  if (!number) return std::nullopt;
  return (number->is_negative ? "-0." : "0.") + number->digits + "0e" + std::to_string(number->point);
}

std::optional<std::string> plain_boolean(std::string_view text) {
  const std::string word = to_lower(trimmed(text));
  if (is_among(word, "t true y yes 1")) return "true";
  if (is_among(word, "f false n no 0")) return "false";
  return std::nullopt;
}

std::optional<std::string> plain_decimal(std::string_view text, int64_t scale, Rounding rounding) {
  const std::optional<Digits> number = read_digits(trimmed(text));
  if (!number || number->point > kMostDigits) return std::nullopt;
  scale = std::clamp(scale, -kMostDigits, kMostDigits);
  std::string result = rounded_digits(number->digits, number->point + scale, rounding);
  const bool is_zero = result.find_first_not_of('0') == kNone;
  if (scale <= 0) {
    result = is_zero ? "0" : result + std::string(static_cast<size_t>(-scale), '0');
  } else {
    const auto fraction = static_cast<size_t>(scale);
    if (result.size() <= fraction) result.insert(0, fraction + 1 - result.size(), '0');
    result.insert(result.size() - fraction, ".");
  }
  return number->is_negative && !is_zero ? "-" + result : result;
}

double round_by_spelling(double value, int64_t scale, Rounding rounding) {
  if (!std::isfinite(value)) return value;
  const std::string text = plain_decimal(java_text(value), scale, rounding).value();
  std::from_chars(text.data(), text.data() + text.size(), value);
  return value;
}

std::string with_thousands(std::string number) {
  const size_t first = number.starts_with('-') ? 1 : 0;
  for (size_t end = std::min(number.find('.'), number.size()); end > first + 3; end -= 3) number.insert(end - 3, ",");
  return number;
}

}  // namespace lakelet::dialect
