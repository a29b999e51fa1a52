#include "format/hudi/keys/time_fields.h"

#include <array>

#include "format/hudi/text_parts.h"
#include "format/split.h"
#include "model/calendar.h"

namespace lakelet::hudi {
namespace {

constexpr auto kEndings = std::to_array<std::pair<TransformKind, std::string_view>>({{TransformKind::kYear, "_year"},
                                                                                     {TransformKind::kMonth, "_month"},
                                                                                     {TransformKind::kDay, "_day"},
                                                                                     {TransformKind::kHour, "_hour"}});
constexpr int64_t kEpochYear = 1970;

// What a period's text lacks of its first day's.
std::string_view rest_of_date(TransformKind transform) {
  return transform == TransformKind::kYear ? "-01-01" : transform == TransformKind::kMonth ? "-01" : "";
}

}  // namespace

std::optional<std::string> time_field_name(const std::string& source, TransformKind transform) {
  for (const auto& [kind, ending] : kEndings) {
    if (kind == transform) return source + std::string(ending);
  }
  return std::nullopt;
}

std::vector<TimeField> time_fields_of(const Properties& config) {
  std::vector<TimeField> fields;
  const auto names = config.find(kTimeFieldsKey);
  if (names == config.end()) return fields;
  for (const std::string& name : split(names->second, ',')) {
    for (const auto& [kind, ending] : kEndings) {
      if (!name.ends_with(ending)) continue;
      fields.push_back({.column = {.name = name, .type = {.kind = TypeKind::kString}, .stored_name = name},
                        .source = name.substr(0, name.size() - ending.size()),
                        .transform = kind});
    }
  }
  return fields;
}

std::string spell_period(TransformKind transform, int64_t value) {
  if (transform == TransformKind::kHour)
    return format_text("{}-{:02}", format_date(floor_div(value, 24)), floor_mod(value, 24));
  if (transform == TransformKind::kDay) return format_date(value);
  const int64_t months = transform == TransformKind::kYear ? value * 12 : value;
  const std::string date = format_date(days_from_civil(
      {.year = kEpochYear + floor_div(months, 12), .month = static_cast<int32_t>(floor_mod(months, 12)) + 1}));
  return date.substr(0, date.size() - rest_of_date(transform).size());
}

std::optional<int64_t> parse_period(TransformKind transform, std::string_view text) {
  const size_t end = transform == TransformKind::kHour ? text.rfind('-') : text.size();
  std::optional<int64_t> value = parse_date(std::string(text.substr(0, end)) + std::string(rest_of_date(transform)));
  if (!value) return std::nullopt;
  const CivilDate date = civil_from_days(*value);
  if (transform == TransformKind::kYear) value = date.year - kEpochYear;
  if (transform == TransformKind::kMonth) value = ((date.year - kEpochYear) * 12) + date.month - 1;
  if (transform == TransformKind::kHour) value = (*value * 24) + (parse_integer(text.substr(end + 1)).value_or(0) % 24);
  return spell_period(transform, *value) == text ? value : std::nullopt;
}

}  // namespace lakelet::hudi
