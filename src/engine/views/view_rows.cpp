#include "engine/views/view_rows.h"

#include "engine/changes/sameness.h"
#include "engine/scan/scan_function.h"
#include "engine/scan/slice_reader.h"
#include "engine/types.h"
#include "engine/write/row_functions.h"
#include "engine/write/row_statements.h"
#include "model/error.h"
#include "model/text.h"
#include "table/alter.h"

namespace lakelet::engine::views {
namespace {

constexpr const char* kAction = "REFRESH";
constexpr const char* kStored = "stored";
constexpr const char* kGone = "gone";

RowCounts counts_of(const Outcome& outcome) {
  const Effect& effect = outcome.effect.value();
  return {.inserted = effect.rows_inserted, .deleted = effect.rows_deleted};
}

}  // namespace

RowCounts ViewRows::insert(TableWrite& write, const Relation& rows) {
  return counts_of(write.run(kAction, [&](duckdb::Binder& binder) {
    std::vector<size_t> columns;
    for (const std::string& name : shape_.names) columns.push_back(column_position(write.table().schema, name));
    return insert_all(write.table().schema,
                      bind_source(binder, ast::select(ast::list(ast::star()), rows(binder)), {}, "incoming"), columns);
  }));
}

RowCounts ViewRows::replace(const Relation& rows) {
  TableWrite write(runner_, view_, Operation::kOverwrite);
  write.remove_stored_rows();
  TableMetadata wanted = write.table();
  std::vector<Field> incoming;
  bool is_widened = false;
  for (size_t i = 0; i < shape_.names.size(); ++i) {
    const Field& field = incoming.emplace_back(field_from_duckdb(shape_.names[i], shape_.types[i]));
    const std::optional<size_t> position = wanted.schema.position_of(field.name);
    if (!position) continue;
    const duckdb::LogicalType stored = to_duckdb(wanted.schema.fields[*position].type);
    const duckdb::LogicalType given = to_duckdb(field.type);
    if (!stored.IsNumeric() || !given.IsNumeric() || duckdb::LogicalType::ForceMaxLogicalType(stored, given) == stored)
      continue;
    alter::widen_field(wanted, {field.name}, field.type);
    is_widened = true;
  }
  if (alter::merge_schema(wanted, incoming) || is_widened) write.change_metadata(std::move(wanted));
  return insert(write, rows);
}

ViewRows::Edits ViewRows::plan(const Relation& changes) const {
  const Names columns = numbered(shape_.names.size());
  const std::shared_ptr<const TableMetadata> table = view_->view()->metadata();
  const auto field_of = [&](size_t i) -> const Field& {
    return table->schema.fields[column_position(table->schema, shape_.names[i])];
  };
  const Relation as_stored = [&](duckdb::Binder& binder) {
    ast::Expressions selected;
    for (size_t i = 0; i < columns.size(); ++i)
      selected.push_back(ast::named(assigned_to(field_of(i), ast::column(columns[i])), columns[i]));
    selected.push_back(ast::column(kWeight));
    return ast::subquery(ast::select(std::move(selected), changes(binder)), "changes");
  };
  // As k0, k1 and so on.
  const auto keys_of = [&](bool is_stored) {
    ast::Expressions keys;
    for (size_t i = 0; i < columns.size(); ++i) {
      const ast::Expression value = is_stored ? ast::column(kStored, field_of(i).name) : ast::column(columns[i]);
      // Equal types may differ in their collation, which only the query's has.
      const duckdb::LogicalType type = to_duckdb(field_of(i).type);
      for (ast::Expression& key :
           sameness_keys(runner_.context(), *value, type == shape_.types[i] ? shape_.types[i] : type))
        keys.push_back(ast::named(std::move(key), format_text("k{}", keys.size())));
    }
    return keys;
  };
  const Relation stored = [&](duckdb::Binder& /*binder*/) {
    ast::Expressions selected = keys_of(true);
    selected.push_back(ast::named(ast::column(kStored, kAddressColumn.name), "address"));
    Workspace& workspace = runner_.workspace();
    return ast::subquery(ast::select(std::move(selected), scan_of(workspace, workspace.source_of(view_), kStored)),
                         kStored);
  };

  const Relation net = HeldRows(runner_, net_rows(columns, as_stored)).relation();
  const Relation keys = [&](duckdb::Binder& binder) {
    ast::Expressions selected = keys_of(false);
    selected.push_back(ast::column(kWeight));
    return ast::subquery(ast::select(std::move(selected), net(binder)), "keys");
  };
  const HeldRows leaving(runner_, query("SELECT *, row_number() OVER () AS id FROM net WHERE w < 0", {{"net", keys}}));
  const Relations inputs{{"net", net}, {"leaving", leaving.relation()}, {kStored, stored}};
  const std::string matches =
      format_text("SELECT address FROM stored JOIN leaving ON {} QUALIFY row_number() OVER (PARTITION BY id) <= -w",
                  same_values(numbered(keys_of(true).size(), "k"), kStored, "leaving"));
  Edits edits{.deleted = HeldRows(runner_, query(leaving.count() > 0 ? matches : "SELECT 0 LIMIT 0", inputs)),
              .inserted = HeldRows(runner_,
                                   query(format_text("SELECT {} FROM (SELECT *, unnest(range(w)) FROM net WHERE w > 0)",
                                                     join(columns, ", ")),
                                         inputs))};
  const auto lacks_rows = [&] {
    const std::string text =
        format_text("FROM (SELECT -sum(w) AS wanted FROM leaving) WHERE wanted <> {}", edits.deleted.count());
    return HeldRows(runner_, query(text, inputs)).count() > 0;
  };
  if (leaving.count() > 0 && lacks_rows())
    fail(ErrorKind::kNotFound, "its table lacks rows that the last refresh left in it");
  return edits;
}

RowCounts ViewRows::apply(const Edits& edits) {
  RowCounts counts;
  if (edits.deleted.count() > 0) {
    TableWrite write(runner_, view_, Operation::kMerge);
    counts += counts_of(write.run(kAction, [&](duckdb::Binder& binder) {
      Workspace& workspace = runner_.workspace();
      ast::Table gone = ast::subquery(ast::select(ast::list(ast::star()), edits.deleted.relation()(binder)), kGone);
      ChangeQuery change{.target = kStored};
      change.from =
          ast::join(duckdb::JoinType::SEMI, scan_of(workspace, workspace.source_of(view_), kStored), std::move(gone),
                    ast::compare(duckdb::ExpressionType::COMPARE_EQUAL, ast::column(kStored, kAddressColumn.name),
                                 ast::column(kGone, "address")));
      change.branches.push_back({.action = RowAction::kDelete});
      return change;
    }));
  }
  if (edits.inserted.count() == 0) return counts;
  // The statement's addresses hold the files as they were before the deletes.
  runner_.workspace().start_statement();
  TableWrite write(runner_, view_, Operation::kMerge);
  return counts += insert(write, edits.inserted.relation());
}

}  // namespace lakelet::engine::views
