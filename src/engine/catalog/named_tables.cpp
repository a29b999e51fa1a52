#include "engine/catalog/named_tables.h"

#include <duckdb/catalog/catalog_entry/scalar_function_catalog_entry.hpp>
#include <duckdb/catalog/catalog_search_path.hpp>
#include <duckdb/main/client_data.hpp>
#include <duckdb/main/database_manager.hpp>
#include <duckdb/parser/parsed_expression_iterator.hpp>
#include <duckdb/parser/statement/merge_into_statement.hpp>

#include "engine/workspace.h"

namespace lakelet::engine {
namespace {

using duckdb::ParsedExpressionIterator;
using duckdb::StatementType;
using duckdb::TableReferenceType;

struct Mentions {
  void add_from(duckdb::SQLStatement& statement) {
    if (statement.type == StatementType::SELECT_STATEMENT) add_from(*statement.Cast<duckdb::SelectStatement>().node);
    if (statement.type == StatementType::INSERT_STATEMENT) {
      const auto& insert = statement.Cast<duckdb::InsertStatement>();
      add_local_names(insert.cte_map);
      if (insert.select_statement && !insert.GetValuesList()) add_from(*insert.select_statement->node);
    }
    if (statement.type == StatementType::MERGE_INTO_STATEMENT) {
      auto& merge = statement.Cast<duckdb::MergeIntoStatement>();
      add_local_names(merge.cte_map);
      ParsedExpressionIterator::EnumerateTableRefChildren(
          *merge.source, [&](auto& child) { add_from(*child); }, [&](duckdb::TableRef& table) { add(table); });
    }
  }

  void add_from(duckdb::QueryNode& query) {
    add_local_names(query.cte_map);
    ParsedExpressionIterator::EnumerateQueryNodeChildren(
        query, [&](auto& child) { add_from(*child); }, [&](duckdb::TableRef& table) { add(table); });
  }

  void add_from(duckdb::ParsedExpression& expression) {
    if (expression.GetExpressionClass() == duckdb::ExpressionClass::SUBQUERY)
      add_from(*expression.Cast<duckdb::SubqueryExpression>().subquery->node);
    if (expression.GetExpressionClass() == duckdb::ExpressionClass::FUNCTION) {
      const auto& call = expression.Cast<duckdb::FunctionExpression>();
      functions.insert(call.function_name);
      is_plain = is_plain && call.catalog.empty() && (call.schema.empty() || call.schema == DEFAULT_SCHEMA);
    }
    ParsedExpressionIterator::EnumerateChildren(expression, [&](duckdb::ParsedExpression& child) { add_from(child); });
  }

  void add(duckdb::TableRef& table) {
    if (table.type == TableReferenceType::BASE_TABLE) {
      tables.push_back(&table.Cast<duckdb::BaseTableRef>());
      is_plain = is_plain && !tables.back()->at_clause;
    } else if (table.type == TableReferenceType::SUBQUERY) {
      add_local_names(table.Cast<duckdb::SubqueryRef>().subquery->node->cte_map);
    } else if (table.type != TableReferenceType::JOIN && table.type != TableReferenceType::EMPTY_FROM &&
               table.type != TableReferenceType::EXPRESSION_LIST) {
      is_plain = false;
    }
  }

  void add_local_names(const duckdb::CommonTableExpressionMap& definitions) {
    for (const auto& [name, definition] : definitions.map) local_names.insert(name);
  }

  std::vector<const duckdb::BaseTableRef*> tables;
  duckdb::case_insensitive_set_t local_names;
  duckdb::case_insensitive_set_t functions;
  bool is_plain = true;  // it takes its rows and functions from nowhere else
};

// nullopt unless it is likely to be in the lake's own catalog.
std::optional<TableName> guess_name(duckdb::ClientContext& context, Database& database,
                                    const dialect::QualifiedName& table) {
  const duckdb::CatalogSearchEntry& current = context.client_data->catalog_search_path->GetDefault();
  const std::string& space = table.space;
  if (database.find_catalog(table.catalog.empty() ? duckdb::DatabaseManager::GetDefaultDatabase(context)
                                                  : table.catalog) != "") {
    return std::nullopt;
  }
  if (space.empty()) {
    const duckdb::EntryLookupInfo lookup(duckdb::CatalogType::TABLE_ENTRY, table.name);
    auto& temporary = duckdb::Catalog::GetCatalog(context, TEMP_CATALOG);
    if (temporary.GetEntry(context, DEFAULT_SCHEMA, lookup, duckdb::OnEntryNotFound::RETURN_NULL)) return std::nullopt;
    return TableName{current.schema, table.name};
  }
  if (format_of_location_schema(space) || space == "information_schema" || space == "pg_catalog" ||
      duckdb::DatabaseManager::Get(context).GetDatabase(context, space)) {
    return std::nullopt;
  }
  return TableName{space, table.name};
}

// A user's macro can hide anything.
bool has_no_effect(duckdb::ClientContext& context, const std::string& function) {
  const auto entry_in = [&](const char* catalog) {
    const duckdb::EntryLookupInfo lookup(duckdb::CatalogType::SCALAR_FUNCTION_ENTRY, function);
    return duckdb::Catalog::GetCatalog(context, catalog)
        .GetEntry(context, DEFAULT_SCHEMA, lookup, duckdb::OnEntryNotFound::RETURN_NULL);
  };
  const auto built_in = entry_in(SYSTEM_CATALOG);
  if (!built_in || entry_in(TEMP_CATALOG)) return false;
  return built_in->type != duckdb::CatalogType::SCALAR_FUNCTION_ENTRY ||
         std::ranges::none_of(built_in->Cast<duckdb::ScalarFunctionCatalogEntry>().functions.functions,
                              [](const duckdb::ScalarFunction& overload) {
                                return overload.GetStability() == duckdb::FunctionStability::VOLATILE;
                              });
}

}  // namespace

NamedTables tables_named_in(duckdb::ClientContext& context, Database& database, duckdb::SQLStatement& statement,
                            const std::optional<dialect::QualifiedName>& written) {
  Mentions mentions;
  try {
    mentions.add_from(statement);
  } catch (const duckdb::NotImplementedException&) {  // DuckDB cannot walk every kind of query.
    mentions.is_plain = false;
  }
  NamedTables named{.is_repeatable = statement.type == StatementType::SELECT_STATEMENT && mentions.is_plain};
  if (written) {
    const std::optional<TableName> target = guess_name(context, database, *written);
    if (!target) return {};
    named.names.push_back(*target);
  }
  for (const duckdb::BaseTableRef* table : mentions.tables) {
    const std::optional<TableName> name = guess_name(
        context, database, {.catalog = table->catalog_name, .space = table->schema_name, .name = table->table_name});
    named.is_repeatable = named.is_repeatable && name;
    if (name && !mentions.local_names.contains(table->table_name) && std::ranges::count(named.names, *name) == 0)
      named.names.push_back(*name);
  }
  named.is_repeatable = named.is_repeatable && !named.names.empty() &&
                        std::ranges::all_of(mentions.functions, [&](const std::string& function) {
                          return has_no_effect(context, function);
                        });
  return named;
}

}  // namespace lakelet::engine
