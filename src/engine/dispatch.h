#pragma once

#include <map>
#include <string>
#include <string_view>

#include "engine/dialect/statement.h"
#include "engine/outcome.h"
#include "engine/query_runner.h"

namespace lakelet::engine {

[[noreturn]] void refuse_in_failed_transaction();

// Sends each statement to whoever carries it out: the lake's commands, or DuckDB. It commits nothing.
class Dispatcher {
 public:
  explicit Dispatcher(QueryRunner& runner) : runner_(runner) {}

  // BEGIN, COMMIT and ROLLBACK are handed back in `control`, and not run.
  struct Result {
    Outcome outcome{};
    duckdb::unique_ptr<duckdb::SQLStatement> control{};
  };
  // With `only_control`, any other statement is refused, because the transaction has failed.
  Result run(std::string_view text, bool only_control, PipeCopies& pipes);

 private:
  struct PreparedChange {
    duckdb::unique_ptr<duckdb::SQLStatement> statement;
    dialect::Passthrough forms;
  };

  Outcome run_form(const dialect::Statement& statement, std::string_view text, PipeCopies& pipes);
  Outcome run_alter(dialect::AlterTable alter);
  Outcome run_parsed(duckdb::unique_ptr<duckdb::SQLStatement> statement, const dialect::Passthrough& forms,
                     PipeCopies& pipes);
  std::optional<Outcome> run_catalog_change(duckdb::SQLStatement& statement, const dialect::Passthrough& forms);
  std::optional<Outcome> run_prepared(duckdb::SQLStatement& statement, const dialect::Passthrough& forms,
                                      PipeCopies& pipes);
  Outcome run_in_duckdb(duckdb::unique_ptr<duckdb::SQLStatement> statement);

  std::optional<TableName> existing(const dialect::QualifiedName& name);
  std::optional<TableName> fresh(const dialect::QualifiedName& name);
  TableName in_lake(const dialect::QualifiedName& name);

  QueryRunner& runner_;
  std::map<std::string, PreparedChange> prepared_;  // by lower-case name
};

}  // namespace lakelet::engine
