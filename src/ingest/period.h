#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "model/schema.h"

namespace lakelet::ingest {

// The hours, days, months or years of one column, in UTC. A period goes by the hour in which it starts, from 1970.
class Periods {
 public:
  // Of "day(event_time)". A bare column stands for its days.
  explicit Periods(std::string_view expression);

  const std::string& column() const { return column_; }
  // Throws unless the column's values can be times: dates, timestamps, or their text.
  void check(const Type& type) const;
  // nullopt for NULL, and for what is no time from year 1 to 9999.
  std::optional<int64_t> of(const Scalar& value, const Type& type) const;
  // The same, as an expression.
  std::string sql() const;
  // "2026-08-09" for a day.
  std::string tag(int64_t period) const;

 private:
  std::string unit_ = "day";
  std::string column_;
};

// The column of "day(c)", "hours(c)" and the like, or else empty.
std::string time_column_of(std::string_view transform);

}  // namespace lakelet::ingest
