#pragma once

#include <duckdb/main/query_result.hpp>
#include <future>
#include <memory>
#include <optional>
#include <vector>

#include "catalog/catalog.h"
#include "engine/dialect/statement.h"
#include "storage/remote/presumptions.h"

namespace lakelet::engine {

class QueryRunner;
class Workspace;

// The binder asks for one table after another, and in a remote lake each takes round trips. While this lives, all that
// a statement names are being looked up at once, for the thread that made it. It checks no rights, and gives nothing
// that the workspace does not ask for.
class EarlyLookups {
 public:
  EarlyLookups(QueryRunner& runner, duckdb::SQLStatement& statement,
               const std::optional<dialect::QualifiedName>& written = {});
  EarlyLookups(const EarlyLookups&) = delete;
  ~EarlyLookups();

  // Runs the statement in DuckDB. A query that can be repeated starts at once, on the snapshots and cached files that
  // the process has. Its first rows or its error wait until the store has confirmed those, or else it is run again.
  duckdb::unique_ptr<duckdb::QueryResult> run(duckdb::unique_ptr<duckdb::SQLStatement> statement);

  // The catalog's answer, which comes from `otherwise` unless the name's lookup has begun.
  static std::optional<Relation> find(const Workspace& workspace, const TableName& name, const NameLookup& otherwise);

 private:
  struct Lookup {
    TableName name;
    std::shared_future<std::optional<Relation>> expected;
    std::shared_future<std::optional<Relation>> found;
    bool is_taken = false;
  };

  void begin(const TableName& name, bool is_for_write);
  // nullptr if something was wrongly presumed.
  duckdb::unique_ptr<duckdb::QueryResult> run_presuming(duckdb::unique_ptr<duckdb::SQLStatement> query);
  std::optional<Relation> take(Lookup& lookup);
  void stop_presuming();

  QueryRunner& runner_;
  EarlyLookups* outer_;
  std::vector<Lookup> lookups_;
  bool may_presume_ = false;
  std::shared_ptr<remote::Presumptions> presumptions_;  // during the first run
};

}  // namespace lakelet::engine
