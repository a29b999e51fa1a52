#pragma once

#include <arrow/flight/sql/server.h>

#include "server/service.h"

namespace lakelet::server::flight {

// The calls by which tools browse. They ask information_schema as the caller, and so show only what that may see.
class CatalogCalls : public arrow::flight::sql::FlightSqlServerBase {
 public:
  using Call = arrow::flight::ServerCallContext;
  using Descriptor = arrow::flight::FlightDescriptor;
  using Info = arrow::Result<std::unique_ptr<arrow::flight::FlightInfo>>;
  using Stream = arrow::Result<std::unique_ptr<arrow::flight::FlightDataStream>>;

  explicit CatalogCalls(Service& service);

  Info GetFlightInfoCatalogs(const Call& /*call*/, const Descriptor& request) override {
    return info_of(*Schemas::GetCatalogsSchema(), request, request.cmd);
  }
  Info GetFlightInfoSchemas(const Call& /*call*/, const arrow::flight::sql::GetDbSchemas& /*command*/,
                            const Descriptor& request) override {
    return info_of(*Schemas::GetDbSchemasSchema(), request, request.cmd);
  }
  Info GetFlightInfoTableTypes(const Call& /*call*/, const Descriptor& request) override {
    return info_of(*Schemas::GetTableTypesSchema(), request, request.cmd);
  }
  Info GetFlightInfoPrimaryKeys(const Call& /*call*/, const arrow::flight::sql::GetPrimaryKeys& /*command*/,
                                const Descriptor& request) override {
    return info_of(*Schemas::GetPrimaryKeysSchema(), request, request.cmd);
  }
  Info GetFlightInfoXdbcTypeInfo(const Call& /*call*/, const arrow::flight::sql::GetXdbcTypeInfo& /*command*/,
                                 const Descriptor& request) override {
    return info_of(*Schemas::GetXdbcTypeInfoSchema(), request, request.cmd);
  }
  Info GetFlightInfoExportedKeys(const Call& /*call*/, const arrow::flight::sql::GetExportedKeys& /*command*/,
                                 const Descriptor& request) override {
    return info_of(*Schemas::GetExportedKeysSchema(), request, request.cmd);
  }
  Info GetFlightInfoImportedKeys(const Call& /*call*/, const arrow::flight::sql::GetImportedKeys& /*command*/,
                                 const Descriptor& request) override {
    return info_of(*Schemas::GetImportedKeysSchema(), request, request.cmd);
  }
  Info GetFlightInfoCrossReference(const Call& /*call*/, const arrow::flight::sql::GetCrossReference& /*command*/,
                                   const Descriptor& request) override {
    return info_of(*Schemas::GetCrossReferenceSchema(), request, request.cmd);
  }
  Info GetFlightInfoTables(const Call& call, const arrow::flight::sql::GetTables& command,
                           const Descriptor& request) override;

  Stream DoGetCatalogs(const Call& call) override;
  Stream DoGetDbSchemas(const Call& call, const arrow::flight::sql::GetDbSchemas& command) override;
  Stream DoGetTables(const Call& call, const arrow::flight::sql::GetTables& command) override;
  Stream DoGetTableTypes(const Call& call) override;
  Stream DoGetPrimaryKeys(const Call& call, const arrow::flight::sql::GetPrimaryKeys& command) override;
  Stream DoGetXdbcTypeInfo(const Call& call, const arrow::flight::sql::GetXdbcTypeInfo& command) override;
  // No format has foreign keys.
  Stream DoGetExportedKeys(const Call& /*call*/, const arrow::flight::sql::GetExportedKeys& /*command*/) override {
    return stream_of(Schemas::GetExportedKeysSchema(), {});
  }
  Stream DoGetImportedKeys(const Call& /*call*/, const arrow::flight::sql::GetImportedKeys& /*command*/) override {
    return stream_of(Schemas::GetImportedKeysSchema(), {});
  }
  Stream DoGetCrossReference(const Call& /*call*/, const arrow::flight::sql::GetCrossReference& /*command*/) override {
    return stream_of(Schemas::GetCrossReferenceSchema(), {});
  }

 protected:
  // With one endpoint, which is this server.
  static Info info_of(const arrow::Schema& schema, const Descriptor& request, std::string ticket);
  static Stream stream_of(const std::shared_ptr<arrow::Schema>& schema, arrow::RecordBatchVector batches);

  Service& service() { return service_; }

 private:
  using Schemas = arrow::flight::sql::SqlSchema;

  // The columns of `schema` that the query lacks are NULL.
  arrow::RecordBatchVector ask(const Call& call, const std::shared_ptr<arrow::Schema>& schema, std::string query,
                               std::vector<Parameter> values = {});
  Stream answer(const Call& call, const std::shared_ptr<arrow::Schema>& schema, std::string query,
                std::vector<Parameter> values = {});
  std::shared_ptr<arrow::Array> schemas_of(const Call& call, const arrow::RecordBatch& tables);

  Service& service_;
};

}  // namespace lakelet::server::flight
