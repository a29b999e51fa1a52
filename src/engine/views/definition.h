#pragma once

#include <optional>
#include <string>

#include "engine/query_runner.h"

namespace lakelet::engine::views {

// What makes a table a materialised view. It lies in the table's properties.
struct Definition {
  std::string query{};  // as the user wrote it
  // These give it the same meaning in every session.
  std::string catalog{};  // empty for the view's own
  std::string space{};
  std::string time_zone{};

  // With the session's namespace and time zone.
  static Definition in_session(QueryRunner& runner, const TableName& view, std::string query);
  static bool is_in(const TableMetadata& table);
  // Refuses a table that is not a view, and one that a later Lakelet defined.
  static Definition of(const Transaction& view);

  Properties to_properties() const;
};

// Gives the session this time zone for as long as it lives.
class TimeZoneScope {
 public:
  TimeZoneScope(QueryRunner& runner, const std::string& zone);
  TimeZoneScope(const TimeZoneScope&) = delete;
  TimeZoneScope& operator=(const TimeZoneScope&) = delete;
  ~TimeZoneScope();

 private:
  QueryRunner& runner_;
  std::optional<std::string> before_;
};

}  // namespace lakelet::engine::views
