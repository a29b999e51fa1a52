#include "engine/access/governed.h"

#include "catalog/table_folders.h"
#include "engine/access/describe.h"
#include "engine/access/sight.h"
#include "engine/names.h"
#include "model/error.h"
#include "model/text.h"
#include "storage/confined_store.h"
#include "storage/location.h"

namespace lakelet::engine::access {
namespace {

// Where the catalog itself would put the table, unless a dropped or renamed one has left its records there.
bool is_default_location(Database& database, const TableName& table, const std::string& location) {
  const std::string plain = child_of(child_of(database.lake(), table.space), table.name);
  const std::string generated = new_table_folder(*database.services().environment, database.lake(), table);
  const std::string_view stem = std::string_view(generated).substr(0, generated.rfind('-') + 1);
  const bool is_generated = is_generated_folder(database.lake(), location) && location.starts_with(stem) &&
                            location.size() == generated.size();
  return (location == plain || is_generated) && store_of(database).list(child_of(location, "_lakelet"), {}).empty();
}

}  // namespace

Governor::Governor(Connection& connection, std::shared_ptr<const Rights> rights, Reports reports)
    : connection_(connection) {
  connection.execute([&](QueryRunner& runner) {
    if (!is_confined(store_of(runner.workspace().database())))
      fail(ErrorKind::kInternal, "A governed session needs a lake that was opened for the server");
    runner.workspace().set_user(rights->user);
    guard_ = &Guard::attach(runner.workspace(), reports);
    guard_->begin(rights, false);
    return Outcome{};
  });
}

void Governor::begin(std::shared_ptr<const Rights> rights, bool only_describes) {
  guard_->begin(std::move(rights), only_describes);
}

Trace Governor::end() { return std::exchange(guard_->trace(), {}); }

TableName Governor::resolve(const dialect::QualifiedName& name) {
  std::optional<TableName> resolved;
  connection_.execute([&](QueryRunner& runner) {
    runner.with_binder([&](duckdb::Binder&) {
      resolved = name.name.empty() ? resolve_new_name(runner.context(), name) : resolve_name(runner.context(), name);
    });
    if (!resolved || format_of_location_schema(resolved->space))
      fail(ErrorKind::kInvalid, "{} has no name in the lake", join(parts_of(name), "."));
    if (name.name.empty()) return Outcome{};
    if (const std::optional<Relation>& relation = runner.workspace().find(*resolved)) resolved = relation->name;
    return Outcome{};
  });
  return *resolved;
}

void Governor::complete(Rule& rule) {
  connection_.execute([&](QueryRunner& runner) {
    const auto table = runner.workspace().open(rule.table.name)->view()->metadata();
    runner.with_binder([&](duckdb::Binder&) { complete_rule(runner.context(), rule, table->schema); });
    return Outcome{};
  });
}

Outcome describe(QueryRunner& runner, duckdb::SQLStatement* statement) {
  duckdb::BoundStatement bound;
  if (statement != nullptr && statement->type == duckdb::StatementType::EXPLAIN_STATEMENT) {
    bound.names = {"explain_key", "explain_value"};
    bound.types.assign(2, duckdb::LogicalType::VARCHAR);
  } else if (statement != nullptr && statement->type == duckdb::StatementType::SELECT_STATEMENT) {
    runner.with_binder([&](duckdb::Binder& binder) { bound = binder.Bind(*statement); });
  } else {
    return {};
  }
  ast::Expressions columns;
  for (size_t i = 0; i < bound.names.size(); ++i)
    columns.push_back(ast::named(ast::constant(duckdb::Value(bound.types[i])), bound.names[i]));
  return {.rows = runner.run(
              ast::statement(ast::select(std::move(columns), nullptr, ast::constant(duckdb::Value::BOOLEAN(false)))))};
}

void hide_files(const TableIdentity& table, const Error& error) {
  if (std::string_view(error.what()).find(table.location + "/") == std::string_view::npos) return;
  fail(error.kind(), "A file of table {} is missing or cannot be used. An admin's query shows which",
       table.name.to_string());
}

std::shared_ptr<Catalog> catalog_of(Database& database) { return database.catalog(""); }

ObjectStore& store_of(Database& database) { return *database.services().store; }

std::optional<std::string> objection_to_location(Database& database, const Rights& rights, const TableName& table,
                                                 const std::string& location) {
  const auto because = [&](std::string_view reason) {
    return format_text("Permission denied: table {} cannot lie at '{}', {}", table.to_string(), location, reason);
  };
  if (location.find("/..") != std::string::npos || location.find("/_lakelet") != std::string::npos)
    return because("which is no plain folder. Choose another");
  const std::shared_ptr<Catalog> catalog = catalog_of(database);
  // A listing may only guess where a table lies.
  const auto location_of = [&](const TableName& name) {
    const std::optional<Relation> relation = catalog->find(name);
    if (!relation || !relation->log) return std::string();
    try {
      relation->log->latest();
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::kUnavailable) throw;
    }
    return relation->log->location();
  };
  if (location_of(table) == location) return std::nullopt;
  const bool is_granted = rights.allows_location(location);
  if (!is_granted && !is_default_location(database, table, location))
    return because("which is outside the user's locations. An admin can GRANT CREATE ON LOCATION");
  if (locate_in(location, database.lake())) return because("which holds the lake. Choose a folder of its own");
  // Dropped tables lie there, and the folders of tables to come.
  if (!rights.is_admin && locate_in(database.lake(), location) && !is_default_location(database, table, location))
    return because("which is in the lake's own folder. Leave the location out");
  for (const std::string& space : catalog->namespaces()) {
    for (const Relation& relation : catalog->relations(space)) {
      const std::string other = relation.log && !is_same_name(relation.name, table) ? location_of(relation.name) : "";
      if (!other.empty() && (locate_in(other, location) || locate_in(location, other)))
        return because("which holds another table or lies in one. Choose a folder of its own");
    }
  }
  return std::nullopt;
}

}  // namespace lakelet::engine::access
