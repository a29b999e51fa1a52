#include <duckdb/parser/tableref/bound_ref_wrapper.hpp>
#include <duckdb/planner/operator/logical_get.hpp>

#include "engine/types.h"
#include "engine/write/row_functions.h"
#include "engine/write/row_statements.h"
#include "model/error.h"
#include "model/text.h"
#include "model/wording.h"
#include "table/alter.h"

namespace lakelet::engine {
namespace {

constexpr const char* kSourceAlias = "\x1fsource";

bool is_default(const ast::Expression& value) {
  return value->GetExpressionClass() == duckdb::ExpressionClass::DEFAULT;
}

// Without a column list, rows give either every column or those that the table does not fill.
duckdb::vector<std::string> columns_for(const Schema& schema, size_t values) {
  if (values == schema.fields.size()) return column_names(schema);
  duckdb::vector<std::string> names;
  for (const Field& field : schema.fields) {
    if (!is_filled_by_table(field)) names.push_back(field.name);
  }
  if (values == names.size()) return names;
  fail(ErrorKind::kInvalid, "The table has {} ({}), but a row has {}. Name the columns, or give a value for each",
       counted(schema.fields.size(), "column"), join(column_names(schema), ", "), counted(values, "value"));
}

void check_count(const duckdb::vector<std::string>& columns, size_t values) {
  if (columns.size() == values) return;
  fail(ErrorKind::kInvalid, "INSERT names {}, but a row has {}. Give a value for each",
       counted(columns.size(), "column"), counted(values, "value"));
}

void drop_columns_of_defaults(const Schema& schema, duckdb::ExpressionListRef& list,
                              duckdb::vector<std::string>& columns) {
  for (size_t i = columns.size(); i-- > 0;) {
    const std::optional<size_t> position = schema.position_of(columns[i]);
    if (!position || !is_filled_by_table(schema.fields[*position])) continue;
    if (!std::ranges::all_of(list.values, [&](const ast::Expressions& row) { return is_default(row[i]); })) continue;
    columns.erase_at(i);
    for (ast::Expressions& row : list.values) row.erase_at(i);
  }
}

// Each value is converted to its column's type on its own, not first to a type that suits the whole list.
void prepare_values(const Schema& schema, duckdb::ExpressionListRef& list, duckdb::vector<std::string>& columns,
                    bool merges_schema, bool is_spark) {
  check_count(columns, list.values[0].size());
  drop_columns_of_defaults(schema, list, columns);
  for (size_t i = 0; i < columns.size(); ++i) {
    const std::optional<size_t> position =
        merges_schema ? schema.position_of(columns[i]) : column_position(schema, columns[i]);
    if (!position) continue;
    const Field& field = schema.fields[*position];
    for (ast::Expressions& row : list.values) {
      if (is_default(row[i]) && field.generated_as) {
        fail(ErrorKind::kInvalid, R"(Only some rows give generated column "{}" a value. Leave it out of all)",
             field.name);
      }
      if (is_default(row[i])) {
        row[i] = default_of(schema, *position);
      } else if (field.type.is_nested() ? !merges_schema : merges_schema || is_spark) {
        row[i] = assigned_to(field, std::move(row[i]));
      }
    }
    if (!merges_schema) list.expected_types.push_back(to_duckdb(field.type));
  }
  // A row needs one value, even if the table fills every column.
  if (!columns.empty()) return;
  for (ast::Expressions& row : list.values) row.push_back(ast::constant(duckdb::Value()));
}

void merge_schema(TableWrite& write, const BoundSource& source, const duckdb::vector<std::string>& columns) {
  std::vector<Field> incoming;
  for (size_t i = 0; i < columns.size(); ++i) {
    const bool is_new = !write.table().schema.position_of(columns[i]);
    if (is_new || source.types[i].IsNested()) incoming.push_back(field_from_duckdb(columns[i], source.types[i]));
  }
  TableMetadata merged = write.table();
  if (alter::merge_schema(merged, incoming)) write.change_metadata(std::move(merged));
}

std::vector<size_t> positions_of(const Schema& schema, const duckdb::vector<std::string>& columns) {
  std::vector<size_t> positions;
  for (const std::string& name : columns) positions.push_back(column_position(schema, name));
  return positions;
}

}  // namespace

ChangeQuery insert_all(const Schema& schema, BoundSource source, const std::vector<size_t>& columns) {
  ColumnValues values(schema.fields.size());
  for (size_t i = 0; i < columns.size(); ++i) give_value(schema, values, columns[i], source.column(i));
  ChangeQuery change{.from = std::move(source.table)};
  change.branches.push_back({.action = RowAction::kInsert, .values = std::move(values)});
  return change;
}

ChangeQuery plan_insert(TableWrite& write, duckdb::Binder& binder, duckdb::InsertStatement& insert, bool merges_schema,
                        const FixedValues& fixed) {
  const auto open_columns = [&](size_t values) {
    Schema open = write.table().schema;
    for (const auto& [name, value] : fixed) open.fields.erase(open.fields.begin() + column_position(open, name));
    return columns_for(open, values);
  };
  duckdb::vector<std::string> columns = insert.columns;
  const bool is_by_name = insert.column_order == duckdb::InsertColumnOrder::INSERT_BY_NAME;
  if (is_by_name && !columns.empty())
    fail(ErrorKind::kInvalid, "INSERT BY NAME takes no column list. Leave one of them out");
  auto list = insert.default_values ? nullptr : insert.GetValuesList();
  if (list && is_by_name) fail(ErrorKind::kInvalid, "INSERT BY NAME needs a query with named columns, not VALUES");
  if (list && columns.empty()) columns = open_columns(list->values[0].size());
  const bool is_spark = write.runner().workspace().database().dialect() == SqlDialect::kSpark;
  if (list) prepare_values(write.table().schema, *list, columns, merges_schema, is_spark);

  ast::Query query = insert.default_values ? ast::select(ast::list(ast::constant(duckdb::Value())), nullptr)
                                           : std::move(insert.select_statement->node);
  BoundSource source = bind_source(binder, std::move(query), insert.cte_map, kSourceAlias);
  if (!list && !insert.default_values) {
    if (columns.empty()) columns = is_by_name || merges_schema ? source.names : open_columns(source.names.size());
    check_count(columns, source.names.size());
  }
  if (merges_schema) merge_schema(write, source, columns);

  const Schema& schema = write.table().schema;
  ChangeQuery change = insert_all(schema, std::move(source), positions_of(schema, columns));
  for (const auto& [name, value] : fixed)
    give_value(schema, change.branches[0].values, column_position(schema, name), ast::constant(value));
  if (!insert.on_conflict_info || insert.on_conflict_info->action_type == duckdb::OnConflictAction::THROW)
    return change;
  const std::string alias = insert.table_ref ? alias_of(*insert.table_ref) : insert.table;
  change =
      plan_upsert(write, std::move(change.from), std::move(change.branches[0].values), *insert.on_conflict_info, alias);
  change.ctes = std::move(insert.cte_map);
  return change;
}

ChangeQuery plan_copy(TableWrite& write, duckdb::Binder& binder, duckdb::CopyStatement& copy) {
  const Schema& schema = write.table().schema;
  auto& columns = copy.info->select_list;
  if (columns.empty()) {
    for (const Field& field : schema.fields) {
      if (!is_filled_by_table(field)) columns.push_back(field.name);
    }
  }
  const std::vector<size_t> positions = positions_of(schema, columns);
  // DuckDB binds it as an INSERT over a scan that has the table's types. Only the scan is wanted.
  duckdb::BoundStatement as_insert =
      duckdb::Binder::CreateBinder(binder.context, &binder)->Bind(static_cast<duckdb::SQLStatement&>(copy));
  duckdb::BoundStatement rows;
  rows.plan = std::move(as_insert.plan->children.at(0));
  const auto& scan = rows.plan->Cast<duckdb::LogicalGet>();
  BoundSource source{.table = nullptr, .alias = kSourceAlias, .names = columns, .types = scan.returned_types};
  auto scope = duckdb::Binder::CreateBinder(binder.context, &binder);
  scope->bind_context.AddGenericBinding(scan.table_index, source.alias, source.names, source.types);
  source.table = duckdb::make_uniq<duckdb::BoundRefWrapper>(std::move(rows), std::move(scope));
  return insert_all(schema, std::move(source), positions);
}

}  // namespace lakelet::engine
