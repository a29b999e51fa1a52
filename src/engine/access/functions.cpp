#include "engine/access/functions.h"

#include <duckdb/catalog/catalog_entry/aggregate_function_catalog_entry.hpp>
#include <duckdb/catalog/catalog_entry/scalar_function_catalog_entry.hpp>
#include <duckdb/catalog/catalog_entry/scalar_macro_catalog_entry.hpp>
#include <duckdb/catalog/catalog_entry/table_function_catalog_entry.hpp>
#include <duckdb/catalog/catalog_entry/view_catalog_entry.hpp>
#include <duckdb/function/scalar_macro_function.hpp>
#include <duckdb/main/extension_helper.hpp>

#include "engine/access/restricted_scan.h"
#include "engine/errors.h"
#include "model/text.h"

namespace lakelet::engine::access {
namespace {

using duckdb::CatalogType;
using duckdb::ClientContext;
using duckdb::LogicalType;
using duckdb::Value;
using BindData = duckdb::unique_ptr<duckdb::FunctionData>;

constexpr const char* kUserFunction = "lakelet_user";

constexpr std::string_view kSafeTableFunctions[] = {
    // They make rows of their arguments, or describe the dialect.
    "generate_series", "json_each", "json_tree", "range", "repeat", "repeat_row", "unnest", "duckdb_functions",
    "duckdb_keywords", "duckdb_types", "icu_calendar_names", "pg_timezone_names", "pragma_collations", "pragma_version",
    // They list the catalog as the session sees it, for information_schema and DESCRIBE.
    "duckdb_columns", "duckdb_constraints", "duckdb_databases", "duckdb_dependencies", "duckdb_indexes",
    "duckdb_schemas", "duckdb_sequences", "duckdb_tables", "duckdb_views", "pragma_show", "pragma_table_info",
    // They ask the guard.
    "lake_files", "lake_health", "lake_history", "lake_positions", "lake_tags", "table_changes",
    // They serve only what the statement itself has prepared.
    "lakelet_arrow", "lakelet_prepared_scan", "lakelet_write"};

// Besides the pure ones. Spark's are registered later, and are pure too.
constexpr std::string_view kSafeScalarFunctions[] = {
    // They read the clock, random numbers or the session's own state.
    "current_connection_id", "current_database", "current_date", "current_query", "current_query_id", "current_schema",
    "current_schemas", "current_transaction_id", "error", "gen_random_uuid", "get_current_time",
    "get_current_timestamp", "in_search_path", "now", "random", "setseed", "today", "transaction_timestamp",
    "txid_current", "uuid", "uuidv4", "uuidv7",
    // Lakelet's own queries call them.
    "lakelet_assign", "lakelet_average", "lakelet_average_of_small", "lakelet_computed", "lakelet_next_identity"};

// DuckDB calls them consistent, though one binds a query and the other reads settings.
constexpr std::string_view kImpureFunctions[] = {"current_setting", "json_serialize_plan"};

[[noreturn]] void refuse(ClientContext& context, const std::string& what) {
  try {
    if (Guard* guard = Guard::of(context)) guard->refuse_remotely(what);
    fail(ErrorKind::kInvalid, "Permission denied: {} is not allowed in the server. Use the command line", what);
  } catch (const Error& error) {
    throw_to_duckdb(error);
  }
}

void disable(duckdb::TableFunction& function) {
  // DuckDB looks for one before it binds.
  if (function.in_out_function == nullptr) function.function = [](ClientContext&, auto&, duckdb::DataChunk&) {};
  function.bind_replace = nullptr;
  function.bind_operator = nullptr;
  function.bind = [](ClientContext& context, duckdb::TableFunctionBindInput& input, auto&, auto&) -> BindData {
    refuse(context, "the function " + input.table_function.name);
  };
}

void disable(duckdb::ScalarFunction& function) {
  function.bind_extended = nullptr;
  function.SetBindExpressionCallback(nullptr);
  function.bind = [](ClientContext& context, duckdb::ScalarFunction& bound, auto&) -> BindData {
    refuse(context, "the function " + bound.name);
  };
}

void disable(duckdb::AggregateFunction& function) {
  function.bind = [](ClientContext& context, duckdb::AggregateFunction& bound, auto&) -> BindData {
    refuse(context, "the function " + bound.name);
  };
}

duckdb::SchemaCatalogEntry& system_schema(duckdb::DatabaseInstance& database) {
  return duckdb::Catalog::GetSystemCatalog(database).GetSchema(
      duckdb::CatalogTransaction::GetSystemTransaction(database), DEFAULT_SCHEMA);
}

// Spark's current_timezone() needs that one.
void keep_to_time_zone(duckdb::ScalarFunction& current_setting) {
  static const duckdb::bind_scalar_function_t kBind = current_setting.bind;
  current_setting.bind = [](ClientContext& context, duckdb::ScalarFunction& bound, Filters& arguments) {
    if (!equals_ignoring_case(arguments.at(0)->ToString(), "'TimeZone'")) refuse(context, "reading a setting");
    return kBind(context, bound, arguments);
  };
}

// Otherwise DuckDB would go on to look for a file of this name, and say whether there is one.
ast::Table refuse_files(ClientContext& context, duckdb::ReplacementScanInput& input,
                        duckdb::optional_ptr<duckdb::ReplacementScanData> /*data*/) {
  if (duckdb::ExtensionHelper::IsFullPath(input.table_name) || input.schema_name.ends_with("://"))
    refuse(context, "reading a file");
  if (input.schema_name.empty()) return nullptr;
  throw duckdb::CatalogException("Table %s does not exist. SHOW TABLES lists those that do",
                                 duckdb::ReplacementScan::GetFullPath(input));
}

struct ReportData final : duckdb::TableFunctionData {
  Report report;
};

struct ReportState final : duckdb::GlobalTableFunctionState {
  Report::Reader read;
  std::vector<Report::Row> rows;
  size_t next = 0;
};

BindData bind_report(ClientContext& context, duckdb::TableFunctionBindInput& input, duckdb::vector<LogicalType>& types,
                     duckdb::vector<std::string>& names) {
  return called_by_duckdb([&]() -> BindData {
    const std::string& function = input.table_function.name;
    Guard* guard = Guard::of(context);
    if (guard == nullptr) fail(ErrorKind::kInvalid, "{} is only for the statements of the server's users", function);
    std::optional<Report> report = guard->reports()(function, guard->rights());
    if (!report) {
      guard->require_admin(function);
      fail(ErrorKind::kInvalid, "{} can be read only by a statement itself", function);
    }
    for (const auto& [name, type] : report.value().columns) {
      names.push_back(name);
      types.emplace_back(type == Report::Type::kText   ? LogicalType::VARCHAR
                         : type == Report::Type::kTime ? LogicalType::TIMESTAMP_TZ
                                                       : LogicalType::BIGINT);
    }
    auto data = duckdb::make_uniq<ReportData>();
    data->report = std::move(*report);
    return data;
  });
}

Value value_of(const std::string& text, Report::Type type) {
  if (text.empty()) return Value();
  if (type == Report::Type::kText) return Value(text);
  const int64_t number = std::stoll(text);
  return type == Report::Type::kTime ? Value::TIMESTAMPTZ(duckdb::timestamp_tz_t(number)) : Value::BIGINT(number);
}

void read_report(ClientContext& /*context*/, duckdb::TableFunctionInput& input, duckdb::DataChunk& output) {
  const Report& report = input.bind_data->Cast<ReportData>().report;
  auto& state = input.global_state->Cast<ReportState>();
  if (state.next == state.rows.size()) {
    called_by_duckdb([&] {
      if (!state.read) state.read = report.open();
      state.rows = state.read();
    });
    state.next = 0;
  }
  const size_t count = std::min<size_t>(state.rows.size() - state.next, STANDARD_VECTOR_SIZE);
  for (size_t row = 0; row < count; ++row, ++state.next) {
    for (size_t i = 0; i < report.columns.size(); ++i)
      output.SetValue(i, row, value_of(state.rows[state.next][i], report.columns[i].second));
  }
  output.SetCardinality(count);
}

void register_reports(duckdb::ExtensionLoader& loader) {
  for (const char* name : kReportFunctions) {
    duckdb::TableFunction function(name, {}, read_report, bind_report);
    function.init_global = [](auto&, auto&) -> duckdb::unique_ptr<duckdb::GlobalTableFunctionState> {
      return duckdb::make_uniq<ReportState>();
    };
    loader.RegisterFunction(function);
  }
}

void register_user(duckdb::ExtensionLoader& loader) {
  duckdb::ScalarFunction function(kUserFunction, {}, LogicalType::VARCHAR,
                                  [](duckdb::DataChunk&, duckdb::ExpressionState& state, duckdb::Vector& result) {
                                    result.Reference(Value(Workspace::of(state.GetContext()).user()));
                                  });
  function.SetStability(duckdb::FunctionStability::CONSISTENT_WITHIN_QUERY);
  loader.RegisterFunction(function);
}

void make_macros_name_the_user(ClientContext& context) {
  duckdb::SchemaCatalogEntry& schema = duckdb::Catalog::GetSystemCatalog(context).GetSchema(context, DEFAULT_SCHEMA);
  for (const char* name : {"current_user", "session_user", "current_role"}) {
    auto macro = schema.GetEntry(schema.GetCatalogTransaction(context), CatalogType::MACRO_ENTRY, name);
    auto& body = macro->Cast<duckdb::ScalarMacroCatalogEntry>().macros.at(0)->Cast<duckdb::ScalarMacroFunction>();
    body.expression = ast::call(kUserFunction);
  }
}

// information_schema.columns binds every view whose columns are not known yet, and these call what will be refused.
void learn_columns_of_views(ClientContext& context) {
  for (const auto& [space, name] : {std::pair{DEFAULT_SCHEMA, "duckdb_logs"}, std::pair{"pg_catalog", "pg_settings"},
                                    std::pair{"pg_catalog", "pg_prepared_statements"}}) {
    duckdb::Catalog::GetEntry<duckdb::ViewCatalogEntry>(context, SYSTEM_CATALOG, space, name).BindView(context);
  }
}

}  // namespace

std::set<std::string> pure_functions(duckdb::DatabaseInstance& database) {
  const auto is_consistent = [](const duckdb::ScalarFunction& function) {
    return function.GetStability() == duckdb::FunctionStability::CONSISTENT;
  };
  std::set<std::string> names;
  system_schema(database).Scan(CatalogType::SCALAR_FUNCTION_ENTRY, [&](duckdb::CatalogEntry& entry) {
    if (entry.type == CatalogType::AGGREGATE_FUNCTION_ENTRY ||
        (entry.type == CatalogType::SCALAR_FUNCTION_ENTRY && std::ranges::count(kImpureFunctions, entry.name) == 0 &&
         std::ranges::all_of(entry.Cast<duckdb::ScalarFunctionCatalogEntry>().functions.functions, is_consistent)))
      names.insert(entry.name);
  });
  return names;
}

void confine_functions(duckdb::ExtensionLoader& loader, const std::set<std::string>& pure) {
  duckdb::DatabaseInstance& database = loader.GetDatabaseInstance();
  // DuckDB makes its own macros and views at their first use, for which it needs a connection.
  const duckdb::Connection connection(database);
  connection.context->RunFunctionInTransaction([&] {
    learn_columns_of_views(*connection.context);
    make_macros_name_the_user(*connection.context);
  });
  duckdb::SchemaCatalogEntry& schema = system_schema(database);
  schema.Scan(CatalogType::TABLE_FUNCTION_ENTRY, [](duckdb::CatalogEntry& entry) {
    if (entry.type != CatalogType::TABLE_FUNCTION_ENTRY || std::ranges::count(kSafeTableFunctions, entry.name) > 0)
      return;
    for (auto& function : entry.Cast<duckdb::TableFunctionCatalogEntry>().functions.functions) disable(function);
  });
  schema.Scan(CatalogType::SCALAR_FUNCTION_ENTRY, [&](duckdb::CatalogEntry& entry) {
    if (pure.contains(entry.name) || std::ranges::count(kSafeScalarFunctions, entry.name) > 0) return;
    if (entry.type == CatalogType::AGGREGATE_FUNCTION_ENTRY) {
      for (auto& function : entry.Cast<duckdb::AggregateFunctionCatalogEntry>().functions.functions) disable(function);
    }
    if (entry.type != CatalogType::SCALAR_FUNCTION_ENTRY) return;
    for (auto& function : entry.Cast<duckdb::ScalarFunctionCatalogEntry>().functions.functions)
      entry.name == "current_setting" ? keep_to_time_zone(function) : disable(function);
  });
  duckdb::DBConfig::GetConfig(database).replacement_scans.emplace_back(refuse_files);

  register_restricted_scan(loader);
  register_reports(loader);
  register_user(loader);
}

}  // namespace lakelet::engine::access
