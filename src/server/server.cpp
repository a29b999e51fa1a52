#include "server/server.h"

#include <cstdlib>
#include <thread>

#include "server/api/routes.h"
#include "server/background.h"
#include "server/console/console.h"
#include "server/flight/flight_server.h"
#include "server/rest/routes.h"
#include "server/service.h"

namespace lakelet::server {
namespace {

using namespace std::chrono_literals;

constexpr Metric kConnections{"lakelet_http_connections", "Open HTTP connections."};
// For a cancelled query to say so.
constexpr auto kLastWordsTime = 2s;
constexpr auto kLongestCancellation = 30s;

void add_monitoring_routes(Service& service) {
  service.router().add("GET", "/healthz", [&service](Request&) {
    service.lake();
    return Response{.body = R"({"status":"ok"})", .is_routine = true};
  });
  service.route("GET", "/metrics", [&service](Request&, const Principal&) {
    return Response{.content_type = "text/plain; version=0.0.4", .body = service.metrics().text(), .is_routine = true};
  });
}

}  // namespace

// The port is bound first, so that a start that fails for it makes no admin token.
struct Server::Parts {
  explicit Parts(const Settings& settings) : listener(std::in_place, settings.http), service(settings) {}
  Parts(const Parts&) = delete;
  Parts& operator=(const Parts&) = delete;
  ~Parts() { listener.reset(); }

  std::optional<Listener> listener;
  Service service;
  std::optional<FlightServer> flight;
  std::optional<BackgroundJob> maintenance;
  std::optional<BackgroundJob> view_refresh;
};

Server::Server(const Settings& settings) : parts_(std::make_unique<Parts>(settings)) {
  Service& service = parts_->service;
  Listener& listener = *parts_->listener;
  add_monitoring_routes(service);
  add_console_routes(service.router());
  add_sql_route(service);
  add_rows_route(service);
  rest::add_catalog_routes(service);
  rest::add_token_route(service);
  service.metrics().watch(kConnections, [&listener] { return static_cast<int64_t>(listener.connection_count()); });

  parts_->maintenance.emplace(service, "maintenance", "CALL system.maintain()", settings.maintenance_interval);
  parts_->view_refresh.emplace(service, "view_refresh", "CALL system.refresh_views()", settings.refresh_interval);
  parts_->flight.emplace(service);
  listener.start([&service](Request& request) { return service.answer(request); });
  service.log().write(LogLevel::kInfo, "started", {{"url", listener.url()}, {"version", version()}});
  if (!listener.is_loopback() && settings.http.certificate_file.empty()) {
    service.log().write(LogLevel::kWarning, "unencrypted",
                        {{"advice", "Tokens and rows cross the network in the clear. Give --tls-cert and --tls-key."}});
  }
}

Server::~Server() {
  Service& service = parts_->service;
  service.log().write(LogLevel::kInfo, "stopping");
  parts_->listener->close();
  parts_->maintenance.reset();
  parts_->view_refresh.reset();
  const auto deadline = std::chrono::steady_clock::now() + service.settings().shutdown_timeout;
  parts_->flight->close(service.settings().shutdown_timeout);
  parts_->listener->wait_for_answers(
      std::chrono::ceil<std::chrono::milliseconds>(deadline - std::chrono::steady_clock::now()));
  service.queries().stop();
  parts_->listener->wait_for_answers(kLastWordsTime);
  parts_->listener->cut();
  if (!parts_->listener->wait_for_answers(kLongestCancellation)) {
    // Some of DuckDB's functions never look for an interrupt. Commits are atomic, so this is as safe as a crash.
    service.log().write(LogLevel::kError, "stopped", {{"error", "A request could not be cancelled."}});
    std::this_thread::sleep_for(kLastWordsTime);
    std::_Exit(EXIT_FAILURE);
  }
  parts_->listener.reset();
  service.log().write(LogLevel::kInfo, "stopped");
}

std::vector<std::string> Server::greeting() const {
  std::vector<std::string> lines;
  if (const std::optional<std::string> token = parts_->service.access().new_admin_token())
    lines.push_back("Admin token (shown only this once): " + *token);
  lines.push_back("Flight SQL on " + parts_->flight->url());
  lines.push_back("Listening on " + parts_->listener->url());
  return lines;
}

}  // namespace lakelet::server
