#include "engine/write/groups/compare_groups.h"

#include <duckdb/parser/expression/window_expression.hpp>

#include "engine/collation.h"
#include "engine/errors.h"
#include "engine/scan/scan_function.h"
#include "engine/vector_views.h"
#include "engine/write/copied_rows.h"
#include "engine/write/sink_operator.h"
#include "model/file_groups.h"

namespace lakelet::engine {
namespace {

using duckdb::ExpressionType;

constexpr const char* kKey = "key";
constexpr const char* kOrdinal = "ordinal";  // other engines may leave several rows of one key

std::string name_at(size_t place) { return format_text("c{}", place); }

// The rows of `own` that `other` has no copy of. A copy keeps its key, its commit time and its sequence number.
ast::Table rows_only_in(Workspace& workspace, const TableSource& own, const TableSource& other,
                        const std::string& alias) {
  const std::shared_ptr<const TableMetadata> table = own.snapshot->metadata();
  ast::Expression is_copy;
  for (const MetaColumn column : {MetaColumn::kRecordKey, MetaColumn::kCommitTime, MetaColumn::kSequence}) {
    const std::string& name = meta_column(*table, column).name;
    is_copy =
        ast::both(std::move(is_copy), ast::compare(ExpressionType::COMPARE_NOT_DISTINCT_FROM,
                                                   by_its_bytes(ast::column("own", name)), ast::column("other", name)));
  }
  ast::Expressions columns = stored_columns(table->schema, "own");
  for (size_t i = 0; i < columns.size(); ++i) columns[i]->SetAlias(name_at(i));
  const std::string& key = meta_column(*table, MetaColumn::kRecordKey).name;
  columns.push_back(ast::named(by_its_bytes(ast::column("own", key)), kKey));
  auto ordinal = duckdb::make_uniq<duckdb::WindowExpression>(ExpressionType::WINDOW_ROW_NUMBER, SYSTEM_CATALOG,
                                                             DEFAULT_SCHEMA, "row_number");
  ordinal->partitions.push_back(by_its_bytes(ast::column("own", key)));
  ordinal->start = duckdb::WindowBoundary::UNBOUNDED_PRECEDING;
  ordinal->end = duckdb::WindowBoundary::CURRENT_ROW_RANGE;
  columns.push_back(ast::named(std::move(ordinal), kOrdinal));
  ast::Table rows = ast::join(duckdb::JoinType::ANTI, scan_of(workspace, own, "own"),
                              scan_of(workspace, other, "other"), std::move(is_copy));
  return ast::subquery(ast::select(std::move(columns), std::move(rows)), alias);
}

ast::Query changed_rows(Workspace& workspace, const Transaction& transaction, const GroupComparison& slices) {
  const TableSource before = source_of_files(transaction, slices.table, {slices.before});
  const TableSource after = source_of_files(transaction, slices.table, {slices.after});
  ast::Expressions columns;
  for (const char* side : {"before", "after"}) {
    for (size_t i = 0; i < slices.table->schema.fields.size(); ++i) columns.push_back(ast::column(side, name_at(i)));
    columns.push_back(ast::column(side, kKey));
  }
  const auto is_same = [](const char* name) {
    return ast::compare(ExpressionType::COMPARE_EQUAL, ast::column("before", name), ast::column("after", name));
  };
  return ast::select(
      std::move(columns),
      ast::join(duckdb::JoinType::OUTER, rows_only_in(workspace, before, after, "before"),
                rows_only_in(workspace, after, before, "after"), ast::both(is_same(kKey), is_same(kOrdinal))));
}

}  // namespace

GroupComparer group_comparer(QueryRunner& runner, const Transaction& transaction) {
  return [&runner, &transaction](const GroupComparison& slices, const std::function<void(const RowBatch&)>& consume) {
    in_context("Cannot write the changes of table " + transaction.label(), [&] {
      for_each_chunk(runner, changed_rows(runner.workspace(), transaction, slices),
                     [&](duckdb::DataChunk& rows) { consume(VectorViews().view(rows)); });
    });
  };
}

}  // namespace lakelet::engine
