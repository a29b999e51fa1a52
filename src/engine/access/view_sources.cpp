#include <duckdb/catalog/catalog_search_path.hpp>

#include "engine/access/guard.h"
#include "engine/dialect/dialects.h"
#include "engine/query_runner.h"
#include "model/error.h"

namespace lakelet::engine::access {
namespace {

constexpr const char* kQueryProperty = "lakelet.view.query";
constexpr const char* kSpaceProperty = "lakelet.view.namespace";
constexpr int kDeepestStack = 16;

// On a connection of its own, where a guard that allows everything notes each table that binding opens.
void add_sources(Database& database, const Properties& view, int depth, std::vector<TableIdentity>& sources) {
  if (depth == kDeepestStack) fail(ErrorKind::kInvalid, "Materialised views read each other");
  QueryRunner runner(borrow(database));
  Guard& guard = Guard::attach(runner.workspace(), [](const auto&, const auto&) { return std::nullopt; });
  guard.begin(std::make_shared<Rights>(Rights{.is_admin = true}), false);
  const auto query = runner.parse_query(dialect::respell_view(view.at(kQueryProperty)));
  const std::string space = view.contains(kSpaceProperty) ? view.at(kSpaceProperty) : kDefaultNamespace;
  runner.with_binder([&](duckdb::Binder& binder) {
    binder.EntryRetriever().SetSearchPath({duckdb::CatalogSearchEntry(database.duckdb_name(""), space)});
    binder.Bind(*query->node);
  });
  for (const TableName& name : guard.opened_names()) {
    const std::shared_ptr<Transaction> table = runner.workspace().open(name);
    sources.push_back(identify(store_of(database), name, *table->log(), table->base().get()));
    const std::shared_ptr<const TableMetadata> metadata = table->base()->metadata();
    if (metadata->properties.contains(kQueryProperty)) add_sources(database, metadata->properties, depth + 1, sources);
  }
}

}  // namespace

TableIdentity identify_with_sources(Database& database, const TableName& name, const TableLog& log,
                                    const Snapshot* snapshot) {
  TableIdentity table = identify(store_of(database), name, log, snapshot);
  const std::shared_ptr<const TableMetadata> metadata = snapshot != nullptr ? snapshot->metadata() : nullptr;
  if (!metadata || !metadata->properties.contains(kQueryProperty)) return table;
  try {
    add_sources(database, metadata->properties, 0, table.sources);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kUnavailable) throw;
    table.has_unknown_sources = true;
  }
  return table;
}

}  // namespace lakelet::engine::access
