#include <duckdb/parser/parsed_data/transaction_info.hpp>

#include "engine/arrow/inputs.h"
#include "engine/connection.h"
#include "engine/dispatch.h"
#include "engine/errors.h"
#include "engine/layout/rescue.h"
#include "engine/result/query_rows.h"
#include "engine/upkeep/after_commit.h"
#include "engine/write/application.h"
#include "model/text.h"

namespace lakelet::engine {
namespace {

using namespace std::chrono_literals;

// A statement outside BEGIN that meets a conflict is run again, after a random wait that grows.
constexpr int kMostRuns = 40;
constexpr std::chrono::microseconds kFirstWait = 4ms;
constexpr std::chrono::microseconds kLongestWait = 1s;

duckdb::BoundParameterData value_of(duckdb::ClientContext& context, const Parameter& parameter) {
  const auto to_value = [&]<typename T>(const T& value) {
    if constexpr (std::is_same_v<T, std::monostate>) {
      return duckdb::Value();
    } else if constexpr (std::is_same_v<T, std::string>) {
      return duckdb::Value(value);
    } else if constexpr (std::is_same_v<T, TypedText>) {
      duckdb::Value typed;
      context.RunFunctionInTransaction([&] {
        typed = duckdb::Value(value.text).CastAs(context, duckdb::TransformStringToLogicalType(value.type, context));
      });
      return typed;
    } else {
      return duckdb::Value::CreateValue(value);
    }
  };
  return duckdb::BoundParameterData(std::visit(to_value, parameter));
}

ParameterValues values_of(duckdb::ClientContext& context, const std::map<std::string, Parameter>& parameters) {
  ParameterValues values;
  for (const auto& [name, parameter] : parameters) values.emplace(name, value_of(context, parameter));
  return values;
}

// DuckDB's parser stops at a NUL, so it would run a DELETE without the WHERE that follows one.
void check_encoding(std::string_view statement) {
  if (!duckdb::Value::StringIsValid(statement.data(), statement.size()))
    fail(ErrorKind::kInvalid, "The statement is not valid UTF-8. Save the script as UTF-8");
  if (statement.find('\0') != std::string_view::npos) {
    fail(ErrorKind::kInvalid,
         "The statement holds a NUL character. Save the script as UTF-8, and write a NUL in a string as chr(0)");
  }
}

// An error that points into a statement quotes it, and an ATTACH may hold a password. Its tokens may not be sound.
void hide_secrets(std::string_view statement) {
  const std::string text = to_lower(statement);
  for (size_t start = 0; (start = text.find_first_not_of(" \t\r\n", start)) != std::string::npos;) {
    if (text.compare(start, 6, "attach") == 0)
      fail(ErrorKind::kInvalid, "The ATTACH has a syntax error. Write ATTACH 'uri' AS name [(option 'value', ...)]");
    const bool is_block = text.compare(start, 2, "/*") == 0;
    if (!is_block && text.compare(start, 2, "--") != 0) return;
    start = std::min(text.find(is_block ? "*/" : "\n", start), text.size()) + (is_block ? 2 : 1);
  }
}

// Owns the transaction: it commits or reruns each statement outside BEGIN, and carries out BEGIN, COMMIT and ROLLBACK.
class SessionConnection final : public Connection {
 public:
  explicit SessionConnection(const std::shared_ptr<Database>& database)
      : runner_(database), workspace_(runner_.workspace()), dispatcher_(runner_) {}

  Result execute(std::string_view statement, const std::vector<Parameter>& parameters) override {
    std::map<std::string, Parameter> numbered;
    for (const Parameter& parameter : parameters) numbered.emplace(std::to_string(numbered.size() + 1), parameter);
    return execute_named(statement, numbered, std::nullopt);
  }

  Result execute_named(std::string_view statement, const std::map<std::string, Parameter>& parameters,
                       const std::optional<ApplicationVersion>& application) override {
    try {
      std::optional<ApplicationScope> scope;
      if (application) scope.emplace(runner_.context(), application);
      check_encoding(statement);
      PipeCopies pipes;
      const auto dispatch = [&] { return dispatcher_.run(statement, *has_failed_, pipes); };
      return calling_duckdb([&] { return run_until_committed(dispatch, values_of(runner_.context(), parameters)); });
    } catch (const LocatedError& error) {
      note_failure();
      hide_secrets(statement);
      const std::optional<dialect::Sql>& text = runner_.located_text();
      throw Error(error.kind(), text ? dialect::point_at(error.what(), statement, text->original_offset(error.offset()))
                                     : error.what());
    } catch (const Error& error) {
      note_failure();
      if (std::string_view(error.what()).ends_with('^')) hide_secrets(statement);
      throw;
    }
  }

  Result execute(const std::function<Outcome(QueryRunner&)>& command) override {
    const auto dispatch = [&] {
      if (*has_failed_) refuse_in_failed_transaction();
      return Dispatcher::Result{.outcome = command(runner_)};
    };
    try {
      return calling_duckdb([&] { return run_until_committed(dispatch, {}); });
    } catch (const Error&) {
      note_failure();
      throw;
    }
  }

  void set_parameter(const std::string& name, Parameter value) override {
    calling_duckdb([&] { runner_.set_lasting_parameter(name, value_of(runner_.context(), value)); });
  }
  bool in_transaction() const override { return workspace_.is_explicit(); }
  void interrupt() override { runner_.interrupt(); }
  std::optional<double> progress() const override { return runner_.progress(); }

 private:
  using Dispatch = std::function<Dispatcher::Result()>;

  Result run_until_committed(const Dispatch& dispatch, const ParameterValues& parameters) {
    Environment& environment = *workspace_.database().services().environment;
    runner_.clear_interrupt();
    ArrowInputs::of(runner_.context()).start_statement();
    for (int run = 1;; ++run) {
      const bool may_rerun = !workspace_.is_explicit() && run < kMostRuns;
      try {
        runner_.start_statement(parameters);
        return run_once(dispatch);
      } catch (const Error& error) {
        if (!may_rerun || (error.kind() != ErrorKind::kConflict && !may_have_lost_to_vacuum(error))) throw;
      }
      workspace_.end_transaction();
      const auto longest = std::min(kLongestWait, kFirstWait * (int64_t{1} << run));
      environment.sleep(std::chrono::microseconds(environment.random() % static_cast<uint64_t>(longest.count())));
      runner_.check_cancelled();
    }
  }

  // A VACUUM with a short retention can take a file of the version that a write has begun on.
  bool may_have_lost_to_vacuum(const Error& error) const {
    const auto has_moved_on = [](const std::shared_ptr<Transaction>& table) {
      const SnapshotPtr latest = table->base() ? table->log()->latest() : nullptr;
      return latest && latest != table->base();
    };
    try {
      return error.kind() == ErrorKind::kCorrupt && std::ranges::any_of(workspace_.written(), has_moved_on);
    } catch (const Error&) {
      return false;
    }
  }

  Result run_once(const Dispatch& dispatch) {
    if (!workspace_.is_explicit()) workspace_.end_transaction();
    Dispatcher::Result result = dispatch();
    if (result.control) return {nullptr, control(std::move(result.control)), false};

    Outcome& outcome = result.outcome;
    if (outcome.effect && !outcome.effect->version && !workspace_.is_explicit()) {
      const AfterCommit after_commit(runner_);
      outcome.effect->version = commit();
      after_commit.run(*outcome.effect);
    }
    if (!outcome.rows) return {nullptr, std::move(outcome.effect), false};
    const bool is_plan = outcome.rows->statement_type == duckdb::StatementType::EXPLAIN_STATEMENT;
    // DuckDB gives up its own transaction when a query fails part of the way.
    const auto on_end = [has_failed = workspace_.is_explicit() ? has_failed_ : nullptr](bool failed) {
      if (failed && has_failed) *has_failed = true;
    };
    return {make_rows(std::move(outcome.rows), runner_.context().shared_from_this(), on_end), std::move(outcome.effect),
            is_plan};
  }

  std::optional<int64_t> commit() {
    runner_.check_cancelled();
    const std::optional<Version> version = commit_past_rewrites(runner_);
    workspace_.end_transaction();
    // A table that has no version yet says so with a negative one.
    return version >= Version{0} ? std::optional(static_cast<int64_t>(*version)) : std::nullopt;
  }

  Effect control(duckdb::unique_ptr<duckdb::SQLStatement> statement) {
    const duckdb::TransactionInfo& info = *statement->Cast<duckdb::TransactionStatement>().info;
    if (info.type == duckdb::TransactionType::BEGIN_TRANSACTION) {
      if (workspace_.is_explicit())
        fail(ErrorKind::kInvalid, "A transaction is open already. End it with COMMIT or ROLLBACK");
      const bool is_read_only = info.modifier == duckdb::TransactionModifierType::TRANSACTION_READ_ONLY;
      runner_.run(std::move(statement));
      workspace_.begin_explicit(is_read_only);
      return {.action = "BEGIN"};
    }
    if (!workspace_.is_explicit()) fail(ErrorKind::kInvalid, "There is no transaction to end. Start one with BEGIN");
    if (info.type == duckdb::TransactionType::ROLLBACK) {
      end_explicit(false);
      return {.action = "ROLLBACK"};
    }
    Effect effect{.action = "COMMIT", .table = workspace_.written_labels()};
    std::optional<AfterCommit> after_commit;
    try {
      if (*has_failed_)
        fail(ErrorKind::kInvalid, "The transaction is aborted, since a statement in it failed. It was rolled back");
      after_commit.emplace(runner_);
      effect.version = commit();
    } catch (...) {
      end_explicit(false);
      throw;
    }
    end_explicit(true);
    after_commit->run(effect);
    return effect;
  }

  // DuckDB's own transaction holds only temporary objects.
  void end_explicit(bool commits) {
    workspace_.end_transaction();
    has_failed_ = std::make_shared<bool>(false);
    runner_.clear_interrupt();
    const auto type = commits ? duckdb::TransactionType::COMMIT : duckdb::TransactionType::ROLLBACK;
    runner_.run(duckdb::make_uniq<duckdb::TransactionStatement>(duckdb::make_uniq<duckdb::TransactionInfo>(type)));
  }

  void note_failure() {
    if (workspace_.is_explicit()) {
      *has_failed_ = true;
    } else {
      workspace_.end_transaction();
    }
  }

  QueryRunner runner_;
  Workspace& workspace_;
  Dispatcher dispatcher_;
  std::shared_ptr<bool> has_failed_ = std::make_shared<bool>(false);  // shared with a result that is still being read
};

}  // namespace

std::unique_ptr<Connection> connect(std::shared_ptr<Database> database) {
  return calling_duckdb([&] { return std::make_unique<SessionConnection>(database); });
}

}  // namespace lakelet::engine
