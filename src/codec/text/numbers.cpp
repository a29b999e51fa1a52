#include "codec/text/numbers.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <limits>

#include "codec/text/cell.h"
#include "model/decimal.h"
#include "model/text.h"

namespace lakelet::text {
namespace {

constexpr size_t kMostQuickBytes = 18;
constexpr int32_t kLeastPhoneDigits = 7;
constexpr int32_t kMostExponent = 100'000;

// Nearly every number is a few digits, perhaps with a minus and a mark.
bool parse_quickly(std::string_view text, char mark, Number& number) {
  const bool is_negative = text.starts_with('-');
  if (is_negative) text.remove_prefix(1);
  if (text.empty() || text.size() > kMostQuickBytes || !is_digit(text[0])) return false;
  uint64_t digits = 0;
  int32_t precision = 0;
  size_t mark_at = text.size();
  for (size_t i = 0; i < text.size(); ++i) {
    if (is_digit(text[i])) {
      digits = digits * 10 + static_cast<uint64_t>(text[i] - '0');
      precision += digits != 0 ? 1 : 0;
    } else if (text[i] == mark && mark_at == text.size()) {
      mark_at = i;
    } else {
      return false;
    }
  }
  const bool is_whole = mark_at == text.size();
  number = {.digits = digits,
            .exponent = is_whole ? 0 : static_cast<int32_t>(mark_at + 1) - static_cast<int32_t>(text.size()),
            .precision = precision,
            .is_negative = is_negative,
            .is_whole = is_whole,
            .is_code = text[0] == '0' && mark_at > 1};
  return true;
}

bool take(std::string_view& text, std::string_view start) {
  if (!text.starts_with(start)) return false;
  text.remove_prefix(start.size());
  return true;
}

void add_digit(Number& number, char digit, bool is_fraction) {
  if (number.precision < kMaxDecimalDigits) {
    number.digits = number.digits * 10 + (digit - '0');
    number.precision += number.digits != 0 ? 1 : 0;
    number.exponent -= is_fraction ? 1 : 0;
  } else {
    number.has_lost_digits |= digit != '0';
    number.exponent += is_fraction ? 0 : 1;
  }
}

size_t take_digits(std::string_view& text, Number& number, bool is_fraction) {
  size_t count = 0;
  for (; count < text.size() && is_digit(text[count]); ++count) add_digit(number, text[count], is_fraction);
  text.remove_prefix(count);
  return count;
}

// After the first group. Each further one has three digits, or two in India's 12,34,567.
bool take_thousands(std::string_view& text, char mark, Number& number) {
  for (const std::string_view separator : {mark == '.' ? "," : ".", " ", "\u00a0", "\u202f", "\u2009", "'", "\u2019"}) {
    if (!text.starts_with(separator)) continue;
    size_t groups = 0;
    size_t size = 3;
    size_t inner_size = 0;
    for (; take(text, separator); ++groups) {
      if (groups == 1) inner_size = size;
      if (groups > 0 && (size != inner_size || (size != 3 && (size != 2 || separator != ",")))) return false;
      size = take_digits(text, number, false);
    }
    number.is_doubtful |= separator == " " || (separator == "." && groups == 3);
    return size == 3;
  }
  return true;
}

bool take_exponent(std::string_view& text, Number& number) {
  if (!take(text, "e") && !take(text, "E")) return true;
  const bool is_negative = take(text, "-");
  if (!is_negative) take(text, "+");
  uint32_t exponent = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), exponent);
  if (error != std::errc() || exponent > kMostExponent) return false;
  text.remove_prefix(static_cast<size_t>(end - text.data()));
  number.exponent += is_negative ? -static_cast<int32_t>(exponent) : static_cast<int32_t>(exponent);
  number.is_whole = false;
  return true;
}

bool parse_slowly(std::string_view text, char mark, Number& number) {
  number = {};
  text = trimmed(text);
  if (text.size() > static_cast<size_t>(kMostExponent)) return false;
  const bool has_plus = take(text, "+");
  number.is_negative = !has_plus && (take(text, "-") || take(text, "\u2212"));
  if (!has_plus && !number.is_negative && (text.ends_with('-') || (text.ends_with(')') && take(text, "(")))) {
    text.remove_suffix(1);
    number.is_negative = number.is_doubtful = true;
  }
  if (text.empty()) return false;
  if (is_letter(text[0])) {
    number.is_whole = false;
    number.is_nan = equals_ignoring_case(text, "nan");
    number.is_infinite = equals_ignoring_case(text, "inf") || equals_ignoring_case(text, "infinity");
    return !number.is_finite();
  }
  const bool starts_with_zero = text[0] == '0';
  size_t digits = take_digits(text, number, false);
  number.is_code = starts_with_zero && digits > 1;
  if (digits >= 1 && digits <= 3 && !starts_with_zero && !take_thousands(text, mark, number)) return false;
  if (take(text, {&mark, 1})) {
    digits += take_digits(text, number, true);
    number.is_whole = number.is_doubtful = false;
  }
  if (digits == 0 || !take_exponent(text, number)) return false;
  number.is_code |= has_plus && number.is_whole && number.precision >= kLeastPhoneDigits;
  return text.empty();
}

Number without_zeros(Number number) {
  if (number.digits == 0) return {};
  for (; number.digits % 10 == 0; number.digits /= 10) {
    ++number.exponent;
    --number.precision;
  }
  return number;
}

template <typename Real>
bool prints_as(Real value, const Number& written) {
  std::array<char, 64> buffer{};
  char* const first = buffer.data();
  const auto is_written = [&](const std::to_chars_result& printed) {
    Number number;
    if (!parse_slowly({first, printed.ptr}, '.', number)) return false;
    number = without_zeros(number);
    return number.digits == written.digits && number.exponent == written.exponent;
  };
  constexpr auto kStyle = std::chars_format::scientific;
  return is_written(std::to_chars(first, first + buffer.size(), value, kStyle)) ||
         is_written(std::to_chars(first, first + buffer.size(), value, kStyle, written.precision - 1));
}

template <typename Real>
std::optional<Real> to_real(const Number& number, bool rounds) {
  using Limits = std::numeric_limits<Real>;
  const Real sign = number.is_negative ? -1 : 1;
  if (number.is_nan) return Limits::quiet_NaN();
  if (number.is_infinite) return sign * Limits::infinity();
  // Both operands are exact, so the one operation rounds correctly.
  static constexpr std::array<Real, 11> kPowers{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10};
  if (number.precision <= Limits::digits10 && number.exponent <= 0 && number.exponent >= -10) {
    return sign * static_cast<Real>(static_cast<int64_t>(number.digits)) /
           kPowers[static_cast<size_t>(-number.exponent)];
  }
  if (number.digits == 0) return sign * 0;
  const bool is_short = number.digits <= std::numeric_limits<int64_t>::max();
  std::string text = is_short ? std::to_string(static_cast<int64_t>(number.digits)) : format_decimal(number.digits, 0);
  text += 'e' + std::to_string(number.exponent);
  Real value = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), value).ec != std::errc()) return std::nullopt;
  const bool is_sure = rounds || (number.precision <= Limits::digits10 && value >= Limits::min());
  if (!is_sure && (number.has_lost_digits || !prints_as(value, without_zeros(number)))) return std::nullopt;
  return sign * value;
}

}  // namespace

int32_t Number::scale() const {
  if (exponent >= 0) return 0;
  if (precision <= static_cast<int32_t>(kMostQuickBytes) && static_cast<uint64_t>(digits) % 10 != 0) return -exponent;
  return std::max(0, -without_zeros(*this).exponent);
}

bool parse_number(std::string_view text, char mark, Number& number) {
  return parse_quickly(text, mark, number) || parse_slowly(text, mark, number);
}

std::optional<Int128> to_scaled(const Number& number, int32_t precision, int32_t scale, bool rounds) {
  if (!number.is_finite() || (number.has_lost_digits && !rounds)) return std::nullopt;
  if (number.digits == 0) return 0;
  if (number.whole_digits() + scale > precision) return std::nullopt;
  const int32_t shift = number.exponent + scale;
  Int128 value = number.digits;
  if (shift > 0) value *= power_of_ten(shift);
  if (shift < -kMaxDecimalDigits) return rounds ? std::optional<Int128>(0) : std::nullopt;
  if (shift < 0) {
    const Int128 unit = power_of_ten(-shift);
    const Int128 rest = value % unit;
    value = value / unit + (rest >= unit / 2 ? 1 : 0);
    if ((rest != 0 && !rounds) || value >= power_of_ten(precision)) return std::nullopt;
  }
  return number.is_negative ? -value : value;
}

std::optional<double> to_double(const Number& number, bool rounds) { return to_real<double>(number, rounds); }

std::optional<float> to_float(const Number& number, bool rounds) { return to_real<float>(number, rounds); }

}  // namespace lakelet::text
