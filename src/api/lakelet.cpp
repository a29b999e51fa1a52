#include "lakelet/lakelet.h"

#include <utility>

#include "engine/arrow/session_calls.h"
#include "engine/connection.h"
#include "engine/dialect/script.h"
#include "engine/following.h"
#include "engine/rows.h"
#include "model/error.h"

namespace lakelet {
namespace {

engine::Rows& to_export(const std::unique_ptr<engine::Rows>& rows) {
  if (!rows) fail(ErrorKind::kInvalid, "This statement gives no rows to export. Check has_rows() first.");
  return *rows;
}

}  // namespace

std::string_view version() { return LAKELET_VERSION; }

Result::Result(std::unique_ptr<engine::Rows> rows, std::optional<Effect> effect, bool is_plan)
    : rows_(std::move(rows)), effect_(std::move(effect)), is_plan_(is_plan) {}
Result::Result(Result&&) noexcept = default;
Result& Result::operator=(Result&&) noexcept = default;
Result::~Result() = default;

bool Result::has_rows() const { return rows_ != nullptr; }

bool Result::is_plan() const { return is_plan_; }

const std::vector<Column>& Result::columns() const {
  static const std::vector<Column> kNone;
  return rows_ ? rows_->columns() : kNone;
}

const std::optional<Effect>& Result::effect() const { return effect_; }

bool Result::next(TextStyle style, TextBatch& batch) {
  batch.rows = 0;
  return rows_ && rows_->next(style, batch);
}

bool Result::next(ArrowArray* batch) { return to_export(rows_).next(batch); }

void Result::export_schema(ArrowSchema* schema) { to_export(rows_).export_schema(schema); }

void Result::keep() {
  if (rows_) rows_->keep();
}

void Result::export_to(ArrowArrayStream* stream) { to_export(rows_).export_to(stream); }

Session::Session(std::unique_ptr<engine::Connection> connection) : connection_(std::move(connection)) {}
Session::Session(Session&&) noexcept = default;
Session& Session::operator=(Session&&) noexcept = default;
Session::~Session() = default;

Result Session::execute(std::string_view statement, const std::vector<Parameter>& parameters) {
  return connection_->execute(statement, parameters);
}

Result Session::execute_named(std::string_view statement, const std::map<std::string, Parameter>& parameters,
                              const std::optional<ApplicationVersion>& application) {
  return connection_->execute_named(statement, parameters, application);
}

void Session::set_parameter(const std::string& name, Parameter value) {
  connection_->set_parameter(name, std::move(value));
}

bool Session::in_transaction() const { return connection_->in_transaction(); }

void Session::register_arrow(const std::string& name, ArrowSource rows) {
  engine::register_arrow(*connection_, name, std::move(rows));
}

void Session::unregister(const std::string& name) { engine::unregister_arrow(*connection_, name); }

Effect Session::write(std::string_view table, ArrowSource rows, const WriteOptions& options) {
  return engine::write_arrow(*connection_, table, std::move(rows), options);
}

void Session::follow(Session& leader) { engine::follow(*connection_, *leader.connection_); }

void Session::interrupt() { connection_->interrupt(); }

std::optional<double> Session::progress() const { return connection_->progress(); }

Lake::Lake(const Options& options) : database_(engine::open_database(options)) {}

Session Lake::connect() const { return Session(engine::connect(database_)); }

std::vector<ScriptStatement> split_script(std::string_view script) { return split_script(script, SqlDialect::kDuckDb); }

std::vector<ScriptStatement> split_script(std::string_view script, SqlDialect dialect) {
  std::vector<ScriptStatement> statements;
  for (const dialect::ScriptStatement& statement : dialect::split_script(script, dialect)) {
    statements.push_back({.text = statement.text, .line = statement.line, .is_terminated = statement.is_terminated});
  }
  return statements;
}

}  // namespace lakelet
