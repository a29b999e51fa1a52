#include "server/flight/flight_server.h"

#include <arrow/type.h>

#include "engine/parameter_types.h"
#include "server/arrow_errors.h"
#include "server/flight/catalog_calls.h"
#include "server/flight/handles.h"
#include "server/flight/run.h"
#include "server/flight/transport.h"
#include "server/flight/uploads.h"

namespace lakelet::server {
namespace {

namespace sql = arrow::flight::sql;
using arrow::flight::FlightMessageReader;
using arrow::flight::SchemaResult;
using flight::BoundStatement;
using flight::principal_of;
using flight::Run;

constexpr std::chrono::hours kPreparedLifetime{1};
// The handle of every result without columns. Clients seldom fetch those, so nothing is kept for them.
constexpr const char* kNoResult = "none";

struct Prepared {
  std::string text;
  std::shared_ptr<arrow::Schema> columns;
  std::mutex mutex;
  flight::ParameterRows bound;
};

flight::IsGone is_gone(const arrow::flight::ServerCallContext& call) {
  return [&call] { return call.is_cancelled(); };
}

class RunReader final : public arrow::RecordBatchReader {
 public:
  RunReader(std::shared_ptr<Run> run, flight::IsGone is_gone, std::function<void()> at_end)
      : run_(std::move(run)), is_gone_(std::move(is_gone)), at_end_(std::move(at_end)) {}
  RunReader(const RunReader&) = delete;
  RunReader& operator=(const RunReader&) = delete;
  ~RunReader() override { at_end_(); }

  std::shared_ptr<arrow::Schema> schema() const override { return run_->schema(); }
  arrow::Status ReadNext(std::shared_ptr<arrow::RecordBatch>* batch) override try {
    *batch = run_->next(is_gone_);
    return arrow::Status::OK();
  } catch (const std::exception&) {
    return flight::current_status();
  }

 private:
  std::shared_ptr<Run> run_;
  flight::IsGone is_gone_;
  std::function<void()> at_end_;
};

}  // namespace

class FlightServer::Endpoint final : public flight::CatalogCalls {
 public:
  explicit Endpoint(Service& service)
      : CatalogCalls(service),
        runs_("result", service.settings().queries.longest_time, [](Run& run) { return run.abandon(); }),
        prepared_("prepared statement", kPreparedLifetime, [](Prepared&) { return true; }) {}

  Info GetFlightInfoStatement(const Call& call, const sql::StatementQuery& command,
                              const Descriptor& request) override {
    return answer<Info>(call, [&] { return start(call, request, bind(command.query, {})); });
  }

  Info GetFlightInfoPreparedStatement(const Call& call, const sql::PreparedStatementQuery& command,
                                      const Descriptor& request) override {
    return answer<Info>(call, [&] {
      const std::shared_ptr<Prepared> prepared =
          prepared_.find(principal_of(call).name, command.prepared_statement_handle);
      std::unique_lock lock(prepared->mutex);
      std::vector<BoundStatement> statements = bind(prepared->text, prepared->bound);
      const bool has_rows_of_many = prepared->bound.size() > 1 && prepared->columns->num_fields() > 0;
      lock.unlock();
      if (has_rows_of_many) fail(ErrorKind::kUnsupported, "A query takes one row of parameters at a time.");
      return start(call, request, std::move(statements));
    });
  }

  Stream DoGetStatement(const Call& call, const sql::StatementQueryTicket& ticket) override {
    if (ticket.statement_handle == kNoResult) return stream_of(arrow::schema(arrow::FieldVector{}), {});
    return answer<Stream>(call, [&] {
      const std::string& user = principal_of(call).name;
      std::shared_ptr<Run> run = runs_.find(user, ticket.statement_handle);
      if (!run->claim()) fail(ErrorKind::kInvalid, "The result is being read already. Send the statement again.");
      const auto at_end = [this, user, handle = ticket.statement_handle] { runs_.take(user, handle); };
      return std::make_unique<arrow::flight::RecordBatchStream>(
          std::make_shared<RunReader>(std::move(run), is_gone(call), at_end));
    });
  }

  arrow::Result<std::unique_ptr<SchemaResult>> GetSchemaStatement(const Call& call, const sql::StatementQuery& command,
                                                                  const Descriptor& /*request*/) override {
    return answer<arrow::Result<std::unique_ptr<SchemaResult>>>(
        call, [&] { return SchemaResult::Make(*describe(call, command.query).dataset_schema); });
  }

  arrow::Result<std::unique_ptr<SchemaResult>> GetSchemaPreparedStatement(const Call& call,
                                                                          const sql::PreparedStatementQuery& command,
                                                                          const Descriptor& /*request*/) override {
    return answer<arrow::Result<std::unique_ptr<SchemaResult>>>(call, [&] {
      return SchemaResult::Make(*prepared_.find(principal_of(call).name, command.prepared_statement_handle)->columns);
    });
  }

  arrow::Result<sql::ActionCreatePreparedStatementResult> CreatePreparedStatement(
      const Call& call, const sql::ActionCreatePreparedStatementRequest& request) override {
    return answer<arrow::Result<sql::ActionCreatePreparedStatementResult>>(call, [&] {
      sql::ActionCreatePreparedStatementResult described = describe(call, request.query);
      auto prepared = std::make_shared<Prepared>();
      prepared->text = request.query;
      prepared->columns = described.dataset_schema;
      described.prepared_statement_handle = prepared_.add(principal_of(call).name, std::move(prepared));
      return described;
    });
  }

  arrow::Status ClosePreparedStatement(const Call& call,
                                       const sql::ActionClosePreparedStatementRequest& request) override {
    prepared_.take(principal_of(call).name, request.prepared_statement_handle);
    return arrow::Status::OK();
  }

  arrow::Status DoPutPreparedStatementQuery(const Call& call, const sql::PreparedStatementQuery& command,
                                            FlightMessageReader* reader,
                                            arrow::flight::FlightMetadataWriter* /*writer*/) override {
    return answer<arrow::Status>(call, [&] {
      const std::shared_ptr<Prepared> prepared =
          prepared_.find(principal_of(call).name, command.prepared_statement_handle);
      flight::ParameterRows rows = flight::read_parameters(service(), *reader);
      // One row is the common case, and nothing runs until the client asks for it.
      if (rows.size() > 1) flight::require_whole_upload(call);
      const std::scoped_lock lock(prepared->mutex);
      prepared->bound = std::move(rows);
      return arrow::Status::OK();
    });
  }

  arrow::Result<int64_t> DoPutCommandStatementUpdate(const Call& call, const sql::StatementUpdate& command) override {
    return answer<arrow::Result<int64_t>>(
        call, [&] { return Run(service(), principal_of(call), bind(command.query, {})).update(is_gone(call)); });
  }

  arrow::Result<int64_t> DoPutPreparedStatementUpdate(const Call& call, const sql::PreparedStatementUpdate& command,
                                                      FlightMessageReader* reader) override {
    return answer<arrow::Result<int64_t>>(call, [&] {
      const std::shared_ptr<Prepared> prepared =
          prepared_.find(principal_of(call).name, command.prepared_statement_handle);
      flight::ParameterRows rows = flight::read_parameters(service(), *reader);
      // For a statement without parameters, a client may send no schema at all.
      const auto schema = reader->GetSchema();
      const bool has_no_rows = rows.empty() && schema.ok() && (*schema)->num_fields() > 0;
      if (!rows.empty() && !rows[0].empty()) flight::require_whole_upload(call);
      return has_no_rows
                 ? 0
                 : Run(service(), principal_of(call), bind(prepared->text, std::move(rows))).update(is_gone(call));
    });
  }

  arrow::Result<int64_t> DoPutCommandStatementIngest(const Call& call, const sql::StatementIngest& command,
                                                     FlightMessageReader* reader) override {
    return answer<arrow::Result<int64_t>>(call, [&] { return flight::ingest(service(), call, command, *reader); });
  }

  arrow::Result<arrow::flight::CancelFlightInfoResult> CancelFlightInfo(
      const Call& call, const arrow::flight::CancelFlightInfoRequest& request) override {
    using arrow::flight::CancelStatus;
    CancelStatus status = CancelStatus::kNotCancellable;
    for (const arrow::flight::FlightEndpoint& endpoint : request.info->endpoints()) {
      const auto ticket = sql::StatementQueryTicket::Deserialize(endpoint.ticket.ticket);
      if (const auto run = ticket.ok() ? runs_.take(principal_of(call).name, ticket->statement_handle) : nullptr) {
        const bool has_ended = run->abandon();
        if (!run->has_run()) status = has_ended ? CancelStatus::kCancelled : CancelStatus::kCancelling;
      }
    }
    return arrow::flight::CancelFlightInfoResult(status);
  }

  // A session holds nothing, but drivers close it.
  arrow::Result<arrow::flight::CloseSessionResult> CloseSession(
      const Call& /*call*/, const arrow::flight::CloseSessionRequest& /*request*/) override {
    return arrow::flight::CloseSessionResult(arrow::flight::CloseSessionStatus::kClosed);
  }

 private:
  template <typename Answer>
  Answer answer(const Call& call, const std::function<Answer()>& body) try {
    return body();
  } catch (const std::exception& cause) {
    // The sessions record the statements that reach them.
    if (const int status = current_http_error().status(); status == 413 || status == 429) {
      service().access().record(principal_of(call),
                                {.action = "flight", .outcome = AuditEvent::Outcome::kRefused, .detail = cause.what()});
    }
    return flight::current_status();
  }

  std::vector<BoundStatement> bind(const std::string& text, flight::ParameterRows rows) {
    const std::vector<ScriptStatement> script = split_script(text, service().settings().lake.dialect);
    if (script.empty()) fail(ErrorKind::kInvalid, "There is no statement.");
    if (!rows.empty() && !rows[0].empty()) {
      if (script.size() > 1)
        fail(ErrorKind::kInvalid, "Several statements cannot share parameters. Send them one by one.");
      return flight::for_each_row(std::string(script[0].text), std::move(rows));
    }
    std::vector<BoundStatement> statements;
    for (const ScriptStatement& statement : script) statements.push_back({.text = std::string(statement.text)});
    return statements;
  }

  Info start(const Call& call, const Descriptor& request, std::vector<BoundStatement> statements) {
    const auto run = std::make_shared<Run>(service(), principal_of(call), std::move(statements));
    // A user with too many open results is refused before anything commits.
    const std::string& user = principal_of(call).name;
    const std::string handle = runs_.add(user, run);
    const auto close = [&](void*) { runs_.take(user, handle); };
    std::unique_ptr<void, decltype(close)> closing(this, close);
    const std::shared_ptr<arrow::Schema> schema = run->open(is_gone(call));
    if (schema->num_fields() == 0)
      return info_of(*schema, request, checked(sql::CreateStatementQueryTicket(kNoResult)));
    std::ignore = closing.release();
    return info_of(*schema, request, checked(sql::CreateStatementQueryTicket(handle)));
  }

  sql::ActionCreatePreparedStatementResult describe(const Call& call, const std::string& text) {
    sql::ActionCreatePreparedStatementResult described{.dataset_schema = arrow::schema(arrow::FieldVector{}),
                                                       .parameter_schema = arrow::schema(arrow::FieldVector{})};
    const std::vector<BoundStatement> statements = bind(text, {});
    // Later statements may need what earlier ones make.
    if (statements.size() > 1) return described;
    const std::string& statement = statements[0].text;
    AccessControl& access = service().access();
    Session session = access.connect(principal_of(call));
    Query(service().queries(), session, is_gone(call)).run([&] {
      const std::vector<std::string> types =
          engine::parameter_types(session, statement, access.count_parameters(session, statement));
      described.parameter_schema = flight::parameter_schema(types);
      try {
        Result columns = access.describe(session, statement);
        described.dataset_schema = flight::schema_of(columns);
      } catch (const Error& error) {
        // Its columns depend on its parameters' values.
        if (types.empty() || error.kind() != ErrorKind::kInvalid || current_http_error().status() != 400) throw;
      }
    });
    return described;
  }

  flight::Handles<Run> runs_;
  flight::Handles<Prepared> prepared_;
};

FlightServer::FlightServer(Service& service) : endpoint_(std::make_unique<Endpoint>(service)) {
  if (const arrow::Status status = endpoint_->Init(flight::server_options(service)); !status.ok()) {
    fail(ErrorKind::kUnavailable, "Cannot listen for Flight SQL on port {}: {}. Choose another with --flight-port",
         service.settings().flight_port, status.message());
  }
}

FlightServer::~FlightServer() { close({}); }

std::string FlightServer::url() const { return endpoint_->location().ToString(); }

void FlightServer::close(std::chrono::milliseconds time) {
  const std::chrono::system_clock::time_point deadline = std::chrono::system_clock::now() + time;
  std::ignore = endpoint_->Shutdown(&deadline);
}

}  // namespace lakelet::server
