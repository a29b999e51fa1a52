#pragma once

#include <chrono>
#include <cstddef>
#include <string>

#include "lakelet/options.h"
#include "server/access/access_control.h"
#include "server/http/listener.h"
#include "server/log.h"
#include "server/queries.h"

namespace lakelet::server {

struct Settings {
  Options lake{};
  AccessSettings access{};
  HttpSettings http{};
  int flight_port = 8182;  // on the host of `http`, and with its certificate; 0 takes a free one
  QueryLimits queries{};
  std::chrono::milliseconds maintenance_interval = std::chrono::minutes(5);  // zero for never
  std::chrono::milliseconds refresh_interval = std::chrono::seconds(10);     // likewise
  std::chrono::milliseconds shutdown_timeout = std::chrono::seconds(5);
  LogLevel log_level = LogLevel::kInfo;
};

}  // namespace lakelet::server
