#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "model/scalar.h"

namespace lakelet::text {

// The value is digits * 10^exponent.
struct Number {
  Int128 digits = 0;
  int32_t exponent = 0;
  int32_t precision = 0;  // how many digits were written, from the first that is not 0
  bool is_negative = false;
  bool is_whole = true;          // written with no decimal mark and no exponent
  bool is_code = false;          // as 007 and +4915112345678 are, whose spelling matters
  bool is_doubtful = false;      // as 612 345 678 and (12) are, which may be no numbers at all
  bool has_lost_digits = false;  // beyond the 38th
  bool is_nan = false;
  bool is_infinite = false;

  bool is_finite() const { return !is_nan && !is_infinite; }
  // These need is_finite(). Zeros at the end of a fraction do not count.
  int32_t scale() const;
  int32_t whole_digits() const { return digits == 0 ? 0 : precision + exponent; }
};

// Takes thousands separators, exponents, the typographic minus, a minus at the end, and brackets for a negative.
// `mark` is the decimal mark, '.' or ','.
bool parse_number(std::string_view text, char mark, Number& number);

// The value times 10^scale, if that is whole and has at most `precision` digits. Rounding is away from zero at a half.
std::optional<Int128> to_scaled(const Number& number, int32_t precision, int32_t scale, bool rounds = false);

// The nearest value. Without `rounds`, it must print as the digits that were written.
std::optional<double> to_double(const Number& number, bool rounds = false);
std::optional<float> to_float(const Number& number, bool rounds = false);

}  // namespace lakelet::text
