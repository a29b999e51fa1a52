#include "ingest/period.h"

#include "engine/dialect/sql.h"
#include "ingest/sql_text.h"
#include "model/calendar.h"
#include "model/error.h"
#include "model/text.h"

namespace lakelet::ingest {
namespace {

constexpr int64_t kHoursPerDay = 24;
constexpr int64_t kLastYear = 9999;

// Empty unless the text is a time transform.
std::string unit_of(std::string_view transform) {
  std::string name = to_lower(transform.substr(0, transform.find_first_of(" (")));
  if (name.ends_with('s')) name.pop_back();
  if (name == "date") name = "day";
  const bool is_known = name == "hour" || name == "day" || name == "month" || name == "year";
  return is_known && transform.find('(') != std::string_view::npos && transform.ends_with(')') ? name : "";
}

std::optional<int64_t> hour_of(const Scalar& value, const Type& type) {
  if (const auto* text = std::get_if<std::string>(&value)) {
    const std::optional<int64_t> micros = parse_timestamp(*text);
    return micros ? std::optional(floor_div(*micros, kMicrosPerHour)) : std::nullopt;
  }
  const auto* count = std::get_if<int64_t>(&value);
  if (count == nullptr) return std::nullopt;
  if (type.kind == TypeKind::kDate) return *count * kHoursPerDay;
  if (!type.is_timestamp()) return std::nullopt;
  return floor_div(*count, kMicrosPerHour * (type.is_in_nanoseconds() ? 1000 : 1));
}

}  // namespace

std::string time_column_of(std::string_view transform) {
  if (unit_of(transform).empty()) return "";
  const size_t start = transform.find('(') + 1;
  return dialect::parse_name(transform.substr(start, transform.size() - start - 1)).name;
}

Periods::Periods(std::string_view expression) {
  if (expression.find('(') == std::string_view::npos) {
    column_ = dialect::parse_name(expression).name;
    return;
  }
  unit_ = unit_of(expression);
  if (unit_.empty())
    fail(ErrorKind::kInvalid, "--snapshot-by needs hour(c), day(c), month(c) or year(c), not '{}'", expression);
  column_ = time_column_of(expression);
}

void Periods::check(const Type& type) const {
  if (type.is_timestamp() || type.kind == TypeKind::kDate || type.kind == TypeKind::kString) return;
  if (type.kind == TypeKind::kVoid) return;
  fail(ErrorKind::kInvalid, R"(--snapshot-by needs a date or a timestamp, and column "{}" is {})", column_,
       to_string(type));
}

std::optional<int64_t> Periods::of(const Scalar& value, const Type& type) const {
  const std::optional<int64_t> hour = hour_of(value, type);
  if (!hour) return std::nullopt;
  CivilDate date = civil_from_days(floor_div(*hour, kHoursPerDay));
  if (date.year < 1 || date.year > kLastYear) return std::nullopt;
  if (unit_ == "hour") return hour;
  if (unit_ != "day") date.day = 1;
  if (unit_ == "year") date.month = 1;
  return days_from_civil(date) * kHoursPerDay;
}

std::string Periods::sql() const {
  const std::string time = format_text("make_timestamp(epoch_us(TRY_CAST({} AS TIMESTAMPTZ)))", identifier(column_));
  return format_text("CASE WHEN year({0}) BETWEEN 1 AND {1} THEN epoch_us(date_trunc('{2}', {0})) // {3} END", time,
                     kLastYear, unit_, kMicrosPerHour);
}

// A tag of digits alone would be taken for a version.
std::string Periods::tag(int64_t period) const {
  const std::string date = format_date(floor_div(period, kHoursPerDay));
  if (unit_ == "hour") return format_text("{}T{:02}", date, floor_mod(period, kHoursPerDay));
  return unit_ == "day" ? date : unit_ == "month" ? date.substr(0, 7) : "year-" + date.substr(0, 4);
}

}  // namespace lakelet::ingest
