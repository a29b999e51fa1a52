#include "codec/parquet/bounds.h"

#include <array>
#include <cmath>
#include "model/code_points.h"

namespace lakelet::parquet {
namespace {

constexpr char32_t kLastCodePoint = 0x10FFFF;
constexpr char32_t kFirstSurrogate = 0xD800;
constexpr char32_t kAfterSurrogates = 0xE000;

bool precedes(const Scalar& left, const Scalar& right) {
  if (const auto* number = std::get_if<double>(&left); number != nullptr && left == right) {
    return std::signbit(*number) && !std::signbit(std::get<double>(right));
  }
  return left < right;
}

char32_t pop_character(std::string& text) {
  size_t begin = text.size() - 1;
  while (begin > 0 && continues_character(text[begin])) --begin;
  std::string_view last = std::string_view(text).substr(begin);
  const char32_t code = take_code_point(last);
  text.resize(begin);
  return code;
}

template <typename T>
std::string bytes_of(T value) {
  std::string bytes(sizeof value, '\0');
  put(bytes.data(), value);
  return bytes;
}

Int128 integer_of(const Scalar& value) {
  return std::holds_alternative<int64_t>(value) ? std::get<int64_t>(value) : std::get<Int128>(value);
}

// Readers may tell the zeros apart, so parquet.thrift has a zero bound cover both.
double covering_both_zeros(const Scalar& bound, Side side) {
  const double value = std::get<double>(bound);
  if (value != 0) return value;
  return side == Side::kLower ? -0.0 : 0.0;
}

}  // namespace

void ValueSummary::include(const ValueSummary& other) {
  nan_count += other.nan_count;
  if (is_null(other.least)) return;
  if (is_null(least) || precedes(other.least, least)) least = other.least;
  if (is_null(greatest) || precedes(greatest, other.greatest)) greatest = other.greatest;
}

std::string_view round_down(std::string_view value, size_t max_bytes, bool is_text) {
  if (value.size() <= max_bytes) return value;
  while (is_text && max_bytes > 0 && continues_character(value[max_bytes])) --max_bytes;
  return value.substr(0, max_bytes);
}

std::optional<std::string> round_up(std::string_view value, size_t max_bytes, bool is_text) {
  std::string bound(round_down(value, max_bytes, is_text));
  if (bound.size() == value.size()) return bound;
  while (!bound.empty()) {
    if (is_text) {
      const char32_t next = pop_character(bound) + 1;
      if (next > kLastCodePoint) continue;
      append_utf8(bound, next == kFirstSurrogate ? kAfterSurrogates : next);
      return bound;
    }
    bound.back() = static_cast<char>(static_cast<uint8_t>(bound.back()) + 1);
    if (bound.back() != '\0') return bound;
    bound.pop_back();
  }
  return std::nullopt;
}

Bounds bounds_of(const ValueSummary& summary, const Leaf& leaf, size_t max_bytes) {
  if (!leaf.has_order || is_null(summary.least)) return {};
  if (leaf.physical != PhysicalType::kByteArray) {
    // A cut value would not be of a fixed type's length.
    if (static_cast<size_t>(leaf.fixed_bytes) > kLongestExactBound) return {};
    return {summary.least, summary.greatest, true, true};
  }
  const bool is_text = leaf.type.kind == TypeKind::kString;
  const auto& least = std::get<std::string>(summary.least);
  const auto& greatest = std::get<std::string>(summary.greatest);
  Bounds bounds{.lower = std::string(round_down(least, max_bytes, is_text)),
                .lower_is_exact = least.size() <= max_bytes,
                .upper_is_exact = greatest.size() <= max_bytes};
  if (auto upper = round_up(greatest, max_bytes, is_text)) bounds.upper = std::move(*upper);
  return bounds;
}

std::string stored_bound(const Scalar& bound, Side side, const Leaf& leaf) {
  if (is_null(bound)) return {};
  if (const auto* bytes = std::get_if<std::string>(&bound)) return *bytes;
  switch (leaf.physical) {
    case PhysicalType::kBoolean:
      return bytes_of(std::get<bool>(bound));
    case PhysicalType::kInt32:
      return bytes_of(static_cast<int32_t>(integer_of(bound)));
    case PhysicalType::kInt64:
      return bytes_of(static_cast<int64_t>(integer_of(bound)));
    case PhysicalType::kFloat:
      return bytes_of(static_cast<float>(covering_both_zeros(bound, side)));
    case PhysicalType::kDouble:
      return bytes_of(covering_both_zeros(bound, side));
    default:
      std::array<char, sizeof(Int128)> bytes{};
      return {bytes.data(), put_decimal(bytes.data(), integer_of(bound), leaf.fixed_bytes)};
  }
}

}  // namespace lakelet::parquet
