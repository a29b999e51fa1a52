#include "server/flight/catalog_calls.h"

#include <arrow/array.h>
#include <arrow/array/builder_binary.h>
#include <arrow/config.h>
#include <arrow/flight/sql/column_metadata.h>
#include <arrow/ipc/writer.h>

#include "engine/dialect/lexer.h"
#include "model/format_text.h"
#include "server/arrow_errors.h"
#include "server/flight/run.h"
#include "server/flight/transport.h"

namespace lakelet::server::flight {
namespace {

namespace sql = arrow::flight::sql;

// By JDBC's numbers.
constexpr std::string_view kTypes = R"sql(
SELECT type_name, data_type, data_type AS sql_data_type, column_size, 1 AS nullable, 3 AS searchable,
  data_type = 12 AS case_sensitive, data_type = 3 AS fixed_prec_scale
FROM (VALUES ('BOOLEAN', -7, 1), ('TINYINT', -6, 3), ('BIGINT', -5, 19), ('BLOB', -3, NULL),
  ('DECIMAL', 3, 38), ('INTEGER', 4, 10), ('SMALLINT', 5, 5), ('FLOAT', 7, 7), ('DOUBLE', 8, 15), ('VARCHAR', 12, NULL),
  ('DATE', 91, 10), ('TIME', 92, 15), ('TIMESTAMP', 93, 26), ('TIMESTAMP WITH TIME ZONE', 93, 32))
  t(type_name, data_type, column_size)
WHERE $1::INT IS NULL OR data_type = $1)sql";

Parameter or_null(const std::optional<std::string>& text) { return text ? Parameter(*text) : Parameter(); }

// $1 is the lake's catalog, and $2 the one that is asked for. Tools that know of no catalogs ask for "".
std::string in_catalog(std::string_view column) {
  return format_text("{0} = $1 AND coalesce($2::VARCHAR, '') IN ('', {0})", column);
}

std::string like(Service& service, std::string_view column, int parameter) {
  const char* backslash = service.settings().lake.dialect == SqlDialect::kSpark ? R"('\\')" : R"('\')";
  return format_text("({} LIKE ${}::VARCHAR ESCAPE {}) IS NOT FALSE", column, parameter, backslash);
}

}  // namespace

CatalogCalls::CatalogCalls(Service& service) : service_(service) {
  using Options = sql::SqlInfoOptions;
  const auto time_limit =
      static_cast<int32_t>(std::min<int64_t>(service.settings().queries.longest_time.count(), INT32_MAX));
  const std::pair<int32_t, sql::SqlInfoResult> facts[] = {
      {Options::FLIGHT_SQL_SERVER_NAME, std::string("Lakelet")},
      {Options::FLIGHT_SQL_SERVER_VERSION, std::string(version())},
      {Options::FLIGHT_SQL_SERVER_ARROW_VERSION, arrow::GetBuildInfo().version_string},
      {Options::FLIGHT_SQL_SERVER_READ_ONLY, service.settings().lake.read_only},
      {Options::FLIGHT_SQL_SERVER_SQL, true},
      {Options::FLIGHT_SQL_SERVER_SUBSTRAIT, false},
      {Options::FLIGHT_SQL_SERVER_TRANSACTION, int32_t{Options::SQL_SUPPORTED_TRANSACTION_NONE}},
      {Options::FLIGHT_SQL_SERVER_CANCEL, true},
      {Options::FLIGHT_SQL_SERVER_BULK_INGESTION, true},
      {Options::FLIGHT_SQL_SERVER_INGEST_TRANSACTIONS_SUPPORTED, false},
      {Options::FLIGHT_SQL_SERVER_STATEMENT_TIMEOUT, time_limit},
      {Options::SQL_DDL_CATALOG, false},
      {Options::SQL_DDL_SCHEMA, true},
      {Options::SQL_DDL_TABLE, true},
      {Options::SQL_IDENTIFIER_CASE, int32_t{Options::SQL_CASE_SENSITIVITY_CASE_INSENSITIVE}},
      {Options::SQL_QUOTED_IDENTIFIER_CASE, int32_t{Options::SQL_CASE_SENSITIVITY_CASE_INSENSITIVE}},
      {Options::SQL_IDENTIFIER_QUOTE_CHAR,
       std::string(service.settings().lake.dialect == SqlDialect::kSpark ? "`" : "\"")},
      {Options::SQL_SEARCH_STRING_ESCAPE, std::string("\\")},
      {Options::SQL_EXTRA_NAME_CHARACTERS, std::string()},
      {Options::SQL_SCHEMA_TERM, std::string("namespace")},
      {Options::SQL_CATALOG_TERM, std::string("catalog")},
      {Options::SQL_PROCEDURE_TERM, std::string("procedure")},
      {Options::SQL_CATALOG_AT_START, true},
      {Options::SQL_SUPPORTS_COLUMN_ALIASING, true},
      {Options::SQL_NULL_PLUS_NULL_IS_NULL, true},
      {Options::SQL_TRANSACTIONS_SUPPORTED, false},
      {Options::SQL_BATCH_UPDATES_SUPPORTED, true},
      {Options::SQL_KEYWORDS, std::vector<std::string>{"OPTIMIZE", "QUALIFY", "RESTORE", "TBLPROPERTIES", "VACUUM"}},
  };
  for (const auto& [id, fact] : facts) RegisterSqlInfo(id, fact);
}

CatalogCalls::Info CatalogCalls::info_of(const arrow::Schema& schema, const Descriptor& request, std::string ticket) {
  const arrow::flight::FlightEndpoint endpoint(arrow::flight::Ticket(std::move(ticket)), {}, std::nullopt, "");
  ARROW_ASSIGN_OR_RAISE(auto info, arrow::flight::FlightInfo::Make(schema, request, {endpoint}, -1, -1, true));
  return std::make_unique<arrow::flight::FlightInfo>(std::move(info));
}

CatalogCalls::Stream CatalogCalls::stream_of(const std::shared_ptr<arrow::Schema>& schema,
                                             arrow::RecordBatchVector batches) {
  ARROW_ASSIGN_OR_RAISE(const auto reader, arrow::RecordBatchReader::Make(std::move(batches), schema));
  return std::make_unique<arrow::flight::RecordBatchStream>(reader);
}

arrow::RecordBatchVector CatalogCalls::ask(const Call& call, const std::shared_ptr<arrow::Schema>& schema,
                                           std::string query, std::vector<Parameter> values) {
  const IsGone is_gone = [&] { return call.is_cancelled(); };
  Run run(service_, principal_of(call), {{std::move(query), std::move(values)}});
  run.open(is_gone);
  arrow::RecordBatchVector batches;
  while (const std::shared_ptr<arrow::RecordBatch> rows = run.next(is_gone)) {
    arrow::ArrayVector columns;
    for (const auto& field : schema->fields()) {
      const std::shared_ptr<arrow::Array> given = rows->GetColumnByName(field->name());
      columns.push_back(given ? given : checked(arrow::MakeArrayOfNull(field->type(), rows->num_rows())));
    }
    batches.push_back(arrow::RecordBatch::Make(schema, rows->num_rows(), std::move(columns)));
    check(batches.back()->Validate());
  }
  return batches;
}

CatalogCalls::Stream CatalogCalls::answer(const Call& call, const std::shared_ptr<arrow::Schema>& schema,
                                          std::string query, std::vector<Parameter> values) try {
  return stream_of(schema, ask(call, schema, std::move(query), std::move(values)));
} catch (const std::exception&) {
  return current_status();
}

CatalogCalls::Stream CatalogCalls::DoGetCatalogs(const Call& call) {
  return answer(call, Schemas::GetCatalogsSchema(), "SELECT $1 AS catalog_name",
                {service_.settings().lake.catalog_name});
}

CatalogCalls::Stream CatalogCalls::DoGetDbSchemas(const Call& call, const sql::GetDbSchemas& command) {
  return answer(
      call, Schemas::GetDbSchemasSchema(),
      format_text("SELECT catalog_name, schema_name AS db_schema_name FROM information_schema.schemata "
                  "WHERE {} AND {} ORDER BY 2",
                  in_catalog("catalog_name"), like(service_, "schema_name", 3)),
      {service_.settings().lake.catalog_name, or_null(command.catalog), or_null(command.db_schema_filter_pattern)});
}

CatalogCalls::Info CatalogCalls::GetFlightInfoTables(const Call& /*call*/, const sql::GetTables& command,
                                                     const Descriptor& request) {
  return info_of(command.include_schema ? *Schemas::GetTablesSchemaWithIncludedSchema() : *Schemas::GetTablesSchema(),
                 request, request.cmd);
}

// One that the caller cannot read has no columns.
std::shared_ptr<arrow::Array> CatalogCalls::schemas_of(const Call& call, const arrow::RecordBatch& tables) {
  Session session = service_.access().connect(principal_of(call));
  arrow::BinaryBuilder schemas;
  for (int64_t row = 0; row < tables.num_rows(); ++row) {
    const auto name = [&](int column) {
      return dialect::quote(dynamic_cast<const arrow::StringArray&>(*tables.column(column)).GetView(row), '`');
    };
    std::shared_ptr<arrow::Schema> schema = arrow::schema(arrow::FieldVector{});
    try {
      Result described =
          service_.access().describe(session, format_text("SELECT * FROM {}.{}.{}", name(0), name(1), name(2)));
      schema = schema_of(described);
      for (int i = 0; i < schema->num_fields(); ++i) {
        const auto facts = sql::ColumnMetadata::Builder().TypeName(described.columns().at(i).type).Build();
        schema = checked(schema->SetField(i, schema->field(i)->WithMergedMetadata(facts.metadata_map())));
      }
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::kUnavailable) throw;
    }
    check(schemas.Append(std::string_view(*checked(arrow::ipc::SerializeSchema(*schema)))));
  }
  return checked(schemas.Finish());
}

CatalogCalls::Stream CatalogCalls::DoGetTables(const Call& call, const sql::GetTables& command) try {
  const auto wants = [&](const char* type) {
    return command.table_types.empty() || std::ranges::count(command.table_types, type) > 0;
  };
  arrow::RecordBatchVector tables =
      ask(call, Schemas::GetTablesSchema(),
          format_text("SELECT table_catalog AS catalog_name, table_schema AS db_schema_name, table_name, "
                      "if(table_type = 'VIEW', 'VIEW', 'TABLE') AS table_type FROM information_schema.tables t "
                      "WHERE {} AND {} AND {} AND if(t.table_type = 'VIEW', $5, $6) ORDER BY 2, 3",
                      in_catalog("table_catalog"), like(service_, "table_schema", 3), like(service_, "table_name", 4)),
          {service_.settings().lake.catalog_name, or_null(command.catalog), or_null(command.db_schema_filter_pattern),
           or_null(command.table_name_filter_pattern), wants("VIEW"), wants("TABLE") || wants("BASE TABLE")});
  if (!command.include_schema) return stream_of(Schemas::GetTablesSchema(), std::move(tables));
  const std::shared_ptr<arrow::Schema>& schema = Schemas::GetTablesSchemaWithIncludedSchema();
  for (std::shared_ptr<arrow::RecordBatch>& batch : tables)
    batch = checked(batch->AddColumn(batch->num_columns(), schema->fields().back(), schemas_of(call, *batch)));
  return stream_of(schema, std::move(tables));
} catch (const std::exception&) {
  return current_status();
}

CatalogCalls::Stream CatalogCalls::DoGetTableTypes(const Call& call) {
  return answer(call, Schemas::GetTableTypesSchema(), "SELECT * FROM (VALUES ('TABLE'), ('VIEW')) t(table_type)");
}

CatalogCalls::Stream CatalogCalls::DoGetPrimaryKeys(const Call& call, const sql::GetPrimaryKeys& command) {
  const sql::TableRef& table = command.table_ref;
  return answer(
      call, Schemas::GetPrimaryKeysSchema(),
      format_text("SELECT table_catalog AS catalog_name, table_schema AS db_schema_name, table_name, column_name, "
                  "constraint_name AS key_name, CAST(ordinal_position AS INT) AS key_sequence "
                  "FROM information_schema.key_column_usage "
                  "WHERE {} AND coalesce($3::VARCHAR, '') IN ('', table_schema) AND table_name = $4 ORDER BY 2, 6",
                  in_catalog("table_catalog")),
      {service_.settings().lake.catalog_name, or_null(table.catalog), or_null(table.db_schema), table.table});
}

CatalogCalls::Stream CatalogCalls::DoGetXdbcTypeInfo(const Call& call, const sql::GetXdbcTypeInfo& command) {
  return answer(call, Schemas::GetXdbcTypeInfoSchema(), std::string(kTypes),
                {command.data_type ? Parameter(int64_t{*command.data_type}) : Parameter()});
}

}  // namespace lakelet::server::flight
