#include <algorithm>
#include <set>

#include "catalog/table_folders.h"
#include "model/format_text.h"
#include "model/text.h"
#include "server/rest/tables.h"

namespace lakelet::server::rest {
namespace {

using http::array_at;
using http::member;
using http::text_at;

// Writers keep these up to date by themselves.
constexpr std::string_view kBookkeeping[] = {"lakelet.state.", "lakelet.definition.identity.",
                                             "schema.name-mapping.default"};
constexpr const char* kArchiveProperty = "lakelet.state.v1.archive";

std::vector<std::string> properties_changed_by(const Json& update) {
  std::vector<std::string> keys;
  for (const auto& [key, value] : http::object_at(update, "updates")) keys.push_back(key);
  for (const Json& key : array_at(update, "removals")) keys.push_back(key.is_string() ? key.get<std::string>() : "");
  return keys;
}

std::optional<std::string> location_set_by(const Json& change) {
  std::optional<std::string> location;
  for (const Json& update : array_at(change, "updates")) {
    if (text_at(update, "action") == "set-location") location = required_text(update, "location");
  }
  return location;
}

// It goes by what a snapshot says that it does. Its client can write the table's files, and so could do worse.
std::set<Privilege> privileges_for(const Json& change) {
  std::set<Privilege> needed;
  std::set<Json> added;
  bool archives = false;
  for (const Json& update : array_at(change, "updates")) {
    archives = archives || member(update, "updates").contains(kArchiveProperty);
    if (text_at(update, "action") != "add-snapshot") continue;
    const Json& snapshot = member(update, "snapshot");
    const std::string operation = text_at(member(snapshot, "summary"), "operation");
    added.insert(member(snapshot, "snapshot-id"));
    if (operation == "replace") needed.insert(Privilege::kAlter);
    if (operation == "append" || operation == "overwrite") needed.insert(Privilege::kInsert);
    if (operation == "delete" || operation == "overwrite") needed.insert(Privilege::kDelete);
    if (operation == "overwrite") needed.insert(Privilege::kUpdate);
  }
  const auto is_bookkeeping = [](const std::string& key) {
    return std::ranges::any_of(kBookkeeping, [&](std::string_view start) { return key.starts_with(start); });
  };
  const auto belongs_to_write = [&](const Json& update) {
    const std::string action = text_at(update, "action");
    if (action == "set-snapshot-ref")
      return text_at(update, "type") == "branch" && added.contains(member(update, "snapshot-id"));
    if (action.ends_with("-properties")) return std::ranges::all_of(properties_changed_by(update), is_bookkeeping);
    return action == "add-snapshot" || (archives && (action == "remove-snapshots" || action.ends_with("statistics")));
  };
  const Json::array_t& updates = array_at(change, "updates");
  if (!updates.empty() && (added.empty() || !std::ranges::all_of(updates, belongs_to_write)))
    needed.insert(Privilege::kAlter);
  return needed;
}

struct TableChange {
  TableName name{};
  NewTable table{};
  bool is_new = false;
  std::string moves_to{};
};

TableChange approve(Call& call, const TableName& name, const Json& change) {
  for (const Json& update : array_at(change, "updates")) {
    for (const std::string& key : properties_changed_by(update)) check_property(call, key);
  }
  const std::optional<std::string> location = location_set_by(change);
  const auto creates = [](const Json& requirement) { return text_at(requirement, "type") == "assert-create"; };
  if (std::ranges::any_of(array_at(change, "requirements"), creates)) {
    call.require(Privilege::kCreate, {name.space, ""});
    if (call.catalog.find(name)) throw HttpError(409, "Requirement failed: table already exists: " + name.to_string());
    const TableName free = call.free_name(name);
    return {.name = free, .table = place_table(call, free, location), .is_new = true};
  }
  const Relation relation = writable_table(call, name);
  for (const Privilege privilege : privileges_for(change)) call.require(privilege, relation.name);
  return {.name = relation.name,
          .table = {.log = relation.log},
          .moves_to = location ? call.claim_location(relation.name, *location) : ""};
}

// Each move was approved against where the other tables lie now.
void check_moves_apart(const std::vector<TableChange>& changes) {
  for (const TableChange& outer : changes) {
    for (const TableChange& inner : changes) {
      if (&inner == &outer || outer.moves_to.empty() || inner.moves_to.empty()) continue;
      if (!locate_in(outer.moves_to, inner.moves_to)) continue;
      throw HttpError(400, format_text("Table {} would lie in table {}. Give each a folder of its own.",
                                       inner.name.to_string(), outer.name.to_string()));
    }
  }
}

std::vector<iceberg::ServedMetadata> commit(Call& call,
                                            const std::vector<std::pair<TableName, const Json*>>& requested) {
  std::vector<TableChange> changes;
  std::vector<iceberg::RequestedCommit> commits;
  std::vector<std::string> names;
  for (const auto& [name, change] : requested) {
    changes.push_back(approve(call, name, *change));
    commits.push_back({*changes.back().table.log, print(*change)});
    names.push_back(changes.back().name.to_string());
  }
  call.subject = join(names, ", ");
  check_moves_apart(changes);
  std::vector<iceberg::ServedMetadata> results = iceberg::commit_requests(call.services(), commits);
  for (const TableChange& change : changes) {
    if (change.is_new) adopt_table(call, change.name, change.table);
  }
  return results;
}

Response commit_table(Call& call) {
  const Json change = object_in_body(call.request);
  return table_response(commit(call, {{call.name(), &change}}).front());
}

Response commit_transaction(Call& call) {
  const Json body = object_in_body(call.request);
  std::vector<std::pair<TableName, const Json*>> changes;
  for (const Json& change : array_at(body, "table-changes"))
    changes.emplace_back(name_of(member(change, "identifier")), &change);
  if (changes.empty()) throw HttpError(400, R"(The request lacks "table-changes", a list.)");
  commit(call, changes);
  return no_content();
}

}  // namespace

std::vector<Endpoint> commit_endpoints() {
  return {{"POST", "/namespaces/{namespace}/tables/{name}", "commit_table", commit_table},
          {"POST", "/transactions/commit", "commit_transaction", commit_transaction}};
}

}  // namespace lakelet::server::rest
