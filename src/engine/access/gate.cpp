#include "engine/access/gate.h"

#include <duckdb/parser/parsed_data/create_schema_info.hpp>
#include <duckdb/parser/parsed_data/create_type_info.hpp>
#include <duckdb/parser/statement/multi_statement.hpp>

#include "engine/names.h"
#include "model/text.h"
#include "storage/location.h"

namespace lakelet::engine::access {
namespace {

using duckdb::CatalogType;
using duckdb::StatementType;

// These work on the one table that they name, for whoever may alter it.
constexpr std::string_view kTableProcedures[] = {"archive_commits",
                                                 "cherrypick_snapshot",
                                                 "create_savepoint",
                                                 "delete_savepoint",
                                                 "expire_snapshots",
                                                 "fast_forward",
                                                 "remove_orphan_files",
                                                 "rewrite_data_files",
                                                 "rewrite_manifests",
                                                 "rewrite_position_delete_files",
                                                 "rollback_to_instant",
                                                 "rollback_to_savepoint",
                                                 "rollback_to_snapshot",
                                                 "rollback_to_timestamp",
                                                 "run_clean",
                                                 "run_clustering",
                                                 "run_compaction",
                                                 "set_current_snapshot",
                                                 "set_position",
                                                 "show_clustering",
                                                 "show_commits",
                                                 "show_compaction",
                                                 "show_savepoints"};
constexpr std::string_view kAdminProcedures[] = {"maintain", "publish", "refresh_view", "refresh_views", "unpublish"};

void admit_call(Guard& guard, const dialect::Call& call) {
  const std::string what = "CALL " + call.procedure;
  if (std::ranges::count(kAdminProcedures, call.procedure) > 0) {
    guard.require_admin(what);
  } else if (std::ranges::count(kTableProcedures, call.procedure) == 0) {
    guard.refuse_remotely(what);
  }
  guard.require_of_all(call.procedure.starts_with("show_") ? Privilege::kSelect : Privilege::kAlter);
}

// USE is one of these.
bool sets_namespace(const duckdb::SQLStatement& statement) {
  if (statement.type != StatementType::SET_STATEMENT) return false;
  const auto& set = statement.Cast<duckdb::SetStatement>();
  return (set.scope == duckdb::SetScope::AUTOMATIC || set.scope == duckdb::SetScope::SESSION) &&
         (equals_ignoring_case(set.name, "schema") || equals_ignoring_case(set.name, "search_path"));
}

// Spark's REFRESH TABLE and ANALYZE TABLE become a query whose result goes to this variable.
bool only_looks_at_table(const duckdb::SQLStatement& statement) {
  if (statement.type != StatementType::SET_STATEMENT) return false;
  const auto& set = statement.Cast<duckdb::SetStatement>();
  return set.scope == duckdb::SetScope::VARIABLE && set.name == "\x1f";
}

// DuckDB's parser puts one before a PIVOT that does not list its values.
bool is_pivot_type(const duckdb::CreateInfo& create) {
  return create.type == CatalogType::TYPE_ENTRY && create.temporary &&
         create.Cast<duckdb::CreateTypeInfo>().name.starts_with("__pivot_enum_");
}

[[noreturn]] void refuse_statement(Guard& guard, const duckdb::SQLStatement& statement) {
  const bool is_definition = statement.type == StatementType::CREATE_STATEMENT ||
                             statement.type == StatementType::DROP_STATEMENT ||
                             statement.type == StatementType::ALTER_STATEMENT;
  guard.refuse_remotely(duckdb::StatementTypeToString(statement.type) +
                        (is_definition ? " of anything but the lake's namespaces, tables, views and indexes" : ""));
}

void note_after_commit(Guard& guard, Workspace& workspace, const NameChange& change) {
  workspace.after_commit([&guard, change] { guard.trace().changes.push_back(change); });
}

}  // namespace

void admit(Guard& guard, const dialect::Statement& statement) {
  const auto& form = statement.form;
  if (const auto* call = std::get_if<dialect::Call>(&form)) return admit_call(guard, *call);
  if (const auto* show = std::get_if<dialect::Show>(&form)) {
    if (show->subject != dialect::Show::Subject::kHistory) guard.require_of_all(Privilege::kSelect);
  } else if (std::holds_alternative<dialect::AlterTable>(form) || std::holds_alternative<dialect::Restore>(form) ||
             std::holds_alternative<dialect::Optimize>(form) || std::holds_alternative<dialect::Vacuum>(form)) {
    guard.require_of_all(Privilege::kAlter);
  } else if (std::holds_alternative<dialect::Undrop>(form)) {
    guard.require_admin("UNDROP TABLE");
  } else if (!std::holds_alternative<dialect::Passthrough>(form) && !std::holds_alternative<dialect::ShowNames>(form) &&
             !std::holds_alternative<dialect::CreateTable>(form) &&
             !std::holds_alternative<dialect::CreateView>(form)) {
    guard.refuse_remotely("this statement");
  }
}

void admit_parsed(Guard& guard, const duckdb::SQLStatement& statement) {
  switch (statement.type) {
    case StatementType::SELECT_STATEMENT:
    case StatementType::INSERT_STATEMENT:
    case StatementType::UPDATE_STATEMENT:
    case StatementType::DELETE_STATEMENT:
    case StatementType::MERGE_INTO_STATEMENT:
    case StatementType::TRANSACTION_STATEMENT:
    case StatementType::DROP_STATEMENT:
      return;
    case StatementType::EXPLAIN_STATEMENT:
      return admit_parsed(guard, *statement.Cast<duckdb::ExplainStatement>().stmt);
    case StatementType::MULTI_STATEMENT: {
      const auto& parts = statement.Cast<duckdb::MultiStatement>().statements;
      for (const auto& part : parts) {
        admit_parsed(guard, *part);
        if (part != parts.back()) admit_to_duckdb(guard, *part);
      }
      return;
    }
    case StatementType::CREATE_STATEMENT: {
      const duckdb::CreateInfo& create = *statement.Cast<duckdb::CreateStatement>().info;
      if (create.type == CatalogType::SCHEMA_ENTRY || create.type == CatalogType::INDEX_ENTRY) return;
      break;
    }
    default:
      break;
  }
  admit_to_duckdb(guard, statement);
}

void admit_to_duckdb(Guard& guard, const duckdb::SQLStatement& statement) {
  if (statement.type == StatementType::EXPLAIN_STATEMENT)
    return admit_to_duckdb(guard, *statement.Cast<duckdb::ExplainStatement>().stmt);
  if (statement.type == StatementType::SELECT_STATEMENT || sets_namespace(statement) || only_looks_at_table(statement))
    return;
  if (statement.type == StatementType::CREATE_STATEMENT &&
      is_pivot_type(*statement.Cast<duckdb::CreateStatement>().info))
    return;
  refuse_statement(guard, statement);
}

void admit_catalog_change(Guard& guard, QueryRunner& runner, const duckdb::SQLStatement& statement) {
  Workspace& workspace = runner.workspace();
  if (statement.type == StatementType::CREATE_STATEMENT) {
    const duckdb::CreateInfo& create = *statement.Cast<duckdb::CreateStatement>().info;
    if (create.type != CatalogType::SCHEMA_ENTRY) return guard.require_of_all(Privilege::kAlter);
    return guard.require(Privilege::kCreate, {});
  }
  if (statement.type != StatementType::DROP_STATEMENT) return;
  const duckdb::DropInfo& drop = *statement.Cast<duckdb::DropStatement>().info;
  if (drop.type == CatalogType::INDEX_ENTRY) return guard.require_of_all(Privilege::kAlter);
  std::optional<TableName> name = TableName{drop.name, ""};
  if (drop.type == CatalogType::SCHEMA_ENTRY) {
    guard.require(Privilege::kDrop, {.name = *name});
    if (drop.cascade) guard.require_admin("DROP NAMESPACE ... CASCADE");
  } else {
    guard.require_of_all(Privilege::kDrop);
    runner.with_binder([&](duckdb::Binder&) {
      name = resolve_name(runner.context(), {.catalog = drop.catalog, .space = drop.schema, .name = drop.name});
    });
    if (!name || !workspace.find(*name)) return;
  }
  guard.trace().changes.push_back({.kind = NameChange::Kind::kDropped, .name = *name});
}

void admit_create_table(Guard& guard, Workspace& workspace, const TableName& name, const dialect::CreateTable& create,
                        bool is_explained) {
  if (format_of_location_schema(name.space)) guard.refuse_remotely("naming a table by its location");
  if (create.view_query) guard.require_admin("CREATE MATERIALIZED VIEW");
  if (create.like && create.like->shares_files)
    guard.refuse_remotely("SHALLOW CLONE, whose files lie outside its own location,");
  guard.trace().objects.insert(name.to_string());
  guard.require(Privilege::kCreate, {.name = {name.space, ""}});
  const std::optional<Relation> existing = workspace.find(name);
  if (existing && create.or_replace && existing->log) {
    const TableIdentity& table = guard.identity_of(name);
    guard.require_whole(Privilege::kDrop, table);
    guard.admit_target(table);
  }
  if (existing) return;
  if (create.location) guard.admit_location(name, normalize_location(*create.location));
  guard.admit_creation(name);
  if (!is_explained) note_after_commit(guard, workspace, {.kind = NameChange::Kind::kCreated, .name = name});
}

void admit_create_view(Guard& guard, Workspace& workspace, const TableName& name, const dialect::CreateView& create) {
  guard.trace().objects.insert(name.to_string());
  guard.require(Privilege::kCreate, {.name = {name.space, ""}});
  const std::optional<Relation> existing = workspace.find(name);
  if (existing && create.or_replace) guard.require(Privilege::kDrop, guard.identity_of(*existing));
}

void note_created(Workspace& workspace, const TableName& name) {
  if (Guard* guard = Guard::of(workspace))
    guard->trace().changes.push_back({.kind = NameChange::Kind::kCreated, .name = name});
}

void admit_rename(Guard& guard, const TableName& from, const TableName& to) {
  if (!equals_ignoring_case(from.space, to.space)) guard.require(Privilege::kCreate, {.name = {to.space, ""}});
  guard.trace().changes.push_back({.kind = NameChange::Kind::kRenamed, .name = from, .to = to});
}

void admit_alter(Guard& guard, Workspace& workspace, const TableName& name, const dialect::AlterTable& alter) {
  for (const dialect::Alteration& alteration : alter.alterations) {
    const auto* rename = std::get_if<dialect::RenameColumn>(&alteration);
    if (rename == nullptr || rename->path.size() != 1) continue;
    note_after_commit(guard, workspace,
                      {.kind = NameChange::Kind::kColumnRenamed,
                       .name = name,
                       .column = rename->path[0],
                       .new_column = rename->name});
  }
}

}  // namespace lakelet::engine::access
