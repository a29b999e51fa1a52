#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/connection.h"
#include "model/change.h"
#include "model/column_view.h"

namespace duckdb {
class ExtensionLoader;
}

// What ingestion needs of a session beyond SQL. It needs none of DuckDB's headers.
namespace lakelet::engine {

// While it lives, the session's statements read these rows as kTable. Both arguments outlive it.
class StagedRows {
 public:
  static constexpr std::string_view kTable = "lakelet_staged_rows()";

  StagedRows(Connection& connection, const Schema& schema, const RowBatch& rows);
  StagedRows(const StagedRows&) = delete;
  StagedRows& operator=(const StagedRows&) = delete;
  ~StagedRows();

  struct State;

 private:
  std::shared_ptr<State> state_;
};

void register_staged_rows(duckdb::ExtensionLoader& loader);

// A table as the session's transaction sees it.
struct TableState {
  std::string space{};                              // as SQL spells it; empty for a table by location
  std::shared_ptr<const TableMetadata> metadata{};  // nullptr if there is no table
  std::optional<Version> version{};
  ApplicationPositions positions{};
  bool is_remote = false;
  bool calls_for_compaction = false;  // the next commit does
};

TableState state_of(Connection& connection, std::string_view table);

// When the session's last commit landed, in microseconds from 1970. COMMIT returns only after what follows it.
int64_t last_commit_micros(Connection& connection);

// For each of the rows, whether it breaks the constraint.
std::vector<bool> rows_that_break(Connection& connection, const Schema& schema, const RowBatch& rows,
                                  const CheckConstraint& check);

// The columns of a query's result.
Schema columns_of(Connection& connection, std::string_view query);

// Runs an ALTER TABLE that edits only metadata. False if that is refused, which leaves an open transaction usable.
bool try_to_alter(Connection& connection, std::string_view statement);

}  // namespace lakelet::engine
