#include "server/server.h"

#include <condition_variable>
#include <cstdlib>
#include <mutex>
#include <thread>
#include <utility>

#include "server/api/routes.h"
#include "server/background.h"
#include "server/console/console.h"
#include "server/flight/flight_server.h"
#include "server/http/socket.h"
#include "server/rest/routes.h"
#include "server/service.h"

namespace lakelet::server {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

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

// Keeps the port until gRPC takes it, whose own failure would not say why.
std::unique_ptr<Port> hold_flight_port(Settings& settings, bool may_move) {
  if (settings.flight_port == 0) return nullptr;
  try {
    return std::make_unique<Port>(settings.http.host, settings.flight_port, "--flight-port");
  } catch (const Error&) {
    if (!may_move) throw;
  }
  settings.flight_port = 0;
  return nullptr;
}

// Some of DuckDB's functions never look for an interrupt. Commits are atomic, so an exit is as safe as a crash.
std::jthread exit_at(Clock::time_point deadline, Log& log) {
  return std::jthread([deadline, &log](const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    if (std::condition_variable_any().wait_until(lock, stop, deadline, [&] { return stop.stop_requested(); })) return;
    log.write(LogLevel::kError, "stopped", {{"error", "Some work could not be cancelled."}});
    std::this_thread::sleep_for(kLastWordsTime);
    std::_Exit(EXIT_FAILURE);
  });
}

}  // namespace

// The ports are bound first, so that a start that fails for one makes no admin token.
struct Server::Parts {
  Parts(Settings settings, bool may_move_flight)
      : listener(std::in_place, settings.http),
        flight_port(hold_flight_port(settings, may_move_flight)),
        service(std::move(settings)) {}
  Parts(const Parts&) = delete;
  Parts& operator=(const Parts&) = delete;
  ~Parts() { listener.reset(); }

  std::optional<Listener> listener;
  std::unique_ptr<Port> flight_port;
  Service service;
  std::optional<FlightServer> flight;
  std::optional<BackgroundJob> maintenance;
  std::optional<BackgroundJob> view_refresh;
};

Server::Server(const Settings& settings, bool may_move_flight, const Tell& tell)
    : parts_(std::make_unique<Parts>(settings, may_move_flight)) {
  Service& service = parts_->service;
  Listener& listener = *parts_->listener;
  // At once, since it is stored, and would be lost with a start that fails later.
  if (const std::optional<std::string> token = service.access().new_admin_token())
    tell("Admin token (shown only this once): " + *token);
  add_monitoring_routes(service);
  add_console_routes(service.router());
  add_sql_route(service);
  add_rows_route(service);
  rest::add_catalog_routes(service);
  rest::add_token_route(service);
  service.metrics().watch(kConnections, [&listener] { return static_cast<int64_t>(listener.connection_count()); });

  parts_->maintenance.emplace(service, "maintenance", "CALL system.maintain()", settings.maintenance_interval);
  parts_->view_refresh.emplace(service, "view_refresh", "CALL system.refresh_views()", settings.refresh_interval);
  parts_->flight_port.reset();
  parts_->flight.emplace(service);
  listener.start([&service](Request& request) { return service.answer(request); });
  service.log().write(LogLevel::kInfo, "started", {{"url", listener.url()}, {"version", version()}});
  if (!listener.is_loopback() && settings.http.certificate_file.empty()) {
    service.log().write(LogLevel::kWarning, "unencrypted",
                        {{"advice", "Tokens and rows cross the network in the clear. Give --tls-cert and --tls-key."}});
  }
  if (service.settings().flight_port != settings.flight_port)
    service.log().write(LogLevel::kWarning, "flight_port_taken", {{"url", parts_->flight->url()}});
  tell("Flight SQL on " + parts_->flight->url());
  tell("Listening on " + listener.url());
}

Server::~Server() {
  Service& service = parts_->service;
  service.log().write(LogLevel::kInfo, "stopping");
  const Clock::time_point deadline = Clock::now() + service.settings().shutdown_timeout;
  const auto time_left = [&] { return std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now()); };
  const std::jthread last_resort = exit_at(deadline + kLongestCancellation, service.log());
  parts_->listener->close();
  parts_->maintenance.reset();
  parts_->view_refresh.reset();
  parts_->flight->close(time_left());
  parts_->listener->wait_for_answers(time_left());
  service.queries().stop();
  parts_->listener->wait_for_answers(kLastWordsTime);
  parts_->listener.reset();
  service.log().write(LogLevel::kInfo, "stopped");
}

}  // namespace lakelet::server
