#include "catalog/rest/rest_authority.h"

#include <algorithm>

#include "catalog/rest/table_update.h"
#include "model/error.h"
#include "model/text.h"
#include "storage/location.h"

namespace lakelet::rest {
namespace {

using http::member;
using http::text_at;

constexpr const char* kManagedProperty = "lakelet.managed";

std::string location_in(const Json& result) { return text_at(member(result, "metadata"), "location"); }

// From a LoadTableResult or a CommitTableResponse. nullopt if it is neither.
std::optional<iceberg::Head> head_of(const Json& result) {
  std::string file = text_at(result, "metadata-location");
  if (file.empty() || location_in(result).empty()) return std::nullopt;
  return iceberg::Head{.metadata_location = std::move(file),
                       .json = std::make_shared<const std::string>(http::print(member(result, "metadata"))),
                       .token = text_at(member(result, "config"), "token")};
}

}  // namespace

RestAuthority::RestAuthority(const CatalogAddress& address, const Services& services)
    : services_(services), connection_(address, services.environment), credentials_(connection_, services) {}

std::optional<LoadedTable> RestAuthority::load_table(const TableId& table) {
  Query query{.route = kLoadTable, .subject = table, .action = "load table " + to_string(table)};
  const Answer answer = connection_.ask(query, {404});
  if (!answer.is_success()) {
    // The server has the table, and misses its metadata file.
    if (text_at(member(answer.json, "error"), "type") != "NotFoundException") return std::nullopt;
    fail(ErrorKind::kCorrupt, "Cannot {}: {} does not find its metadata file. Restore the file, or drop the table.",
         query.action, connection_.label());
  }
  std::optional<iceberg::Head> head = head_of(answer.json);
  if (!head) {
    fail(ErrorKind::kUnsupported, "{} in {} comes without Iceberg metadata. A REST catalog serves only Iceberg tables.",
         to_string(table), connection_.label());
  }
  if (equals_ignoring_case(text_at(member(answer.json, "config"), "scan-planning-mode"), "server")) {
    fail(ErrorKind::kUnsupported, "Table {} in {} needs server-side scan planning. Read it with another engine.",
         to_string(table), connection_.label());
  }
  connection_.client().add_secret(head->token);
  query.parameters["snapshots"] = "refs";
  credentials_.take(answer.json, std::move(query));
  const Json& properties = member(member(answer.json, "metadata"), "properties");
  return LoadedTable{.head = std::move(*head),
                     .location = location_in(answer.json),
                     .is_managed = text_at(properties, kManagedProperty) == "true" &&
                                   !equals_ignoring_case(text_at(properties, "gc.enabled"), "false")};
}

std::optional<iceberg::Head> RestAuthority::load(const TableId& table) {
  std::optional<LoadedTable> loaded = load_table(table);
  return loaded ? std::optional(std::move(loaded->head)) : std::nullopt;
}

// The columns are not known yet. The first commit defines the whole table, so these never reach it.
Answer RestAuthority::ask_to_stage(const TableId& table, const std::optional<std::string>& location) {
  const Json column = {{"id", 1}, {"name", "staged"}, {"type", "int"}, {"required", false}};
  Query query{.route = kCreateTable,
              .subject = table,
              .action = "create table " + to_string(table),
              .body = {{"name", table.name},
                       {"stage-create", true},
                       {"schema", {{"type", "struct"}, {"schema-id", 0}, {"fields", Json::array({column})}}},
                       {"properties", Json::object()}}};
  if (location) query.body["location"] = *location;
  Answer answer = connection_.ask(query, {409});
  if (!answer.is_success()) return answer;
  if (location_in(answer.json).empty()) connection_.client().fail_garbled(query.action);
  query.body["location"] = location_in(answer.json);
  credentials_.take(answer.json, std::move(query));
  return answer;
}

bool RestAuthority::holds_files(const std::string& folder) {
  try {
    // Lakelet's own server leaves a note there that the table is staged.
    return std::ranges::any_of(services_.store->list(folder, {}),
                               [](const ObjectInfo& entry) { return file_name_of(entry.path) != "_lakelet"; });
  } catch (const Error&) {
    // Vended credentials need not allow a listing, and without one no VACUUM can delete anything either.
    return false;
  }
}

std::optional<std::string> RestAuthority::stage(const TableId& table, const std::optional<std::string>& location) {
  Answer answer = ask_to_stage(table, location);
  // Many servers name the folder after the table, and so offer that of a table which was renamed. The VACUUM of each
  // would delete the other's files.
  if (answer.is_success() && !location && holds_files(normalize_location(location_in(answer.json)))) {
    std::string folder = location_in(answer.json);
    while (folder.ends_with('/')) folder.pop_back();
    answer = ask_to_stage(table, folder + "-" + services_.environment->random_uuid());
  }
  if (!answer.is_success()) return std::nullopt;
  std::string folder = normalize_location(location_in(answer.json));
  const std::scoped_lock lock(mutex_);
  staged_[{to_string(table), folder}] = {.metadata = member(answer.json, "metadata"), .is_managed = !location};
  return folder;
}

bool RestAuthority::register_table(const TableId& table, const std::string& metadata_location) {
  const std::string action = "register table " + to_string(table);
  const Answer answer = connection_.ask({.route = kRegisterTable,
                                         .subject = table,
                                         .action = action,
                                         .body = {{"name", table.name}, {"metadata-location", metadata_location}}},
                                        {409});
  if (!answer.is_success()) return false;
  const Json& metadata = member(answer.json, "metadata");
  if (member(metadata, "properties").contains(kManagedProperty)) {
    Json unmanaged = metadata;
    unmanaged["properties"].erase(kManagedProperty);
    connection_.ask({.route = kUpdateTable,
                     .subject = table,
                     .action = format_text("unset {} of the registered table {}", kManagedProperty, to_string(table)),
                     .body = table_update(metadata, unmanaged)});
  }
  return true;
}

// The server's own spelling of the location, and its default properties.
void RestAuthority::take_staged(const TableId& table, Json& next) {
  const std::scoped_lock lock(mutex_);
  const auto staged = staged_.find({to_string(table), normalize_location(text_at(next, "location"))});
  if (staged == staged_.end()) return;
  const Json& metadata = staged->second.metadata;
  next["location"] = member(metadata, "location");
  for (const auto& [name, value] : http::object_at(metadata, "properties")) next["properties"].emplace(name, value);
  if (staged->second.is_managed) next["properties"][kManagedProperty] = "true";
}

Json RestAuthority::change_of(const iceberg::Proposal& proposal) {
  const Json base = proposal.base ? http::parse_object(*proposal.base->json) : Json();
  Json next = http::parse_object(proposal.json);
  if (next.is_null() || (proposal.base && base.is_null())) {
    fail(ErrorKind::kUnsupported,
         "The metadata of table {} is nested too deeply for a REST catalog. Flatten its types.",
         to_string(proposal.table));
  }
  if (!proposal.base) take_staged(proposal.table, next);
  // CREATE OR REPLACE starts the properties afresh.
  if (const Json& managed = member(member(base, "properties"), kManagedProperty); !managed.is_null()) {
    next["properties"].emplace(kManagedProperty, managed);
  }
  Json change = table_update(base, next);
  change["identifier"] = identifier_of(proposal.table);
  return change;
}

iceberg::CommitAnswer RestAuthority::commit(std::span<const iceberg::Proposal> proposals) {
  const iceberg::Proposal& first = proposals.front();
  const bool is_single = proposals.size() == 1;
  Query query{.route = is_single ? kUpdateTable : kCommitTransaction, .subject = first.table, .action = {}};
  std::vector<std::string> names;
  for (const iceberg::Proposal& proposal : proposals) {
    names.push_back(to_string(proposal.table));
    (is_single ? query.body : query.body["table-changes"].emplace_back()) = change_of(proposal);
  }
  query.action = format_text("commit to table{} {}", is_single ? "" : "s", join(names, ", "));
  if (is_single && first.base) query.token = first.base->token;

  const Answer answer = connection_.attempt(query);
  if (answer.is_success()) {
    iceberg::CommitAnswer committed{.outcome = PublishOutcome::kCommitted};
    if (std::optional<iceberg::Head> head = is_single ? head_of(answer.json) : std::nullopt) {
      head->token = query.token;
      committed.heads.push_back(std::move(*head));
    } else if (is_single || (answer.status != 204 && !answer.body.empty() && answer.json.is_null())) {
      // Such as a proxy's own page.
      return {.outcome = PublishOutcome::kUnknown};
    }
    const std::scoped_lock lock(mutex_);
    for (const std::string& name : names) {
      std::erase_if(staged_, [&](const auto& entry) { return entry.first.first == name; });
    }
    return committed;
  }
  if (answer.may_have_landed) return {.outcome = PublishOutcome::kUnknown};
  // A loss that shows no winner, as when a view has taken the name, would be tried again and again.
  if (answer.status == 409 && (first.base || load(first.table))) return {.outcome = PublishOutcome::kLost};
  if (answer.status == 404 && is_single && first.base && !load(first.table)) return {.outcome = PublishOutcome::kLost};
  connection_.fail_with(query, answer);
}

}  // namespace lakelet::rest
