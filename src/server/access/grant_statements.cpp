#include <algorithm>

#include "engine/dialect/names.h"
#include "model/error.h"
#include "model/text.h"
#include "server/access/statement_parts.h"
#include "storage/location.h"

namespace lakelet::server {
namespace {

using dialect::Cursor;
using engine::access::name_of;

constexpr Privilege kPrivileges[] = {Privilege::kSelect, Privilege::kInsert, Privilege::kUpdate, Privilege::kDelete,
                                     Privilege::kAlter,  Privilege::kDrop,   Privilege::kCreate};

struct Wanted {
  Privilege privilege = Privilege::kSelect;
  std::vector<std::string> columns{};
  bool is_part_of_all = false;
};

struct Securable {
  enum class Kind : uint8_t { kTable, kNamespace, kLake, kLocation };

  Kind kind = Kind::kTable;
  dialect::QualifiedName name{};
  std::string location{};
};

void take_privilege(Cursor& cursor, std::vector<Wanted>& wanted) {
  // Other systems need it besides SELECT, and here any grant implies it.
  if (cursor.accept("USAGE")) return;
  if (cursor.accept("ALL [PRIVILEGES]")) {
    for (const Privilege privilege : kPrivileges) wanted.push_back({.privilege = privilege, .is_part_of_all = true});
    return;
  }
  const auto* found = std::ranges::find_if(kPrivileges, [&](Privilege known) { return cursor.at(name_of(known)); });
  if (found == std::end(kPrivileges)) cursor.expected("SELECT, INSERT, UPDATE, DELETE, ALTER, DROP, CREATE or ALL");
  cursor.take();
  Wanted& one = wanted.emplace_back(Wanted{.privilege = *found});
  if (*found == Privilege::kCreate) cursor.accept("TABLE");
  if (!cursor.at("(")) return;
  if (*found > Privilege::kUpdate) cursor.fail("Only SELECT, INSERT and UPDATE can be granted on columns");
  cursor.list([&] { one.columns.push_back(cursor.name("a column")); });
}

Securable take_securable(Cursor& cursor) {
  using Kind = Securable::Kind;
  if (cursor.at("LOCATION <string>")) {
    cursor.take();
    return {.kind = Kind::kLocation, .location = normalize_location(cursor.string("a location"))};
  }
  if (cursor.at("LAKE TO|FROM")) {
    cursor.take();
    return {.kind = Kind::kLake};
  }
  const bool has_star = cursor.at("<name> . *");
  const bool has_word = !cursor.at("<name> TO|FROM") && !cursor.at("<name> .");
  if (has_star || cursor.accept("ALL TABLES IN NAMESPACE|SCHEMA") ||
      (has_word && cursor.accept("NAMESPACE|SCHEMA|DATABASE"))) {
    Securable space{.kind = Kind::kNamespace, .name = {.space = cursor.name("a namespace")}};
    if (!cursor.accept(". *") && cursor.accept("."))
      space.name.catalog = std::exchange(space.name.space, cursor.name("a namespace"));
    return space;
  }
  if (has_word) cursor.accept("TABLE|VIEW");
  return {.name = dialect::take_table_name(cursor)};
}

FoundTable find(const StatementContext& context, const Securable& on, bool must_exist) {
  if (on.kind == Securable::Kind::kTable) return find_table(context, on.name, must_exist);
  if (on.kind != Securable::Kind::kNamespace) return {.identity = {.location = on.location}};
  const TableName space = context.governor.resolve(on.name);
  if (must_exist && !engine::access::catalog_of(context.database)->find_namespace(space.space))
    fail(ErrorKind::kNotFound, "Namespace {} does not exist. SHOW NAMESPACES lists those that do", space.space);
  return {.identity = {.name = space}};
}

const Field& column_of(const FoundTable& table, const std::string& name) {
  if (!table.metadata) fail(ErrorKind::kInvalid, "Only a table's columns can be granted one by one");
  const Field* field = table.metadata->schema.find(FieldPath{name});
  if (field == nullptr)
    fail(ErrorKind::kNotFound, R"(Table {} has no column "{}")", table.identity.name.to_string(), name);
  return *field;
}

// False if it is only a part of ALL that does not apply here.
bool applies(const Wanted& wanted, const Securable& on) {
  const bool is_create = wanted.privilege == Privilege::kCreate;
  const bool fits =
      on.kind == Securable::Kind::kTable ? !is_create : on.kind != Securable::Kind::kLocation || is_create;
  if (fits || wanted.is_part_of_all) return fits;
  fail(ErrorKind::kInvalid, "CREATE is for a namespace, the lake or a location, and a location takes only CREATE");
}

void give(Records& records, Grant grant, const Wanted& wanted, const FoundTable& table) {
  if (wanted.columns.empty()) records.add(grant);
  for (const std::string& name : wanted.columns) {
    grant.column = ColumnIdentity::of(column_of(table, name));
    records.add(grant);
  }
}

size_t take_away(Records& records, Grant grant, const Wanted& wanted, const FoundTable& table) {
  const auto is_of_privilege = [&](Grant held) {
    held.column.reset();
    return is_same_grant(held, grant);
  };
  if (wanted.columns.empty()) return std::erase_if(records.grants, is_of_privilege);
  // What was granted on the whole table stays granted on its other columns.
  const auto is_whole = [&](const Grant& held) {
    return is_same_grant(held, grant) && held.on.id == table.identity.id;
  };
  if (table.metadata && std::erase_if(records.grants, is_whole) > 0) {
    for (const Field& field : table.metadata->schema.fields) give(records, grant, {.columns = {field.name}}, table);
  }
  size_t removed = 0;
  for (const std::string& name : wanted.columns) {
    const Field& field = column_of(table, name);
    removed += std::erase_if(records.grants, [&](const Grant& held) {
      return held.column && held.column->is(field) && is_of_privilege(held);
    });
  }
  return removed;
}

}  // namespace

AccessStatement take_privileges(Cursor& cursor) {
  const bool grants = cursor.take().is("GRANT");
  std::vector<Wanted> privileges;
  do {
    take_privilege(cursor, privileges);
  } while (cursor.accept(","));
  cursor.expect("ON");
  const Securable on = take_securable(cursor);
  cursor.expect(grants ? "TO" : "FROM");
  const std::vector<std::string> grantees = take_accounts(cursor);
  if (cursor.at("WITH GRANT"))
    cursor.fail("WITH GRANT OPTION is not supported: only admins grant", ErrorKind::kUnsupported);
  const std::string action = grants ? "GRANT" : "REVOKE";
  const auto run = [=](const StatementContext& context) -> StatementAnswer {
    const FoundTable table = find(context, on, grants);
    const TableName& name = table.identity.name;
    size_t removed = 0;
    context.store.change([&](Records& records) {
      for (const std::string& grantee : grantees) {
        // The user of a JWT has no account, and yet owns what they create.
        if (grants || std::ranges::count(records.grants, grantee, &Grant::grantee) == 0)
          require_account(records, grantee);
        for (const Wanted& wanted : privileges) {
          if (!applies(wanted, on)) continue;
          const Grant grant{.grantee = grantee,
                            .privilege = wanted.privilege,
                            .on = table.identity,
                            .is_location = on.kind == Securable::Kind::kLocation};
          if (grants) give(records, grant, wanted, table);
          if (!grants) removed += take_away(records, grant, wanted, table);
        }
      }
    });
    Effect effect{.action = action, .table = name.name.empty() ? name.space + on.location : name.to_string()};
    if (!grants && removed == 0)
      effect.warnings.emplace_back("Nothing was revoked. SHOW GRANTS lists those through a role or a namespace too");
    return {effect};
  };
  return {.action = action, .run = run};
}

}  // namespace lakelet::server
