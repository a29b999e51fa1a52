#include "engine/catalog/early_lookups.h"

#include <duckdb/catalog/catalog_search_path.hpp>
#include <duckdb/main/client_data.hpp>
#include <duckdb/main/database_manager.hpp>
#include <duckdb/parser/parsed_expression_iterator.hpp>
#include <duckdb/storage/object_cache.hpp>

#include "catalog/directory/directory_catalog.h"
#include "engine/query_runner.h"
#include "engine/workspace.h"
#include "model/text.h"
#include "storage/location.h"

namespace lakelet::engine {
namespace {

using duckdb::ParsedExpressionIterator;

constexpr size_t kMostLookups = 32;

thread_local EarlyLookups* innermost = nullptr;

// What a name stood for the last time.
struct LastLog final : duckdb::ObjectCacheEntry {
  // NOLINTNEXTLINE(readability-identifier-naming): DuckDB calls it
  static std::string ObjectType() { return "lakelet_last_log"; }
  std::string GetObjectType() override { return ObjectType(); }
  duckdb::optional_idx GetEstimatedCacheMemory() const override { return 256; }

  std::weak_ptr<TableLog> log;
};

// A wrong guess only wastes a lookup.
struct NamedTables {
  void add_from(duckdb::QueryNode& query) {
    add_local_names(query);
    ParsedExpressionIterator::EnumerateQueryNodeChildren(
        query, [&](auto& child) { add_from(*child); },
        [&](duckdb::TableRef& table) {
          if (table.type == duckdb::TableReferenceType::BASE_TABLE)
            tables.push_back(&table.Cast<duckdb::BaseTableRef>());
          if (table.type == duckdb::TableReferenceType::SUBQUERY)
            add_local_names(*table.Cast<duckdb::SubqueryRef>().subquery->node);
        });
  }

  void add_from(duckdb::ParsedExpression& expression) {
    if (expression.GetExpressionClass() == duckdb::ExpressionClass::SUBQUERY)
      add_from(*expression.Cast<duckdb::SubqueryExpression>().subquery->node);
    ParsedExpressionIterator::EnumerateChildren(expression, [&](duckdb::ParsedExpression& child) { add_from(child); });
  }

  void add_local_names(const duckdb::QueryNode& query) {
    for (const auto& [name, definition] : query.cte_map.map) local_names.insert(name);
  }

  std::vector<const duckdb::BaseTableRef*> tables;
  duckdb::case_insensitive_set_t local_names;
};

// nullopt unless it is likely to be in the lake's own catalog.
std::optional<TableName> guess_name(duckdb::ClientContext& context, Database& database,
                                    const duckdb::BaseTableRef& table) {
  const duckdb::CatalogSearchEntry& current = context.client_data->catalog_search_path->GetDefault();
  const std::string& space = table.schema_name;
  if (database.find_catalog(table.catalog_name.empty() ? duckdb::DatabaseManager::GetDefaultDatabase(context)
                                                       : table.catalog_name) != "") {
    return std::nullopt;
  }
  if (space.empty()) {
    const duckdb::EntryLookupInfo lookup(duckdb::CatalogType::TABLE_ENTRY, table.table_name);
    auto& temporary = duckdb::Catalog::GetCatalog(context, TEMP_CATALOG);
    if (temporary.GetEntry(context, DEFAULT_SCHEMA, lookup, duckdb::OnEntryNotFound::RETURN_NULL)) return std::nullopt;
    return TableName{current.schema, table.table_name};
  }
  if (format_of_location_schema(space) || space == "information_schema" || space == "pg_catalog" ||
      duckdb::DatabaseManager::Get(context).GetDatabase(context, space)) {
    return std::nullopt;
  }
  return TableName{space, table.table_name};
}

SnapshotPtr latest_or_null(const std::shared_ptr<TableLog>& log) {
  try {
    return log->latest();
  } catch (const Error&) {
    return nullptr;  // Whoever opens the table asks again, and hears why.
  }
}

// A name mostly keeps its table, so that is refreshed while the catalog is asked.
std::optional<Relation> look_up(Catalog& catalog, duckdb::ObjectCache& memory, const TableName& name) {
  const std::string key = LastLog::ObjectType() + '\0' + name.space + '\0' + name.name;
  const auto last = memory.Get<LastLog>(key);
  const std::shared_ptr<TableLog> expected = last ? last->log.lock() : nullptr;
  std::future<SnapshotPtr> refreshed;
  if (expected) refreshed = std::async(std::launch::async, latest_or_null, expected);
  std::optional<Relation> relation = catalog.find(name);
  const auto found = duckdb::make_shared_ptr<LastLog>();
  if (relation && relation->log && !relation->damage) {
    found->log = relation->log;
    const SnapshotPtr snapshot = relation->log == expected ? refreshed.get() : latest_or_null(relation->log);
    if (snapshot) relation->snapshot = [snapshot] { return SnapshotPtr(snapshot); };
  }
  memory.Put(key, found);
  return relation;
}

}  // namespace

// The other catalogs pin all the tables of a transaction to one instant, and a transaction may know its tables already.
EarlyLookups::EarlyLookups(QueryRunner& runner, duckdb::SQLStatement& statement)
    : workspace_(runner.workspace()), outer_(innermost) {
  Database& database = runner.workspace().database();
  if (statement.type == duckdb::StatementType::SELECT_STATEMENT && is_remote(database.lake()) &&
      !workspace_.is_explicit() && is_directory_catalog(*database.catalog(""))) {
    NamedTables named;
    try {
      named.add_from(*statement.Cast<duckdb::SelectStatement>().node);
    } catch (const duckdb::NotImplementedException&) {  // DuckDB cannot walk every kind of query.
    }
    runner.with_binder([&](duckdb::Binder& /*binder*/) {
      for (const duckdb::BaseTableRef* table : named.tables) {
        if (lookups_.size() == kMostLookups || named.local_names.contains(table->table_name)) continue;
        const std::optional<TableName> name = guess_name(runner.context(), database, *table);
        if (!name || std::ranges::any_of(lookups_, [&](const auto& known) { return known.first == *name; })) continue;
        lookups_.emplace_back(*name, std::async(std::launch::async, [&database, wanted = *name] {
          return look_up(*database.catalog(""), database.duckdb().instance->GetObjectCache(), wanted);
        }));
      }
    });
  }
  innermost = this;
}

EarlyLookups::~EarlyLookups() { innermost = outer_; }

std::future<std::optional<Relation>> EarlyLookups::take(const Workspace& workspace, const TableName& name) {
  if (innermost == nullptr || &innermost->workspace_ != &workspace) return {};
  for (auto& [begun, answer] : innermost->lookups_) {
    if (begun == name) return std::move(answer);
  }
  return {};
}

}  // namespace lakelet::engine
