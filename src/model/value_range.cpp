#include "model/value_range.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>

#include "model/calendar.h"
#include "model/partition_range.h"

namespace lakelet {
namespace {

using Kind = Predicate::Kind;

// Where the values that are neither NULL nor NaN lie. A bound is nullptr if it is unknown.
struct Range {
  const Scalar* lower = nullptr;
  const Scalar* upper = nullptr;
  bool upper_is_prefix = false;  // values that start with `upper` lie within it too
};

bool has_prefix(const Scalar& value, const Scalar& prefix) {
  return std::get<std::string>(value).starts_with(std::get<std::string>(prefix));
}

std::weak_ordering compare_lower(const Range& range, const Scalar& value) {
  return range.lower != nullptr ? compare(*range.lower, value) : std::weak_ordering::less;
}

std::weak_ordering compare_upper(const Range& range, const Scalar& value) {
  if (range.upper == nullptr) return is_nan(value) ? std::weak_ordering::less : std::weak_ordering::greater;
  if (range.upper_is_prefix && has_prefix(value, *range.upper)) return std::weak_ordering::greater;
  return compare(*range.upper, value);
}

Match verdict(bool all, bool none) {
  if (none) return Match::kNone;
  return all ? Match::kAll : Match::kSome;
}

Match opposite(Match match) { return verdict(match == Match::kNone, match == Match::kAll); }

Match match_in(const Range& range, std::span<const Scalar> values) {
  const auto first = std::ranges::partition_point(values, [&](const Scalar& v) { return compare_lower(range, v) > 0; });
  if (first == values.end()) return Match::kNone;
  const std::weak_ordering upper = compare_upper(range, *first);
  return verdict(upper == 0 && compare_lower(range, *first) == 0, upper < 0);
}

Match match_comparison(const Range& range, const Predicate& test) {
  const std::weak_ordering lower = compare_lower(range, test.values.front());
  const std::weak_ordering upper = compare_upper(range, test.values.front());
  const Match equal = verdict(lower == 0 && upper == 0, lower > 0 || upper < 0);
  switch (test.comparison) {
    case Comparison::kEqual:
      return equal;
    case Comparison::kNotEqual:
      return opposite(equal);
    case Comparison::kLess:
      return verdict(upper < 0, lower >= 0);
    case Comparison::kLessOrEqual:
      return verdict(upper <= 0, lower > 0);
    case Comparison::kGreater:
      return verdict(lower > 0, upper <= 0);
    case Comparison::kGreaterOrEqual:
      return verdict(lower >= 0, upper < 0);
  }
  return Match::kSome;
}

Match match_prefix(const Range& range, const Scalar& prefix) {
  const bool lower_has_it = range.lower != nullptr && has_prefix(*range.lower, prefix);
  const bool upper_has_it = range.upper != nullptr && has_prefix(*range.upper, prefix);
  return verdict(lower_has_it && upper_has_it,
                 compare_upper(range, prefix) < 0 || (!lower_has_it && compare_lower(range, prefix) > 0));
}

// Over values within the range, none of them NULL.
Match match_range(const Predicate& test, Range range) {
  if (test.kind == Kind::kIsNull) return Match::kNone;
  if (test.kind == Kind::kIsNotNull) return Match::kAll;
  for (const Scalar** bound : {&range.lower, &range.upper}) {
    if (*bound != nullptr && (*bound)->index() != test.values.front().index()) *bound = nullptr;
  }
  switch (test.kind) {
    case Kind::kCompare:
      return match_comparison(range, test);
    case Kind::kIn:
      return match_in(range, test.values);
    case Kind::kNotIn:
      return opposite(match_in(range, test.values));
    case Kind::kStartsWith:
      return match_prefix(range, test.values.front());
    default:
      return Match::kSome;
  }
}

Match match_value(const Predicate& test, const Scalar& value) {
  if (is_null(value)) return test.kind == Kind::kIsNull ? Match::kAll : Match::kNone;
  return match_range(test, {.lower = &value, .upper = &value});
}

Match match_integers(const Predicate& test, Int128 first, Int128 last) {
  const auto clamped = [](Int128 value) -> Scalar {
    return static_cast<int64_t>(
        std::clamp<Int128>(value, std::numeric_limits<int64_t>::min(), std::numeric_limits<int64_t>::max()));
  };
  const Scalar lower = clamped(first);
  const Scalar upper = clamped(last);
  return match_range(test, {.lower = &lower, .upper = &upper});
}

Match match_truncated(const Predicate& test, const Type& type, int32_t width, const Scalar& first, const Scalar& last) {
  if (const auto* integer = std::get_if<int64_t>(&last)) {
    // The very bottom of a type wraps around to just below its top, which for a long may once have been an int's.
    const auto is_near = [&](int64_t top) { return *integer > top - width && std::get<int64_t>(first) <= top; };
    const bool may_have_wrapped =
        first == last ? floor_mod(*integer, width) != 0 : is_near(INT64_MAX) || is_near(INT32_MAX);
    if (may_have_wrapped) return match_range(test, {});
    return match_integers(test, std::get<int64_t>(first), Int128{*integer} + width - 1);
  }
  if (const auto* unscaled = std::get_if<Int128>(&last)) {
    const Scalar upper = *unscaled + width - 1;
    return match_range(test, {.lower = &first, .upper = &upper});
  }
  const auto length = std::ranges::count_if(std::get<std::string>(last), [&](char c) {
    return type.kind != TypeKind::kString || (static_cast<unsigned char>(c) & 0xC0) != 0x80;
  });
  return match_range(test, {.lower = &first, .upper = &last, .upper_is_prefix = length >= width});
}

// The first value of `type` in a year, month, day or hour.
Int128 start_of(TransformKind unit, int64_t period, const Type& type) {
  const Int128 per_micro = type.is_in_nanoseconds() ? 1000 : 1;
  if (unit == TransformKind::kHour) return per_micro * kMicrosPerHour * period;
  int64_t days = period;
  if (unit != TransformKind::kDay) {
    const int64_t months = unit == TransformKind::kYear ? period * 12 : period;
    days = days_from_civil(
        {.year = 1970 + floor_div(months, 12), .month = static_cast<int32_t>(floor_mod(months, 12)) + 1});
  }
  return type.kind == TypeKind::kDate ? Int128{days} : per_micro * kMicrosPerDay * days;
}

Match match_periods(const Predicate& test, const Type& type, TransformKind unit, int64_t first, int64_t last) {
  // Early Iceberg writers rounded times before 1970 towards zero, so such a partition may hold the period before it.
  const bool may_be_rounded = first <= 0 && (type.is_timestamp() || unit != TransformKind::kDay);
  return match_integers(test, start_of(unit, may_be_rounded ? first - 1 : first, type),
                        start_of(unit, last + 1, type) - 1);
}

// Over the rows that `transform` maps to a value from `first` to `last`, neither of which is NULL.
Match match_transformed(const Predicate& test, const Type& type, const Transform& transform, const Scalar& first,
                        const Scalar& last) {
  if (transform.kind == TransformKind::kIdentity) return match_range(test, {.lower = &first, .upper = &last});
  if (transform.kind == TransformKind::kBucket) return match_range(test, {});
  if (transform.kind == TransformKind::kTruncate) return match_truncated(test, type, transform.width, first, last);
  return match_periods(test, type, transform.kind, std::get<int64_t>(first), std::get<int64_t>(last));
}

}  // namespace

bool is_nan(const Scalar& value) {
  const auto* real = std::get_if<double>(&value);
  return real != nullptr && std::isnan(*real);
}

Match match_statistics(const Predicate& test, const Type& type, const ColumnStatistics& statistics,
                       std::optional<int64_t> rows) {
  // NULLs, NaNs and other values match differently. Each kind that may be present has its say.
  bool all = true;
  bool none = true;
  const auto include = [&](Match match) {
    all = all && match == Match::kAll;
    none = none && match == Match::kNone;
  };
  const int64_t nulls = statistics.null_count.value_or(0);
  if (statistics.null_count != 0 && rows != 0) include(match_value(test, Scalar{}));
  if (type.is_floating() && statistics.nan_count != 0 && rows != nulls) {
    include(match_value(test, std::numeric_limits<double>::quiet_NaN()));
  }
  if (rows != nulls + statistics.nan_count.value_or(0)) {
    const auto bound = [](const Scalar& value) { return is_nan(value) ? nullptr : &value; };
    include(match_range(test, {.lower = bound(statistics.lower), .upper = bound(statistics.upper)}));
  }
  return verdict(all, none);
}

Match match_partition_value(const Predicate& test, const Type& type, const Transform& transform, const Scalar& value) {
  if (transform.kind == TransformKind::kVoid) return Match::kSome;
  return is_null(value) ? match_value(test, value) : match_transformed(test, type, transform, value, value);
}

bool might_match(const Predicate& test, const Type& type, const Transform& transform, const PartitionRange& range) {
  if (transform.kind == TransformKind::kVoid) return true;
  if (range.may_have_null && match_value(test, Scalar{}) != Match::kNone) return true;
  const bool may_have_nan = range.may_have_nan && type.is_floating();
  if (may_have_nan && match_value(test, std::numeric_limits<double>::quiet_NaN()) != Match::kNone) return true;
  if (!range.may_have_others) return false;
  const bool is_bounded =
      !is_null(range.lower) && !is_null(range.upper) && !is_nan(range.lower) && !is_nan(range.upper);
  return Match::kNone !=
         (is_bounded ? match_transformed(test, type, transform, range.lower, range.upper) : match_range(test, {}));
}

}  // namespace lakelet
