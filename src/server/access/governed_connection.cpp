#include "server/access/governed_connection.h"

#include <algorithm>
#include <charconv>

#include "engine/dialect/lexer.h"
#include "engine/rows.h"
#include "format/utf8.h"
#include "model/error.h"
#include "model/text.h"
#include "server/access/reports.h"
#include "server/access/statements.h"

namespace lakelet::server {
namespace {

using engine::access::Report;
using engine::access::Trace;
using Clock = std::chrono::steady_clock;

constexpr size_t kMostParameters = 65'535;

engine::access::Reports reports_of(const std::shared_ptr<SessionHost>& host) {
  // A result can outlive its session and the server, and must not keep the server's thread.
  return [weak = std::weak_ptr(host)](const std::string& function, const Rights& rights) -> std::optional<Report> {
    const std::shared_ptr<SessionHost> owner = weak.lock();
    if (function == "lake_audit") return rights.is_admin ? std::optional(owner->audit().report()) : std::nullopt;
    return report_of(owner->store().current(kReplicaDelay)->records(), function, rights);
  };
}

void describe_effect(const Effect& effect, AuditEvent& event) {
  if (event.object.empty()) event.object = effect.table;
  event.detail = effect.detail;
  if (effect.rows_inserted + effect.rows_updated + effect.rows_deleted == 0) return;
  event.detail = format_text("{} inserted, {} updated, {} deleted", effect.rows_inserted, effect.rows_updated,
                             effect.rows_deleted);
}

// What follows a commit, such as compaction, reads the hidden rows' files too.
Result without_files_in_warnings(Result result, const std::vector<TableIdentity>& restricted) {
  if (restricted.empty() || !result.effect() || result.effect()->warnings.empty()) return result;
  Effect effect = result.effect().value();
  for (std::string& warning : effect.warnings) {
    try {
      for (const TableIdentity& table : restricted)
        engine::access::hide_files(table, Error(ErrorKind::kInvalid, warning));
    } catch (const Error& error) {
      warning = format_text("The commit stands. {}", error.what());
    }
  }
  if (effect.warnings == result.effect().value().warnings) return result;
  return {nullptr, std::move(effect), false};
}

// The target of a write has columns with such names, and a row's address would count the hidden rows before it.
bool has_reserved_name(std::string_view statement) {
  if (statement.find('\x1f') == std::string_view::npos) return false;
  for (const SqlDialect sql_dialect : {SqlDialect::kDuckDb, SqlDialect::kSpark}) {
    dialect::Lexer lexer(statement, sql_dialect);
    for (dialect::Token token = lexer.next(); token.kind != dialect::TokenKind::kEnd; token = lexer.next()) {
      if (token.is_name() && token.text.find('\x1f') != std::string_view::npos) return true;
    }
  }
  return false;
}

}  // namespace

GovernedConnection::GovernedConnection(std::shared_ptr<SessionHost> host, const Lake& lake, Principal principal)
    : host_(std::move(host)),
      database_(lake.database()),
      principal_(std::move(principal)),
      inner_(engine::connect(database_)),
      governor_(*inner_, host_->rights_of(principal_), reports_of(host_)) {}

// Otherwise the trail would show the transaction's writes as done.
GovernedConnection::~GovernedConnection() {
  if (!inner_->in_transaction()) return;
  host_->audit().record(principal_, {.action = "sql", .detail = "The session ended inside a transaction"}, "ROLLBACK");
}

Result GovernedConnection::govern(std::string_view statement, bool only_describes, const Body& body) {
  const Clock::time_point start = Clock::now();
  const std::shared_ptr<const Rights> rights = host_->rights_of(principal_);
  governor_.begin(rights, only_describes);
  if (!inner_->in_transaction()) restricted_.clear();
  AuditEvent event{.action = only_describes ? "sql.describe" : statement.empty() ? "write" : "sql"};
  const auto record = [&](const Trace& trace) {
    restricted_.insert(restricted_.end(), trace.restricted.begin(), trace.restricted.end());
    if (!trace.objects.empty()) event.object = join({trace.objects.begin(), trace.objects.end()}, ", ");
    event.duration = std::chrono::duration_cast<std::chrono::microseconds>(Clock::now() - start);
    host_->audit().record(principal_, event, statement);
  };
  std::optional<Result> result;
  try {
    result.emplace(body(*rights, event));
  } catch (const Error& error) {
    const Trace trace = governor_.end();
    event.detail = error.what();
    const bool is_refusal = dynamic_cast<const Forbidden*>(&error) != nullptr ||
                            (!trace.refusal.empty() && event.detail.find(trace.refusal) != std::string::npos);
    event.outcome = is_refusal ? AuditEvent::Outcome::kRefused : AuditEvent::Outcome::kFailed;
    record(trace);
    if (is_refusal) throw Forbidden(error.what());
    for (const TableIdentity& table : restricted_) engine::access::hide_files(table, error);
    throw;
  }
  const Trace trace = governor_.end();
  if (result->effect()) describe_effect(*result->effect(), event);
  record(trace);
  try {
    for (const engine::access::NameChange& change : trace.changes) host_->follow(principal_, change);
  } catch (const Error& error) {
    fail(ErrorKind::kOutcomeUnknown, "The statement was carried out, but its grants did not follow: {}", error.what());
  }
  return without_files_in_warnings(std::move(*result), restricted_);
}

Result GovernedConnection::run(std::string_view statement, bool only_describes,
                               const std::function<Result()>& in_engine) {
  return govern(statement, only_describes, [&](const Rights& rights, AuditEvent& event) -> Result {
    const bool is_text = is_utf8(statement) && statement.find('\0') == std::string_view::npos;
    const std::optional<AccessStatement> own = is_text ? parse_access_statement(statement) : std::nullopt;
    if (rights.has_restrictions() && has_reserved_name(statement))
      throw Forbidden("Permission denied: a name with the character U+001F is for Lakelet's own use");
    if (!own) return in_engine();
    if (own->needs_admin && !rights.is_admin)
      throw Forbidden(format_text("Permission denied: {} is for admins only", own->action));
    if (own->changes_records && only_describes)
      return own->gives_token ? inner_->execute(kTokenQuery, {Parameter()}) : Result(nullptr, std::nullopt, false);
    if (own->changes_records && in_transaction()) {
      fail(ErrorKind::kUnsupported,
           "{} cannot be rolled back, so it cannot run inside a transaction. Run it on its own", own->action);
    }
    StatementAnswer answer = own->run({host_->store(), governor_, *database_, rights});
    event.object = answer.effect.table;
    if (answer.query.empty()) return {nullptr, std::move(answer.effect), false};
    return inner_->execute(answer.query, answer.parameters);
  });
}

Result GovernedConnection::execute(std::string_view statement, const std::vector<Parameter>& parameters) {
  return run(statement, false, [&] { return inner_->execute(statement, parameters); });
}

Result GovernedConnection::execute_named(std::string_view statement, const std::map<std::string, Parameter>& parameters,
                                         const std::optional<ApplicationVersion>& application) {
  return run(statement, false, [&] { return inner_->execute_named(statement, parameters, application); });
}

Result GovernedConnection::execute(const std::function<engine::Outcome(engine::QueryRunner&)>& command) {
  return govern({}, false, [&](const Rights&, AuditEvent&) { return inner_->execute(command); });
}

Result GovernedConnection::describe(std::string_view statement, const std::vector<Parameter>& parameters) {
  std::vector<Parameter> all = parameters;
  all.resize(std::max(all.size(), count_parameters(statement)));
  return run(statement, true, [&] { return inner_->execute(statement, all); });
}

size_t count_parameters(std::string_view statement) {
  size_t count = 0;
  dialect::Lexer lexer(statement);
  for (dialect::Token token = lexer.next(); token.kind != dialect::TokenKind::kEnd; token = lexer.next()) {
    if (token.kind != dialect::TokenKind::kParameter && !token.is("?")) continue;
    size_t number = token.text == "?" ? count + 1 : 0;
    std::from_chars(token.text.data() + 1, token.text.data() + token.text.size(), number);
    count = std::max(count, number);
  }
  if (count > kMostParameters) fail(ErrorKind::kInvalid, "A statement takes at most {} parameters", +kMostParameters);
  return count;
}

}  // namespace lakelet::server
