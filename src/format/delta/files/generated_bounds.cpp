#include "format/delta/files/generated_bounds.h"

#include <algorithm>

#include "format/delta/files/values.h"
#include "format/delta/metadata/hidden_columns.h"
#include "format/delta/metadata/properties.h"
#include "model/calendar.h"
#include "model/text.h"

namespace lakelet::delta {
namespace {

using Column = GeneratedBounds::Column;
using Form = GeneratedBounds::Form;

constexpr int64_t kLongestMonth = 31 * kMicrosPerDay;
constexpr int64_t kLongestYear = 366 * kMicrosPerDay;

// Spark's expressions, with the source between `before` and `after`. Spaces do not count.
struct Pattern {
  std::string_view before;
  std::string_view after;
  Form form;
  TypeKind type;
  int64_t period_micros = 0;
};

constexpr Pattern kPatterns[] = {
    {"year(", ")", Form::kYear, TypeKind::kInt32},
    {"month(", ")", Form::kMonth, TypeKind::kInt32},
    {"day(", ")", Form::kDay, TypeKind::kInt32},
    {"dayofmonth(", ")", Form::kDay, TypeKind::kInt32},
    {"hour(", ")", Form::kHour, TypeKind::kInt32},
    {"cast(", "asdate)", Form::kDate, TypeKind::kDate, kMicrosPerDay},
    {"date(", ")", Form::kDate, TypeKind::kDate, kMicrosPerDay},
    {"to_date(", ")", Form::kDate, TypeKind::kDate, kMicrosPerDay},
    {"date_format(", ",'yyyy-MM')", Form::kFormatted, TypeKind::kString, kLongestMonth},
    {"date_format(", ",'yyyy-MM-dd')", Form::kFormatted, TypeKind::kString, kMicrosPerDay},
    {"date_format(", ",'yyyy-MM-dd-HH')", Form::kFormatted, TypeKind::kString, kMicrosPerHour},
    {"trunc(", ",'year')", Form::kTruncated, TypeKind::kDate, kLongestYear},
    {"trunc(", ",'month')", Form::kTruncated, TypeKind::kDate, kLongestMonth},
    {"trunc(", ",'mm')", Form::kTruncated, TypeKind::kDate, kLongestMonth},
    {"date_trunc('year',", ")", Form::kTruncated, TypeKind::kTimestampTz, kLongestYear},
    {"date_trunc('month',", ")", Form::kTruncated, TypeKind::kTimestampTz, kLongestMonth},
    {"date_trunc('day',", ")", Form::kTruncated, TypeKind::kTimestampTz, kMicrosPerDay},
    {"date_trunc('hour',", ")", Form::kTruncated, TypeKind::kTimestampTz, kMicrosPerHour},
};

std::string without_spaces(std::string_view sql) {
  std::string kept;
  char quote = 0;
  for (const char c : sql) {
    if (quote != 0 ? c == quote : c == '`' || c == '\'') quote = quote != 0 ? '\0' : c;
    if (c != ' ' || quote != 0) kept.push_back(c);
  }
  return kept;
}

std::optional<Column> recognize(const Field& column, const Schema& schema) {
  if (!column.generated_as) return std::nullopt;
  const std::string text = without_spaces(column.generated_as->spark_sql);
  const std::string lower = to_lower(text);
  for (const Pattern& pattern : kPatterns) {
    // In a format, mm is not MM.
    const std::string& ending = pattern.form == Form::kFormatted ? text : lower;
    const size_t fixed = pattern.before.size() + pattern.after.size();
    if (column.type.kind != pattern.type || text.size() <= fixed || !lower.starts_with(pattern.before) ||
        !ending.ends_with(pattern.after)) {
      continue;
    }
    const auto paths = parse_paths(std::string_view(text).substr(pattern.before.size(), text.size() - fixed));
    const Field* source = paths && paths->size() == 1 ? schema.find(paths->front()) : nullptr;
    if (source == nullptr || (source->type.kind != TypeKind::kDate && !source->type.is_timestamp())) continue;
    return Column{.form = pattern.form, .type = pattern.type, .source = source, .period_micros = pattern.period_micros};
  }
  return std::nullopt;
}

// In microseconds, on the writer's clock.
struct Period {
  int64_t start = 0;
  int64_t length = 0;
};

std::optional<Period> period_from(const std::optional<Scalar>& start, TypeKind kind, int64_t length) {
  if (!start || !has_portable_year(*start, {.kind = kind})) return std::nullopt;
  return Period{std::get<int64_t>(*start) * (kind == TypeKind::kDate ? kMicrosPerDay : 1), length};
}

std::optional<Period> formatted_period(const std::string& text, int64_t length) {
  if (length != kMicrosPerHour)
    return period_from(parse_date(length == kLongestMonth ? text + "-01" : text), TypeKind::kDate, length);
  std::optional<Scalar> start = to_transform_value(TransformKind::kHour, text);
  if (start) std::get<int64_t>(*start) *= kMicrosPerHour;
  return period_from(start, TypeKind::kTimestamp, length);
}

// A year, narrowed by the month, then the day and then the hour, for as far as the partition has them.
std::optional<Period> calendar_period(const std::vector<Column>& columns, const Field* source,
                                      const Partition& partition) {
  const auto part = [&](Form form, int64_t least, int64_t most) -> std::optional<int32_t> {
    for (const Column& column : columns) {
      if (column.source != source || column.form != form) continue;
      const auto* value = std::get_if<int64_t>(&partition.values[column.position]);
      if (value != nullptr && *value >= least && *value <= most) return static_cast<int32_t>(*value);
    }
    return std::nullopt;
  };
  const auto year = part(Form::kYear, 1, 9999);
  if (!year) return std::nullopt;
  const auto month = part(Form::kMonth, 1, 12);
  const auto day = month ? part(Form::kDay, 1, 31) : std::nullopt;
  const auto hour = day ? part(Form::kHour, 0, 23) : std::nullopt;
  const int64_t first = days_from_civil({*year, month.value_or(1), day.value_or(1)});
  if (hour) return Period{(first * kMicrosPerDay) + (*hour * kMicrosPerHour), kMicrosPerHour};
  if (day) return Period{first * kMicrosPerDay, kMicrosPerDay};
  const int32_t last_month = month.value_or(12);
  const int64_t end = days_from_civil({*year + (last_month / 12), (last_month % 12) + 1});
  return Period{first * kMicrosPerDay, (end - first) * kMicrosPerDay};
}

ColumnStatistics to_bounds(const Period& period, const Column& column) {
  // Spark computes these in the session's zone, which no file records and which lies less than a day from UTC.
  const TypeKind kind = column.source->type.kind;
  const bool is_zoned = kind == TypeKind::kTimestampTz || column.form >= Form::kFormatted;
  const int64_t slack = is_zoned ? kMicrosPerDay : 0;
  const int64_t unit = kind == TypeKind::kDate ? kMicrosPerDay : 1;
  return {.lower = floor_div(period.start - slack, unit),
          .upper = floor_div(period.start + period.length + slack - 1, unit),
          .null_count = 0};
}

}  // namespace

GeneratedBounds::GeneratedBounds(const TableMetadata& table) {
  const std::vector<PartitionField>& parts = table.current_spec().fields;
  for (size_t position = 0; position < parts.size(); ++position) {
    if (parts[position].transform.kind != TransformKind::kIdentity) continue;
    if (const auto column = recognize(*table.schema.find(parts[position].source), table.schema))
      columns_.emplace_back(*column).position = position;
  }
}

bool GeneratedBounds::bounds(FieldId field) const {
  return std::ranges::any_of(columns_, [&](const Column& column) { return column.source->id == field; });
}

FileStatistics GeneratedBounds::within(const Partition& partition) const {
  FileStatistics bounds;
  for (const Column& column : columns_) {
    const Scalar& value = partition.values[column.position];
    if (is_null(value)) continue;
    std::optional<Period> period;
    if (column.form == Form::kYear) {
      period = calendar_period(columns_, column.source, partition);
    } else if (column.form == Form::kFormatted) {
      period = formatted_period(std::get<std::string>(value), column.period_micros);
    } else if (column.period_micros > 0) {
      period = period_from(value, column.type, column.period_micros);
    }
    if (!period) continue;
    ColumnStatistics known = to_bounds(*period, column);
    const auto earlier =
        std::ranges::find(bounds.columns, column.source->id, &std::pair<FieldId, ColumnStatistics>::first);
    if (earlier == bounds.columns.end()) {
      bounds.columns.emplace_back(column.source->id, std::move(known));
    } else {
      earlier->second.lower = std::max(earlier->second.lower, known.lower);
      earlier->second.upper = std::min(earlier->second.upper, known.upper);
    }
  }
  return bounds;
}

}  // namespace lakelet::delta
