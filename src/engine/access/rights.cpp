#include "engine/access/rights.h"

#include <algorithm>
#include <array>

#include "catalog/table_folders.h"
#include "format/table_details.h"
#include "model/error.h"
#include "model/text.h"
#include "storage/location.h"

namespace lakelet::engine::access {
namespace {

constexpr const char* kIdFile = "_lakelet/table-id";
constexpr std::string_view kIdVersion = "1 ";

// It moves with the folder, and goes with it.
std::string id_in_folder(ObjectStore& store, const std::string& location, bool makes_id) {
  const std::string path = child_of(location, kIdFile);
  std::optional<std::string> stored = store.get(path);
  if (!stored && makes_id) {
    store.put_if_absent(path, std::string(kIdVersion) + system_environment()->random_uuid());
    stored = store.get(path);
  }
  if (!stored) return {};
  if (!stored->starts_with(kIdVersion))
    fail(ErrorKind::kUnsupported, "{} is damaged, or from a newer Lakelet. Restore it, or upgrade", path);
  return stored->substr(kIdVersion.size());
}

bool covers_name(const Grant& grant, const TableName& name) {
  const TableName& granted = grant.on.name;
  if (grant.is_location || !name.catalog.empty()) return false;
  if (!granted.name.empty()) return is_same_name(granted, name);
  return granted.space.empty() || equals_ignoring_case(granted.space, name.space);
}

bool covers(const Grant& grant, const TableIdentity& table) {
  return covers_name(grant, table.name) && (grant.on.name.name.empty() || grant.on.id == table.id);
}

}  // namespace

TableIdentity identify(ObjectStore& store, const TableName& name, const TableLog& log, const Snapshot* snapshot,
                       bool makes_id) {
  TableIdentity table{.name = name, .location = log.location()};
  if (snapshot == nullptr) return table;
  const std::optional<std::string> own = details_of(*snapshot->metadata()).id;
  table.id = own && !own->empty() ? *own : id_in_folder(store, table.location, makes_id);
  return table;
}

TableIdentity identify(ObjectStore& store, const Relation& relation, bool makes_id) {
  if (relation.damage) return {.name = relation.name};
  if (!relation.log) return {.name = relation.name, .id = kViewId};
  const SnapshotPtr snapshot = relation.snapshot ? relation.snapshot() : relation.log->latest();
  return identify(store, relation.name, *relation.log, snapshot.get(), makes_id);
}

bool ColumnIdentity::is(const Field& field) const {
  return stored_id && field.stored_id ? stored_id == field.stored_id
                                      : equals_ignoring_case(stored_name, field.stored_name);
}

bool Rule::is_for(const TableIdentity& other) const {
  // What is published of a table lies in its folder.
  return is_same_name(table.name, other.name) || (!table.id.empty() && table.id == other.id) ||
         (!table.location.empty() && relative_to(table.location, other.location));
}

bool is_same_name(const TableName& left, const TableName& right) {
  return equals_ignoring_case(left.space, right.space) && equals_ignoring_case(left.name, right.name);
}

const char* name_of(Privilege privilege) {
  constexpr std::array kNames{"SELECT", "INSERT", "UPDATE", "DELETE", "ALTER", "DROP", "CREATE"};
  return kNames.at(static_cast<size_t>(privilege));
}

std::string label_of(const TableName& name) {
  if (!name.name.empty()) return "table " + name.to_string();
  return name.space.empty() ? "the lake" : "namespace " + name.space;
}

bool Rights::may_see(const TableName& name) const {
  if (is_admin || name.space.empty()) return true;
  return std::ranges::any_of(grants, [&](const Grant& grant) {
    if (!name.name.empty()) return grant.privilege != Privilege::kCreate && covers_name(grant, name);
    return covers_name(grant, name) || equals_ignoring_case(grant.on.name.space, name.space);
  });
}

bool Rights::needs_identity(const TableName& name) const {
  if (is_admin || name.name.empty()) return false;
  return has_restrictions() ||
         std::ranges::any_of(grants, [&](const Grant& grant) { return is_same_name(grant.on.name, name); });
}

bool Rights::can_see(const TableIdentity& table) const {
  if (is_admin || table.name.name.empty()) return may_see(table.name);
  return std::ranges::any_of(
      grants, [&](const Grant& grant) { return grant.privilege != Privilege::kCreate && covers(grant, table); });
}

bool Rights::allows(Privilege privilege, const TableIdentity& table) const {
  return is_admin || std::ranges::any_of(grants, [&](const Grant& grant) {
           return grant.privilege == privilege && !grant.column && covers(grant, table);
         });
}

bool Rights::allows(Privilege privilege, const TableIdentity& table, const Field& column) const {
  return is_admin || std::ranges::any_of(grants, [&](const Grant& grant) {
           return grant.privilege == privilege && (!grant.column || grant.column->is(column)) && covers(grant, table);
         });
}

bool Rights::allows_some_column(Privilege privilege, const TableIdentity& table) const {
  return is_admin || std::ranges::any_of(grants, [&](const Grant& grant) {
           return grant.privilege == privilege && covers(grant, table);
         });
}

bool Rights::allows_location(const std::string& location) const {
  return is_admin || std::ranges::any_of(grants, [&](const Grant& grant) {
           return grant.is_location && relative_to(resolve_links(grant.on.location), resolve_links(location));
         });
}

std::vector<const Rule*> Rights::rules_of(const TableIdentity& table) const {
  std::vector<const Rule*> found;
  for (const Rule& rule : rules) {
    if (rule.is_for(table)) found.push_back(&rule);
  }
  return found;
}

bool Rights::is_restricted(const TableIdentity& table) const {
  return !rules_of(table).empty() || is_restricted_by_source(table) ||
         (!allows(Privilege::kSelect, table) && allows_some_column(Privilege::kSelect, table));
}

bool Rights::is_restricted_by_source(const TableIdentity& view) const {
  const auto is_hidden = [&](const TableIdentity& source) { return is_restricted(source); };
  return ((view.has_unknown_sources && has_restrictions()) || std::ranges::any_of(view.sources, is_hidden)) &&
         rules_of(view).empty();
}

bool Rights::has_restrictions() const {
  return !rules.empty() || std::ranges::any_of(grants, [](const Grant& grant) { return grant.column.has_value(); });
}

std::string Rights::denial(Privilege privilege, const TableName& name) const {
  return format_text("Permission denied: user {} lacks {} on {}. An admin can GRANT it", user, name_of(privilege),
                     label_of(name));
}

}  // namespace lakelet::engine::access
