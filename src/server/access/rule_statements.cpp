#include <algorithm>

#include "engine/dialect/names.h"
#include "model/error.h"
#include "model/text.h"
#include "server/access/statement_parts.h"

namespace lakelet::server {
namespace {

using dialect::Cursor;
using Choice = std::function<bool(const Rule&)>;

// From the cursor to its end.
std::string text_of(Cursor expression) {
  const size_t start = expression.offset();
  while (!expression.at_end()) expression.skip();
  return std::string(expression.text().substr(start, expression.previous_end() - start));
}

// A rule that holds here only by the name may belong to a table that was renamed or dropped, which keeps it.
size_t remove_rules(Records& records, const FoundTable& table, const Choice& is_chosen) {
  size_t detached = 0;
  for (Rule& rule : records.rules) {
    const bool is_anothers = table.exists && !rule.table.id.empty() && rule.table.id != table.identity.id;
    if (!is_anothers || !rule.is_for(table.identity) || !is_chosen(rule)) continue;
    rule.table = {.id = rule.table.id};
    ++detached;
  }
  return detached +
         std::erase_if(records.rules, [&](const Rule& rule) { return rule.is_for(table.identity) && is_chosen(rule); });
}

FoundTable complete(const StatementContext& context, const dialect::QualifiedName& name, Rule& rule) {
  FoundTable table = find_table(context, name, true);
  if (!table.metadata) {
    fail(ErrorKind::kInvalid, "{} is a view. Put policies and masks on its tables, from where they hold in it",
         table.identity.name.to_string());
  }
  rule.table = table.identity;
  context.governor.complete(rule);
  return table;
}

void add_for(Records& records, Rule rule, const std::vector<std::string>& roles) {
  for (const std::string& role : roles) {
    require_account(records, role);
    if (role == kAdmin) fail(ErrorKind::kInvalid, "No policy or mask holds for admins. Name another role");
    rule.role = role;
    records.rules.push_back(rule);
  }
}

Choice policy_named(const std::string& name) {
  return [name](const Rule& rule) { return !rule.masked && rule.name == name; };
}

// No roles stand for all.
Choice mask_of(const FoundTable& table, const std::string& column, const std::vector<std::string>& roles) {
  const Field* field = table.metadata ? table.metadata->schema.find(FieldPath{column}) : nullptr;
  return [=, id = table.identity.id](const Rule& rule) {
    if (!rule.masked || (!roles.empty() && std::ranges::count(roles, rule.role) == 0)) return false;
    return equals_ignoring_case(rule.masked->name, column) ||
           (field != nullptr && rule.table.id == id && rule.masked->is(*field));
  };
}

}  // namespace

AccessStatement take_create_policy(Cursor& cursor) {
  cursor.expect("CREATE");
  const bool replaces = cursor.accept("OR REPLACE");
  cursor.expect("POLICY");
  const bool if_not_exists = cursor.accept("IF NOT EXISTS");
  const std::string name = to_lower(cursor.name("a name for the policy"));
  cursor.expect("ON [TABLE]");
  const dialect::QualifiedName table_name = dialect::take_table_name(cursor);
  std::vector<std::string> roles{kPublic};
  if (cursor.accept("FOR ALL|SELECT TO") || cursor.accept("FOR|TO")) roles = take_accounts(cursor);
  cursor.expect("USING");
  const std::string predicate = text_of(cursor.parenthesized("a condition"));
  const auto run = [=](const StatementContext& context) -> StatementAnswer {
    Rule policy{.name = name, .expression = predicate};
    const FoundTable table = complete(context, table_name, policy);
    context.store.change([&](Records& records) {
      const bool exists = std::ranges::any_of(records.rules, [&](const Rule& rule) {
        return policy_named(name)(rule) && rule.table.id == table.identity.id && rule.is_for(table.identity);
      });
      if (exists && if_not_exists) return;
      if (exists && !replaces) {
        fail(ErrorKind::kInvalid, "Table {} already has a policy {}. Drop it, or use CREATE OR REPLACE",
             table.identity.name.to_string(), name);
      }
      remove_rules(records, table, policy_named(name));
      add_for(records, policy, roles);
    });
    return {{.action = "CREATE POLICY", .table = table.identity.name.to_string()}};
  };
  return {.action = "CREATE POLICY", .run = run};
}

AccessStatement take_drop_policy(Cursor& cursor) {
  cursor.expect("DROP POLICY");
  const bool if_exists = cursor.accept("IF EXISTS");
  const std::string name = to_lower(cursor.name("a policy"));
  cursor.expect("ON [TABLE]");
  const dialect::QualifiedName table_name = dialect::take_table_name(cursor);
  const auto run = [=](const StatementContext& context) -> StatementAnswer {
    const FoundTable table = find_table(context, table_name, false);
    const std::string label = table.identity.name.to_string();
    context.store.change([&](Records& records) {
      if (remove_rules(records, table, policy_named(name)) == 0 && !if_exists)
        fail(ErrorKind::kNotFound, "Table {} has no policy {}. SHOW POLICIES lists those that exist", label, name);
    });
    return {{.action = "DROP POLICY", .table = label}};
  };
  return {.action = "DROP POLICY", .run = run};
}

AccessStatement take_mask(Cursor& cursor) {
  cursor.expect("ALTER TABLE");
  const dialect::QualifiedName table_name = dialect::take_table_name(cursor);
  cursor.expect("ALTER [COLUMN]");
  const std::string column = cursor.name("a column");
  const bool sets = cursor.accept("SET MASK");
  if (!sets) cursor.expect("DROP|UNSET MASK");
  const bool if_exists = !sets && cursor.accept("IF EXISTS");
  const Cursor start = cursor;
  while (sets && !cursor.at_end() && !cursor.at("FOR")) cursor.skip();
  if (sets && cursor.since(start).at_end()) cursor.expected("an expression");
  const std::string expression = sets ? text_of(cursor.since(start)) : "";
  std::vector<std::string> roles;
  if (cursor.accept("FOR")) roles = take_accounts(cursor);
  if (sets && roles.empty()) roles = {kPublic};
  const std::string action = sets ? "SET MASK" : "DROP MASK";
  const auto run = [=](const StatementContext& context) -> StatementAnswer {
    Rule mask{.masked = ColumnIdentity{.name = column}, .expression = expression};
    const FoundTable table = sets ? complete(context, table_name, mask) : find_table(context, table_name, false);
    const std::string label = table.identity.name.to_string();
    context.store.change([&](Records& records) {
      if (remove_rules(records, table, mask_of(table, column, roles)) == 0 && !sets && !if_exists)
        fail(ErrorKind::kNotFound, R"(Column "{}" of {} has no such mask. SHOW MASKS lists those that exist)", column,
             label);
      if (sets) add_for(records, mask, roles);
    });
    return {{.action = action, .table = label}};
  };
  return {.action = action, .run = run};
}

}  // namespace lakelet::server
