#include "engine/write/row_statements.h"

#include <duckdb/parser/statement/merge_into_statement.hpp>

#include "engine/access/row_changes.h"
#include "engine/dialect/suffixes.h"
#include "engine/load/copy.h"
#include "engine/write/partial_overwrite.h"
#include "model/error.h"

namespace lakelet::engine {
namespace {

using duckdb::StatementType;

std::optional<dialect::QualifiedName> name_of(const duckdb::TableRef& table) {
  if (table.type != duckdb::TableReferenceType::BASE_TABLE) return std::nullopt;
  const auto& named = table.Cast<duckdb::BaseTableRef>();
  if (named.at_clause)
    fail(ErrorKind::kInvalid, "An old version of table {} cannot be changed. RESTORE it first", named.table_name);
  return dialect::QualifiedName{.catalog = named.catalog_name, .space = named.schema_name, .name = named.table_name};
}

// In full, so that a WITH clause of the same name cannot stand in for it.
void qualify(duckdb::TableRef& table, const TableName& name, const Database& database) {
  auto& named = table.Cast<duckdb::BaseTableRef>();
  named.catalog_name = database.duckdb_name(name.catalog);
  named.schema_name = name.space;
  const std::vector<std::string> parts = dialect::unfold_name(name.name);
  if (parts.size() == 1) return;
  named.table_name = name.name;
  if (named.alias.empty()) named.alias = parts.back();
}

void refuse_returning(const ast::Expressions& returning, const TableName& name) {
  if (returning.empty()) return;
  fail(ErrorKind::kUnsupported, "RETURNING is not supported on table {}. Query the table afterwards", name.to_string());
}

ChangeQuery plan_update(const Schema& schema, duckdb::UpdateStatement& update) {
  ChangeQuery change{.ctes = std::move(update.cte_map),
                     .where = std::move(update.set_info->condition),
                     .target = alias_of(*update.table)};
  change.branches.push_back(
      {.action = RowAction::kUpdate, .values = assignments_of(schema, change.target, *update.set_info)});
  change.from = std::move(update.table);
  if (update.from_table)
    change.from = ast::join(duckdb::JoinType::INNER, std::move(change.from), std::move(update.from_table), nullptr);
  return change;
}

ChangeQuery plan_delete(duckdb::DeleteStatement& removal) {
  ChangeQuery change{.ctes = std::move(removal.cte_map),
                     .where = std::move(removal.condition),
                     .target = alias_of(*removal.table),
                     .is_filtered_delete = removal.using_clauses.empty()};
  change.branches.push_back({.action = RowAction::kDelete});
  change.from = std::move(removal.table);
  for (ast::Table& other : removal.using_clauses) {
    change.from = ast::join(duckdb::JoinType::INNER, std::move(change.from), std::move(other), nullptr);
  }
  return change;
}

class RowStatement {
 public:
  RowStatement(QueryRunner& runner, const TableName& name, const duckdb::SQLStatement& statement,
               const std::optional<Explain>& explain)
      : runner_(runner), name_(name), parameters_(statement.named_param_map), explain_(explain) {}

  Outcome insert(duckdb::InsertStatement& insert, const dialect::Passthrough& forms) {
    refuse_returning(insert.returning_list, name_);
    if (auto outcome = insert_into_part(runner_, name_, insert, forms, explain_)) return std::move(*outcome);
    if (forms.overwrite && insert.on_conflict_info)
      fail(ErrorKind::kInvalid, "INSERT OVERWRITE takes no ON CONFLICT; leave it out");
    const Operation adding = insert.on_conflict_info ? Operation::kMerge : Operation::kAppend;
    TableWrite write = begin(forms.overwrite ? Operation::kOverwrite : adding);
    if (forms.overwrite) write.remove_stored_rows();
    return run(write, forms.overwrite ? "INSERT OVERWRITE" : "INSERT",
               [&](duckdb::Binder& binder) { return plan_insert(write, binder, insert, forms.merge_schema); });
  }

  Outcome copy(duckdb::CopyStatement& copy) {
    return load::copy_from(runner_, name_, copy, explain_, [&] {
      TableWrite write = begin(Operation::kAppend);
      return run(write, "COPY", [&](duckdb::Binder& binder) { return plan_copy(write, binder, copy); });
    });
  }

  Outcome update(duckdb::UpdateStatement& update) {
    refuse_returning(update.returning_list, name_);
    qualify(*update.table, name_, runner_.workspace().database());
    TableWrite write = begin(Operation::kUpdate);
    if (update.set_info->condition) write.describe("predicate", update.set_info->condition->ToString());
    return run(write, "UPDATE", [&](duckdb::Binder&) { return plan_update(write.table().schema, update); });
  }

  Outcome remove(duckdb::DeleteStatement& removal, bool is_truncate) {
    refuse_returning(removal.returning_list, name_);
    qualify(*removal.table, name_, runner_.workspace().database());
    TableWrite write = begin(is_truncate ? Operation::kTruncate : Operation::kDelete);
    if (removal.condition) write.describe("predicate", removal.condition->ToString());
    return run(write, is_truncate ? "TRUNCATE" : "DELETE", [&](duckdb::Binder&) { return plan_delete(removal); });
  }

  Outcome merge(duckdb::MergeIntoStatement& merge, bool merges_schema) {
    refuse_returning(merge.returning_list, name_);
    qualify(*merge.target, name_, runner_.workspace().database());
    TableWrite write = begin(Operation::kMerge);
    if (merge.join_condition) write.describe("predicate", merge.join_condition->ToString());
    return run(write, "MERGE", [&](duckdb::Binder& binder) { return plan_merge(write, binder, merge, merges_schema); });
  }

 private:
  TableWrite begin(Operation operation) { return {runner_, runner_.workspace().open(name_), operation}; }

  Outcome run(TableWrite& write, const char* action, const std::function<ChangeQuery(duckdb::Binder&)>& plan) {
    const auto admitted = [&](duckdb::Binder& binder) {
      ChangeQuery change = plan(binder);
      if (access::Guard* guard = access::Guard::of(runner_.workspace()))
        access::admit_change(*guard, runner_.workspace(), name_, write.table().schema, change);
      return change;
    };
    return write.run(action, admitted, parameters_, explain_);
  }

  QueryRunner& runner_;
  const TableName& name_;
  ParameterNames parameters_;
  const std::optional<Explain>& explain_;
};

}  // namespace

std::string alias_of(const duckdb::TableRef& table) {
  if (!table.alias.empty()) return table.alias;
  if (table.type == duckdb::TableReferenceType::BASE_TABLE) return table.Cast<duckdb::BaseTableRef>().table_name;
  if (table.type == duckdb::TableReferenceType::TABLE_FUNCTION) {
    const duckdb::ParsedExpression& call = *table.Cast<duckdb::TableFunctionRef>().function;
    if (call.GetExpressionClass() == duckdb::ExpressionClass::FUNCTION)
      return call.Cast<duckdb::FunctionExpression>().function_name;
  }
  return "unnamed_subquery";
}

std::optional<dialect::QualifiedName> written_name(const duckdb::SQLStatement& statement) {
  switch (statement.type) {
    case StatementType::INSERT_STATEMENT: {
      const auto& insert = statement.Cast<duckdb::InsertStatement>();
      return dialect::QualifiedName{.catalog = insert.catalog, .space = insert.schema, .name = insert.table};
    }
    case StatementType::COPY_STATEMENT: {
      const duckdb::CopyInfo& copy = *statement.Cast<duckdb::CopyStatement>().info;
      if (!copy.is_from) return std::nullopt;
      return dialect::QualifiedName{.catalog = copy.catalog, .space = copy.schema, .name = copy.table};
    }
    case StatementType::UPDATE_STATEMENT:
      return name_of(*statement.Cast<duckdb::UpdateStatement>().table);
    case StatementType::DELETE_STATEMENT:
      return name_of(*statement.Cast<duckdb::DeleteStatement>().table);
    case StatementType::MERGE_INTO_STATEMENT:
      return name_of(*statement.Cast<duckdb::MergeIntoStatement>().target);
    default:
      return std::nullopt;
  }
}

Outcome change_rows(QueryRunner& runner, const TableName& name, duckdb::SQLStatement& statement,
                    const dialect::Passthrough& forms, const std::optional<Explain>& explain) {
  if (access::Guard* guard = access::Guard::of(runner.workspace())) access::admit_write(*guard, name, statement, forms);
  RowStatement rows(runner, name, statement, explain);
  switch (statement.type) {
    case StatementType::INSERT_STATEMENT:
      return rows.insert(statement.Cast<duckdb::InsertStatement>(), forms);
    case StatementType::COPY_STATEMENT:
      return rows.copy(statement.Cast<duckdb::CopyStatement>());
    case StatementType::UPDATE_STATEMENT:
      return rows.update(statement.Cast<duckdb::UpdateStatement>());
    case StatementType::DELETE_STATEMENT:
      return rows.remove(statement.Cast<duckdb::DeleteStatement>(), forms.truncate);
    default:
      return rows.merge(statement.Cast<duckdb::MergeIntoStatement>(), forms.merge_schema);
  }
}

}  // namespace lakelet::engine
