#include "format/iceberg/manifest/metrics.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "codec/avro/decoder.h"
#include "codec/avro/encoder.h"
#include "format/iceberg/metadata/definition.h"
#include "format/iceberg/metadata/values.h"
#include "model/value_range.h"

namespace lakelet::iceberg {
namespace {

// In the order of Metrics::Map.
constexpr std::array kCounts{&ColumnMetrics::size_bytes, &ColumnMetrics::value_count, &ColumnMetrics::null_count,
                             &ColumnMetrics::nan_count};
constexpr std::array kBounds{&ColumnMetrics::lower, &ColumnMetrics::upper};

void write_value(avro::Encoder& out, int64_t value) { out.write_long(value); }
void write_value(avro::Encoder& out, const std::string& value) { out.write_bytes(value); }

template <typename T>
void write_map(std::string& bytes, std::span<const ColumnMetrics> columns, std::optional<T> ColumnMetrics::* member) {
  size_t count = 0;
  for (const ColumnMetrics& column : columns) count += (column.*member).has_value() ? 1 : 0;
  if (count == 0) return;
  avro::Encoder out(bytes);
  out.begin_items(count);
  for (const ColumnMetrics& column : columns) {
    if (!(column.*member)) continue;
    out.write_long(static_cast<int32_t>(column.id));
    write_value(out, *(column.*member));
  }
  out.end_items();
}

// Offers the entries until `visit` says false.
template <typename T, typename Visit>
void visit_map(std::string_view encoded, T (avro::Decoder::*read_value)(), const Visit& visit) {
  if (encoded.empty()) return;
  avro::Decoder in(encoded);
  while (int64_t count = in.read_item_count()) {
    for (; count > 0; --count) {
      const FieldId id{static_cast<int32_t>(in.read_long())};
      if (!visit(id, (in.*read_value)())) return;
    }
  }
}

template <typename T>
std::optional<T> look_up(std::string_view encoded, T (avro::Decoder::*read_value)(), FieldId wanted) {
  std::optional<T> found;
  visit_map(encoded, read_value, [&](FieldId id, T value) {
    if (id == wanted) found = value;
    return id != wanted;
  });
  return found;
}

// Java merges the bounds of UUIDs as signed numbers, and those of a geometry are corners of a box.
bool has_usable_bounds(const Field& field) {
  return field.type.kind != TypeKind::kUuid && !field.native.contains(kStoredTypeKey);
}

}  // namespace

Metrics::Metrics(std::span<const ColumnMetrics> columns) {
  for (size_t map = 0; map < kMaps; ++map) {
    if (map < kCounts.size()) {
      write_map(bytes_, columns, kCounts[map]);
    } else {
      write_map(bytes_, columns, kBounds[map - kCounts.size()]);
    }
    ends_[map] = static_cast<uint32_t>(bytes_.size());
  }
}

Metrics::Metrics(const std::array<std::string_view, kMaps>& encoded) {
  size_t size = 0;
  for (const std::string_view map : encoded) size += map.size();
  bytes_.reserve(size);
  for (size_t map = 0; map < kMaps; ++map) ends_[map] = static_cast<uint32_t>(bytes_.append(encoded[map]).size());
}

std::string_view Metrics::encoded(Map map) const {
  const auto index = static_cast<size_t>(map);
  const uint32_t start = index == 0 ? 0 : ends_[index - 1];
  return std::string_view(bytes_).substr(start, ends_[index] - start);
}

std::optional<int64_t> Metrics::count(Map map, FieldId id) const {
  const std::optional<int64_t> count = look_up(encoded(map), &avro::Decoder::read_long, id);
  return count >= 0 ? count : std::nullopt;  // some writers give -1 for unknown
}

std::optional<std::string_view> Metrics::bound(Map map, FieldId id) const {
  return look_up(encoded(map), &avro::Decoder::read_bytes, id);
}

std::vector<ColumnMetrics> Metrics::columns() const {
  std::map<FieldId, ColumnMetrics> by_id;
  for (size_t map = 0; map < kMaps; ++map) {
    const std::string_view bytes = encoded(static_cast<Map>(map));
    if (map < kCounts.size()) {
      visit_map(bytes, &avro::Decoder::read_long, [&](FieldId id, int64_t count) {
        by_id[id].*kCounts[map] = count;
        return true;
      });
    } else {
      visit_map(bytes, &avro::Decoder::read_bytes, [&](FieldId id, std::string_view bound) {
        by_id[id].*kBounds[map - kCounts.size()] = bound;
        return true;
      });
    }
  }
  std::vector<ColumnMetrics> columns;
  for (auto& [id, column] : by_id) columns.emplace_back(std::move(column)).id = id;
  return columns;
}

std::optional<ColumnStatistics> Metrics::statistics(const Field& field) const {
  // A variant's counts are those of one of its parts.
  if (bytes_.empty() || field.type.is_nested() || field.type.kind == TypeKind::kVariant) return std::nullopt;
  const auto decoded = [&](Map map) {
    const std::optional<std::string_view> bytes = has_usable_bounds(field) ? bound(map, field.id) : std::nullopt;
    return bytes ? value_from_bytes(*bytes, field.type).value_or(Scalar{}) : Scalar{};
  };
  ColumnStatistics result{.lower = decoded(Map::kLowerBounds),
                          .upper = decoded(Map::kUpperBounds),
                          .null_count = count(Map::kNullCounts, field.id),
                          .nan_count = field.type.is_floating() ? count(Map::kNanCounts, field.id) : std::nullopt,
                          .stored_bytes = count(Map::kSizes, field.id)};
  // Early writers let NaN into their comparisons, which spoils both bounds.
  if (is_nan(result.lower) || is_nan(result.upper)) result.lower = result.upper = Scalar{};
  const bool is_known =
      !is_null(result.lower) || !is_null(result.upper) || result.null_count || result.nan_count || result.stored_bytes;
  return is_known ? std::optional(std::move(result)) : std::nullopt;
}

}  // namespace lakelet::iceberg
