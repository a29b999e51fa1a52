#include "engine/access/gate.h"
#include "engine/commands/commands.h"
#include "engine/errors.h"
#include "engine/read_only.h"
#include "model/format_text.h"
#include "model/text.h"

namespace lakelet::engine {
namespace {

using duckdb::OnEntryNotFound;

const char* kind_name(bool is_view) { return is_view ? "View" : "Table"; }

void refuse_location(const TableName& name, std::string_view what) {
  if (name.name.find(dialect::kPathSeparator) != std::string::npos) {
    fail(ErrorKind::kInvalid,
         "{} needs a whole table. For a branch or tag, use ALTER TABLE ... CREATE or DROP BRANCH or TAG", what);
  }
  if (!format_of_location_schema(name.space)) return;
  fail(ErrorKind::kInvalid, "{} needs a name in the lake, and {} is a location", what, name.name);
}

Relation require_relation(QueryRunner& runner, const TableName& name, bool is_view) {
  const std::optional<Relation>& relation = runner.workspace().find(name);
  if (!relation) {
    fail(ErrorKind::kNotFound, "{} {} does not exist. SHOW {}S lists those that do", kind_name(is_view),
         name.to_string(), is_view ? "VIEW" : "TABLE");
  }
  if (!relation->damage && relation->view.has_value() != is_view) {
    fail(ErrorKind::kInvalid, "{} is a {}, not a {}", name.to_string(), to_lower(kind_name(!is_view)),
         to_lower(kind_name(is_view)));
  }
  Relation own = *relation;
  own.name.catalog.clear();
  return own;
}

void begin_catalog_change(QueryRunner& runner, std::string_view what) {
  refuse_if_read_only(runner.workspace().database(), what);
  refuse_inside_transaction(runner, what);
}

}  // namespace

void refuse_inside_transaction(QueryRunner& runner, std::string_view what) {
  if (!runner.workspace().is_explicit()) return;
  fail(ErrorKind::kUnsupported, "{} cannot be rolled back, so it cannot run inside a transaction. Run it on its own",
       what);
}

void require_namespace(QueryRunner& runner, const TableName& within) {
  if (runner.workspace().find_namespace(within)) return;
  fail(ErrorKind::kNotFound, "Namespace {} does not exist. Make it with CREATE NAMESPACE", within.space);
}

Outcome create_view(QueryRunner& runner, const TableName& name, const dialect::CreateView& create) {
  begin_catalog_change(runner, "CREATE VIEW");
  refuse_location(name, "CREATE VIEW");
  require_namespace(runner, name);
  const std::optional<Relation> existing = runner.workspace().find(name);
  if (existing && create.if_not_exists) return done("CREATE VIEW", name.to_string(), "it exists already");

  const auto query = runner.parse_query(create.query);
  if (!query->named_param_map.empty())
    fail(ErrorKind::kInvalid, "View {} cannot have parameters. Write their values out", name.to_string());
  runner.with_binder([&](duckdb::Binder&) {
    duckdb::vector<duckdb::LogicalType> types;
    duckdb::vector<std::string> names;
    const duckdb::vector<std::string> aliases(create.aliases.begin(), create.aliases.end());
    duckdb::Binder::BindView(runner.context(), *query, runner.workspace().database().duckdb_name(name.catalog),
                             name.space, nullptr, aliases, types, names);
  });
  const ViewDefinition view{.sql = create.original_query, .aliases = create.aliases, .comment = create.comment};
  if (!runner.workspace().catalog_of(name).create_view(existing ? existing->name : name, view, create.or_replace)) {
    if (create.if_not_exists) return done("CREATE VIEW", name.to_string(), "it exists already");
    fail(ErrorKind::kInvalid, "{} {} already exists. Drop it first", kind_name(!existing || existing->view),
         name.to_string());
  }
  if (!existing) access::note_created(runner.workspace(), name);
  return done("CREATE VIEW", name.to_string());
}

Outcome rename_relation(QueryRunner& runner, const TableName& name, const TableName& to, bool is_view) {
  begin_catalog_change(runner, "RENAME TO");
  refuse_location(name, "RENAME TO");
  refuse_location(to, "RENAME TO");
  if (name.catalog != to.catalog) {
    fail(ErrorKind::kUnsupported, "{} cannot be renamed into another catalog. Copy it with CREATE TABLE ... AS",
         name.to_string());
  }
  require_namespace(runner, to);
  runner.workspace().catalog_of(name).rename(require_relation(runner, name, is_view), {to.space, to.name});
  return done(is_view ? "ALTER VIEW" : "ALTER TABLE", name.to_string(), "renamed to " + to.to_string());
}

Outcome drop_relation(QueryRunner& runner, const TableName& name, const duckdb::DropInfo& drop, bool purges) {
  const bool is_view = drop.type == duckdb::CatalogType::VIEW_ENTRY;
  const char* action = is_view ? "DROP VIEW" : "DROP TABLE";
  begin_catalog_change(runner, action);
  refuse_location(name, action);
  if (drop.if_not_found == OnEntryNotFound::RETURN_NULL && !runner.workspace().find(name)) {
    return done(action, name.to_string(), "it does not exist");
  }
  const Relation relation = require_relation(runner, name, is_view);
  Catalog& catalog = runner.workspace().catalog_of(name);
  purges ? catalog.drop(relation) : catalog.set_aside(relation);
  Outcome outcome = done(action, relation.name.to_string(),
                         relation.is_external && relation.log ? "its files stay at " + relation.log->location() : "");
  try {
    if (!is_view) catalog.purge_dropped(false);
  } catch (const Error& error) {
    outcome.effect->warnings.push_back(
        format_text("A table that was dropped earlier was not deleted. {}", error.what()));
  }
  return outcome;
}

Outcome undrop_table(QueryRunner& runner, const TableName& name) {
  begin_catalog_change(runner, "UNDROP TABLE");
  refuse_location(name, "UNDROP TABLE");
  if (runner.workspace().find(name))
    fail(ErrorKind::kInvalid, "The name {} is taken. Rename what has it, and then UNDROP", name.to_string());
  if (runner.workspace().catalog_of(name).undrop({name.space, name.name}))
    return done("UNDROP TABLE", name.to_string());
  fail(ErrorKind::kNotFound,
       "No dropped table {} is kept. UNDROP cannot follow PURGE or the end of the retention, and is not supported in a "
       "REST or Glue catalog",
       name.to_string());
}

Outcome create_namespace(QueryRunner& runner, const TableName& within, const duckdb::CreateSchemaInfo& create) {
  begin_catalog_change(runner, "CREATE NAMESPACE");
  if (runner.workspace().catalog_of(within).create_namespace(create.schema)) {
    access::note_created(runner.workspace(), {create.schema, ""});
    return done("CREATE NAMESPACE", create.schema);
  }
  if (create.on_conflict == duckdb::OnCreateConflict::IGNORE_ON_CONFLICT)
    return done("CREATE NAMESPACE", create.schema, "it exists already");
  fail(ErrorKind::kInvalid, "Namespace {} already exists. Use IF NOT EXISTS", create.schema);
}

Outcome drop_namespace(QueryRunner& runner, const TableName& within, const duckdb::DropInfo& drop) {
  begin_catalog_change(runner, "DROP NAMESPACE");
  const std::optional<std::string> space =
      runner.workspace().find_namespace({.space = drop.name, .catalog = within.catalog});
  if (!space && drop.if_not_found == OnEntryNotFound::RETURN_NULL)
    return done("DROP NAMESPACE", drop.name, "it does not exist");
  if (!space) fail(ErrorKind::kNotFound, "Namespace {} does not exist. SHOW NAMESPACES lists those that do", drop.name);
  if (*space == kDefaultNamespace)
    fail(ErrorKind::kInvalid, "The default namespace, {}, cannot be dropped. Drop its tables", *space);
  Catalog& catalog = runner.workspace().catalog_of(within);
  if (drop.cascade) {
    for (const Relation& relation : catalog.relations(*space)) catalog.set_aside(relation);
  }
  catalog.drop_namespace(*space);
  return done("DROP NAMESPACE", *space);
}

}  // namespace lakelet::engine
