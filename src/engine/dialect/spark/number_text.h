#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// Numbers as Spark reads and prints them. A plain spelling is one that DuckDB reads as the same value; nullopt stands
// for text that Spark does not accept.
namespace lakelet::dialect {

// Without the spaces and control characters around it.
std::string_view trimmed(std::string_view text);

std::optional<std::string> plain_integer(std::string_view text);
std::optional<std::string> plain_floating(std::string_view text);
std::optional<std::string> plain_boolean(std::string_view text);

enum class Rounding : uint8_t { kHalfUp, kHalfEven };

// With `scale` digits after the point. A negative one rounds to tens, hundreds and so on.
std::optional<std::string> plain_decimal(std::string_view text, int64_t scale, Rounding rounding = Rounding::kHalfUp);

// Spark rounds a binary fraction by its shortest decimal spelling.
double round_by_spelling(double value, int64_t scale, Rounding rounding);

// A plain decimal with commas between its thousands.
std::string with_thousands(std::string number);

}  // namespace lakelet::dialect
