#include "format/delta/stats/bounds.h"

#include <algorithm>
#include <cmath>

#include "format/delta/files/values.h"
#include "format/delta/metadata/properties.h"
#include "model/calendar.h"
#include "model/code_points.h"

namespace lakelet::delta {
namespace {

constexpr size_t kUsualPrefixLength = 32;
constexpr int64_t kMicrosPerMilli = 1000;
constexpr std::string_view kHighestCharacter = "\xF4\x8F\xBF\xBF";
constexpr std::string_view kReplacementCharacter = "\xEF\xBF\xBD";

// A string above all that start with `prefix`, or NULL if there is none. Raising a character's last byte keeps it
// valid.
Scalar successor_of(std::string prefix) {
  while (!prefix.empty()) {
    const auto last = static_cast<uint8_t>(prefix.back());
    if (last != 0x7F && last != 0xBF) {
      ++prefix.back();
      return prefix;
    }
    while (prefix.size() > 1 && continues_character(prefix.back())) prefix.pop_back();
    prefix.pop_back();
  }
  return {};
}

// Any maximum may have been cut short, and old writers marked that with U+FFFD, which is not the highest character.
// A short one hardly ever was, so it gives up less.
Scalar widen_string_maximum(std::string text) {
  if (text.ends_with(kReplacementCharacter)) {
    text.resize(text.size() - kReplacementCharacter.size());
    return successor_of(std::move(text));
  }
  if (text.size() >= kUsualPrefixLength) return successor_of(std::move(text));
  return text.append(kHighestCharacter).append(kHighestCharacter);
}

void widen_bounds(ColumnStatistics& statistics, const Type& type) {
  if (is_null(statistics.lower) || is_null(statistics.upper)) statistics.bounds_are_exact = false;
  if (type.is_floating() && statistics.nan_count != 0) statistics.bounds_are_exact = false;
  if (auto* text = std::get_if<std::string>(&statistics.upper)) {
    statistics.upper = widen_string_maximum(std::move(*text));
    statistics.bounds_are_exact = false;
  } else if (auto* micros = std::get_if<int64_t>(&statistics.upper); micros != nullptr && type.is_timestamp()) {
    *micros += std::min(kMicrosPerMilli - 1, INT64_MAX - std::max<int64_t>(*micros, 0));
  }
}

void shorten_strings(ColumnStatistics& statistics, size_t characters) {
  if (auto* lower = std::get_if<std::string>(&statistics.lower)) lower->resize(prefix_bytes(*lower, characters));
  if (auto* upper = std::get_if<std::string>(&statistics.upper)) {
    const size_t bytes = prefix_bytes(*upper, characters);
    if (bytes < upper->size()) statistics.upper = successor_of(upper->substr(0, bytes));
  }
}

void round_to_millis(ColumnStatistics& statistics, const Type& type) {
  if (auto* lower = std::get_if<int64_t>(&statistics.lower); lower != nullptr && has_portable_year(*lower, type)) {
    *lower -= floor_mod(*lower, kMicrosPerMilli);
  }
  if (auto* upper = std::get_if<int64_t>(&statistics.upper); upper != nullptr && has_portable_year(*upper, type)) {
    *upper += floor_mod(-*upper, kMicrosPerMilli);
  }
}

bool is_finite(const Scalar& value) { return !is_null(value) && std::isfinite(std::get<double>(value)); }

}  // namespace

void load_statistics(const StatsLayout& layout, StoredStats& stored, bool has_deletes, FileStatistics& loaded) {
  const bool is_tight = stored.tight_bounds.value_or(true) && !has_deletes;
  loaded.columns.clear();
  for (size_t column = 0; column < stored.columns.size(); ++column) {
    const Field& field = *layout.columns()[column].field;
    ColumnStatistics& statistics = loaded.columns.emplace_back(field.id, std::move(stored.columns[column])).second;
    widen_bounds(statistics, field.type);
    if (is_tight) continue;
    statistics.bounds_are_exact = false;
    if (statistics.null_count != 0 && statistics.null_count != stored.rows) statistics.null_count.reset();
  }
}

StoredStats store_statistics(const TableMetadata& table, const StatsLayout& layout, const DataFile& file) {
  const int64_t prefix_length =
      integer_of(table.properties, property::kStringPrefixLength).value_or(kUsualPrefixLength);
  StoredStats stored{.rows = file.row_count};
  for (const StatsLayout::Column& column : layout.columns()) {
    const Type& type = column.field->type;
    const ColumnStatistics* known = file.statistics.find(column.field->id);
    ColumnStatistics& statistics = stored.columns.emplace_back(known != nullptr ? *known : ColumnStatistics());
    if (type.kind == TypeKind::kString) shorten_strings(statistics, static_cast<size_t>(prefix_length));
    if (type.is_timestamp()) round_to_millis(statistics, type);
    if (!type.is_floating()) {
      statistics.nan_count.reset();
    } else if (statistics.nan_count != 0 || !is_finite(statistics.lower) || !is_finite(statistics.upper)) {
      statistics.lower = statistics.upper = Scalar();
    }
  }
  return stored;
}

}  // namespace lakelet::delta
