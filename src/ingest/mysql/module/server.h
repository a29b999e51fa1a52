#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "ingest/mysql/module/connection.h"

// What a server says of its binary log.
namespace lakelet::ingest::mysql {

struct LogFile {
  std::string name{};
  int64_t start = 0;  // as positions
  int64_t end = 0;
};

// Refuses, with what to change, a server or a user whose log would not give every changed row of these databases.
void check_log_settings(Connection& connection, const Address& address, const std::vector<std::string>& databases);

int64_t end_of_log(Connection& connection);
std::vector<LogFile> log_files(Connection& connection);

}  // namespace lakelet::ingest::mysql
