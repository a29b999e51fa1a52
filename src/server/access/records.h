#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "engine/access/rights.h"

namespace lakelet::server {

using engine::access::ColumnIdentity;
using engine::access::Grant;
using engine::access::Rights;
using engine::access::Rule;
using engine::access::TableIdentity;

// The first user, and the role that may do everything. That user always has it.
inline constexpr const char* kAdmin = "admin";
// The role that every user has.
inline constexpr const char* kPublic = "public";

// A user or a role; the two share their names, which are in lower case. Times are microseconds since 1970.
struct Account {
  bool is_role = false;
  int64_t created = 0;
  std::set<std::string> roles{};
};

struct TokenRecord {
  std::string user{};
  std::string hash{};
  int64_t created = 0;
  int64_t expires = 0;   // zero for never
  std::string parent{};  // the id of the token that it was exchanged for
};

int64_t now_in_micros();

// All that access control stores, but the audit trail.
struct Records {
  std::map<std::string, Account> accounts{};
  std::map<std::string, TokenRecord> tokens{};  // by id
  std::vector<Grant> grants{};
  std::vector<Rule> rules{};

  bool is_role(const std::string& name) const;
  // The names themselves and all their roles, at any depth.
  std::set<std::string> with_roles(std::set<std::string> names) const;
  Rights rights_of(const std::string& user, const std::vector<std::string>& claimed_roles) const;

  void add_token(const std::string& token, TokenRecord record);
  // With those that were exchanged for them. Gives how many there were.
  size_t remove_tokens(const std::function<bool(const std::string& id, const TokenRecord&)>& is_chosen);
  // In place of one that only differs in its table's id.
  void add(const Grant& grant);

  // These follow the lake.
  void give_ownership(const std::string& user, const TableIdentity& on);
  void rename(const TableName& from, const TableIdentity& to);
  void rename_column(const TableIdentity& table, const std::string& from, const ColumnIdentity& to);
  // Policies and masks stay, for UNDROP and for a table that is made again.
  void forget(const TableName& name);
};

// The same grantee, privilege, name or location, and column.
bool is_same_grant(const Grant& left, const Grant& right);

std::string encode(const Records& records);
// `label` names the store in messages.
Records decode_records(std::string_view text, const std::string& label);

}  // namespace lakelet::server
