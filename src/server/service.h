#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <string_view>

#include "lakelet/lakelet.h"
#include "server/access/access_control.h"
#include "server/http/router.h"
#include "server/log.h"
#include "server/metrics.h"
#include "server/queries.h"
#include "server/settings.h"

namespace lakelet::server {

// What all of the server's endpoints share. Thread-safe, once the routes are added.
class Service {
 public:
  explicit Service(Settings settings);

  const Settings& settings() const { return settings_; }
  // Do not keep it: after an internal error has invalidated DuckDB's instance, this gives another. Its sessions obey no
  // grants, so a client's statements go through access().connect().
  Lake lake();
  AccessControl& access() { return *access_; }
  Queries& queries() { return queries_; }
  Metrics& metrics() { return metrics_; }
  Log& log() { return log_; }

  // A route for clients with a valid bearer token. See Router::add, which is for those that need none.
  void route(std::string_view method, std::string_view pattern,
             std::function<Response(Request&, const Principal&)> handler);
  Router& router() { return router_; }
  // Routes the request, and counts and logs it. An error becomes a response.
  Response answer(Request& request);

  // Runs `work`, and records its outcome in the audit trail, with `object` as it is by then.
  void audited(const Principal& principal, std::string action, const std::string& object,
               const std::function<void()>& work);

 private:
  Settings settings_;
  Log log_;
  Metrics metrics_;
  std::mutex lake_mutex_;
  Lake lake_;
  std::shared_ptr<AccessControl> access_;
  Queries queries_;
  Router router_;
};

// The status and the type with which the exception that is being handled is reported.
HttpError current_http_error();

}  // namespace lakelet::server
