#include "ingest/mysql/module/connection.h"

#include <dlfcn.h>
#include <mysql.h>
// This one needs the other first.
#include <errmsg.h>
#include <mariadb_rpl.h>
#include <mysqld_error.h>

#include <algorithm>
#include <filesystem>

#include "model/error.h"
#include "model/text.h"
#include "storage/certificates.h"

namespace lakelet::ingest::mysql {
namespace {

constexpr unsigned kConnectSeconds = 10;
constexpr unsigned kReadSeconds = 120;
constexpr unsigned kDefaultPort = 3306;

template <typename T>
bool is_among(const T& value, std::initializer_list<T> list) {
  return std::find(list.begin(), list.end(), value) != list.end();
}

ErrorKind kind_of(unsigned code, bool has_tls) {
  constexpr unsigned kSessionKilled = 3169;
  constexpr unsigned kIdleTooLong = 4031;
  if (code == ER_MASTER_FATAL_ERROR_READING_BINLOG) return ErrorKind::kNotFound;
  // The connector gives this code also for a connection that breaks under TLS.
  if (code == CR_SSL_CONNECTION_ERROR && has_tls) return ErrorKind::kUnavailable;
  const bool may_pass = is_among<unsigned>(code, {CR_CONNECTION_ERROR,
                                                  CR_CONN_HOST_ERROR,
                                                  CR_UNKNOWN_HOST,
                                                  CR_SERVER_GONE_ERROR,
                                                  CR_SERVER_LOST,
                                                  CR_SERVER_LOST_EXTENDED,
                                                  CR_SERVER_HANDSHAKE_ERR,
                                                  CR_ERR_NET_READ,
                                                  CR_ERR_NET_WRITE,
                                                  ER_CON_COUNT_ERROR,
                                                  ER_SERVER_SHUTDOWN,
                                                  ER_NO_SUCH_TABLE,
                                                  ER_NET_READ_ERROR,
                                                  ER_NET_READ_INTERRUPTED,
                                                  ER_NET_ERROR_ON_WRITE,
                                                  ER_NET_WRITE_INTERRUPTED,
                                                  ER_TOO_MANY_USER_CONNECTIONS,
                                                  ER_LOCK_WAIT_TIMEOUT,
                                                  ER_LOCK_DEADLOCK,
                                                  ER_QUERY_INTERRUPTED,
                                                  ER_TABLE_DEF_CHANGED,
                                                  kSessionKilled,
                                                  kIdleTooLong});
  return may_pass ? ErrorKind::kUnavailable : ErrorKind::kInvalid;
}

std::string setting(const std::map<std::string, std::string>& settings, const char* name, const char* otherwise = "") {
  const auto found = settings.find(name);
  return found == settings.end() ? otherwise : found->second;
}

std::string tls_mode(const std::map<std::string, std::string>& settings) {
  return to_lower(setting(settings, "ssl-mode", settings.contains("ssl-ca") ? "verify_identity" : "preferred"));
}

// MySQL's default authentication is a plugin of the connector, which an installed Lakelet keeps beside that library.
std::string bundled_plugins() {
  Dl_info library{};
  if (::dladdr(reinterpret_cast<void*>(&mysql_init), &library) == 0) return "";
  const std::filesystem::path folder = std::filesystem::path(library.dli_fname).parent_path() / "mariadb-plugins";
  std::error_code ignored;
  return std::filesystem::exists(folder, ignored) ? folder.string() : "";
}

MYSQL* new_handle() {
  static const std::string kPlugins = bundled_plugins();
  MYSQL* handle = mysql_init(nullptr);
  if (handle == nullptr) throw std::bad_alloc();
  if (!kPlugins.empty()) mysql_options(handle, MYSQL_PLUGIN_DIR, kPlugins.c_str());
  return handle;
}

const char* or_null(const std::string& text) { return text.empty() ? nullptr : text.c_str(); }

}  // namespace

void Connection::check_settings(const Address& address, const std::map<std::string, std::string>& settings) {
  for (const auto& [name, value] : settings) {
    if (is_among<std::string_view>(name, {"user", "password", "socket", "ssl-mode", "ssl-ca", "ssl-cert", "ssl-key"})) {
      continue;
    }
    fail(ErrorKind::kInvalid,
         "{} has the unknown setting {}. It takes table, skip, as_text, user, password, socket, ssl-mode, ssl-ca, "
         "ssl-cert and ssl-key",
         address.shown, name);
  }
  if (!is_among<std::string_view>(tls_mode(settings), {"disabled", "preferred", "required", "verify_identity"})) {
    fail(ErrorKind::kInvalid, "ssl-mode is one of disabled, preferred, required and verify_identity");
  }
}

Connection::Connection(const Address& address, const std::map<std::string, std::string>& settings)
    : shown_(address.shown), connection_(new_handle(), &mysql_close) {
  std::string host = address.hosts;
  std::optional<uint16_t> port = kDefaultPort;
  if (const size_t colon = host.rfind(':'); colon != std::string::npos && !host.ends_with(']')) {
    port = parse_number<uint16_t>(std::string_view(host).substr(colon + 1));
    host.resize(colon);
  }
  if (!port) fail(ErrorKind::kInvalid, "The port of {} is not a number", shown_);
  std::erase_if(host, [](char letter) { return letter == '[' || letter == ']'; });

  MYSQL* connection = connection_.get();
  const std::string socket = setting(settings, "socket");
  const unsigned protocol = socket.empty() ? MYSQL_PROTOCOL_TCP : MYSQL_PROTOCOL_SOCKET;
  const unsigned no_local_files = 0;
  mysql_options(connection, MYSQL_OPT_PROTOCOL, &protocol);
  mysql_options(connection, MYSQL_OPT_LOCAL_INFILE, &no_local_files);
  mysql_options(connection, MYSQL_OPT_CONNECT_TIMEOUT, &kConnectSeconds);
  mysql_options(connection, MYSQL_OPT_READ_TIMEOUT, &kReadSeconds);
  mysql_options(connection, MYSQL_SET_CHARSET_NAME, "utf8mb4");
  configure_tls(settings);
  const std::string user = setting(settings, "user", address.user.c_str());
  const std::string password = setting(settings, "password", address.password.value_or("").c_str());
  if (mysql_real_connect(connection, or_null(host), or_null(user), or_null(password), address.path.c_str(), *port,
                         or_null(socket), 0) == nullptr) {
    // Unless the certificate is checked, a failed handshake is a connection that broke.
    fail(kind_of(mysql_errno(connection), tls_mode(settings) != "verify_identity"), "Cannot connect to {}: {}", shown_,
         mysql_error(connection));
  }
  if (tls_mode(settings) == "required" && mysql_get_ssl_cipher(connection) == nullptr) {
    fail(ErrorKind::kInvalid, "{} offers no TLS, which ssl-mode=required asks for", shown_);
  }
  // The server must wait while a commit keeps this side from reading.
  query(
      "SET NAMES utf8mb4, time_zone = '+00:00', sql_mode = '', autocommit = 1, max_execution_time = 0, "
      "sql_select_limit = 18446744073709551615, net_write_timeout = 3600, wait_timeout = 604800, "
      "cte_max_recursion_depth = 70000");
}

Connection::~Connection() = default;

void Connection::configure_tls(const std::map<std::string, std::string>& settings) {
  MYSQL* connection = connection_.get();
  const std::string mode = tls_mode(settings);
  const auto verifies = static_cast<my_bool>(mode == "verify_identity");
  const auto uses = static_cast<my_bool>(mode != "disabled");
  mysql_options(connection, MYSQL_OPT_SSL_VERIFY_SERVER_CERT, &verifies);
  mysql_options(connection, MYSQL_OPT_SSL_ENFORCE, &uses);
  if (uses == 0) return;
  std::string authority = setting(settings, "ssl-ca");
  if (authority.empty() && verifies != 0) authority = system_certificate_file();
  mysql_options(connection, MYSQL_OPT_SSL_CA, or_null(authority));
  mysql_options(connection, MYSQL_OPT_SSL_CERT, or_null(setting(settings, "ssl-cert")));
  mysql_options(connection, MYSQL_OPT_SSL_KEY, or_null(setting(settings, "ssl-key")));
}

uint64_t Connection::server_version() const { return mysql_get_server_version(connection_.get()); }

uint32_t Connection::id() const { return mysql_thread_id(connection_.get()); }

void Connection::for_each_row(const std::string& sql, const std::function<void(std::span<const Cell>)>& handle) {
  MYSQL* connection = connection_.get();
  if (mysql_real_query(connection, sql.data(), sql.size()) != 0) fail_with_last_error();
  const std::unique_ptr<MYSQL_RES, decltype(&mysql_free_result)> result(mysql_use_result(connection),
                                                                        &mysql_free_result);
  std::vector<Cell> cells(mysql_field_count(connection));
  try {
    while (MYSQL_ROW row = result ? mysql_fetch_row(result.get()) : nullptr) {
      const unsigned long* lengths = mysql_fetch_lengths(result.get());
      for (size_t index = 0; index < cells.size(); ++index) {
        cells[index] = row[index] == nullptr ? Cell{} : Cell::of({row[index], lengths[index]});
      }
      handle(cells);
    }
  } catch (...) {
    // Freeing the result would read the rest of the table.
    mariadb_cancel(connection);
    throw;
  }
  if (mysql_errno(connection) != 0) fail_with_last_error();
}

std::vector<Row> Connection::query(const std::string& sql) {
  std::vector<Row> rows;
  for_each_row(sql, [&](std::span<const Cell> cells) {
    Row& row = rows.emplace_back();
    for (const Cell& cell : cells) row.emplace_back(cell.text);
  });
  return rows;
}

bool Connection::try_to(const std::string& sql) {
  try {
    query(sql);
    return true;
  } catch (const Error&) {
    if (is_among<unsigned>(mysql_errno(connection_.get()), {ER_SPECIFIC_ACCESS_DENIED_ERROR, ER_ACCESS_DENIED_ERROR,
                                                            ER_DBACCESS_DENIED_ERROR, ER_TABLEACCESS_DENIED_ERROR})) {
      return false;
    }
    throw;
  }
}

void Connection::start_log(const std::string& file, uint32_t offset, uint32_t reader_id) {
  const std::unique_ptr<MARIADB_RPL, decltype(&mariadb_rpl_close)> request(mariadb_rpl_init(connection_.get()),
                                                                           &mariadb_rpl_close);
  if (!request) fail_with_last_error();
  mariadb_rpl_optionsv(request.get(), MARIADB_RPL_FILENAME, file.c_str(), file.size());
  mariadb_rpl_optionsv(request.get(), MARIADB_RPL_START, static_cast<unsigned long>(offset));
  mariadb_rpl_optionsv(request.get(), MARIADB_RPL_SERVER_ID, reader_id);
  if (mariadb_rpl_open(request.get()) != 0) fail_with_last_error();
}

// The connector's own parser is not used: it knows few of MySQL's events.
std::string_view Connection::next_event() {
  const unsigned long size = mysql_net_read_packet(connection_.get());
  if (size == packet_error) fail_with_last_error();
  const auto* packet = reinterpret_cast<const char*>(connection_->net.read_pos);
  if (size == 0 || packet[0] != 0) fail(ErrorKind::kUnavailable, "{} has ended the stream", shown_);
  return {packet + 1, size - 1};
}

void Connection::fail_with_last_error() const {
  fail(kind_of(mysql_errno(connection_.get()), true), "{}: {}", shown_, mysql_error(connection_.get()));
}

std::string text_literal(std::string_view bytes, std::string_view character_set) {
  std::string literal = format_text("_{} X'", character_set);
  for (const char byte : bytes) literal += format_text("{:02x}", static_cast<uint8_t>(byte));
  return literal + "'";
}

}  // namespace lakelet::ingest::mysql
