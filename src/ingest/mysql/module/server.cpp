#include "ingest/mysql/module/server.h"

#include <map>

#include "ingest/mysql/events.h"
#include "model/error.h"
#include "model/text.h"

namespace lakelet::ingest::mysql {
namespace {

std::string status_statement(const Connection& connection) {
  return connection.server_version() >= 80200 ? "SHOW BINARY LOG STATUS" : "SHOW MASTER STATUS";
}

bool lists(const std::string& list, const std::string& name) {
  return ("," + list + ",").find("," + name + ",") != std::string::npos;
}

}  // namespace

void check_log_settings(Connection& connection, const Address& address, const std::vector<std::string>& databases) {
  std::map<std::string, std::string> variables;
  for (const Row& row : connection.query(
           "SHOW GLOBAL VARIABLES WHERE Variable_name IN ('version', 'log_bin', 'binlog_format', 'binlog_row_image', "
           "'binlog_row_value_options')")) {
    variables[row[0]] = row[1];
  }
  if (variables["version"].find("MariaDB") != std::string::npos) {
    fail(ErrorKind::kUnsupported, "{} is MariaDB, whose binary log Lakelet does not read", address.shown);
  }
  std::vector<std::string> changes;
  const auto require = [&](const char* name, const char* wanted) {
    if (variables[name] == wanted) return;
    changes.push_back(format_text("{} is {}: run SET PERSIST {} = '{}', and reconnect the writers", name,
                                  variables[name], name, wanted));
  };
  require("binlog_format", "ROW");
  require("binlog_row_image", "FULL");
  require("binlog_row_value_options", "");
  if (variables["log_bin"] != "ON") {
    changes.emplace_back("log_bin is OFF: start the server with --log-bin");
  } else if (!connection.try_to(status_statement(connection))) {
    changes.emplace_back("the user cannot read the log: GRANT REPLICATION CLIENT, REPLICATION SLAVE ON *.* to it");
  } else {
    const Row status = connection.query(status_statement(connection)).at(0);
    for (const std::string& database : databases) {
      if (status.at(2).empty() ? !lists(status.at(3), database) : lists(status.at(2), database)) continue;
      changes.push_back(format_text("{} is not logged: change binlog-do-db or binlog-ignore-db", database));
    }
  }
  if (!changes.empty()) {
    fail(ErrorKind::kInvalid, "Cannot follow {}, because {}. --snapshot-only copies the tables without that",
         address.shown, join(changes, "; and "));
  }
}

int64_t end_of_log(Connection& connection) {
  const Row status = connection.query(status_statement(connection)).at(0);
  return position_of(status.at(0), std::stoull(status.at(1)));
}

std::vector<LogFile> log_files(Connection& connection) {
  std::vector<LogFile> files;
  for (const Row& row : connection.query("SHOW BINARY LOGS")) {
    files.push_back({.name = row[0], .start = position_of(row[0], 0), .end = position_of(row[0], std::stoull(row[1]))});
  }
  return files;
}

}  // namespace lakelet::ingest::mysql
