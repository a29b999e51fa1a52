#include "engine/access/sight.h"

#include <duckdb/parser/parsed_expression_iterator.hpp>
#include <duckdb/planner/expression_binder.hpp>
#include <duckdb/planner/expression_iterator.hpp>

#include "engine/errors.h"
#include "engine/query_runner.h"
#include "engine/scan/scan_function.h"
#include "engine/scan/slice_reader.h"
#include "engine/spark/meaning.h"
#include "engine/types.h"
#include "engine/variant/stored_form.h"
#include "model/file_groups.h"
#include "model/text.h"

namespace lakelet::engine::access {
namespace {

using duckdb::ExpressionType;
using duckdb::LogicalType;
using duckdb::Value;
using Bound = duckdb::unique_ptr<duckdb::Expression>;

constexpr size_t kMostSubqueryRows = 10'000;

// In a table that was made again, only names mean anything.
bool is_same_column(const Rule& rule, const TableIdentity& table, const ColumnIdentity& column, const Field& field) {
  return rule.table.id == table.id ? column.is(field) : equals_ignoring_case(column.name, field.name);
}

// Whether a column that the mask has never seen could be the masked one under another name. Without ids a rename leaves
// no trace, except that the columns no longer start with the known ones.
bool may_have_moved(const Rule& mask, const TableIdentity& table, const std::vector<Field>& fields) {
  const auto is_same = [&](const ColumnIdentity& column, const Field& field) {
    return is_same_column(mask, table, column, field);
  };
  if (std::ranges::none_of(fields, [&](const Field& field) { return is_same(*mask.masked, field); })) return true;
  if (mask.masked->stored_id && mask.table.id == table.id) return false;
  const auto [known, field] = std::ranges::mismatch(mask.known_columns, fields, is_same);
  return known != mask.known_columns.end() && field != fields.end();
}

void apply_mask(const Rule& mask, const std::vector<Field>& fields, Sight& sight) {
  const bool has_moved = may_have_moved(mask, sight.table, fields);
  for (size_t i = 0; i < fields.size(); ++i) {
    const auto is_field = [&](const ColumnIdentity& known) {
      return is_same_column(mask, sight.table, known, fields[i]);
    };
    Sight::Column& column = sight.columns[i];
    if (is_field(*mask.masked) || equals_ignoring_case(mask.masked->name, fields[i].name)) {
      // Of two masks that differ, neither may win.
      const bool agrees = !column.is_masked || (column.mask != nullptr && column.mask->expression == mask.expression);
      column.mask = agrees ? &mask : nullptr;
      column.is_masked = true;
    } else if (has_moved && std::ranges::none_of(mask.known_columns, is_field)) {
      column.is_masked = true;
    }
  }
}

// Rules know today's names. Without ids, those fit an older version only if columns have since just been dropped, or
// just been added and given new names.
bool keeps_names(const std::vector<Field>& past, const std::vector<Field>& now) {
  const auto is_same = [](const Field& left, const Field& right) {
    return equals_ignoring_case(left.stored_name, right.stored_name);
  };
  const auto lacks = [&](const std::vector<Field>& fields, const Field& field) {
    return std::ranges::none_of(fields, [&](const Field& other) { return is_same(other, field); });
  };
  size_t matched = 0;
  for (const Field& field : past) {
    if (matched == now.size()) break;
    const bool is_renamed = past.size() <= now.size() && lacks(now, field) && lacks(past, now[matched]);
    if (is_renamed || is_same(field, now[matched])) ++matched;
  }
  return matched == std::min(past.size(), now.size());
}

// Positions would count the hidden rows, and a format's own columns repeat keys and partitions.
duckdb::virtual_column_map_t virtual_columns_of(const Guard& guard, const Sight& sight, const TableMetadata& table) {
  const bool is_target = guard.is_target(sight.table);
  const Field* record_key =
      table.layout.groups && !table.layout.meta_columns.empty() ? &meta_column(table, MetaColumn::kRecordKey) : nullptr;
  duckdb::virtual_column_map_t columns;
  for (const auto& [id, column] : scan_virtual_columns(table)) {
    const bool is_stored_form = id >= kFirstStoredFormColumn && id < kFirstStoredFormColumn + sight.columns.size();
    const bool is_for_writes = id == kAddressColumn.id || id == kRowIdColumn.id;
    if (id == duckdb::COLUMN_IDENTIFIER_EMPTY || (is_target && is_for_writes) ||
        (is_stored_form && sight.shows_value(id - kFirstStoredFormColumn)))
      columns.emplace(id, column);
    if (is_target && record_key != nullptr && column.name == record_key->name)
      columns.emplace(id, duckdb::TableColumn(unmasked_name(guard.secret(), *record_key), column.type));
  }
  for (size_t i = 0; is_target && i < sight.columns.size(); ++i) {
    const Field& field = table.schema.fields[i];
    if (sight.shows_value(i)) continue;
    columns.emplace(kFirstStoredFormColumn + i,
                    duckdb::TableColumn(unmasked_name(guard.secret(), field), stored_form(field.type)));
  }
  return columns;
}

// On a connection of its own and with an admin's rights, since the user need not be able to read the tables.
ast::Expressions values_of(Workspace& workspace, duckdb::unique_ptr<duckdb::SelectStatement> query) {
  QueryRunner runner(borrow(workspace.database()));
  runner.workspace().set_user(workspace.user());
  Guard::attach(runner.workspace(), [](const auto&, const auto&) {
    return std::nullopt;
  }).begin(std::make_shared<Rights>(Rights{.user = workspace.user(), .is_admin = true}), false);
  const auto result = runner.run(std::move(query), true);
  ast::Expressions values;
  while (const auto rows = result->Fetch()) {
    for (duckdb::idx_t row = 0; row < rows->size(); ++row) values.push_back(ast::constant(rows->GetValue(0, row)));
    if (values.size() > kMostSubqueryRows)
      fail(ErrorKind::kUnsupported, "A subquery gives more than {} rows. Narrow it", +kMostSubqueryRows);
  }
  return values;
}

void run_subqueries(Workspace& workspace, ast::Expression& expression) {
  duckdb::ParsedExpressionIterator::EnumerateChildren(
      *expression, [&](ast::Expression& child) { run_subqueries(workspace, child); });
  if (expression->GetExpressionClass() != duckdb::ExpressionClass::SUBQUERY) return;
  auto& subquery = expression->Cast<duckdb::SubqueryExpression>();
  ast::Expressions values = in_context("A subquery of a policy or mask runs alone, without the table's columns",
                                       [&] { return values_of(workspace, std::move(subquery.subquery)); });
  const bool is_in =
      subquery.subquery_type == duckdb::SubqueryType::ANY && subquery.comparison_type == ExpressionType::COMPARE_EQUAL;
  if (subquery.subquery_type == duckdb::SubqueryType::EXISTS) {
    expression = ast::constant(Value::BOOLEAN(!values.empty()));
  } else if (is_in && values.empty()) {
    // The rule must use the same columns, whatever the subquery gives.
    expression = ast::both(ast::is_null(std::move(subquery.child)), ast::constant(Value::BOOLEAN(false)));
  } else if (subquery.subquery_type == duckdb::SubqueryType::SCALAR && values.size() <= 1) {
    expression = values.empty() ? ast::constant(Value()) : std::move(values[0]);
  } else if (is_in) {
    values.insert(values.begin(), std::move(subquery.child));
    expression = duckdb::make_uniq<duckdb::OperatorExpression>(ExpressionType::COMPARE_IN, std::move(values));
  } else {
    fail(ErrorKind::kUnsupported, "A subquery of a policy or mask must give one value, or follow IN or EXISTS");
  }
}

// `names` are those by which the expression knows the schema's columns.
Bound bind_text(duckdb::ClientContext& context, const Rule& rule, const Schema& schema,
                const duckdb::vector<std::string>& names) {
  const dialect::Sql sql = dialect::respell("SELECT (" + rule.expression + "\n)");
  duckdb::Parser parser;
  parser.ParseQuery(sql.text);
  duckdb::SQLStatement& query = *parser.statements.at(0);
  if (!query.named_param_map.empty())
    fail(ErrorKind::kInvalid, "A policy or mask cannot have parameters. Write their values out");
  spark::give_meaning(context, query, sql);
  ast::Expression& expression =
      query.Cast<duckdb::SelectStatement>().node->Cast<duckdb::SelectNode>().select_list.at(0);
  run_subqueries(Workspace::of(context), expression);

  duckdb::vector<LogicalType> types;
  for (const Field& field : schema.fields) types.push_back(to_duckdb(field.type));
  const auto binder = duckdb::Binder::CreateBinder(context);
  binder->bind_context.AddGenericBinding(0, rule.table.name.name, names, types);
  duckdb::ExpressionBinder::QualifyColumnNames(*binder, expression);
  return duckdb::ExpressionBinder(*binder, context).Bind(expression);
}

}  // namespace

std::string unmasked_name(uint64_t secret, const Field& field) {
  return format_text("\x1f{:x} {}", secret, static_cast<int32_t>(field.id));
}

std::shared_ptr<const Sight> sight_of(Guard& guard, const TableSource& source, bool is_feed) {
  const TableIdentity& table = guard.identity_of(*source.log);
  if (!guard.is_restricted(table)) return nullptr;
  const std::shared_ptr<const TableMetadata> metadata = source.snapshot->metadata();
  const std::vector<Field>& fields = metadata->schema.fields;
  const SnapshotPtr latest = metadata->layout.groups ? source.log->latest() : nullptr;
  if (latest && !keeps_names(fields, latest->metadata()->schema.fields)) {
    guard.refuse(
        format_text("Permission denied: user {} sees only part of {}, whose columns' names have changed places "
                    "since this version. Read a later one",
                    guard.rights().user, label_of(table.name)));
  }
  auto sight = std::make_shared<Sight>();
  sight->table = table;
  for (const Rule* rule : guard.rights().rules_of(table)) sight->rules.push_back(*rule);
  // Whoever may only write the table sees all its columns' names, and no row.
  const bool reads = guard.rights().allows_some_column(Privilege::kSelect, table);
  for (size_t i = 0; i < fields.size(); ++i) {
    const bool is_granted = !reads || guard.rights().allows(Privilege::kSelect, table, fields[i]);
    sight->columns.push_back({.is_granted = is_granted || is_feed, .is_masked = !is_granted});
    if (!sight->columns[i].is_granted) continue;
    sight->shown.fields.push_back(fields[i]);
    sight->positions.push_back(i);
  }
  if (sight->positions.empty()) guard.refuse(guard.rights().denial(Privilege::kSelect, table.name));
  for (const Rule& rule : sight->rules) {
    if (rule.masked) apply_mask(rule, fields, *sight);
  }
  sight->virtual_columns = is_feed ? scan_virtual_columns(*metadata) : virtual_columns_of(guard, *sight, *metadata);
  return sight;
}

Bound bind_rule(duckdb::ClientContext& context, const Rule& rule, const TableIdentity& table, const Schema& schema,
                const Field* masked) {
  duckdb::vector<std::string> names;
  for (size_t i = 0; i < schema.fields.size(); ++i) names.push_back(format_text("\x1f{}", i));
  for (const Rule::Input& input : rule.inputs) {
    const auto found = std::ranges::find_if(schema.fields, [&](const Field& field) {
      return input.column == rule.masked ? &field == masked : is_same_column(rule, table, input.column, field);
    });
    if (found == schema.fields.end()) fail(ErrorKind::kNotFound, "Column {} is gone", input.written);
    names[static_cast<size_t>(found - schema.fields.begin())] = input.written;
  }
  return duckdb::BoundCastExpression::AddCastToType(context, bind_text(context, rule, schema, names),
                                                    masked != nullptr ? to_duckdb(masked->type) : LogicalType::BOOLEAN);
}

void complete_rule(duckdb::ClientContext& context, Rule& rule, const Schema& schema) {
  duckdb::vector<std::string> names;
  for (const Field& field : schema.fields) names.push_back(field.name);
  const Bound bound = bind_text(context, rule, schema, names);
  std::set<size_t> used;
  duckdb::ExpressionIterator::VisitExpression<duckdb::BoundColumnRefExpression>(
      *bound, [&](const auto& column) { used.insert(column.binding.column_index); });
  for (const size_t i : used) rule.inputs.push_back({schema.fields[i].name, ColumnIdentity::of(schema.fields[i])});

  LogicalType wanted = LogicalType::BOOLEAN;
  if (rule.masked) {
    const Field* field = schema.find(FieldPath{rule.masked->name});
    if (field == nullptr)
      fail(ErrorKind::kNotFound, R"(Table {} has no column "{}")", rule.table.name.to_string(), rule.masked->name);
    rule.masked = ColumnIdentity::of(*field);
    for (const Field& known : schema.fields) rule.known_columns.push_back(ColumnIdentity::of(known));
    wanted = to_duckdb(field->type);
  }
  const LogicalType& given = bound->return_type;
  Value constant;
  const bool fits = bound->IsFoldable()
                        ? duckdb::ExpressionExecutor::TryEvaluateScalar(context, *bound, constant) &&
                              constant.TryCastAs(context, wanted)
                        : given.id() == wanted.id() || wanted == LogicalType::VARCHAR ||
                              (given.IsNumeric() && wanted.IsNumeric()) || (given.IsTemporal() && wanted.IsTemporal());
  if (!fits) {
    fail(ErrorKind::kInvalid, "The {} must give a value of type {}, and gives {}. Cast it",
         rule.masked ? "mask" : "policy", wanted.ToString(), given.ToString());
  }
}

}  // namespace lakelet::engine::access
