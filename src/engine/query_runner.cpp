#include "engine/query_runner.h"

#include <duckdb/catalog/catalog_search_path.hpp>
#include <duckdb/main/client_data.hpp>
#include <duckdb/parser/parsed_expression_iterator.hpp>
#include <duckdb/planner/bound_parameter_map.hpp>
#include <thread>

#include "engine/access/gate.h"
#include "engine/errors.h"
#include "engine/result/ordered_stream.h"
#include "engine/spark/meaning.h"

namespace lakelet::engine {
namespace {

void forget_positions(duckdb::ParsedExpression& expression) {
  expression.SetQueryLocation({});
  duckdb::ParsedExpressionIterator::EnumerateChildren(expression, forget_positions);
}

// DuckDB's own loop spins while other threads have all the tasks, and takes a core from whatever helps them. A nap is a
// small share of the wait so far, so it delays no query by much.
duckdb::unique_ptr<duckdb::QueryResult> execute(duckdb::PendingQueryResult& pending) {
  using Clock = std::chrono::steady_clock;
  using duckdb::PendingExecutionResult;
  constexpr std::chrono::microseconds kLongestSpin{300};
  constexpr Clock::duration kLongestNap = std::chrono::milliseconds(1);
  constexpr int kWaitPerNap = 32;
  Clock::time_point last_busy = Clock::now();
  for (auto state = pending.ExecuteTask(); !duckdb::PendingQueryResult::IsResultReady(state);
       state = pending.ExecuteTask()) {
    if (state == PendingExecutionResult::BLOCKED) pending.WaitForTask();
    const Clock::time_point now = Clock::now();
    if (state != PendingExecutionResult::NO_TASKS_AVAILABLE) last_busy = now;
    if (now - last_busy > kLongestSpin)
      std::this_thread::sleep_for(std::min((now - last_busy) / kWaitPerNap, kLongestNap));
  }
  if (pending.HasError()) rethrow(pending.GetErrorObject());
  return pending.Execute();
}

}  // namespace

QueryRunner::QueryRunner(const std::shared_ptr<Database>& database)
    : connection_(database->duckdb()), workspace_(Workspace::attach(*connection_.context, database)) {
  duckdb::ClientConfig& config = context().config;
  config.enable_progress_bar = true;
  config.print_progress_bar = false;
  with_binder([&](duckdb::Binder&) {
    context().client_data->catalog_search_path->Set(
        duckdb::CatalogSearchEntry(database->duckdb_name(""), kDefaultNamespace),
        duckdb::CatalogSetPathType::SET_SCHEMA);
  });
}

QueryRunner::~QueryRunner() {
  // A result may keep the context alive, but not the files of an open transaction.
  context().CancelTransaction();
  workspace_.end_transaction();
}

void QueryRunner::start_statement(ParameterValues parameters) {
  set_progress(0, 1);
  context().CancelTransaction();  // Despite its name, it only ends the open query.
  workspace_.start_statement();
  parameters_ = std::move(parameters);
  located_text_.reset();
}

duckdb::vector<duckdb::unique_ptr<duckdb::SQLStatement>> QueryRunner::parse_text(const std::string& text) {
  return calling_duckdb([&] {
    duckdb::Parser parser(context().GetParserOptions());
    parser.ParseQuery(text);
    if (access::Guard* guard = access::Guard::of(workspace_)) {
      for (const auto& statement : parser.statements) access::admit_parsed(*guard, *statement);
    }
    return std::move(parser.statements);
  });
}

duckdb::unique_ptr<duckdb::SQLStatement> QueryRunner::parse(const dialect::Sql& sql) {
  located_text_ = sql;
  auto statements = parse_text(sql.text);
  for (auto& statement : statements)
    calling_duckdb([&] { spark::give_meaning(context(), *statement, sql, lasting_parameters_); });
  if (statements.empty()) return nullptr;
  const duckdb::StatementType type = statements[0]->type;
  if (type == duckdb::StatementType::PRAGMA_STATEMENT || type == duckdb::StatementType::MULTI_STATEMENT) {
    calling_duckdb([&] { context().HandlePragmaStatements(statements); });
  }
  if (statements.empty()) return nullptr;
  for (size_t i = 0; i + 1 < statements.size(); ++i) run(std::move(statements[i]));
  return std::move(statements.back());
}

duckdb::unique_ptr<duckdb::SelectStatement> QueryRunner::parse_query(const dialect::Sql& sql) {
  auto statement = parse(sql);
  if (!statement || statement->type != duckdb::StatementType::SELECT_STATEMENT)
    fail(ErrorKind::kInvalid, "Expected a query after AS");
  return duckdb::unique_ptr_cast<duckdb::SQLStatement, duckdb::SelectStatement>(std::move(statement));
}

duckdb::unique_ptr<duckdb::SelectStatement> QueryRunner::parse_as_column(const dialect::Sql& expression) {
  located_text_.reset();
  // The text is a piece of the user's own statement, with balanced brackets.
  auto statements = parse_text("SELECT (" + expression.text + "\n)");
  if (statements.size() != 1 || statements[0]->type != duckdb::StatementType::SELECT_STATEMENT) {
    fail(ErrorKind::kInvalid, "Expected an expression, and found {}", expression.text);
  }
  auto query = duckdb::unique_ptr_cast<duckdb::SQLStatement, duckdb::SelectStatement>(std::move(statements[0]));
  forget_positions(*query->node->Cast<duckdb::SelectNode>().select_list.at(0));
  calling_duckdb([&] { spark::give_meaning(context(), *query, expression, lasting_parameters_); });
  return query;
}

ast::Expression QueryRunner::parse_expression(const dialect::Sql& expression) {
  return ast::named(std::move(parse_as_column(expression)->node->Cast<duckdb::SelectNode>().select_list[0]), "");
}

duckdb::LogicalType QueryRunner::parse_type(const dialect::Sql& type) {
  located_text_.reset();
  duckdb::LogicalType result;
  with_binder([&](duckdb::Binder&) { result = duckdb::TransformStringToLogicalType(type.text, context()); });
  return result;
}

duckdb::unique_ptr<duckdb::QueryResult> QueryRunner::run(duckdb::unique_ptr<duckdb::SQLStatement> statement,
                                                         bool streams) {
  check_cancelled();
  statement->query.clear();  // DuckDB would point into its own spelling of the statement, not the user's.
  ParameterValues values = statement->named_param_map.empty() ? ParameterValues() : parameters_;
  for (const auto& parameter : lasting_parameters_) {
    if (statement->named_param_map.contains(parameter.first)) values.insert(parameter);
  }
  return calling_duckdb([&] {
    const auto start = [&] { return context().PendingQuery(std::move(statement), values, false); };
    const PendingQuery pending = streams ? start_streaming(context(), start) : start();
    if (pending->HasError()) rethrow(pending->GetErrorObject());
    if (is_cancelled_) context().Interrupt();  // Starting a query clears DuckDB's own flag.
    auto result = execute(*pending);
    if (result->HasError()) rethrow(result->GetErrorObject());
    return result;
  });
}

std::optional<std::vector<duckdb::Value>> QueryRunner::first_row(duckdb::unique_ptr<duckdb::SelectStatement> query) {
  const auto result = run(std::move(query));
  const auto chunk = result->Fetch();
  if (!chunk || chunk->size() == 0) return std::nullopt;
  std::vector<duckdb::Value> row;
  for (const duckdb::Vector& column : chunk->data) row.push_back(column.GetValue(0));
  return row;
}

std::optional<std::vector<duckdb::Value>> QueryRunner::first_row(ast::Select query) {
  return first_row(ast::statement(ast::limit(std::move(query), 1)));
}

void QueryRunner::with_binder(const std::function<void(duckdb::Binder&)>& body) {
  calling_duckdb([&] {
    context().RunFunctionInTransaction([&] {
      duckdb::BoundParameterMap parameters(parameters_);
      const auto binder = duckdb::Binder::CreateBinder(context());
      binder->SetParameters(parameters);
      body(*binder);
    });
  });
}

void QueryRunner::interrupt() {
  is_cancelled_ = true;
  connection_.context->Interrupt();
}

void QueryRunner::check_cancelled() const {
  if (is_cancelled_) rethrow(duckdb::ErrorData(duckdb::InterruptException()));
}

std::optional<double> QueryRunner::progress() const {
  const double percent = connection_.context->GetQueryProgress().GetPercentage();
  if (percent < 0 && progress_done_ == 0) return std::nullopt;
  return progress_done_ + progress_share_ * std::max(percent, 0.0) / 100;
}

void QueryRunner::set_progress(double done, double share) {
  progress_done_ = done;
  progress_share_ = share;
}

}  // namespace lakelet::engine
