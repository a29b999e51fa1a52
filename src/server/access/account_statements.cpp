#include <algorithm>

#include "model/error.h"
#include "server/access/secrets.h"
#include "server/access/statement_parts.h"

namespace lakelet::server {
namespace {

using dialect::Cursor;

constexpr int64_t kMostHours = int64_t{24} * 365 * 100;
constexpr int64_t kMicrosInAnHour = int64_t{3600} * 1000 * 1000;

void require_user(const Records& records, const std::string& name) {
  const auto account = records.accounts.find(name);
  if (account == records.accounts.end() || account->second.is_role)
    fail(ErrorKind::kNotFound, "There is no user {}. SHOW USERS lists those that exist", name);
}

// A member would go on reading the table through other grants, and then see all of it.
void refuse_if_restricted(const Records& records, const std::string& role) {
  for (const Rule& rule : records.rules) {
    if (rule.role != role || rule.table.name.name.empty()) continue;
    fail(ErrorKind::kInvalid, "Role {} has a {} on table {}. Drop that first", role, rule.masked ? "mask" : "policy",
         rule.table.name.to_string());
  }
}

void remove_account(Records& records, const std::string& name) {
  records.accounts.erase(name);
  for (auto& [other, account] : records.accounts) account.roles.erase(name);
  records.remove_tokens([&](const std::string&, const TokenRecord& token) { return token.user == name; });
  std::erase_if(records.grants, [&](const Grant& grant) { return grant.grantee == name; });
  std::erase_if(records.rules, [&](const Rule& rule) { return rule.role == name; });
}

void add_member(Records& records, const std::string& role, const std::string& member) {
  if (records.with_roles({role}).contains(member) && member != kAdmin)
    fail(ErrorKind::kInvalid, "Role {} cannot be granted to {}, which it holds itself", role, member);
  records.accounts.at(member).roles.insert(role);
}

}  // namespace

AccessStatement take_create_account(Cursor& cursor) {
  cursor.expect("CREATE");
  const bool is_role = cursor.take().is("ROLE");
  const bool if_not_exists = cursor.accept("IF NOT EXISTS");
  const std::string name = take_account(cursor);
  if (cursor.at("[WITH] PASSWORD|IDENTIFIED"))
    cursor.fail("A user has no password: CREATE USER gives a token, which serves as one", ErrorKind::kUnsupported);
  const std::string action = is_role ? "CREATE ROLE" : "CREATE USER";
  const auto run = [=](const StatementContext& context) -> StatementAnswer {
    const std::string token = new_token();
    bool exists = false;
    context.store.change([&](Records& records) {
      exists = name == kPublic || records.accounts.contains(name);
      if (exists && !if_not_exists) fail(ErrorKind::kInvalid, "A user or role {} already exists. Drop it first", name);
      if (exists) return;
      records.accounts[name] = {.is_role = is_role, .created = now_in_micros()};
      if (!is_role) records.add_token(token, {.user = name});
    });
    const Effect effect{.action = action, .table = name, .detail = exists ? "it exists already" : ""};
    if (is_role) return {effect};
    return {effect, kTokenQuery, {exists ? Parameter() : Parameter(token)}};
  };
  return {.action = action, .gives_token = !is_role, .run = run};
}

AccessStatement take_drop_account(Cursor& cursor) {
  cursor.expect("DROP");
  const bool is_role = cursor.take().is("ROLE");
  const bool if_exists = cursor.accept("IF EXISTS");
  const std::string name = take_account(cursor);
  const std::string action = is_role ? "DROP ROLE" : "DROP USER";
  const auto run = [=](const StatementContext& context) -> StatementAnswer {
    if (name == kAdmin || name == kPublic) fail(ErrorKind::kInvalid, "{} is built in, and cannot be dropped", name);
    context.store.change([&](Records& records) {
      if (!records.accounts.contains(name) && if_exists) return;
      if (!is_role) require_user(records, name);
      if (is_role && !records.is_role(name))
        fail(ErrorKind::kNotFound, "There is no role {}. SHOW ROLES lists those that exist", name);
      if (is_role) refuse_if_restricted(records, name);
      remove_account(records, name);
    });
    return {{.action = action, .table = name}};
  };
  return {.action = action, .run = run};
}

AccessStatement take_create_token(Cursor& cursor) {
  cursor.expect("CREATE TOKEN FOR");
  const std::string user = take_account(cursor);
  int64_t hours = 0;
  if (cursor.accept("EXPIRES IN")) {
    const Cursor start = cursor;
    hours = std::clamp<int64_t>(cursor.integer("a number of hours or days"), 0, kMostHours + 1);
    if (cursor.accept("DAY|DAYS")) {
      hours *= 24;
    } else {
      cursor.expect("HOUR|HOURS");
    }
    if (hours == 0 || hours > kMostHours) start.fail("A token expires in 1 hour to 100 years");
  }
  const auto run = [=](const StatementContext& context) -> StatementAnswer {
    const std::string token = new_token();
    context.store.change([&](Records& records) {
      require_user(records, user);
      records.add_token(token, {.user = user, .expires = hours == 0 ? 0 : now_in_micros() + (hours * kMicrosInAnHour)});
    });
    return {{.action = "CREATE TOKEN", .table = user}, kTokenQuery, {token}};
  };
  return {.action = "CREATE TOKEN", .gives_token = true, .run = run};
}

// Users may revoke their own.
AccessStatement take_revoke_token(Cursor& cursor) {
  const bool are_all = cursor.accept("REVOKE [ALL] TOKENS FROM|FOR|OF");
  if (!are_all) cursor.expect("REVOKE|DROP TOKEN");
  const std::string given = are_all ? take_account(cursor) : cursor.string("a token or its id");
  const auto run = [=](const StatementContext& context) -> StatementAnswer {
    const std::string hash = hash_of(given);
    size_t removed = 0;
    context.store.change([&](Records& records) {
      if (are_all) require_user(records, given);
      removed = records.remove_tokens([&](const std::string& id, const TokenRecord& token) {
        return are_all ? token.user == given
                       : (id == given || token.hash == hash) &&
                             (context.rights.is_admin || token.user == context.rights.user);
      });
      if (removed == 0 && !are_all) fail(ErrorKind::kNotFound, "There is no such token. SHOW TOKENS lists their ids");
    });
    return {{.action = "REVOKE TOKEN", .detail = format_text("{} revoked", removed)}};
  };
  return {.action = "REVOKE TOKEN", .needs_admin = are_all, .run = run};
}

AccessStatement take_membership(Cursor& cursor) {
  const bool grants = cursor.take().is("GRANT");
  const std::vector<std::string> roles = take_accounts(cursor);
  cursor.expect(grants ? "TO" : "FROM");
  const std::vector<std::string> members = take_accounts(cursor);
  const std::string action = grants ? "GRANT" : "REVOKE";
  const auto run = [=](const StatementContext& context) -> StatementAnswer {
    context.store.change([&](Records& records) {
      for (const std::string& role : roles) {
        if (!records.is_role(role))
          fail(ErrorKind::kNotFound, "There is no role {}. Make it with CREATE ROLE, or name a table after ON", role);
        for (const std::string& member : members) {
          require_account(records, member);
          if (role == kPublic || member == kPublic || (member == kAdmin && role == kAdmin))
            fail(ErrorKind::kInvalid,
                 "Every user has the role public, and user admin the role admin. Neither can change");
          if (grants) add_member(records, role, member);
          if (!grants) records.accounts.at(member).roles.erase(role);
        }
      }
    });
    return {{.action = action, .table = roles.front()}};
  };
  return {.action = action, .run = run};
}

}  // namespace lakelet::server
