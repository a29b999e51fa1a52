#include "engine/views/definition.h"

#include <duckdb/main/client_config.hpp>
#include <duckdb/main/config.hpp>

#include "engine/names.h"
#include "model/error.h"

namespace lakelet::engine::views {
namespace {

constexpr const char* kVersionKey = "lakelet.view.version";
constexpr const char* kQueryKey = "lakelet.view.query";
constexpr const char* kCatalogKey = "lakelet.view.catalog";
constexpr const char* kSpaceKey = "lakelet.view.namespace";
constexpr const char* kTimeZoneKey = "lakelet.view.time-zone";
constexpr std::string_view kVersion = "1";
constexpr const char* kTimeZoneSetting = "TimeZone";

std::string time_zone_of(QueryRunner& runner) {
  duckdb::Value zone;
  runner.context().TryGetCurrentSetting(kTimeZoneSetting, zone);
  return zone.ToString();
}

// Not by a statement, which an interrupt could stop.
void set_time_zone(QueryRunner& runner, const std::string& zone) {
  duckdb::ExtensionOption option;
  duckdb::DBConfig::GetConfig(runner.context()).TryGetExtensionOption(kTimeZoneSetting, option);
  runner.context().config.user_settings.SetUserSetting(option.setting_index.GetIndex(), duckdb::Value(zone));
}

}  // namespace

Definition Definition::in_session(QueryRunner& runner, const TableName& view, std::string query) {
  std::optional<TableName> current;
  runner.with_binder([&](duckdb::Binder&) { current = resolve_new_name(runner.context(), {}); });
  const TableName& within = current ? *current : view;
  return {.query = std::move(query),
          .catalog = within.catalog == view.catalog ? "" : runner.workspace().database().duckdb_name(within.catalog),
          .space = within.space,
          .time_zone = time_zone_of(runner)};
}

bool Definition::is_in(const TableMetadata& table) { return table.properties.contains(kQueryKey); }

Definition Definition::of(const Transaction& view) {
  if (!is_in(*view.view()->metadata())) {
    fail(ErrorKind::kInvalid, "Table {} is not a materialised view. Define one with CREATE MATERIALIZED VIEW",
         view.label());
  }
  Properties stored = view.view()->metadata()->properties;
  if (stored[kVersionKey] != kVersion) {
    fail(ErrorKind::kUnsupported, "Materialised view {} has a definition of version '{}'. Use a later Lakelet",
         view.label(), stored[kVersionKey]);
  }
  return {.query = stored[kQueryKey],
          .catalog = stored[kCatalogKey],
          .space = stored[kSpaceKey],
          .time_zone = stored[kTimeZoneKey]};
}

Properties Definition::to_properties() const {
  Properties properties{
      {kVersionKey, std::string(kVersion)}, {kQueryKey, query}, {kSpaceKey, space}, {kTimeZoneKey, time_zone}};
  if (!catalog.empty()) properties[kCatalogKey] = catalog;
  return properties;
}

TimeZoneScope::TimeZoneScope(QueryRunner& runner, const std::string& zone) : runner_(runner) {
  std::string current = time_zone_of(runner);
  if (zone.empty() || zone == current) return;
  set_time_zone(runner, zone);
  before_ = std::move(current);
}

TimeZoneScope::~TimeZoneScope() {
  if (before_) set_time_zone(runner_, *before_);
}

}  // namespace lakelet::engine::views
