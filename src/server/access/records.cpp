#include "server/access/records.h"

#include <algorithm>
#include <chrono>
#include <nlohmann/json.hpp>

#include "model/error.h"
#include "model/text.h"
#include "server/access/secrets.h"

namespace lakelet::server {
namespace {

using engine::access::is_same_name;
using Json = nlohmann::json;

constexpr int kFormatVersion = 1;
constexpr int kPrivileges = static_cast<int>(Privilege::kCreate) + 1;

Json json_of(const TableIdentity& table) {
  return Json::array({table.name.space, table.name.name, table.id, table.location});
}

TableIdentity table_in(const Json& json) { return {{json.at(0), json.at(1)}, json.at(2), json.at(3)}; }

Json json_of(const std::optional<ColumnIdentity>& column) {
  if (!column) return {};
  return Json::array({column->name, column->stored_name, column->stored_id ? Json(*column->stored_id) : Json()});
}

std::optional<ColumnIdentity> column_in(const Json& json) {
  if (json.is_null()) return std::nullopt;
  return ColumnIdentity{json.at(0), json.at(1),
                        json.at(2).is_null() ? std::nullopt : std::optional(json.at(2).get<int32_t>())};
}

Json json_of(const Rule& rule) {
  Json json{{"name", rule.name},
            {"masked", json_of(rule.masked)},
            {"role", rule.role},
            {"table", json_of(rule.table)},
            {"expression", rule.expression},
            {"inputs", Json::object()},
            {"known_columns", Json::array()}};
  for (const Rule::Input& input : rule.inputs) json["inputs"][input.written] = json_of(input.column);
  for (const ColumnIdentity& column : rule.known_columns) json["known_columns"].push_back(json_of(column));
  return json;
}

Rule rule_in(const Json& json) {
  Rule rule{.name = json.at("name"),
            .masked = column_in(json.at("masked")),
            .role = json.at("role"),
            .table = table_in(json.at("table")),
            .expression = json.at("expression")};
  for (const auto& input : json.at("inputs").items())
    rule.inputs.push_back({input.key(), column_in(input.value()).value()});
  for (const Json& column : json.at("known_columns")) rule.known_columns.push_back(column_in(column).value());
  return rule;
}

Privilege privilege_in(const Json& json) {
  for (int number = 0; number < kPrivileges; ++number) {
    if (json == engine::access::name_of(static_cast<Privilege>(number))) return static_cast<Privilege>(number);
  }
  throw std::invalid_argument("an unknown privilege");
}

Records records_in(const Json& json) {
  Records records;
  for (const auto& [name, account] : json.at("accounts").items())
    records.accounts[name] = {account.at("is_role"), account.at("created"), account.at("roles")};
  for (const auto& [id, token] : json.at("tokens").items())
    records.tokens[id] = {token.at("user"), token.at("hash"), token.at("created"), token.at("expires"),
                          token.at("parent")};
  for (const Json& grant : json.at("grants")) {
    records.grants.push_back({grant.at("grantee"), privilege_in(grant.at("privilege")), table_in(grant.at("on")),
                              column_in(grant.at("column")), grant.at("is_location")});
  }
  for (const Json& rule : json.at("rules")) records.rules.push_back(rule_in(rule));
  return records;
}

}  // namespace

int64_t now_in_micros() { return system_environment()->now().time_since_epoch().count(); }

bool Records::is_role(const std::string& name) const {
  const auto found = accounts.find(name);
  return name == kAdmin || name == kPublic || (found != accounts.end() && found->second.is_role);
}

std::set<std::string> Records::with_roles(std::set<std::string> names) const {
  std::vector<std::string> pending(names.begin(), names.end());
  while (!pending.empty()) {
    const auto account = accounts.find(pending.back());
    pending.pop_back();
    if (account == accounts.end()) continue;
    for (const std::string& role : account->second.roles) {
      if (names.insert(role).second) pending.push_back(role);
    }
  }
  return names;
}

Rights Records::rights_of(const std::string& user, const std::vector<std::string>& claimed_roles) const {
  std::set<std::string> names{user, kPublic};
  for (const std::string& role : claimed_roles) {
    if (is_role(role)) names.insert(role);
  }
  names = with_roles(std::move(names));
  Rights rights{.user = user, .is_admin = names.contains(kAdmin)};
  if (rights.is_admin) return rights;
  for (const Grant& grant : grants) {
    if (names.contains(grant.grantee)) rights.grants.push_back(grant);
  }
  for (const Rule& rule : rules) {
    if (names.contains(rule.role)) rights.rules.push_back(rule);
  }
  return rights;
}

void Records::add_token(const std::string& token, TokenRecord record) {
  record.hash = hash_of(token);
  record.created = now_in_micros();
  std::erase_if(tokens,
                [&](const auto& old) { return old.second.expires != 0 && old.second.expires < record.created; });
  tokens[token.substr(kTokenPrefix.size(), kTokenIdDigits)] = std::move(record);
}

size_t Records::remove_tokens(const std::function<bool(const std::string&, const TokenRecord&)>& is_chosen) {
  const size_t removed = std::erase_if(tokens, [&](const auto& token) { return is_chosen(token.first, token.second); });
  std::erase_if(
      tokens, [&](const auto& token) { return !token.second.parent.empty() && !tokens.contains(token.second.parent); });
  return removed;
}

bool is_same_grant(const Grant& left, const Grant& right) {
  return left.grantee == right.grantee && left.privilege == right.privilege && left.is_location == right.is_location &&
         (left.is_location ? left.on.location == right.on.location : is_same_name(left.on.name, right.on.name)) &&
         left.column == right.column;
}

void Records::add(const Grant& grant) {
  std::erase_if(grants, [&](const Grant& old) { return is_same_grant(old, grant); });
  grants.push_back(grant);
}

void Records::give_ownership(const std::string& user, const TableIdentity& on) {
  forget(on.name);
  for (int number = 0; number < kPrivileges; ++number) {
    const auto privilege = static_cast<Privilege>(number);
    if (privilege != Privilege::kCreate || on.name.name.empty()) add({user, privilege, on});
  }
}

void Records::rename(const TableName& from, const TableIdentity& to) {
  if (!is_same_name(from, to.name)) forget(to.name);
  for (Grant& grant : grants) {
    if (is_same_name(grant.on.name, from) && grant.on.id == to.id) grant.on = to;
  }
  std::vector<Rule> inherited;
  for (Rule& rule : rules) {
    if (!rule.table.id.empty() && rule.table.id == to.id) {
      rule.table = to;
    } else if (is_same_name(rule.table.name, from)) {
      // It held by the name alone, and may still belong to another table.
      inherited.push_back(rule);
      inherited.back().table = {.name = to.name, .location = to.location};
    }
  }
  rules.insert(rules.end(), inherited.begin(), inherited.end());
}

void Records::rename_column(const TableIdentity& table, const std::string& from, const ColumnIdentity& to) {
  const auto follow = [&](ColumnIdentity& column, const TableIdentity& owner) {
    const bool goes_by_id = column.stored_id && owner.id == table.id;
    if (goes_by_id ? column.stored_id == to.stored_id : equals_ignoring_case(column.name, from)) column = to;
  };
  for (Grant& grant : grants) {
    if (grant.column && is_same_name(grant.on.name, table.name) && grant.on.id == table.id)
      follow(*grant.column, grant.on);
  }
  for (Rule& rule : rules) {
    if (!rule.is_for(table) || rule.table.id != table.id) continue;
    if (rule.masked) follow(*rule.masked, rule.table);
    for (Rule::Input& input : rule.inputs) follow(input.column, rule.table);
    for (ColumnIdentity& column : rule.known_columns) follow(column, rule.table);
  }
}

void Records::forget(const TableName& name) {
  std::erase_if(grants, [&](const Grant& grant) {
    if (grant.is_location) return false;
    return name.name.empty() ? equals_ignoring_case(grant.on.name.space, name.space)
                             : is_same_name(grant.on.name, name);
  });
}

std::string encode(const Records& records) {
  Json json{{"version", kFormatVersion},
            {"accounts", Json::object()},
            {"tokens", Json::object()},
            {"grants", Json::array()},
            {"rules", Json::array()}};
  for (const auto& [name, account] : records.accounts)
    json["accounts"][name] = {{"is_role", account.is_role}, {"created", account.created}, {"roles", account.roles}};
  for (const auto& [id, token] : records.tokens) {
    json["tokens"][id] = {{"user", token.user},
                          {"hash", token.hash},
                          {"created", token.created},
                          {"expires", token.expires},
                          {"parent", token.parent}};
  }
  for (const Grant& grant : records.grants) {
    json["grants"].push_back({{"grantee", grant.grantee},
                              {"privilege", engine::access::name_of(grant.privilege)},
                              {"on", json_of(grant.on)},
                              {"column", json_of(grant.column)},
                              {"is_location", grant.is_location}});
  }
  for (const Rule& rule : records.rules) json["rules"].push_back(json_of(rule));
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

Records decode_records(std::string_view text, const std::string& label) {
  try {
    const Json json = Json::parse(text);
    if (json.at("version") != kFormatVersion) {
      fail(ErrorKind::kUnsupported, "The users and grants in {} have format version {}. Upgrade Lakelet", label,
           json.at("version").dump());
    }
    return records_in(json);
  } catch (const Error&) {
    throw;
  } catch (const std::exception&) {
    fail(ErrorKind::kCorrupt, "The users and grants in {} are damaged. Restore them from a backup", label);
  }
}

}  // namespace lakelet::server
