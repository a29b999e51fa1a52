#include "server/flight/uploads.h"

#include <arrow/c/abi.h>
#include <arrow/c/bridge.h>
#include <arrow/io/file.h>
#include <arrow/ipc/reader.h>
#include <arrow/ipc/writer.h>
#include <arrow/util/byte_size.h>

#include <thread>

#include "engine/arrow/adapted_types.h"
#include "engine/dialect/lexer.h"
#include "engine/io/temporary_file.h"
#include "model/error.h"
#include "model/text.h"
#include "server/arrow_errors.h"
#include "server/flight/transport.h"

namespace lakelet::server::flight {
namespace {

namespace sql = arrow::flight::sql;
using arrow::flight::FlightMessageReader;
using arrow::flight::ServerCallContext;
using namespace std::chrono_literals;

constexpr const char* kUploadName = "lakelet_upload";
constexpr size_t kMostParameterRows = 1'000'000;

void read_batches(FlightMessageReader& reader, const std::function<void(const arrow::RecordBatch&)>& consume) {
  for (auto chunk = checked(reader.Next()); chunk.data || chunk.app_metadata; chunk = checked(reader.Next())) {
    if (chunk.data) consume(*chunk.data);
  }
}

// The rows wait in a file until they have all come, so that a slow client holds none of the engine's threads.
ArrowSource receive(const ServerCallContext& call, FlightMessageReader& reader, Query& query, int64_t& rows) {
  const int descriptor = engine::open_temporary_file();
  if (descriptor < 0) fail(ErrorKind::kUnavailable, "The server cannot write to its temporary folder.");
  const std::shared_ptr<arrow::io::FileOutputStream> file = checked(arrow::io::FileOutputStream::Open(descriptor));
  const auto writer = checked(arrow::ipc::MakeStreamWriter(file, checked(reader.GetSchema())));
  read_batches(reader, [&](const arrow::RecordBatch& batch) {
    query.run([&] {
      check(batch.ValidateFull());
      check(writer->WriteRecordBatch(batch));
    });
    rows += batch.num_rows();
  });
  check(writer->Close());
  require_whole_upload(call);
  const auto open = [file](ArrowArrayStream* stream) {
    const auto copy = checked(arrow::io::ReadableFile::Open(format_text("/proc/self/fd/{}", file->file_descriptor())));
    check(arrow::ExportRecordBatchReader(checked(arrow::ipc::RecordBatchStreamReader::Open(copy)), stream));
  };
  return {.open = open, .is_repeatable = true};
}

std::vector<std::string> names_in(std::string_view list) {
  std::vector<std::string> names;
  for (size_t start = 0; (start = list.find_first_not_of(", ", start)) != std::string_view::npos;) {
    const size_t end = std::min(list.find(',', start), list.size());
    names.emplace_back(list.substr(start, list.find_last_not_of(' ', end - 1) + 1 - start));
    start = end;
  }
  return names;
}

WriteOptions options_of(const sql::StatementIngest& command) {
  WriteOptions options;
  for (const auto& [name, value] : command.options) {
    if (name == "format") {
      options.format = value;
    } else if (name == "key") {
      options.key = names_in(value);
    } else if (name == "mode" && (value == "append" || value == "upsert")) {
      options.mode = value == "append" ? SaveMode::kAppend : SaveMode::kUpsert;
    } else {
      fail(ErrorKind::kInvalid, "The option {} = '{}' is unknown. The options are format, key, and mode = 'upsert'.",
           name, value);
    }
  }
  return options;
}

bool exists(Service& service, Session& session, const std::string& table) {
  try {
    service.access().describe(session, "SELECT 1 FROM " + table);
  } catch (const Forbidden&) {
    return true;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kNotFound) throw;
    return false;
  }
  return true;
}

// As a write gives them to a table that it creates.
ArrowSource in_microseconds(ArrowSource rows) {
  rows.open = [open = std::move(rows.open)](ArrowArrayStream* stream) {
    open(stream);
    engine::adapt_types(*stream, [](const std::string&) { return false; });
  };
  return rows;
}

HttpError taken(const std::string& name) {
  return {409, format_text("Table {} already exists. Append to it, or replace it.", name), "AlreadyExistsException"};
}

// The write makes the exact checks. This one keeps the rows of a user who cannot pass them off the disk.
void require_some_write(AccessControl& access, const Principal& principal, const sql::StatementIngest& command) {
  const std::string space = command.schema.value_or("");
  TableName name{.space = space.empty() ? kDefaultNamespace : space};
  if (access.allows(principal, Privilege::kCreate, name)) return;
  name.name = command.table;
  if (!access.is_restricted(principal, name)) access.require(principal, Privilege::kInsert, name);
}

std::string replacement(const std::string& table, const WriteOptions& options) {
  std::vector<std::string> key;
  for (const std::string& column : options.key) key.push_back(dialect::quote(column, '`'));
  return format_text("CREATE OR REPLACE TABLE {}{}{} AS SELECT * FROM temp.{}", table,
                     options.format.empty() ? "" : " USING " + dialect::quote(options.format, '`'),
                     key.empty() ? "" : " PRIMARY KEY (" + join(key, ", ") + ")", kUploadName);
}

}  // namespace

void require_whole_upload(const ServerCallContext& call) {
  std::this_thread::sleep_for(100ms);
  if (call.is_cancelled()) fail(ErrorKind::kCancelled, "The client broke off its upload, so nothing was written.");
}

ParameterRows read_parameters(Service& service, FlightMessageReader& reader) {
  ParameterRows rows;
  int64_t bytes = 0;
  read_batches(reader, [&](const arrow::RecordBatch& batch) {
    bytes += arrow::util::TotalBufferSize(batch) + batch.num_rows() * batch.num_columns();
    if (std::cmp_greater(bytes, service.settings().http.largest_body) ||
        std::cmp_greater(batch.num_rows(), kMostParameterRows - rows.size()))
      throw HttpError(413,
                      "The parameters are larger than the server allows. Send fewer at a time, or use bulk ingest.");
    append_parameters(batch, rows);
  });
  return rows;
}

int64_t ingest(Service& service, const ServerCallContext& call, const sql::StatementIngest& command,
               FlightMessageReader& reader) {
  using IfAbsent = sql::TableDefinitionOptionsTableNotExistOption;
  using IfPresent = sql::TableDefinitionOptionsTableExistsOption;
  if (command.temporary || command.transaction_id)
    fail(ErrorKind::kUnsupported, "The server has no temporary tables, and no transactions across calls.");
  const WriteOptions options = options_of(command);
  const sql::TableDefinitionOptions& wanted = command.table_definition_options;
  if (options.mode == SaveMode::kUpsert && wanted.if_exists != IfPresent::kAppend)
    fail(ErrorKind::kInvalid, "An upsert keeps the table's other rows. Ingest with a mode that appends.");
  std::string table = dialect::quote(command.table, '`');
  const bool has_catalog = !command.catalog.value_or("").empty();
  if (const std::string space = command.schema.value_or(""); !space.empty() || has_catalog)
    table = dialect::quote(space.empty() ? kDefaultNamespace : space, '`') + "." + table;
  if (has_catalog) table = dialect::quote(command.catalog.value_or(""), '`') + "." + table;

  require_some_write(service.access(), principal_of(call), command);
  Session session = service.access().connect(principal_of(call));
  Query query(service.queries(), session, [&] { return call.is_cancelled(); });
  int64_t count = 0;
  ArrowSource rows;
  query.wait_for_client([&] { rows = receive(call, reader, query, count); });
  query.run([&] {
    const bool is_there = exists(service, session, table);
    if (!is_there && wanted.if_not_exist != IfAbsent::kCreate)
      fail(ErrorKind::kNotFound, "Table {} does not exist. Ingest with a mode that creates it.", command.table);
    if (wanted.if_exists == IfPresent::kAppend) {
      session.write(table, rows, options);
    } else if (!is_there) {
      // A write by itself would append to a table that another client has created meanwhile.
      session.execute("BEGIN");
      if (!session.write(table, rows, options).action.starts_with("CREATE")) throw taken(command.table);
      session.execute("COMMIT");
    } else if (wanted.if_exists == IfPresent::kReplace) {
      session.register_arrow(kUploadName, in_microseconds(rows));
      session.execute(replacement(table, options));
    } else {
      throw taken(command.table);
    }
  });
  return count;
}

}  // namespace lakelet::server::flight
