#pragma once

#include <future>
#include <optional>
#include <utility>
#include <vector>

#include "catalog/catalog.h"

namespace duckdb {
class SQLStatement;
}

namespace lakelet::engine {

class QueryRunner;
class Workspace;

// The binder asks for one table after another, and in a remote lake each takes several round trips. While this lives,
// all that a query names are being looked up at once, for the thread that made it. It checks no rights, and gives
// nothing that the workspace does not ask for.
class EarlyLookups {
 public:
  EarlyLookups(QueryRunner& runner, duckdb::SQLStatement& statement);
  EarlyLookups(const EarlyLookups&) = delete;
  ~EarlyLookups();

  // The catalog's answer for a name whose lookup has begun, and otherwise an invalid future.
  static std::future<std::optional<Relation>> take(const Workspace& workspace, const TableName& name);

 private:
  const Workspace& workspace_;
  EarlyLookups* outer_;
  std::vector<std::pair<TableName, std::future<std::optional<Relation>>>> lookups_;
};

}  // namespace lakelet::engine
