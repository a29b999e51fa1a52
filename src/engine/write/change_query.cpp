#include "engine/write/change_query.h"

#include <set>

#include "engine/collation.h"
#include "engine/scan/slice_reader.h"
#include "engine/stored/spark_sql.h"
#include "engine/types.h"
#include "engine/variant/stored_form.h"
#include "engine/write/row_functions.h"
#include "model/error.h"
#include "model/file_groups.h"
#include "model/format_text.h"

namespace lakelet::engine {
namespace {

using duckdb::ExpressionType;
using duckdb::LogicalType;
using duckdb::Value;

// No column of a user's starts with a control character.
std::string own_name(std::string_view role, size_t number = 0) { return format_text("\x1f{}{}", role, number); }

ast::Expression null_of(const LogicalType& type) { return ast::constant(Value(type)); }

ast::Expression action_value(RowAction action) { return ast::constant(Value::TINYINT(static_cast<int8_t>(action))); }

ast::Expression has_action(RowAction action) {
  return ast::compare(ExpressionType::COMPARE_EQUAL, ast::column(own_name("action")), action_value(action));
}

ast::Expression is_written() { return ast::either(has_action(RowAction::kInsert), has_action(RowAction::kUpdate)); }

ast::Expression translated(const StoredExpression& expression, const Schema& schema, const Type* result,
                           const std::string& what) {
  try {
    return from_spark_sql(expression, schema, result);
  } catch (const Error& error) {
    fail(ErrorKind::kUnsupported, "Lakelet cannot evaluate {} ({}): {}", what, expression.spark_sql, error.what());
  }
}

class StreamBuilder {
 public:
  StreamBuilder(const TableMetadata& table, const Schema& stored, ChangeQuery change)
      : table_(table), fields_(table.schema.fields), stored_(stored), change_(std::move(change)) {
    stream_.carries_lineage = table.rules.row_lineage && !change_.target.empty();
    if (table.layout.groups && !change_.target.empty()) groups_ = &table.layout.groups->rules();
    stream_.has_stored_keys = groups_ != nullptr && groups_->takes_logs && !groups_->key.empty();
    stream_.writes_rows = std::ranges::any_of(change_.branches, [](const Branch& branch) {
      return branch.action == RowAction::kInsert || branch.action == RowAction::kUpdate;
    });
    for (const PartitionField& part : table.current_spec().fields) {
      const std::optional<size_t> column = table.schema.position_of(part.source);
      stream_.may_move_rows = stream_.may_move_rows || (column && is_assigned(*column));
    }
  }

  ChangeStream build() && {
    ast::Select rows =
        change_.branches.size() == 1 && !change_.branches[0].condition ? single_branch() : many_branches();
    rows = with_variants(std::move(rows));
    if (std::ranges::any_of(fields_, [](const Field& field) { return field.generated_as.has_value(); })) {
      rows = with_generated_columns(std::move(rows));
    }
    stream_.query = in_final_order(std::move(rows));
    stream_.query->cte_map = std::move(change_.ctes);
    return std::move(stream_);
  }

 private:
  ast::Expression stored_value(size_t column) const {
    const Field& field = fields_[column];
    const Field* stored = stored_.find(field.id);
    if (stored == nullptr) return null_of(stored_form(field.type));
    const auto hidden = change_.stored_names.find(field.id);
    const std::string name = hidden == change_.stored_names.end() ? stored_form_name(*stored) : hidden->second;
    return ast::cast(ast::column(change_.target, name), stored_form(field.type));
  }

  ast::Expression stored_record_key() const {
    const Field& field = meta_column(table_, MetaColumn::kRecordKey);
    const auto hidden = change_.stored_names.find(field.id);
    return ast::column(change_.target, hidden == change_.stored_names.end() ? field.name : hidden->second);
  }

  ast::Expression value_in(Branch& branch, size_t column) const {
    const Field& field = fields_[column];
    const bool is_written = branch.action == RowAction::kInsert || branch.action == RowAction::kUpdate;
    ast::Expression given = is_written ? std::move(branch.values[column]) : nullptr;
    const bool asks_for_default = given && given->GetExpressionClass() == duckdb::ExpressionClass::DEFAULT;
    if (field.generated_as) {
      // A list of one tells a stated NULL from none.
      const LogicalType stated = LogicalType::LIST(to_duckdb(field.type));
      if (!given || asks_for_default) return null_of(stated);
      return ast::cast(ast::call("list_value", assigned_to(field, std::move(given))), stated);
    }
    if (!is_written) return null_of(stored_form(field.type));
    if (!given && branch.action == RowAction::kUpdate) return stored_value(column);
    if (field.identity && branch.action == RowAction::kUpdate) {
      fail(ErrorKind::kInvalid, R"("{}" is an identity column, and cannot be updated. Leave it out of SET)",
           field.name);
    }
    if (given && !asks_for_default) return stored_in(field, std::move(given));
    return ast::cast(default_of(table_.schema, column), stored_form(field.type));
  }

  ast::Expressions values_of(Branch& branch) const {
    ast::Expressions values;
    values.push_back(
        ast::named(branch.action ? action_value(*branch.action) : null_of(LogicalType::TINYINT), own_name("action")));
    for (size_t i = 0; i < fields_.size(); ++i) {
      values.push_back(ast::named(value_in(branch, i),
                                  fields_[i].generated_as ? own_name("stated", i) : stored_form_name(fields_[i])));
    }
    return values;
  }

  // What the sink needs of the stored row, whichever branch takes it.
  ast::Expressions context_columns() {
    const auto virtual_column = [&](bool is_needed, const VirtualColumn& column) {
      return is_needed ? ast::column(change_.target, column.name) : null_of(LogicalType::BIGINT);
    };
    ast::Expressions columns =
        ast::list(ast::named(virtual_column(!change_.target.empty(), kAddressColumn), own_name("at")),
                  ast::named(virtual_column(stream_.carries_lineage, kRowIdColumn), own_name("id")),
                  ast::named(change_.source_row ? std::move(change_.source_row) : null_of(LogicalType::BIGINT),
                             own_name("source")));
    for (const FieldId id : table_.primary_key) {
      const size_t column = table_.schema.position_of(id).value();
      if (stream_.has_stored_keys || std::ranges::count(assigned_keys_, column) > 0)
        columns.push_back(ast::named(stored_value(column), own_name("key", column)));
    }
    if (groups_ == nullptr) return columns;
    columns.push_back(ast::named(groups_->knows_stored_keys ? null_of(LogicalType::VARCHAR) : stored_record_key(),
                                 own_name("record")));
    for (const size_t column : watched_ordering())
      columns.push_back(ast::named(stored_value(column), own_name("ordering", column)));
    return columns;
  }

  bool is_assigned(size_t column) const {
    return std::ranges::any_of(change_.branches, [&](const Branch& branch) {
      return branch.action == RowAction::kUpdate && (branch.values[column] || fields_[column].generated_as);
    });
  }

  std::set<size_t> watched_ordering() const {
    std::set<size_t> columns;
    if (!groups_->takes_logs || !stream_.writes_rows) return columns;
    for (const FieldId id : groups_->ordering) columns.insert(table_.schema.position_of(id).value());
    return columns;
  }

  // Readers of logs do not agree on the place of NULL.
  ast::Expression lowers_ordering() const {
    ast::Expression lowers = ast::constant(Value::BOOLEAN(false));
    for (const size_t column : watched_ordering()) {
      const Field& field = fields_[column];
      ast::Expression holds =
          ast::compare(ExpressionType::COMPARE_GREATERTHANOREQUALTO, by_its_bytes(field, ast::column(field.name)),
                       ast::column(own_name("ordering", column)));
      lowers = ast::either(std::move(lowers), ast::compare(ExpressionType::COMPARE_DISTINCT_FROM, std::move(holds),
                                                           ast::constant(Value::BOOLEAN(true))));
    }
    return lowers;
  }

  // A row that is marked as a deletion deletes the one that it would replace, and is not inserted.
  ast::Expression final_action() const {
    ast::Expression is_marked;
    if (table_.layout.groups) {
      for (const auto& [id, value] : table_.layout.groups->rules().delete_markers) {
        const Field& field = *table_.schema.find(id);
        is_marked = ast::either(std::move(is_marked), ast::compare(ExpressionType::COMPARE_EQUAL,
                                                                   by_its_bytes(field, ast::column(field.name)),
                                                                   ast::constant(to_value(value, field.type))));
      }
    }
    if (!is_marked) return ast::column(own_name("action"));
    return ast::choose(
        std::move(is_marked),
        ast::choose(has_action(RowAction::kUpdate), action_value(RowAction::kDelete), null_of(LogicalType::TINYINT)),
        ast::column(own_name("action")));
  }

  void find_assigned_keys() {
    for (const FieldId id : table_.primary_key) {
      const size_t column = table_.schema.position_of(id).value();
      if (is_assigned(column)) assigned_keys_.push_back(column);
    }
  }

  // The user's expressions could read a hidden value by its alias in the same list, so those are secret there too.
  ast::Select select_from_target(ast::Expressions columns) {
    ast::Expressions renamed;
    for (size_t i = 0; !change_.stored_names.empty() && i < columns.size(); ++i) {
      const std::string secret = format_text("{} {}", change_.stored_names.begin()->second, i);
      renamed.push_back(ast::named(ast::column(secret), columns[i]->GetAlias()));
      columns[i]->SetAlias(secret);
    }
    ast::Select rows = ast::select(std::move(columns), std::move(change_.from), std::move(change_.where));
    if (renamed.empty()) return rows;
    return ast::select(std::move(renamed), ast::subquery(std::move(rows), own_name("hidden")));
  }

  ast::Select single_branch() {
    find_assigned_keys();
    ast::Expressions columns = values_of(change_.branches[0]);
    std::ranges::move(context_columns(), std::back_inserter(columns));
    return select_from_target(std::move(columns));
  }

  // One CASE gives a whole row as a struct, so each condition is evaluated once, and each value only where it is used.
  ast::Select many_branches() {
    find_assigned_keys();
    auto choice = duckdb::make_uniq<duckdb::CaseExpression>();
    for (Branch& branch : change_.branches) {
      ast::Expression condition = branch.condition ? std::move(branch.condition) : ast::constant(Value::BOOLEAN(true));
      choice->case_checks.push_back(
          {.when_expr = std::move(condition), .then_expr = ast::call("struct_pack", values_of(branch))});
    }
    Branch nothing;
    ast::Expressions nulls = values_of(nothing);
    ast::Expressions outer;
    for (const ast::Expression& part : nulls) {
      outer.push_back(ast::named(ast::field_of(ast::column(own_name("row")), part->GetAlias()), part->GetAlias()));
    }
    choice->else_expr = ast::call("struct_pack", std::move(nulls));

    ast::Expressions inner = context_columns();
    for (const ast::Expression& column : inner) outer.push_back(ast::column(column->GetAlias()));
    inner.push_back(ast::named(std::move(choice), own_name("row")));
    ast::Select chosen = select_from_target(std::move(inner));
    return ast::select(std::move(outer), ast::subquery(std::move(chosen), own_name("chosen")));
  }

  // For constraints and generated columns to read. DuckDB drops those that none does.
  ast::Select with_variants(ast::Select rows) const {
    ast::Expressions columns = ast::list(ast::star());
    for (const Field& field : fields_) {
      if (field.generated_as || !has_stored_form(field.type)) continue;
      columns.push_back(ast::named(ast::cast(ast::column(stored_form_name(field)), to_duckdb(field.type)), field.name));
    }
    if (columns.size() == 1) return rows;
    return ast::select(std::move(columns), ast::subquery(std::move(rows), own_name("encoded")));
  }

  ast::Select with_generated_columns(ast::Select rows) const {
    ast::Expressions columns = ast::list(ast::star());
    for (const Field& field : fields_) {
      if (!field.generated_as) continue;
      const LogicalType type = to_duckdb(field.type);
      ast::Expression value = translated(*field.generated_as, table_.schema, &field.type,
                                         format_text(R"(generated column "{}")", field.name));
      columns.push_back(
          ast::named(ast::choose(is_written(), ast::cast(std::move(value), type), null_of(type)), field.name));
    }
    return ast::select(std::move(columns), ast::subquery(std::move(rows), own_name("given")));
  }

  ast::Expression broken_rule() {
    auto first_broken = duckdb::make_uniq<duckdb::CaseExpression>();
    const auto add_rule = [&](ast::Expression is_broken, std::string description) {
      first_broken->case_checks.push_back(
          {.when_expr = std::move(is_broken),
           .then_expr = ast::constant(Value::INTEGER(static_cast<int32_t>(stream_.rules.size())))});
      stream_.rules.push_back(std::move(description));
    };
    for (const auto* checks : {&table_.checks, &table_.rules.invariants}) {
      for (const CheckConstraint& check : *checks) {
        add_rule(breaks(check, table_.schema),
                 format_text("the CHECK constraint {} ({})", check.name, check.condition.spark_sql));
      }
    }
    for (size_t i = 0; i < fields_.size(); ++i) {
      const auto& generated_as = fields_[i].generated_as;
      if (!generated_as) continue;
      ast::Expression stated =
          ast::call("list_extract", ast::column(own_name("stated", i)), ast::constant(Value::BIGINT(1)));
      add_rule(ast::both(ast::is_not_null(ast::column(own_name("stated", i))),
                         ast::compare(ExpressionType::COMPARE_DISTINCT_FROM, std::move(stated),
                                      ast::column(fields_[i].name))),
               format_text(R"(the rule that generated column "{}" is {})", fields_[i].name, generated_as->spark_sql));
    }
    if (stream_.rules.empty()) return null_of(LogicalType::INTEGER);
    first_broken->else_expr = null_of(LogicalType::INTEGER);
    return ast::choose(is_written(), std::move(first_broken), null_of(LogicalType::INTEGER));
  }

  ast::Expression has_new_key() const {
    if (table_.primary_key.empty()) return ast::constant(Value::BOOLEAN(false));
    ast::Expression changes_key;
    for (const size_t column : assigned_keys_) {
      changes_key = ast::either(std::move(changes_key),
                                ast::compare(ExpressionType::COMPARE_DISTINCT_FROM, ast::column(fields_[column].name),
                                             by_its_bytes(fields_[column], ast::column(own_name("key", column)))));
    }
    return ast::either(has_action(RowAction::kInsert), std::move(changes_key));
  }

  ast::Select in_final_order(ast::Select rows) {
    ast::Expressions columns;
    for (const Field& field : fields_) {
      columns.push_back(field.generated_as ? stored_in(field, ast::column(field.name))
                                           : ast::column(stored_form_name(field)));
    }
    if (stream_.carries_lineage) {
      columns.push_back(ast::column(own_name("id")));
      columns.push_back(null_of(LogicalType::BIGINT));  // A changed row takes the version of its new file.
    }
    if (groups_ != nullptr) {
      columns.push_back(ast::column(own_name("record")));
      columns.push_back(lowers_ordering());
    }
    if (stream_.has_stored_keys) {
      for (const FieldId id : table_.primary_key)
        columns.push_back(ast::column(own_name("key", table_.schema.position_of(id).value())));
    }
    columns.push_back(final_action());
    for (const char* role : {"at", "source"}) columns.push_back(ast::column(own_name(role)));
    columns.push_back(has_new_key());
    columns.push_back(broken_rule());
    return ast::select(std::move(columns), ast::subquery(std::move(rows), own_name("complete")));
  }

  const TableMetadata& table_;
  const std::vector<Field>& fields_;
  const Schema& stored_;
  ChangeQuery change_;
  ChangeStream stream_;
  const GroupRules* groups_ = nullptr;  // set where the stream has GroupColumns
  std::vector<size_t> assigned_keys_;
};

}  // namespace

ChangeStream build_change_stream(const TableMetadata& table, const Schema& stored, ChangeQuery change) {
  return StreamBuilder(table, stored, std::move(change)).build();
}

ast::Expression default_of(const Schema& schema, size_t column) {
  const Field& field = schema.fields[column];
  if (field.identity) return next_identity(column, *field.identity);
  if (!field.write_default) return null_of(to_duckdb(field.type));
  return ast::cast(translated(*field.write_default, {}, &field.type, format_text(R"(the default of "{}")", field.name)),
                   to_duckdb(field.type));
}

ast::Expression breaks(const CheckConstraint& check, const Schema& schema) {
  ast::Expression holds = ast::cast(translated(check.condition, schema, nullptr, "the CHECK constraint " + check.name),
                                    LogicalType::BOOLEAN);
  return ast::compare(
      check.null_passes ? ExpressionType::COMPARE_NOT_DISTINCT_FROM : ExpressionType::COMPARE_DISTINCT_FROM,
      std::move(holds), ast::constant(Value::BOOLEAN(!check.null_passes)));
}

}  // namespace lakelet::engine
