#include "catalog/sql/sql_authority.h"

#include <map>
#include <utility>

#include "catalog/records.h"
#include "catalog/table_folders.h"
#include "model/error.h"

namespace lakelet::sql {

SqlAuthority::SqlAuthority(const Address& address, Database::Connector connector, const std::string& session_name,
                           std::shared_ptr<Environment> environment)
    : database_(address.label, std::move(connector)),
      rows_(database_, address, session_name),
      warehouse_(address.warehouse),
      environment_(std::move(environment)) {}

std::string SqlAuthority::identity() const { return database_.label() + "#" + rows_.catalog_name(); }

std::optional<iceberg::Head> SqlAuthority::load(const iceberg::TableId& table) {
  std::string location;
  database_.read(
      [&](Connection& connection) { location = rows_.metadata_location(connection, {table.space, table.name}); });
  if (location.empty()) return std::nullopt;
  return iceberg::Head{.metadata_location = std::move(location)};
}

iceberg::CommitAnswer SqlAuthority::commit(std::span<const iceberg::Proposal> proposals) {
  std::vector<iceberg::Head> heads;
  // Every writer locks its rows in the order of their names, so no two can wait for each other.
  std::multimap<std::pair<std::string, std::string>, size_t> order;
  Access access = Access::kRows;
  for (const iceberg::Proposal& proposal : proposals) {
    order.emplace(std::pair(proposal.table.space, proposal.table.name), heads.size());
    heads.push_back({.metadata_location = proposal.write_metadata()});
    if (!proposal.base) access = Access::kNames;
  }
  const auto swap_all = [&](Connection& connection) {
    for (const auto& [key, index] : order) {
      const TableName name{key.first, key.second};
      const std::optional<iceberg::Head>& base = proposals[index].base;
      const std::string& next = heads[index].metadata_location;
      const bool is_current =
          base ? rows_.swap_metadata(connection, name, base->metadata_location, next) : create(connection, name, next);
      if (!is_current) return false;
    }
    return true;
  };
  try {
    if (!database_.write(access, swap_all)) return {.outcome = PublishOutcome::kLost};
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kOutcomeUnknown) throw;
    return {.outcome = PublishOutcome::kUnknown};
  }
  return {.outcome = PublishOutcome::kCommitted, .heads = std::move(heads)};
}

bool SqlAuthority::create(Connection& connection, const TableName& name, const std::string& metadata_location) {
  rows_.existing_namespace(connection, name.space);
  if (const std::optional<Entry> taken = rows_.find(connection, name)) {
    // After a loss the format asks load() for the winner, which would not show any other kind or spelling.
    if (taken->name == name && taken->kind == Entry::Kind::kIcebergTable) return false;
    fail(ErrorKind::kConflict, "Another writer created {} first. Nothing was changed.", taken->name.to_string());
  }
  const std::string folder = folder_of_metadata(metadata_location);
  rows_.add(connection, {.name = name,
                         .kind = Entry::Kind::kIcebergTable,
                         .metadata_location = metadata_location,
                         .record = records::encode_link(environment_->random_uuid(), {folder, iceberg::kFormatName}),
                         .is_managed = is_generated_folder(warehouse_, folder)});
  return true;
}

}  // namespace lakelet::sql
