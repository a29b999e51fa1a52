#pragma once

#include <duckdb/main/config.hpp>
#include <optional>

#include "engine/dialect/statement.h"
#include "engine/outcome.h"
#include "engine/query_runner.h"
#include "lakelet/writing.h"

// Idempotent writes, and the statements that show and set applications' positions.
namespace lakelet::engine {

void register_application_settings(duckdb::DBConfig& config);
// lake_positions.
void register_position_functions(duckdb::ExtensionLoader& loader);
// CALL system.set_position, which edits the transaction as a write does.
Outcome call_set_position(QueryRunner& runner, const dialect::Call& call);

// While it lives, its version stands in for the session's settings. With nullopt, writes go by none.
class ApplicationScope {
 public:
  ApplicationScope(duckdb::ClientContext& context, std::optional<ApplicationVersion> version);
  ApplicationScope(const ApplicationScope&) = delete;
  ApplicationScope& operator=(const ApplicationScope&) = delete;
  ~ApplicationScope();

 private:
  duckdb::ClientContext& context_;
};

// The application version that the session's writes go by.
class ApplicationWrite {
 public:
  ApplicationWrite(duckdb::ClientContext& context, Transaction& table, Operation operation);

  // What the statement gives in place of writing, if the table has had this version.
  std::optional<Outcome> as_repeat(const std::string& action) const;
  // After the write.
  void record(const RowCounts& rows) const;

 private:
  Transaction& table_;
  Operation operation_;
  std::optional<ApplicationVersion> version_;
};

}  // namespace lakelet::engine
