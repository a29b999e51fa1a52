#include "engine/write/save.h"

#include <duckdb/parser/statement/merge_into_statement.hpp>

#include "engine/collation.h"
#include "engine/commands/commands.h"
#include "engine/dialect/layout.h"
#include "engine/names.h"
#include "engine/read_only.h"
#include "engine/write/application.h"
#include "engine/write/row_functions.h"
#include "engine/write/row_statements.h"
#include "model/error.h"
#include "model/text.h"
#include "model/wording.h"

namespace lakelet::engine {
namespace {

constexpr const char* kIncoming = "incoming";
constexpr const char* kStored = "stored";

Outcome create(QueryRunner& runner, const TableName& name, dialect::Sql query, const WriteOptions& options) {
  refuse_if_read_only(runner.workspace().database(), "CREATE TABLE");
  dialect::CreateTable table{.primary_key = options.key,
                             .format = to_lower(options.format),
                             .properties = {options.properties.begin(), options.properties.end()},
                             .query = std::move(query)};
  for (const std::string& text : options.partition_by) {
    if (text.find('(') == std::string::npos && !text.starts_with('"')) {
      table.partitioning.emplace_back(text, Transform{});
      continue;
    }
    const std::vector<dialect::Token> tokens = dialect::tokenize(text);
    dialect::Cursor cursor(text, tokens);
    table.partitioning.push_back(dialect::take_transform(cursor));
    cursor.expect_end();
  }
  return create_table(runner, name, table, std::nullopt);
}

// Whether the table has a key, which the options must then agree with.
bool check_fits(const Transaction& table, const WriteOptions& options) {
  if (!options.format.empty() && !equals_ignoring_case(options.format, table.log()->format_name())) {
    fail(ErrorKind::kInvalid, "Table {} is {} table, not {}. Leave the format out, or drop the table", table.label(),
         with_article(table.log()->format_name()), options.format);
  }
  const std::shared_ptr<const TableMetadata> metadata = table.view()->metadata();
  std::vector<std::string> key;
  for (const FieldId id : metadata->primary_key) key.push_back(metadata->schema.find(id)->name);
  if (!key.empty() && !options.key.empty() && !std::ranges::is_permutation(key, options.key, equals_ignoring_case)) {
    fail(ErrorKind::kInvalid, "The key of table {} is ({}), not ({}). Leave the key out", table.label(),
         join(key, ", "), join(options.key, ", "));
  }
  return !key.empty();
}

Outcome insert(QueryRunner& runner, const TableName& name, const dialect::Sql& query, const WriteOptions& options) {
  duckdb::InsertStatement statement;
  statement.table = kStored;
  statement.column_order = duckdb::InsertColumnOrder::INSERT_BY_NAME;
  statement.select_statement = runner.parse_query(query);
  if (options.mode == SaveMode::kUpsert) {
    statement.on_conflict_info = duckdb::make_uniq<duckdb::OnConflictInfo>();
    statement.on_conflict_info->action_type = duckdb::OnConflictAction::REPLACE;
  }
  const dialect::Passthrough forms{.overwrite = options.mode == SaveMode::kOverwrite,
                                   .merge_schema = options.merge_schema};
  return change_rows(runner, name, statement, forms, std::nullopt);
}

// For a table without a key of its own.
Outcome merge(QueryRunner& runner, const TableName& name, const dialect::Sql& query, const WriteOptions& options) {
  duckdb::vector<std::string> columns;
  ast::Query unbound = std::move(runner.parse_query(query)->node);
  ast::Query rows = unbound->Copy();
  runner.with_binder(
      [&](duckdb::Binder& binder) { columns = bind_source(binder, std::move(unbound), {}, kIncoming).names; });

  auto target = duckdb::make_uniq<duckdb::BaseTableRef>();
  target->table_name = name.name;
  const auto statement = upsert_by_key(*runner.workspace().open(name)->view()->metadata(), std::move(target),
                                       std::move(rows), columns, options.key);
  return change_rows(runner, name, *statement, {.merge_schema = options.merge_schema}, std::nullopt);
}

}  // namespace

duckdb::unique_ptr<duckdb::MergeIntoStatement> upsert_by_key(const TableMetadata& table, ast::Table target,
                                                             ast::Query rows,
                                                             const duckdb::vector<std::string>& columns,
                                                             const std::vector<std::string>& key) {
  auto statement = duckdb::make_uniq<duckdb::MergeIntoStatement>();
  target->alias = kStored;
  statement->target = std::move(target);
  ast::Expressions selected;
  auto update = duckdb::make_uniq<duckdb::MergeIntoAction>();
  update->action_type = duckdb::MergeActionType::MERGE_UPDATE;
  update->update_info = duckdb::make_uniq<duckdb::UpdateSetInfo>();
  auto add = duckdb::make_uniq<duckdb::MergeIntoAction>();
  add->action_type = duckdb::MergeActionType::MERGE_INSERT;
  for (const std::string& column : columns) {
    ast::Expression value = ast::column(column);
    // Keys that differ may be equal in the table's type.
    if (const std::optional<size_t> position = table.schema.position_of(column);
        position && !table.schema.fields[*position].type.is_nested()) {
      const Field& field = table.schema.fields[*position];
      value = by_its_bytes(field, assigned_to(field, std::move(value)));
    }
    selected.push_back(ast::named(std::move(value), column));
    update->update_info->columns.push_back(column);
    update->update_info->expressions.push_back(ast::column(kIncoming, column));
    add->insert_columns.push_back(column);
    add->expressions.push_back(ast::column(kIncoming, column));
  }
  std::vector<Field> key_columns;
  for (const std::string& column : key) {
    key_columns.push_back({.name = column});
    if (std::ranges::none_of(columns, [&](const std::string& own) { return equals_ignoring_case(own, column); }))
      fail(ErrorKind::kInvalid, R"(The rows have no key column "{}", only {})", column, join(columns, ", "));
    statement->join_condition = ast::both(std::move(statement->join_condition),
                                          ast::compare(duckdb::ExpressionType::COMPARE_NOT_DISTINCT_FROM,
                                                       ast::column(kIncoming, column), ast::column(kStored, column)));
  }
  statement->source =
      one_row_for_each_key(std::move(selected), ast::subquery(std::move(rows), kIncoming), key_columns, {}, false);
  statement->source->alias = kIncoming;
  statement->actions[duckdb::MergeActionCondition::WHEN_MATCHED].push_back(std::move(update));
  statement->actions[duckdb::MergeActionCondition::WHEN_NOT_MATCHED_BY_TARGET].push_back(std::move(add));
  return statement;
}

TableName table_to_save(QueryRunner& runner, std::string_view text) {
  const dialect::QualifiedName name = dialect::parse_name(text);
  std::optional<TableName> resolved;
  runner.with_binder([&](duckdb::Binder&) { resolved = resolve_name(runner.context(), name); });
  if (!resolved) fail(ErrorKind::kInvalid, "{} is a temporary table or view, and only the lake's can be written", text);
  return *resolved;
}

bool table_exists(Workspace& workspace, const TableName& name) {
  if (!format_of_location_schema(name.space))
    return name.name.find(dialect::kPathSeparator) != std::string::npos || workspace.find(name);
  try {
    workspace.open(name);
    return true;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kNotFound) throw;
    return false;
  }
}

Outcome save(QueryRunner& runner, const TableName& name, const dialect::Sql& query, const WriteOptions& options) {
  std::optional<ApplicationScope> application;
  if (options.application) application.emplace(runner.context(), options.application);
  const bool upserts = options.mode == SaveMode::kUpsert;
  if (!table_exists(runner.workspace(), name)) {
    if (!upserts) return create(runner, name, query, options);
    if (options.key.empty())
      fail(ErrorKind::kInvalid, "An upsert into the new table {} needs a key. Name its columns", name.to_string());
    create(runner, name, {.text = "FROM (" + query.text + "\n) LIMIT 0"}, options);
  }
  const bool has_key = check_fits(*runner.workspace().open(name), options);
  return upserts && !has_key && !options.key.empty() ? merge(runner, name, query, options)
                                                     : insert(runner, name, query, options);
}

}  // namespace lakelet::engine
