#include "server/flight/transport.h"

#include <arrow/flight/server_auth.h>
#include <arrow/flight/server_middleware.h>
#include <arrow/util/base64.h>
#include <grpcpp/server_builder.h>

#include <fstream>
#include <sstream>

#include "model/error.h"
#include "model/text.h"
#include "server/arrow_errors.h"
#include "server/flight/stream_deadlines.h"

namespace lakelet::server::flight {
namespace {

using arrow::flight::FlightStatusCode;
using arrow::flight::MakeFlightError;
using arrow::flight::ServerCallContext;
using Clock = std::chrono::steady_clock;

constexpr const char* kMiddleware = "lakelet";
constexpr Metric kCalls{"lakelet_flight_calls_total", "Flight SQL calls that were answered."};

std::string_view name_of(arrow::flight::FlightMethod method) {
  using enum arrow::flight::FlightMethod;
  constexpr std::pair<arrow::flight::FlightMethod, std::string_view> kNames[] = {
      {Handshake, "Handshake"}, {GetFlightInfo, "GetFlightInfo"},
      {GetSchema, "GetSchema"}, {DoGet, "DoGet"},
      {DoPut, "DoPut"},         {DoAction, "DoAction"}};
  for (const auto& [known, name] : kNames) {
    if (known == method) return name;
  }
  return "other";
}

class Caller final : public arrow::flight::ServerMiddleware {
 public:
  Caller(Service& service, std::string_view method, Principal who, std::string new_bearer)
      : principal(std::move(who)), service_(service), method_(method), new_bearer_(std::move(new_bearer)) {}

  std::string name() const override { return kMiddleware; }
  void SendingHeaders(arrow::flight::AddCallHeaders* headers) override {
    if (!new_bearer_.empty()) headers->AddHeader("authorization", "Bearer " + new_bearer_);
  }
  void CallCompleted(const arrow::Status& status) override {
    const std::string outcome = status.CodeAsString();
    service_.metrics().count(kCalls, format_text(R"(method="{}",status="{}")", method_, outcome));
    service_.log().write(
        LogLevel::kInfo, "flight_call",
        {{"method", method_},
         {"status", outcome},
         {"milliseconds", std::chrono::round<std::chrono::milliseconds>(Clock::now() - start_).count()},
         {"client", principal.client},
         {"user", principal.name}});
  }

  Principal principal;

 private:
  Service& service_;
  std::string_view method_;
  std::string new_bearer_;
  Clock::time_point start_ = Clock::now();
};

class Authentication final : public arrow::flight::ServerMiddlewareFactory {
 public:
  explicit Authentication(Service& service) : service_(service) {}

  // With a user's name and a password, the password is one of their tokens, and serves as the bearer from then on.
  arrow::Status StartCall(const arrow::flight::CallInfo& info, const ServerCallContext& call,
                          std::shared_ptr<arrow::flight::ServerMiddleware>* middleware) override try {
    const auto found = call.incoming_headers().find("authorization");
    const std::string_view header = found != call.incoming_headers().end() ? found->second : "";
    const std::string scheme = to_lower(header.substr(0, header.find(' ')));
    std::string token(
        scheme == "bearer" || scheme == "basic" ? header.substr(std::min(scheme.size() + 1, header.size())) : "");
    std::optional<std::string> user;
    if (scheme == "basic") {
      token = arrow::util::base64_decode(token);
      user = token.substr(0, token.find(':'));
      token.erase(0, user->size() + 1);
    }
    Principal principal = service_.access().authenticate(token, "flight " + call.peer());
    if (user && !equals_ignoring_case(*user, principal.name)) {
      const std::string refusal = "The password is not a token of that user";
      service_.access().record(principal,
                               {.action = "authenticate", .outcome = AuditEvent::Outcome::kRefused, .detail = refusal});
      throw Unauthenticated(refusal);
    }
    *middleware = std::make_shared<Caller>(service_, name_of(info.method), std::move(principal), user ? token : "");
    return arrow::Status::OK();
  } catch (const std::exception&) {
    return current_status();
  }

 private:
  Service& service_;
};

std::string content_of(const std::string& path) {
  std::ostringstream content;
  if (!(content << std::ifstream(path).rdbuf())) fail(ErrorKind::kInvalid, "Cannot read {}", path);
  return std::move(content).str();
}

}  // namespace

arrow::flight::FlightServerOptions server_options(Service& service) {
  const HttpSettings& http = service.settings().http;
  const bool has_tls = !http.certificate_file.empty();
  const std::string host = http.host.find(':') == std::string::npos ? http.host : "[" + http.host + "]";
  arrow::flight::FlightServerOptions options(checked(arrow::flight::Location::Parse(
      format_text("grpc+{}://{}:{}", has_tls ? "tls" : "tcp", host, service.settings().flight_port))));
  if (has_tls) options.tls_certificates.push_back({content_of(http.certificate_file), content_of(http.key_file)});
  // The handshake then succeeds, once the middleware has let it through.
  options.auth_handler = std::make_shared<arrow::flight::NoOpAuthHandler>();
  options.middleware.emplace_back(kMiddleware, std::make_shared<Authentication>(service));
  options.builder_hook = [&http, &service](void* hooked) {
    auto& builder = *static_cast<grpc::ServerBuilder*>(hooked);
    builder.SetMaxReceiveMessageSize(static_cast<int>(std::min<size_t>(http.largest_body, INT_MAX)));
    builder.SetResourceQuota(grpc::ResourceQuota().SetMaxThreads(static_cast<int>(http.most_connections)));
    // Finds the clients that have vanished without a word.
    const auto timeout = static_cast<int>(std::min<int64_t>(http.client_timeout.count(), INT_MAX));
    builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, timeout);
    builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, timeout);
    limit_streams(builder, service.settings().queries.longest_time + http.client_timeout);
  };
  return options;
}

const Principal& principal_of(const ServerCallContext& call) {
  return dynamic_cast<Caller&>(*call.GetMiddleware(kMiddleware)).principal;
}

arrow::Status current_status() {
  const HttpError error = current_http_error();
  if (error.type() == "CancelledException") return MakeFlightError(FlightStatusCode::Cancelled, error.what());
  if (error.type() == "UnsupportedOperationException") return arrow::Status::NotImplemented(error.what());
  switch (error.status()) {
    case 401:
      return MakeFlightError(FlightStatusCode::Unauthenticated, error.what());
    case 403:
      return MakeFlightError(FlightStatusCode::Unauthorized, error.what());
    case 404:
      return arrow::Status::KeyError(error.what());
    case 408:
      return MakeFlightError(FlightStatusCode::TimedOut, error.what());
    case 409:
      return error.type() == "AlreadyExistsException" ? arrow::Status::AlreadyExists(error.what())
                                                      : MakeFlightError(FlightStatusCode::Failed, error.what());
    case 429:
    case 503:
      return MakeFlightError(FlightStatusCode::Unavailable, error.what());
    default:
      return error.status() < 500 ? arrow::Status::Invalid(error.what())
                                  : MakeFlightError(FlightStatusCode::Internal, error.what());
  }
}

}  // namespace lakelet::server::flight
