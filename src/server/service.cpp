#include "server/service.h"

#include <utility>

#include "engine/database_parts.h"
#include "model/format_text.h"
#include "model/text.h"

namespace lakelet::server {
namespace {

using Clock = std::chrono::steady_clock;

constexpr Metric kRequests{"lakelet_http_requests_total", "HTTP requests that were answered."};
constexpr Metric kRequestTime{"lakelet_http_request_seconds", "The time until a response began."};
constexpr Metric kQueries{"lakelet_queries", "Queries that are running or sending their rows."};
constexpr Metric kReopenings{"lakelet_engine_reopenings_total", "Internal errors after which the lake was reopened."};

std::string bearer_of(const Request& request) {
  constexpr std::string_view kScheme = "bearer ";
  const std::string header = request.header("Authorization");
  const size_t start = header.find_first_not_of(' ', kScheme.size());
  const bool is_bearer = equals_ignoring_case(std::string_view(header).substr(0, kScheme.size()), kScheme);
  return is_bearer && start != std::string::npos ? header.substr(start) : "";
}

HttpError http_error_of(const Error& error) {
  switch (error.kind()) {
    case ErrorKind::kInvalid:
      return {400, error.what()};
    case ErrorKind::kNotFound:
      return {404, error.what()};
    case ErrorKind::kUnsupported:
      return {400, error.what(), "UnsupportedOperationException"};
    case ErrorKind::kConflict:
      return {409, error.what()};
    case ErrorKind::kCancelled:
      return {400, error.what(), "CancelledException"};
    case ErrorKind::kCorrupt:
      return {500, error.what(), "CorruptDataException"};
    case ErrorKind::kUnavailable:
      return {503, error.what()};
    case ErrorKind::kOutcomeUnknown:
      return {500, error.what(), "CommitStateUnknownException"};
    case ErrorKind::kInternal:
      break;
  }
  return {500, error.what()};
}

}  // namespace

HttpError current_http_error() {
  try {
    throw;
  } catch (const HttpError& error) {
    return error;
  } catch (const Unauthenticated& error) {
    return {401, error.what()};
  } catch (const Forbidden& error) {
    return {403, error.what()};
  } catch (const TimedOut& error) {
    return {408, error.what()};
  } catch (const Overloaded& error) {
    return {429, error.what()};
  } catch (const Error& error) {
    return http_error_of(error);
  } catch (const std::exception& error) {
    return {500, error.what()};
  }
}

Service::Service(Settings settings)
    : settings_(std::move(settings)),
      log_(settings_.log_level),
      lake_(AccessControl::confined(settings_.lake)),
      access_(AccessControl::open(settings_.access, settings_.lake, [this] { return lake(); })),
      queries_(settings_.queries) {
  metrics_.watch(kQueries, [this] { return static_cast<int64_t>(queries_.count()); });
  metrics_.count(kReopenings, {}, 0);
}

Lake Service::lake() {
  const std::scoped_lock lock(lake_mutex_);
  if (const std::optional<std::string> cause = engine::invalidation_of(lake_)) {
    lake_ = Lake(AccessControl::confined(settings_.lake));
    log_.write(LogLevel::kError, "engine_reopened", {{"cause", *cause}});
    metrics_.count(kReopenings);
  }
  return lake_;
}

void Service::route(std::string_view method, std::string_view pattern,
                    std::function<Response(Request&, const Principal&)> handler) {
  router_.add(method, pattern, [this, handler = std::move(handler)](Request& request) {
    const Principal principal = access_->authenticate(bearer_of(request), "http " + request.client);
    request.user = principal.name;
    return handler(request, principal);
  });
}

Response Service::answer(Request& request) {
  const Clock::time_point start = Clock::now();
  Response response;
  std::string failure;
  try {
    response = router_.dispatch(request);
  } catch (const std::exception&) {
    const HttpError error = current_http_error();
    // The others may quote a statement or a row, which belong in the audit trail alone.
    failure = error.status() >= 500 ? error.what() : error.type();
    response = error.response();
  }
  const Clock::duration time = Clock::now() - start;
  const std::string route = format_text("route=\"{}\"", request.route);
  metrics_.count(kRequests, format_text("{},status=\"{}\"", route, response.status));
  metrics_.observe(kRequestTime, route, time);
  const LogLevel usual = response.is_routine ? LogLevel::kDebug : LogLevel::kInfo;
  if (const LogLevel level = response.status >= 500 ? LogLevel::kError : usual; log_.takes(level)) {
    log_.write(level, "request",
               {{"method", request.method},
                {"path", request.path},
                {"status", response.status},
                {"milliseconds", std::chrono::round<std::chrono::milliseconds>(time).count()},
                {"client", request.client},
                {"user", request.user},
                {"error", failure}});
  }
  return response;
}

void Service::audited(const Principal& principal, std::string action, const std::string& object,
                      const std::function<void()>& work) {
  const Clock::time_point start = Clock::now();
  const auto record = [&](AuditEvent::Outcome outcome, std::string detail) {
    const auto duration = std::chrono::round<std::chrono::microseconds>(Clock::now() - start);
    access_->record(principal, {std::move(action), object, outcome, std::move(detail), duration});
  };
  try {
    work();
  } catch (const Unauthenticated&) {
    throw;  // recorded where it was thrown
  } catch (const std::exception& error) {
    const int status = current_http_error().status();
    const bool is_refusal = status == 403 || status == 413 || status == 429;
    record(is_refusal ? AuditEvent::Outcome::kRefused : AuditEvent::Outcome::kFailed, error.what());
    throw;
  }
  record(AuditEvent::Outcome::kDone, {});
}

}  // namespace lakelet::server
