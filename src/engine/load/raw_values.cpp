#include "engine/load/raw_values.h"

#include <duckdb/common/type_visitor.hpp>
#include <duckdb/common/types/time.hpp>

#include "engine/types.h"
#include "engine/variant/stored_form.h"
#include "model/calendar.h"
#include "model/error.h"

namespace lakelet::engine::load {
namespace {

using duckdb::FlatVector;
using duckdb::idx_t;
using duckdb::ListVector;
using duckdb::LogicalType;
using duckdb::string_t;
using duckdb::Vector;

constexpr std::string_view kInt96 = "RAW_INT96";
constexpr std::string_view kTime = "RAW_TIME";
constexpr std::string_view kDecimal = "RAW_DECIMAL_";  // and its scale
constexpr int64_t kJulianDayOf1970 = 2'440'588;

LogicalType aliased(LogicalType type, std::string_view alias) {
  type.SetAlias(std::string(alias));
  return type;
}

bool is_raw(const LogicalType& type) {
  return type.HasAlias() && (type.GetAlias().starts_with("RAW_") || type == zoned_nanoseconds_type());
}

LogicalType converted_type(const LogicalType& raw, bool as_text) {
  if (!duckdb::TypeVisitor::Contains(raw, is_raw)) return raw;
  return duckdb::TypeVisitor::VisitReplace(raw, [&](const LogicalType& part) -> LogicalType {
    if (!is_raw(part)) return part;
    if (as_text || part.GetAlias().starts_with(kDecimal)) return LogicalType::VARCHAR;
    return part.GetAlias() == kTime ? LogicalType::TIME : LogicalType::TIMESTAMP_TZ;
  });
}

// `bytes` are in two's complement, with the highest first.
std::string decimal_text(std::string bytes, size_t scale) {
  const bool is_negative = !bytes.empty() && (bytes[0] & 0x80) != 0;
  unsigned carry = 1;
  for (auto byte = bytes.rbegin(); is_negative && byte != bytes.rend(); ++byte, carry >>= 8) {
    carry += static_cast<unsigned char>(~*byte);
    *byte = static_cast<char>(carry);
  }
  std::string text;  // with the last digit first
  while (!bytes.erase(0, bytes.find_first_not_of('\0')).empty() || text.size() <= scale) {
    unsigned rest = 0;
    for (char& byte : bytes) {
      rest = rest << 8 | static_cast<unsigned char>(byte);
      byte = static_cast<char>(rest / 10);
      rest %= 10;
    }
    text += static_cast<char>('0' + rest);
  }
  text.insert(scale, ".");
  text.erase(0, text.find_first_not_of('0'));
  if (text.starts_with('.')) text.erase(0, 1);
  if (is_negative) text += '-';
  return {text.rbegin(), text.rend()};
}

struct FineTime {
  int64_t micros = 0;
  int64_t nanos = 0;  // beyond those
};

FineTime time_at(Vector& raw, idx_t row) {
  int64_t nanos = 0;
  int32_t day = kJulianDayOf1970;
  if (raw.GetType().InternalType() == duckdb::PhysicalType::INT64) {
    nanos = FlatVector::GetData<int64_t>(raw)[row];
  } else {
    const char* bytes = FlatVector::GetData<string_t>(raw)[row].GetData();
    std::memcpy(&nanos, bytes, sizeof(nanos));
    std::memcpy(&day, bytes + sizeof(nanos), sizeof(day));
  }
  const Int128 micros = Int128{day - kJulianDayOf1970} * kMicrosPerDay + floor_div(nanos, kNanosPerMicro);
  if (micros != static_cast<int64_t>(micros)) fail(ErrorKind::kCorrupt, "a timestamp lies on Julian day {}", day);
  return {static_cast<int64_t>(micros), floor_mod(nanos, kNanosPerMicro)};
}

std::string time_text(FineTime time, bool has_date) {
  const int64_t fraction = time.nanos == 0 ? 0 : floor_mod(time.micros, kMicrosPerSecond);
  std::string text = has_date ? duckdb::Timestamp::ToString(duckdb::timestamp_t(time.micros - fraction))
                              : duckdb::Time::ToString(duckdb::dtime_t(time.micros - fraction));
  if (time.nanos != 0) text += format_text(".{:06}{:03}", fraction, time.nanos);
  return has_date ? text + "+00" : text;
}

bool convert_leaf(Vector& raw, Vector& result, idx_t count) {
  const std::string alias = raw.GetType().GetAlias();
  const bool is_decimal = alias.starts_with(kDecimal);
  const size_t scale = is_decimal ? std::stoul(alias.substr(kDecimal.size())) : 0;
  const bool as_text = result.GetType() == LogicalType::VARCHAR;
  for (idx_t row = 0; row < count; ++row) {
    if (FlatVector::IsNull(raw, row)) continue;
    if (as_text) {
      FlatVector::GetData<string_t>(result)[row] = duckdb::StringVector::AddString(
          result, is_decimal ? decimal_text(FlatVector::GetData<string_t>(raw)[row].GetString(), scale)
                             : time_text(time_at(raw, row), alias != kTime));
      continue;
    }
    const FineTime time = time_at(raw, row);
    if (time.nanos != 0) return false;
    FlatVector::GetData<int64_t>(result)[row] = time.micros;
  }
  return true;
}

// False if a value does not fit the type of `result`.
bool convert(Vector& raw, Vector& result, idx_t count) {
  if (!duckdb::TypeVisitor::Contains(raw.GetType(), is_raw)) {
    result.Reference(raw);
    return true;
  }
  raw.Flatten(count);
  FlatVector::Validity(result).Copy(FlatVector::Validity(raw), count);
  if (!raw.GetType().IsNested()) return convert_leaf(raw, result, count);
  if (raw.GetType().InternalType() == duckdb::PhysicalType::LIST) {
    const idx_t size = ListVector::GetListSize(raw);
    std::copy_n(ListVector::GetData(raw), count, ListVector::GetData(result));
    ListVector::Reserve(result, size);
    ListVector::SetListSize(result, size);
    return convert(ListVector::GetEntry(raw), ListVector::GetEntry(result), size);
  }
  auto& fields = duckdb::StructVector::GetEntries(raw);
  for (size_t i = 0; i < fields.size(); ++i) {
    if (!convert(*fields[i], *duckdb::StructVector::GetEntries(result)[i], count)) return false;
  }
  return true;
}

}  // namespace

LogicalType raw_int96_type() { return aliased(LogicalType::BLOB, kInt96); }

LogicalType raw_nanosecond_time_type() { return aliased(LogicalType::BIGINT, kTime); }

LogicalType raw_decimal_type(uint32_t scale) {
  return aliased(LogicalType::BLOB, format_text("{}{}", kDecimal, scale));
}

LogicalType plain_type(const LogicalType& raw) { return converted_type(raw, false); }

void make_plain(duckdb::DataChunk& raw, duckdb::DataChunk& rows) {
  rows.data.clear();
  rows.data.reserve(raw.ColumnCount());
  for (Vector& column : raw.data) {
    if (!duckdb::TypeVisitor::Contains(column.GetType(), is_raw)) {
      rows.data.emplace_back(column);
    } else if (!convert(column, rows.data.emplace_back(plain_type(column.GetType())), raw.size())) {
      rows.data.pop_back();
      convert(column, rows.data.emplace_back(converted_type(column.GetType(), true)), raw.size());
    }
  }
  rows.SetCardinality(raw.size());
}

}  // namespace lakelet::engine::load
