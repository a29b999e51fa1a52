#include "engine/views/held_rows.h"

#include <duckdb/parser/query_node/set_operation_node.hpp>

#include "engine/changes/sameness.h"
#include "engine/write/assignments.h"
#include "engine/write/sink_operator.h"
#include "model/format_text.h"

namespace lakelet::engine::views {
namespace {

using duckdb::TableReferenceType;

constexpr const char* kAlias = "held";

void put_inputs(duckdb::QueryNode& node, const Relations& inputs, duckdb::Binder& binder);

void put_inputs(ast::Table& table, const Relations& inputs, duckdb::Binder& binder) {
  if (table->type == TableReferenceType::JOIN) {
    put_inputs(table->Cast<duckdb::JoinRef>().left, inputs, binder);
    put_inputs(table->Cast<duckdb::JoinRef>().right, inputs, binder);
  } else if (table->type == TableReferenceType::SUBQUERY) {
    put_inputs(*table->Cast<duckdb::SubqueryRef>().subquery->node, inputs, binder);
  } else if (table->type == TableReferenceType::BASE_TABLE) {
    const std::string& name = table->Cast<duckdb::BaseTableRef>().table_name;
    table = ast::subquery(ast::select(ast::list(ast::star()), inputs.at(name)(binder)),
                          table->alias.empty() ? name : table->alias);
  }
}

void put_inputs(duckdb::QueryNode& node, const Relations& inputs, duckdb::Binder& binder) {
  if (node.type == duckdb::QueryNodeType::SELECT_NODE)
    return put_inputs(node.Cast<duckdb::SelectNode>().from_table, inputs, binder);
  for (const ast::Query& part : node.Cast<duckdb::SetOperationNode>().children) put_inputs(*part, inputs, binder);
}

class SpoolSink final : public RowSink {
 public:
  std::unique_ptr<Lane> open_lane() override { return std::make_unique<SpoolLane>(*rows); }

  std::shared_ptr<Spool> rows;

 private:
  struct SpoolLane final : Lane {
    explicit SpoolLane(Spool& spool) : target(spool) {}

    void append(duckdb::DataChunk& chunk) override { target.append(chunk); }
    void start_run(uint64_t /*number*/, uint64_t /*lowest_open*/) override {}
    void finish() override {}

    Spool& target;
  };
};

}  // namespace

Names numbered(size_t count, std::string_view prefix) {
  Names names;
  for (size_t i = 0; i < count; ++i) names.push_back(format_text("{}{}", prefix, i));
  return names;
}

Names with_weight(Names columns) {
  columns.emplace_back(kWeight);
  return columns;
}

std::string same_values(const Names& columns, std::string_view left, std::string_view right) {
  std::string condition = "true";
  for (const std::string& name : columns)
    condition += format_text(" AND {}.{} IS NOT DISTINCT FROM {}.{}", left, name, right, name);
  return condition;
}

Relation query(std::string text, Relations inputs) {
  return [text = std::move(text), inputs = std::move(inputs)](duckdb::Binder& binder) {
    duckdb::Parser parser;
    parser.ParseQuery(text);
    ast::Query node = std::move(parser.statements.at(0)->Cast<duckdb::SelectStatement>().node);
    put_inputs(*node, inputs, binder);
    return ast::subquery(std::move(node), kAlias);
  };
}

Relation net_rows(const Names& columns, Relation rows) {
  return [columns, rows = std::move(rows)](duckdb::Binder& binder) {
    BoundSource source = bind_source(binder, ast::select(ast::list(ast::star()), rows(binder)), {}, kAlias);
    ast::Expressions selected;
    ast::Expressions keys;
    for (const std::string& name : columns) {
      const duckdb::LogicalType& type = source.types[source.position_of(name).value()];
      std::ranges::move(sameness_keys(binder.context, *ast::column(kAlias, name), type), std::back_inserter(keys));
      selected.push_back(ast::named(value_of_group(ast::column(kAlias, name), type), name));
    }
    selected.push_back(
        ast::named(ast::cast(ast::call("sum", ast::column(kAlias, kWeight)), duckdb::LogicalType::BIGINT), kWeight));
    ast::Select net = ast::select(std::move(selected), std::move(source.table));
    cancel_by(*net, std::move(keys), ast::column(kAlias, kWeight));
    return ast::subquery(std::move(net), kAlias);
  };
}

HeldRows::HeldRows(QueryRunner& runner, const Relation& rows) {
  SpoolSink sink;
  const auto build = [&](duckdb::Binder& binder) -> ast::Query {
    BoundSource source = bind_source(binder, ast::select(ast::list(ast::star()), rows(binder)), {}, kAlias);
    names_ = source.names;
    sink.rows = rows_ = std::make_shared<Spool>(runner.context(), source.types);
    return ast::select(ast::list(ast::star()), std::move(source.table));
  };
  run_into_sink(runner, {.build = build, .sink = [&]() -> RowSink& { return sink; }});
}

Relation HeldRows::relation() const {
  return [rows = rows_, names = names_](duckdb::Binder&) { return ast::rows_of(rows->rows(), names, kAlias); };
}

}  // namespace lakelet::engine::views
