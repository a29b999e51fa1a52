#include "ingest/postgresql/module/connection.h"

#include <libpq-fe.h>
#include <poll.h>

#include <chrono>

#include "ingest/postgresql/types.h"
#include "model/error.h"

namespace lakelet::ingest::postgresql {
namespace {

using Clock = std::chrono::steady_clock;
using Result = std::unique_ptr<PGresult, decltype(&PQclear)>;

constexpr int kWaitMillis = 50;
constexpr std::chrono::seconds kConnectTime{30};
constexpr std::chrono::seconds kFinishTime{2};

std::string first_line(std::string_view text) { return std::string(text.substr(0, text.find('\n'))); }

// By SQLSTATE: a lost connection, a deadlock, a lack of resources, an operator's doing, a slot or lock that is in use,
// and a table or column that went away a moment ago.
bool may_pass(std::string_view state) {
  if (state == "53400") return false;  // a configured limit
  for (const std::string_view start : {"08", "40", "53", "57", "55006", "55P03", "42P01", "42703"}) {
    if (state.starts_with(start)) return true;
  }
  return false;
}

// libpq gives the SQLSTATE of a failed start only within its verbose message: bad credentials, no such database, a lack
// of rights, or a bad option.
bool is_refusal(std::string_view message) {
  for (const std::string_view state : {" 28000: ", " 28P01: ", " 3D000: ", " 42501: ", " 42704: ", " 22023: "}) {
    if (message.find(state) != std::string_view::npos) return true;
  }
  return false;
}

}  // namespace

Connection::Connection(const Address& address, const std::map<std::string, std::string>& settings, Purpose purpose,
                       std::function<void()> waiting)
    : shown_(address.shown),
      waiting_(std::move(waiting)),
      connection_(nullptr, &PQfinish),
      message_(nullptr, &PQfreemem) {
  std::vector<const char*> keywords;
  std::vector<const char*> values;
  const auto set = [&](const char* keyword, const char* value) {
    keywords.push_back(keyword);
    values.push_back(value);
  };
  // A later setting wins, and an empty one is ignored. Only the first dbname is read as a URI.
  const std::string hosts = "postgresql://" + address.hosts;
  set("dbname", hosts.c_str());
  set("dbname", address.path.c_str());
  set("user", address.user.c_str());
  if (address.password) set("password", address.password->c_str());
  set("keepalives_idle", "10");
  set("keepalives_interval", "5");
  set("tcp_user_timeout", "30000");
  set("fallback_application_name", "lakelet");
  for (const auto& [keyword, value] : settings) set(keyword.c_str(), value.c_str());
  set("client_encoding", "UTF8");
  set("replication", purpose == Purpose::kReplication ? "database" : "false");
  set(nullptr, nullptr);
  open(keywords, values);

  // With row_security off, a policy that would hide rows is an error.
  query(std::string(kOutputSettings) +
        "SET row_security = off; SET standard_conforming_strings = on; SET jit = off;"
        "SELECT set_config(name, '0', false) FROM pg_settings WHERE name IN ('statement_timeout', 'lock_timeout',"
        " 'transaction_timeout', 'idle_session_timeout', 'idle_in_transaction_session_timeout')");
}

Connection::~Connection() = default;

void Connection::open(const std::vector<const char*>& keywords, const std::vector<const char*>& values) {
  connection_.reset(PQconnectStartParams(keywords.data(), values.data(), 1));
  PGconn* connection = connection_.get();
  PQsetErrorVerbosity(connection, PQERRORS_VERBOSE);
  PQsetNoticeProcessor(connection, [](void* /*context*/, const char* /*notice*/) {}, nullptr);
  const bool has_started = PQstatus(connection) != CONNECTION_BAD;
  const Clock::time_point deadline = Clock::now() + kConnectTime;
  PostgresPollingStatusType step = has_started ? PGRES_POLLING_WRITING : PGRES_POLLING_FAILED;
  while (step == PGRES_POLLING_READING || step == PGRES_POLLING_WRITING) {
    if (await(step == PGRES_POLLING_READING ? POLLIN : POLLOUT)) {
      step = PQconnectPoll(connection);
    } else if (Clock::now() > deadline) {
      fail(ErrorKind::kUnavailable, "Cannot connect to {}: it does not answer", shown_);
    }
  }
  if (step == PGRES_POLLING_OK) return;
  const std::string cause = PQerrorMessage(connection);
  const bool is_final = is_refusal(cause) || PQconnectionNeedsPassword(connection) != 0 ||
                        (!has_started && PQpingParams(keywords.data(), values.data(), 1) == PQPING_NO_ATTEMPT);
  fail(is_final ? ErrorKind::kInvalid : ErrorKind::kUnavailable, "Cannot connect to {}: {}", shown_, first_line(cause));
}

bool Connection::knows_setting(const std::string& name) {
  const std::unique_ptr<PQconninfoOption, decltype(&PQconninfoFree)> options(PQconninfoParse("", nullptr),
                                                                             &PQconninfoFree);
  for (const PQconninfoOption* option = options.get(); option != nullptr && option->keyword != nullptr; ++option) {
    if (name == option->keyword) return true;
  }
  return false;
}

int Connection::server_version() const { return PQserverVersion(connection_.get()); }

bool Connection::await(short events) {
  pollfd socket{.fd = PQsocket(connection_.get()), .events = events, .revents = 0};
  if (socket.fd < 0 || ::poll(&socket, 1, kWaitMillis) > 0) return true;
  waiting_();
  return false;
}

void Connection::read_more() {
  if (await(POLLIN) && PQconsumeInput(connection_.get()) == 0) fail_with(nullptr);
}

std::vector<Row> Connection::results() {
  std::vector<Row> rows;
  Result failed(nullptr, &PQclear);
  while (true) {
    while (!failed && PQisBusy(connection_.get()) != 0) read_more();
    Result result(PQgetResult(connection_.get()), &PQclear);
    if (!result) break;
    const ExecStatusType status = PQresultStatus(result.get());
    if (status == PGRES_COPY_OUT || status == PGRES_COPY_BOTH) break;
    if (status == PGRES_COPY_IN) fail(ErrorKind::kUnavailable, "{} has ended the stream", shown_);
    if (status != PGRES_COMMAND_OK && status != PGRES_TUPLES_OK) {
      if (!failed) failed = std::move(result);
      continue;
    }
    rows.clear();
    for (int index = 0; index < PQntuples(result.get()); ++index) {
      Row& row = rows.emplace_back();
      for (int column = 0; column < PQnfields(result.get()); ++column) {
        row.emplace_back(PQgetvalue(result.get(), index, column));
      }
    }
  }
  if (failed) fail_with(failed.get());
  return rows;
}

std::vector<Row> Connection::query(const std::string& sql, const std::vector<std::string>& parameters) {
  std::vector<const char*> values;
  for (const std::string& parameter : parameters) values.push_back(parameter.c_str());
  const int is_sent = values.empty()
                          ? PQsendQuery(connection_.get(), sql.c_str())
                          : PQsendQueryParams(connection_.get(), sql.c_str(), static_cast<int>(values.size()), nullptr,
                                              values.data(), nullptr, nullptr, 0);
  if (is_sent == 0) fail_with(nullptr);
  return results();
}

void Connection::start_copy(const std::string& sql) { query(sql); }

std::span<char> Connection::receive() {
  static char nothing = 0;
  char* bytes = nullptr;
  const int size = PQgetCopyData(connection_.get(), &bytes, 1);
  message_.reset(bytes);
  if (size > 0) return {bytes, static_cast<size_t>(size)};
  if (size == -2) fail_with(nullptr);
  if (size == -1) {
    results();
    return {};
  }
  read_more();
  return {&nothing, 0};
}

// A failure shows at the next receive().
void Connection::send(std::string_view message) {
  if (PQputCopyData(connection_.get(), message.data(), static_cast<int>(message.size())) == 1) {
    PQflush(connection_.get());
  }
}

// Closing a socket with unread input resets it, and the server might then never see the last acknowledgement.
void Connection::finish_stream() {
  waiting_ = [] {};
  if (PQputCopyEnd(connection_.get(), nullptr) != 1) return;
  try {
    for (const Clock::time_point deadline = Clock::now() + kFinishTime; Clock::now() < deadline;) {
      if (receive().data() == nullptr) return;
    }
  } catch (const Error&) {
    // The next run acknowledges again.
  }
}

void Connection::fail_with(const pg_result* result) const {
  const char* state = PQresultErrorField(result, PG_DIAG_SQLSTATE);
  const char* message = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
  const char* hint = PQresultErrorField(result, PG_DIAG_MESSAGE_HINT);
  fail(state == nullptr || may_pass(state) ? ErrorKind::kUnavailable : ErrorKind::kInvalid, "{}: {}{}{}", shown_,
       first_line(message == nullptr ? PQerrorMessage(connection_.get()) : message), hint == nullptr ? "" : ". ",
       hint == nullptr ? "" : first_line(hint));
}

}  // namespace lakelet::ingest::postgresql
