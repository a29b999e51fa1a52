#include "engine/access/view_sources.h"

#include "engine/errors.h"
#include "engine/views/progress.h"

namespace lakelet::engine::access {
namespace {

using views::Definition;

constexpr int kDeepestStack = 16;

// Names can have passed to other tables since the view's last refresh, and plain views can have been replaced.
void require_rows_of_query(Transaction& view, const views::QueryShape& shape) {
  const views::Progress progress(view);
  if (!progress.has_same_query(shape) || progress.was_written()) fail(ErrorKind::kNotFound, "It needs a refresh");
  for (size_t i = 0; i < shape.sources.size(); ++i) {
    if (!progress.is_at(i, *shape.sources[i].table)) progress.position_in(i, *shape.sources[i].table);
  }
}

// On a connection of its own, where a guard that allows everything notes each table that binding opens.
void add_sources(Database& database, const TableName& name, const Snapshot& version, int depth,
                 std::vector<TableIdentity>& sources) {
  if (depth == kDeepestStack) fail(ErrorKind::kInvalid, "Materialised views read each other");
  QueryRunner runner(borrow(database));
  Transaction view(database.services(), runner.workspace().open(name)->log(), {std::shared_ptr<void>(), &version},
                   name.to_string(), "");
  Guard& guard = Guard::attach(runner.workspace(), [](const auto&, const auto&) { return std::nullopt; });
  guard.begin(std::make_shared<Rights>(Rights{.is_admin = true}), false);
  const Definition definition = Definition::of(view);
  const views::TimeZoneScope zone(runner, definition.time_zone);
  require_rows_of_query(view, views::ViewQuery(runner, name, definition).shape());
  for (const TableName& source : guard.opened_names()) {
    const std::shared_ptr<Transaction> table = runner.workspace().open(source);
    sources.push_back(identify(store_of(database), source, *table->log(), table->base().get()));
    if (Definition::is_in(*table->base()->metadata()))
      add_sources(database, source, *table->base(), depth + 1, sources);
  }
}

}  // namespace

TableIdentity identify_with_sources(Database& database, const TableName& name, const TableLog& log,
                                    const Snapshot* snapshot) {
  TableIdentity table = identify(store_of(database), name, log, snapshot);
  if (snapshot == nullptr || !Definition::is_in(*snapshot->metadata())) return table;
  try {
    calling_duckdb([&] { add_sources(database, name, *snapshot, 0, table.sources); });
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kUnavailable) throw;
    table.has_unknown_sources = true;
  }
  return table;
}

void require_open_sources(Guard& guard, const ScanPlan& plan) {
  if (!guard.rights().has_restrictions()) return;
  const TableSource& source = plan.source();
  TableIdentity table = guard.identity_of(*source.log);
  // Other versions may have had other sources, and Iceberg keeps no record of them.
  if (Definition::is_in(*plan.table()) && source.snapshot != plan.workspace().open(table.name)->view())
    table.has_unknown_sources = true;
  if (!guard.rights().is_restricted_by_source(table)) return;
  guard.refuse(format_text(
      "Permission denied: materialised view {} may hold rows or values that user {} cannot see in its sources. An "
      "admin can give the view a policy of its own",
      table.name.to_string(), guard.rights().user));
}

}  // namespace lakelet::engine::access
