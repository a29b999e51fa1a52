#include <duckdb/parser/parsed_expression_iterator.hpp>
#include <duckdb/parser/statement/merge_into_statement.hpp>

#include "engine/access/sight.h"
#include "engine/collation.h"
#include "engine/scan/slice_reader.h"
#include "engine/types.h"
#include "engine/write/key_join.h"
#include "engine/write/row_statements.h"
#include "model/error.h"
#include "model/text.h"
#include "model/wording.h"
#include "table/alter.h"

namespace lakelet::engine {
namespace {

using duckdb::MergeActionType;
using duckdb::MergeIntoAction;
using When = duckdb::MergeActionCondition;

// True in every source row, so that NULL means that a target row met none.
constexpr const char* kSourceMarker = "\x1fin_source";

bool takes_all_columns(const MergeIntoAction& clause) {
  if (clause.action_type == MergeActionType::MERGE_UPDATE) return !clause.update_info;
  return clause.action_type == MergeActionType::MERGE_INSERT && clause.expressions.empty() && !clause.default_values;
}

const duckdb::LogicalType* field_named(const duckdb::LogicalType& structure, std::string_view name) {
  for (const auto& [own_name, type] : duckdb::StructType::GetChildTypes(structure)) {
    if (equals_ignoring_case(own_name, name)) return &type;
  }
  return nullptr;
}

// A struct field of `stored` that `given` lacks, at any depth. One inside a list or map counts only if asked for.
const Field* missing_field(const Type& stored, const duckdb::LogicalType& given, bool enters_collections) {
  using duckdb::LogicalTypeId;
  if (enters_collections && stored.kind == TypeKind::kList && given.id() == LogicalTypeId::LIST) {
    return missing_field(stored.children[0].type, duckdb::ListType::GetChildType(given), true);
  }
  if (enters_collections && stored.kind == TypeKind::kMap && given.id() == LogicalTypeId::MAP) {
    const Field* in_key = missing_field(stored.children[0].type, duckdb::MapType::KeyType(given), true);
    return in_key != nullptr ? in_key : missing_field(stored.children[1].type, duckdb::MapType::ValueType(given), true);
  }
  const bool goes_by_name = given.id() == LogicalTypeId::STRUCT && !duckdb::StructType::IsUnnamed(given);
  if (stored.kind != TypeKind::kStruct || !goes_by_name) return nullptr;
  for (const Field& field : stored.children) {
    const duckdb::LogicalType* type = field_named(given, field.name);
    const Field* missing = type == nullptr ? &field : missing_field(field.type, *type, enters_collections);
    if (missing != nullptr) return missing;
  }
  return nullptr;
}

// `given`, with the stored values of the struct fields that it lacks.
ast::Expression laid_over(ast::Expression given, const duckdb::LogicalType& given_type, ast::Expression stored,
                          const Type& stored_type) {
  if (missing_field(stored_type, given_type, false) == nullptr) return given;
  const Schema kept{stored_type.children};
  ast::Expressions parts;
  for (const auto& [name, type] : duckdb::StructType::GetChildTypes(given_type)) {
    ast::Expression part = ast::field_of(given->Copy(), name);
    if (const std::optional<size_t> position = kept.position_of(name)) {
      part = laid_over(std::move(part), type, ast::field_of(stored->Copy(), name), kept.fields[*position].type);
    }
    parts.push_back(ast::named(std::move(part), name));
  }
  for (const Field& field : kept.fields) {
    if (field_named(given_type, field.name) != nullptr) continue;
    parts.push_back(ast::named(ast::field_of(stored->Copy(), field.name), field.name));
  }
  return ast::choose(ast::both(ast::is_null(std::move(given)), ast::is_null(std::move(stored))),
                     ast::constant(duckdb::Value()), ast::call("struct_pack", std::move(parts)));
}

// Plans a MERGE as Spark's Delta runs it.
class MergePlanner {
 public:
  MergePlanner(TableWrite& write, duckdb::Binder& binder, duckdb::MergeIntoStatement& merge, bool merges_schema)
      : write_(write),
        merge_(merge),
        merges_schema_(merges_schema),
        target_(alias_of(*merge.target)),
        stored_(write.table().schema),
        stored_names_(column_names(stored_)),
        source_(bind_marked_source(binder)) {}

  ChangeQuery plan() {
    if (merges_schema_) merge_schema();
    const bool inserts = has(When::WHEN_NOT_MATCHED_BY_TARGET);
    const bool sees_unmatched_targets = has(When::WHEN_NOT_MATCHED_BY_SOURCE);
    ChangeQuery change{
        .ctes = std::move(merge_.cte_map), .target = target_, .refuses_second_match = !only_deletes_matches()};
    bool touches_whole_keys = !sees_unmatched_targets;
    for (auto& [when, clauses] : merge_.actions) {
      for (auto& clause : clauses) {
        if (when == When::WHEN_MATCHED && clause->condition && !depends_only_on(source_, *clause->condition))
          touches_whole_keys = false;
        change.branches.push_back(branch_of(when, *clause));
      }
    }
    // Spark counts a row's matches whatever the clauses' conditions say, unless the MERGE only inserts.
    if (sees_unmatched_targets || has(When::WHEN_MATCHED)) {
      change.branches.push_back({.condition = is(When::WHEN_MATCHED), .action = RowAction::kMatch});
    }
    const duckdb::JoinType keeps_source = sees_unmatched_targets ? duckdb::JoinType::OUTER : duckdb::JoinType::LEFT;
    const duckdb::JoinType drops_source = sees_unmatched_targets ? duckdb::JoinType::RIGHT : duckdb::JoinType::INNER;
    ast::Expression condition = join_condition();
    if (condition && joins_by_key(*condition, change.branches)) write_.trust_join(touches_whole_keys);
    change.from = ast::join(inserts ? keeps_source : drops_source, std::move(source_.table), std::move(merge_.target),
                            std::move(condition));
    return change;
  }

 private:
  const Schema& schema() const { return write_.table().schema; }
  bool has(When when) const { return merge_.actions.contains(when) && !merge_.actions.at(when).empty(); }

  BoundSource bind_marked_source(duckdb::Binder& binder) {
    const std::string alias = alias_of(*merge_.source);
    ast::Expressions columns =
        ast::list(ast::star(), ast::named(ast::constant(duckdb::Value::BOOLEAN(true)), kSourceMarker));
    BoundSource source =
        bind_source(binder, ast::select(std::move(columns), std::move(merge_.source)), merge_.cte_map, alias);
    source.names.pop_back();
    return source;
  }

  bool only_deletes_matches() const {
    if (!has(When::WHEN_MATCHED)) return false;
    const auto& clauses = merge_.actions.at(When::WHEN_MATCHED);
    return clauses.size() == 1 && clauses[0]->action_type == MergeActionType::MERGE_DELETE && !clauses[0]->condition;
  }

  ast::Expression join_condition() {
    ast::Expression condition = std::move(merge_.join_condition);
    for (const std::string& name : merge_.using_columns) {
      condition =
          ast::both(std::move(condition), ast::compare(duckdb::ExpressionType::COMPARE_EQUAL,
                                                       ast::column(source_.alias, name), ast::column(target_, name)));
    }
    return condition;
  }

  bool joins_by_key(const duckdb::ParsedExpression& condition, const std::vector<Branch>& branches) const {
    if (merge_.target->sample || !merge_.target->column_name_alias.empty()) return false;
    if (has_default_collation(write_.runner().context())) return false;
    const std::optional<KeyJoin> join = KeyJoin::of(write_.table(), target_, source_, condition);
    if (!join || !std::ranges::all_of(branches, [&](const Branch& branch) { return join->keeps_key(branch); }))
      return false;
    // A policy may hide rows from the join, or mask their keys.
    Workspace& workspace = write_.runner().workspace();
    access::Guard* guard = access::Guard::of(workspace);
    return guard == nullptr || !access::sight_of(*guard, workspace.source_of(write_.transaction()));
  }

  // The source's columns that some clause writes under their own name.
  void merge_schema() {
    duckdb::case_insensitive_set_t written;
    for (const auto& [when, clauses] : merge_.actions) {
      for (const auto& clause : clauses) {
        if (takes_all_columns(*clause)) written.insert(source_.names.begin(), source_.names.end());
        for (const std::string& name : clause->update_info ? clause->update_info->columns : clause->insert_columns) {
          written.insert(assigned_path(schema(), target_, name).at(0));
        }
      }
    }
    std::vector<Field> incoming;
    for (size_t i = 0; i < source_.names.size(); ++i) {
      const bool may_add = !schema().position_of(source_.names[i]) || source_.types[i].IsNested();
      if (may_add && written.contains(source_.names[i]))
        incoming.push_back(field_from_duckdb(source_.names[i], source_.types[i]));
    }
    TableMetadata merged = write_.table();
    if (alter::merge_schema(merged, incoming)) write_.change_metadata(std::move(merged));
  }

  ast::Expression is(When when) const {
    ast::Expression in_target = ast::column(target_, kAddressColumn.name);
    ast::Expression in_source = ast::column(source_.alias, kSourceMarker);
    if (when == When::WHEN_NOT_MATCHED_BY_TARGET) return ast::is_null(std::move(in_target));
    if (when == When::WHEN_NOT_MATCHED_BY_SOURCE) return ast::is_null(std::move(in_source));
    return ast::both(ast::is_not_null(std::move(in_target)), ast::is_not_null(std::move(in_source)));
  }

  // A clause for unmatched rows sees one side only.
  void confine(When when, ast::Expression& expression) const {
    if (when == When::WHEN_MATCHED || !expression) return;
    const bool sees_source = when == When::WHEN_NOT_MATCHED_BY_TARGET;
    const std::string& hidden = sees_source ? target_ : source_.alias;
    const auto& visible = sees_source ? source_.names : stored_names_;
    const auto& hidden_names = sees_source ? stored_names_ : source_.names;
    prefer_columns_of(sees_source ? source_.alias : target_, visible, expression);
    prefer_columns_of(hidden, hidden_names, expression);
    const auto is_visible = [&](const std::string& name) {
      return std::ranges::any_of(visible, [&](const std::string& own) { return equals_ignoring_case(own, name); });
    };
    duckdb::ParsedExpressionIterator::VisitExpression<duckdb::ColumnRefExpression>(
        *expression, [&](const auto& column) {
          const auto& parts = column.column_names;
          if (parts.size() < 2 || !equals_ignoring_case(parts[0], hidden) || is_visible(parts[0])) return;
          fail(ErrorKind::kInvalid, "A {} clause has no row of {}, so it cannot use {}",
               duckdb::MergeIntoStatement::ActionConditionToString(when), hidden, column.ToString());
        });
  }

  // A star treats a struct's fields as it treats columns.
  ast::Expression whole_column(size_t position, bool is_insert) const {
    const std::optional<size_t> stored = stored_.position_of(source_.names[position]);
    if (!stored || (merges_schema_ && is_insert)) return source_.column(position);
    const Field& field = stored_.fields[*stored];
    const duckdb::LogicalType& given = source_.types[position];
    if (merges_schema_) return laid_over(source_.column(position), given, ast::column(target_, field.name), field.type);
    if (const Field* missing = missing_field(field.type, given, true)) {
      fail(ErrorKind::kInvalid,
           R"({} * needs field "{}" of "{}", which the source lacks. Name the columns, or MERGE WITH SCHEMA EVOLUTION)",
           is_insert ? "INSERT" : "UPDATE SET", missing->name, field.name);
    }
    return source_.column(position);
  }

  ColumnValues all_columns(bool is_insert) const {
    ColumnValues values(schema().fields.size());
    for (size_t i = 0; i < values.size(); ++i) {
      const Field& field = schema().fields[i];
      const std::optional<size_t> position = source_.position_of(field.name);
      if (field.identity && !is_insert) continue;
      if (position) {
        give_value(schema(), values, i, whole_column(*position, is_insert));
      } else if (!merges_schema_ && !is_filled_by_table(field) && !(is_insert && field.write_default)) {
        fail(ErrorKind::kInvalid,
             R"({} * needs column "{}", which the source lacks. Name the columns, or MERGE WITH SCHEMA EVOLUTION)",
             is_insert ? "INSERT" : "UPDATE SET", field.name);
      }
    }
    return values;
  }

  ColumnValues inserted_values(MergeIntoAction& clause) const {
    ColumnValues values(schema().fields.size());
    const auto names = clause.insert_columns.empty() ? stored_names_ : clause.insert_columns;
    if (!clause.default_values && names.size() != clause.expressions.size()) {
      fail(ErrorKind::kInvalid, "INSERT has {}, but {}. Give a value for each", counted(names.size(), "column"),
           counted(clause.expressions.size(), "value"));
    }
    for (size_t i = 0; i < clause.expressions.size(); ++i) {
      const std::string name = join(assigned_path(schema(), target_, names[i]), ".");
      give_value(schema(), values, column_position(schema(), name), std::move(clause.expressions[i]));
    }
    return values;
  }

  Branch branch_of(When when, MergeIntoAction& clause) const {
    if (takes_all_columns(clause) && when == When::WHEN_NOT_MATCHED_BY_SOURCE) {
      fail(ErrorKind::kInvalid, "WHEN NOT MATCHED BY SOURCE has no source row, so it cannot SET *. Name the columns");
    }
    const bool is_insert = clause.action_type == MergeActionType::MERGE_INSERT;
    const bool has_row = when != When::WHEN_NOT_MATCHED_BY_TARGET;
    const bool changes_row =
        clause.action_type == MergeActionType::MERGE_UPDATE || clause.action_type == MergeActionType::MERGE_DELETE;
    if ((is_insert && has_row) || (changes_row && !has_row)) {
      fail(ErrorKind::kInvalid,
           "A MERGE inserts only WHEN NOT MATCHED, and updates or deletes only in its other clauses");
    }

    Branch branch;
    confine(when, clause.condition);
    // CASE keeps the order that AND would not: the condition runs on the clause's own rows only.
    const auto where = [](ast::Expression rows, ast::Expression condition) {
      return ast::choose(std::move(rows), std::move(condition), ast::constant(duckdb::Value::BOOLEAN(false)));
    };
    branch.condition = clause.condition ? where(is(when), std::move(clause.condition)) : is(when);
    if (clause.action_type == MergeActionType::MERGE_ERROR) {
      ast::Expression message = clause.expressions.empty()
                                    ? ast::constant(duckdb::Value("A row reached the ERROR clause of the MERGE"))
                                    : ast::cast(std::move(clause.expressions[0]), duckdb::LogicalType::VARCHAR);
      branch.condition = where(std::move(branch.condition), ast::call("error", std::move(message)));
    } else if (clause.action_type == MergeActionType::MERGE_DELETE) {
      branch.action = RowAction::kDelete;
    } else if (clause.action_type != MergeActionType::MERGE_DO_NOTHING) {
      branch.action = is_insert ? RowAction::kInsert : RowAction::kUpdate;
      if (takes_all_columns(clause)) {
        branch.values = all_columns(is_insert);
      } else {
        branch.values = is_insert ? inserted_values(clause) : assignments_of(schema(), target_, *clause.update_info);
      }
      for (ast::Expression& value : branch.values) confine(when, value);
    }
    return branch;
  }

  TableWrite& write_;
  duckdb::MergeIntoStatement& merge_;
  bool merges_schema_;
  std::string target_;
  Schema stored_;  // before any evolution
  duckdb::vector<std::string> stored_names_;
  BoundSource source_;
};

}  // namespace

ChangeQuery plan_merge(TableWrite& write, duckdb::Binder& binder, duckdb::MergeIntoStatement& merge,
                       bool merges_schema) {
  return MergePlanner(write, binder, merge, merges_schema).plan();
}

}  // namespace lakelet::engine
