#include "server/access/reports.h"

#include "model/text.h"

namespace lakelet::server {
namespace {

using engine::access::Report;
using Type = Report::Type;
using Rows = std::vector<Report::Row>;

Report listing(std::initializer_list<std::string_view> names, Rows rows) {
  Report report;
  for (const std::string_view name : names)
    report.columns.emplace_back(name, name.ends_with("_at") ? Type::kTime : Type::kText);
  report.open = [all = std::move(rows)] { return [left = all]() mutable { return std::exchange(left, {}); }; };
  return report;
}

std::string time_text(int64_t micros) { return micros == 0 ? "" : std::to_string(micros); }

std::string name_text(const TableName& name) { return name.name.empty() ? name.space : name.to_string(); }

Report users(const Records& records, const Rights& rights) {
  Rows rows;
  for (const auto& [name, account] : records.accounts) {
    if (account.is_role || (!rights.is_admin && name != rights.user)) continue;
    rows.push_back({name, join({account.roles.begin(), account.roles.end()}, ", "), time_text(account.created)});
  }
  return listing({"name", "roles", "created_at"}, std::move(rows));
}

Report roles(const Records& records, const Rights& rights) {
  std::map<std::string, std::vector<std::string>> members{{kAdmin, {}}, {kPublic, {}}};
  for (const auto& [name, account] : records.accounts) {
    if (account.is_role) members[name];
    for (const std::string& role : account.roles) {
      if (rights.is_admin || name == rights.user) members[role].push_back(name);
    }
  }
  const std::set<std::string> own = records.with_roles({rights.user, kPublic});
  Rows rows;
  for (const auto& [role, names] : members) {
    if (rights.is_admin || own.contains(role)) rows.push_back({role, join(names, ", ")});
  }
  return listing({"name", "members"}, std::move(rows));
}

Report tokens(const Records& records, const Rights& rights) {
  Rows rows;
  for (const auto& [id, token] : records.tokens) {
    if (token.parent.empty() && (rights.is_admin || token.user == rights.user))
      rows.push_back({id, token.user, time_text(token.created), time_text(token.expires)});
  }
  return listing({"id", "user_name", "created_at", "expires_at"}, std::move(rows));
}

const char* kind_of(const Grant& grant) {
  if (grant.is_location) return "location";
  if (grant.on.name.name.empty()) return grant.on.name.space.empty() ? "lake" : "namespace";
  return grant.on.id == engine::access::kViewId ? "view" : "table";
}

Report grants(const Records& records, const Rights& rights) {
  Rows rows;
  for (const Grant& grant : rights.is_admin ? records.grants : rights.grants) {
    rows.push_back({grant.grantee, engine::access::name_of(grant.privilege), kind_of(grant),
                    grant.is_location ? grant.on.location : name_text(grant.on.name),
                    grant.column ? grant.column->name : ""});
  }
  return listing({"grantee", "privilege", "kind", "object", "column_name"}, std::move(rows));
}

// An expression can name what it hides.
Report rules(const Records& records, const Rights& rights, bool are_masks) {
  Rows rows;
  for (const Rule& rule : rights.is_admin ? records.rules : rights.rules) {
    if (rule.masked.has_value() != are_masks || !rights.can_see(rule.table)) continue;
    rows.push_back({name_text(rule.table.name), are_masks ? rule.masked->name : rule.name, rule.role,
                    rights.is_admin ? rule.expression : ""});
  }
  return listing({"object", are_masks ? "column_name" : "name", "grantee", "expression"}, std::move(rows));
}

}  // namespace

std::optional<Report> report_of(const Records& records, const std::string& function, const Rights& rights) {
  if (function == "lake_users") return users(records, rights);
  if (function == "lake_roles") return roles(records, rights);
  if (function == "lake_tokens") return tokens(records, rights);
  if (function == "lake_grants") return grants(records, rights);
  if (function == "lake_policies" || function == "lake_masks") return rules(records, rights, function == "lake_masks");
  return std::nullopt;
}

}  // namespace lakelet::server
