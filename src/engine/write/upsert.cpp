#include "engine/access/restricted_scan.h"
#include "engine/collation.h"
#include "engine/scan/slice_reader.h"
#include "engine/types.h"
#include "engine/write/row_functions.h"
#include "engine/write/row_statements.h"
#include "model/error.h"
#include "model/file_groups.h"
#include "model/text.h"

namespace lakelet::engine {
namespace {

using duckdb::ExpressionType;
using duckdb::OnConflictAction;
using duckdb::OrderType;
using Fields = std::vector<Field>;

constexpr const char* kIncoming = "excluded";
constexpr const char* kArrival =
    "\x1f"
    "arrival";
constexpr const char* kArrived = "\x1frows";
constexpr const char* kRepeated = "\x1frepeated";

duckdb::unique_ptr<duckdb::WindowExpression> numbering(ExpressionType type, const char* function) {
  auto window = duckdb::make_uniq<duckdb::WindowExpression>(type, "", "", function);
  window->start = duckdb::WindowBoundary::UNBOUNDED_PRECEDING;
  window->end = duckdb::WindowBoundary::CURRENT_ROW_RANGE;
  return window;
}

ast::Table arrived_rows() {
  auto rows = duckdb::make_uniq<duckdb::BaseTableRef>();
  rows->table_name = kArrived;
  return rows;
}

ast::Expression arrived_value(const Field& field) { return by_its_bytes(field, ast::column(kArrived, field.name)); }

ast::Expressions arrived_values(const Fields& fields) {
  ast::Expressions columns;
  for (const Field& field : fields) columns.push_back(ast::named(arrived_value(field), field.name));
  return columns;
}

ast::Expression is_of_repeated(const Fields& key) {
  ast::Expression same_key;
  for (const Field& field : key) {
    same_key = ast::both(std::move(same_key), ast::compare(ExpressionType::COMPARE_NOT_DISTINCT_FROM,
                                                           arrived_value(field), ast::column(kRepeated, field.name)));
  }
  return same_key;
}

// Each with the arrival of its first or last row.
ast::Select repeated_keys(const Fields& key, bool first_wins) {
  ast::Expressions columns = arrived_values(key);
  columns.push_back(ast::named(ast::call(first_wins ? "min" : "max", ast::column(kArrived, kArrival)), kArrival));
  ast::Select keys = ast::select(std::move(columns), arrived_rows());
  keys->groups.group_expressions = arrived_values(key);
  duckdb::GroupingSet& whole_key = keys->groups.grouping_sets.emplace_back();
  for (size_t i = 0; i < key.size(); ++i) whole_key.insert(i);
  keys->having = ast::compare(ExpressionType::COMPARE_GREATERTHAN, ast::call("count_star"),
                              ast::constant(duckdb::Value::BIGINT(1)));
  return keys;
}

// The same keys, each with the arrival of its row that is newest by `ordering`.
ast::Select newest_of(ast::Select repeated, const Fields& key, const Fields& ordering, bool first_wins) {
  // DuckDB would turn row_number() = 1 into an aggregate of whole rows, which cannot go to disk.
  auto rank = numbering(ExpressionType::WINDOW_RANK, "rank");
  rank->partitions = arrived_values(key);
  for (ast::Expression& column : arrived_values(ordering))
    rank->orders.emplace_back(OrderType::DESCENDING, duckdb::OrderByNullType::NULLS_LAST, std::move(column));
  rank->orders.emplace_back(first_wins ? OrderType::ASCENDING : OrderType::DESCENDING,
                            duckdb::OrderByNullType::NULLS_LAST, ast::column(kArrived, kArrival));
  ast::Expressions columns = arrived_values(key);
  columns.push_back(ast::column(kArrived, kArrival));
  ast::Select newest =
      ast::select(std::move(columns), ast::join(duckdb::JoinType::SEMI, arrived_rows(),
                                                ast::subquery(std::move(repeated), kRepeated), is_of_repeated(key)));
  newest->qualify =
      ast::compare(ExpressionType::COMPARE_EQUAL, std::move(rank), ast::constant(duckdb::Value::BIGINT(1)));
  return newest;
}

std::vector<std::string> key_names(const TableMetadata& table) {
  std::vector<std::string> names;
  for (const FieldId id : table.primary_key) names.push_back(table.schema.find(id)->name);
  return names;
}

// Another engine's table may order by several columns, of which the first counts most.
std::vector<FieldId> ordering_of(const TableMetadata& table) {
  if (table.ordering_field) return {*table.ordering_field};
  const std::shared_ptr<const FileGroups>& groups = table.layout.groups;
  return groups && groups->rules().ordering.size() > 1 ? groups->rules().ordering : std::vector<FieldId>{};
}

void check_conflict_target(const TableMetadata& table, const duckdb::OnConflictInfo& on_conflict) {
  const std::vector<std::string> key = key_names(table);
  if (key.empty())
    fail(ErrorKind::kInvalid,
         "An upsert needs a PRIMARY KEY, and the table has none. Add one with ALTER TABLE, or use MERGE");
  if (on_conflict.condition)
    fail(ErrorKind::kUnsupported, "ON CONFLICT (...) WHERE is not supported. Put the condition after DO UPDATE SET");
  const auto& named = on_conflict.indexed_columns;
  if (named.empty() || std::ranges::is_permutation(key, named, equals_ignoring_case)) return;
  fail(ErrorKind::kInvalid, "ON CONFLICT names ({}), but the PRIMARY KEY is ({}). Name the key, or no columns",
       join(named, ", "), join(key, ", "));
}

// With all the table's columns. Where conflicts are ignored, the first is the one that would have been inserted.
ast::Table incoming_rows(const TableMetadata& table, ast::Table source, ColumnValues values, bool first_wins) {
  ast::Expressions columns;
  for (size_t i = 0; i < values.size(); ++i) {
    const Field& field = table.schema.fields[i];
    columns.push_back(
        ast::named(values[i] ? assigned_to(field, std::move(values[i])) : default_of(table.schema, i), field.name));
  }
  const auto fields_of = [&](const std::vector<FieldId>& ids) {
    Fields fields;
    for (const FieldId id : ids) fields.push_back(*table.schema.find(id));
    return fields;
  };
  return one_row_for_each_key(std::move(columns), std::move(source), fields_of(table.primary_key),
                              first_wins ? Fields{} : fields_of(ordering_of(table)), first_wins);
}

// NULL is older than every value, and a tie goes to the incoming row.
ast::Expression is_late(const Schema& schema, std::span<const FieldId> ordering, const std::string& alias) {
  const Field& field = *schema.find(ordering.front());
  const std::string& name = field.name;
  const auto compared = [&](ExpressionType type) {
    return ast::compare(type, by_its_bytes(field, ast::column(kIncoming, name)), ast::column(alias, name));
  };
  ast::Expression is_older =
      ast::either(compared(ExpressionType::COMPARE_LESSTHAN),
                  ast::both(ast::is_null(ast::column(kIncoming, name)), ast::is_not_null(ast::column(alias, name))));
  if (ordering.size() == 1) return is_older;
  return ast::either(std::move(is_older), ast::both(compared(ExpressionType::COMPARE_NOT_DISTINCT_FROM),
                                                    is_late(schema, ordering.subspan(1), alias)));
}

bool is_key(const TableMetadata& table, size_t column) {
  return std::ranges::find(table.primary_key, table.schema.fields[column].id) != table.primary_key.end();
}

Branch update_branch(const TableMetadata& table, const std::vector<bool>& is_given, duckdb::OnConflictInfo& on_conflict,
                     const std::string& alias) {
  const Schema& schema = table.schema;
  Branch branch{.action = RowAction::kUpdate, .values = ColumnValues(schema.fields.size())};
  if (on_conflict.set_info) {
    branch.values = assignments_of(schema, alias, *on_conflict.set_info);
    branch.condition = std::move(on_conflict.set_info->condition);
    const auto names = column_names(schema);
    prefer_columns_of(alias, names, branch.condition);
    for (ast::Expression& value : branch.values) prefer_columns_of(alias, names, value);
    return branch;
  }
  // As in DuckDB, OR REPLACE keeps the stored values of the columns that the statement does not name.
  for (size_t i = 0; i < schema.fields.size(); ++i) {
    if (is_given[i] && !is_key(table, i) && !schema.fields[i].identity)
      branch.values[i] = ast::column(kIncoming, schema.fields[i].name);
  }
  return branch;
}

}  // namespace

ast::Table one_row_for_each_key(ast::Expressions columns, ast::Table source, const Fields& key, const Fields& ordering,
                                bool first_wins) {
  columns.push_back(ast::named(numbering(ExpressionType::WINDOW_ROW_NUMBER, "row_number"), kArrival));
  auto arrived = duckdb::make_uniq<duckdb::CommonTableExpressionInfo>();
  arrived->query = ast::statement(ast::select(std::move(columns), std::move(source)));
  arrived->materialized = duckdb::CTEMaterialize::CTE_MATERIALIZE_ALWAYS;

  // Few keys repeat as a rule, so only their rows are compared, and the others pass as they are.
  ast::Select winners = repeated_keys(key, first_wins);
  if (!ordering.empty()) winners = newest_of(std::move(winners), key, ordering, first_wins);
  ast::Expression has_lost =
      ast::both(is_of_repeated(key), ast::compare(ExpressionType::COMPARE_NOTEQUAL, ast::column(kArrived, kArrival),
                                                  ast::column(kRepeated, kArrival)));
  ast::Select rows =
      ast::select(ast::list(ast::star()), ast::join(duckdb::JoinType::ANTI, arrived_rows(),
                                                    ast::subquery(std::move(winners), kRepeated), std::move(has_lost)));
  rows->cte_map.map[kArrived] = std::move(arrived);
  return ast::subquery(std::move(rows), kIncoming);
}

ChangeQuery plan_upsert(TableWrite& write, ast::Table source, ColumnValues values, duckdb::OnConflictInfo& on_conflict,
                        const std::string& alias) {
  const TableMetadata& table = write.table();
  check_conflict_target(table, on_conflict);
  ChangeQuery change{.target = alias, .source_row = ast::column(kIncoming, kArrival), .has_unique_keys = true};

  Branch insert{.condition = ast::is_null(ast::column(alias, kAddressColumn.name)), .action = RowAction::kInsert};
  std::vector<bool> is_given;
  for (size_t i = 0; i < values.size(); ++i) {
    const Field& field = table.schema.fields[i];
    is_given.push_back(values[i] != nullptr);
    const bool is_computed_later = field.generated_as && !values[i];
    if (is_computed_later && (is_key(table, i) || table.ordering_field == field.id)) {
      fail(ErrorKind::kUnsupported, R"(An upsert goes by generated column "{}", so it must give its value)",
           field.name);
    }
    insert.values.push_back(is_computed_later ? nullptr : ast::column(kIncoming, field.name));
  }
  change.branches.push_back(std::move(insert));

  const bool ignores_conflicts = on_conflict.action_type == OnConflictAction::NOTHING;
  if (!ignores_conflicts) {
    if (const std::vector<FieldId> ordering = ordering_of(table); !ordering.empty())
      change.branches.push_back({.condition = is_late(table.schema, ordering, alias), .action = RowAction::kMatch});
    const Branch& update = change.branches.emplace_back(update_branch(table, is_given, on_conflict, alias));
    for (size_t i = 0; i < values.size(); ++i)
      change.has_unique_keys = change.has_unique_keys && !(is_key(table, i) && update.values[i]);
  }
  change.branches.push_back({.action = RowAction::kMatch});

  // The keys say what was read more exactly than the scan's filters could.
  Workspace& workspace = write.runner().workspace();
  TableSource stored = workspace.source_of(write.transaction());
  stored.reader = nullptr;
  change.from =
      ast::join(duckdb::JoinType::LEFT, incoming_rows(table, std::move(source), std::move(values), ignores_conflicts),
                access::scan_for_user(workspace, std::move(stored), alias), have_same_key(table, kIncoming, alias));
  return change;
}

}  // namespace lakelet::engine
