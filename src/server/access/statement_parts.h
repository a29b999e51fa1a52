#pragma once

#include "engine/dialect/cursor.h"
#include "server/access/statements.h"

// What the files of the access statements share. Each take_ starts at its statement's first word.
namespace lakelet::server {

std::string take_account(dialect::Cursor& cursor);
// With commas between them.
std::vector<std::string> take_accounts(dialect::Cursor& cursor);
void require_account(const Records& records, const std::string& name);

struct FoundTable {
  TableIdentity identity{};
  bool exists = false;
  std::shared_ptr<const TableMetadata> metadata{};  // nullptr for a view
};

// A table that is to get a grant or a rule must exist, and is given an id if it has none.
FoundTable find_table(const StatementContext& context, const dialect::QualifiedName& name, bool must_exist);

AccessStatement take_create_account(dialect::Cursor& cursor);
AccessStatement take_drop_account(dialect::Cursor& cursor);
AccessStatement take_create_token(dialect::Cursor& cursor);
AccessStatement take_revoke_token(dialect::Cursor& cursor);
AccessStatement take_membership(dialect::Cursor& cursor);
AccessStatement take_privileges(dialect::Cursor& cursor);
AccessStatement take_create_policy(dialect::Cursor& cursor);
AccessStatement take_drop_policy(dialect::Cursor& cursor);
AccessStatement take_mask(dialect::Cursor& cursor);

}  // namespace lakelet::server
