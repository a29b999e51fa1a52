#include "engine/upkeep/health.h"

#include <duckdb/parser/keyword_helper.hpp>

#include "engine/commands/listings.h"
#include "engine/dialect/lexer.h"
#include "engine/errors.h"
#include "engine/types.h"
#include "table/health.h"
#include "table/tags.h"

namespace lakelet::engine {
namespace {

using duckdb::LogicalType;
using duckdb::Value;

// OPTIMIZE rewrites a file with more than this share of deleted rows.
constexpr double kShareThatOptimizes = 0.05;

// Backticks enclose a name in either dialect.
std::string spelled(const std::string& part) {
  return duckdb::KeywordHelper::RequiresQuotes(part) ? dialect::quote(part, '`') : part;
}

bool is_writable(const Housekeeper& table) {
  try {
    table.writable_latest();
    return true;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kUnsupported && error.kind() != ErrorKind::kInvalid) throw;
    return false;
  }
}

Listing health_of(Workspace& workspace, const TableName& name) {
  const std::shared_ptr<Transaction> opened = workspace.open(name);
  const Housekeeper table{workspace.database().services(), opened->log(), opened->label(), workspace.user()};
  const SnapshotPtr snapshot = opened->base() ? opened->base() : table.latest();
  const UpkeepPolicy policy = policy_of(*snapshot->metadata());
  const bool takes_actions = is_writable(table);
  Listing listing({{"metric", LogicalType::VARCHAR},
                   {"value", LogicalType::DOUBLE},
                   {"detail", LogicalType::VARCHAR},
                   {"action", LogicalType::VARCHAR}});
  for (const Task task :
       {Task::kCompact, Task::kPurge, Task::kIndex, Task::kCheckpoint, Task::kExpire, Task::kOrphans}) {
    const Value action(statement_for(task, name, *table.log, *snapshot->metadata(), policy));
    for (const Figure& figure : measure(table, *snapshot, policy, task)) {
      listing.add({Value(figure.name), figure.value ? Value::DOUBLE(*figure.value) : Value(),
                   figure.detail.empty() ? Value() : Value(figure.detail),
                   figure.is_due && takes_actions ? action : Value()});
    }
  }
  return listing;
}

Listing tags_of(Workspace& workspace, const TableName& name) {
  const std::shared_ptr<Transaction> table = workspace.open(name);
  Listing listing({{"name", LogicalType::VARCHAR},
                   {"kind", LogicalType::VARCHAR},
                   {"version", LogicalType::BIGINT},
                   {"expires", LogicalType::TIMESTAMP_TZ}});
  if (!table->base()) return listing;
  for (const NamedVersion& named :
       named_versions(*workspace.database().services().store, *table->log(), *table->base())) {
    listing.add({Value(named.name), Value(named.kind), Value::BIGINT(static_cast<int64_t>(named.version)),
                 named.expires ? to_value(*named.expires) : Value()});
  }
  return listing;
}

template <Listing (*List)(Workspace&, const TableName&)>
ast::Table bind(duckdb::ClientContext& context, duckdb::TableFunctionBindInput& input) {
  return called_by_duckdb(
      [&] { return List(Workspace::of(context), listed_table(context, input)).as_table(input.table_function.name); });
}

}  // namespace

void register_upkeep_functions(duckdb::ExtensionLoader& loader) {
  for (const auto& [name, binder] :
       {std::pair{"lake_health", bind<health_of>}, std::pair{"lake_tags", bind<tags_of>}}) {
    duckdb::TableFunction function(name, {LogicalType::VARCHAR}, nullptr);
    function.bind_replace = binder;
    loader.RegisterFunction(function);
  }
}

std::string spelled_name(const TableName& name, const TableLog& log) {
  if (format_of_location_schema(name.space))
    return format_text("{}.{}", log.format_name(), dialect::quote(name.name, '`'));
  return (name.catalog.empty() ? "" : spelled(name.catalog) + ".") + spelled(name.space) + "." + spelled(name.name);
}

std::string statement_for(Task task, const TableName& name, const TableLog& log, const TableMetadata& table,
                          const UpkeepPolicy& policy) {
  const std::string target = spelled_name(name, log);
  const bool optimizes =
      task == Task::kCompact || (task == Task::kPurge && policy.deleted_share > kShareThatOptimizes &&
                                 !table.properties.contains("lakelet.maintain.delete-files"));
  if (optimizes) return "OPTIMIZE " + target;
  const bool vacuums = (task == Task::kExpire || task == Task::kOrphans) && policy.allows(Task::kExpire) &&
                       policy.allows(Task::kOrphans) && table.rules.file_retention >= kShortestSafeRetention;
  if (vacuums) return "VACUUM " + target;
  return format_text("CALL system.maintain({}, '{}')", dialect::quote(target, '\''), name_of(task));
}

}  // namespace lakelet::engine
