#include "catalog/http/client.h"

#include <algorithm>
#include <ctime>
#include <utility>

#include "catalog/http/options.h"
#include "model/error.h"
#include "model/percent_encoding.h"
#include "storage/certificates.h"
#include "storage/module.h"

namespace lakelet::http {
namespace {

using namespace std::chrono_literals;

constexpr int kMostTries = 6;
constexpr int kMostTriesWithoutAnswer = 3;
constexpr std::chrono::microseconds kFirstBackOff = 200ms;
constexpr std::chrono::seconds kLongestRetryAfter = 60s;
constexpr size_t kLongestDetailBytes = 400;
constexpr size_t kShortestSecretBytes = 4;

bool is_control(char c) { return static_cast<unsigned char>(c) < 0x20 || c == 0x7f; }
bool is_refusal(int status) { return (status >= 300 && status < 500 && status != 408) || status == 501; }
bool is_passing(int status) { return status == 408 || status == 429 || (status >= 500 && status != 501); }

// Retry-After is a number of seconds or a date.
std::optional<std::chrono::seconds> retry_after(const Response& response, Timestamp now) {
  const std::string value = option(response.headers, {"retry-after"});
  if (const std::optional<int64_t> seconds = parse_count(value)) return std::chrono::seconds(*seconds);
  std::tm date{};
  if (::strptime(value.c_str(), "%a, %d %b %Y %H:%M:%S GMT", &date) == nullptr) return std::nullopt;
  const auto elapsed = std::chrono::floor<std::chrono::seconds>(now.time_since_epoch());
  return std::max(0s, std::chrono::seconds(::timegm(&date)) - elapsed);
}

void take_timeout(const Properties& options, const std::string& name, std::chrono::milliseconds& timeout) {
  if (!options.contains(name)) return;
  timeout = std::chrono::milliseconds(parse_count(options.at(name)).value_or(0));
  if (timeout > 0ms && timeout <= 24h) return;
  fail(ErrorKind::kInvalid, "The catalog option {} must be a number of milliseconds, up to a day.", name);
}

}  // namespace

Client::Client(std::shared_ptr<Environment> environment, std::string label, std::string credentials,
               const Properties& options, const std::string& certificate_file)
    : environment_(std::move(environment)), label_(std::move(label)), credentials_(std::move(credentials)) {
  TransportSettings settings;
  for (const std::string& file :
       {option(options, {"ssl.cabundle"}), certificate_file, variable("SSL_CERT_FILE"), system_certificate_file()}) {
    if (settings.certificate_file.empty()) settings.certificate_file = file;
  }
  take_timeout(options, "rest.client.connection-timeout-ms", settings.connect_timeout);
  take_timeout(options, "rest.client.socket-timeout-ms", settings.silence_timeout);
  static const auto entry_point = reinterpret_cast<decltype(&lakelet_open_http_transport)>(
      find_in_module("http", "lakelet_open_http_transport", "REST and Glue"));
  entry_point(settings, transport_);
}

Reply Client::call(const Call& call) {
  Reply reply;
  bool has_renewed = false;
  for (int tries = 1;; ++tries) {
    Request request = call.request;
    try {
      if (call.authorize) call.authorize(request);
      static_cast<Response&>(reply) = send(request);
    } catch (const Error&) {
      if (!reply.may_have_landed) throw;
      return reply;
    }
    if (reply.is_success()) return reply;
    reply.may_have_landed |= call.changes_state && reply.sends > (is_refusal(reply.status) ? 1 : 0);
    const bool is_unauthorized = reply.status == 401 || reply.status == 419;
    if (is_unauthorized && call.renew && !std::exchange(has_renewed, true) && call.renew(request)) continue;
    const std::optional<std::chrono::microseconds> wait = wait_before_retry(call, reply, tries);
    if (!wait) return reply;
    environment_->sleep(*wait);
  }
}

Response Client::send(const Request& request) const {
  for (const auto& [name, value] : request.headers) {
    if (name.empty() || percent_encode(name) != name || std::ranges::any_of(value, is_control)) {
      fail(ErrorKind::kInvalid, "The header '{}' for {} holds a character that HTTP forbids. Check the options.",
           percent_encode(name), label_);
    }
  }
  return transport_->send(request);
}

std::optional<std::chrono::microseconds> Client::wait_before_retry(const Call& call, const Response& response,
                                                                   int tries) {
  if (tries >= (response.status == 0 ? kMostTriesWithoutAnswer : kMostTries)) return std::nullopt;
  const std::optional<std::chrono::seconds> asked = retry_after(response, environment_->now());
  const bool is_invited =
      response.status == 429 || (response.status == 503 && asked) || (call.is_throttled && call.is_throttled(response));
  const bool is_harmless = response.sends == 0 || !call.changes_state;
  const bool may_pass = (response.status == 0 && !response.is_untrusted) || is_passing(response.status);
  if (!is_invited && !(is_harmless && may_pass)) return std::nullopt;
  if (asked && *asked > kLongestRetryAfter) return std::nullopt;
  if (asked) return *asked;
  const std::chrono::microseconds half = kFirstBackOff * (1 << (tries - 1)) / 2;
  return half + std::chrono::microseconds(environment_->random() % static_cast<uint64_t>(half.count()));
}

void Client::sign(AwsSigner& signer, Request& request) {
  const std::string_view url = std::string_view(request.url).substr(request.url.find("//") + 2);
  const size_t slash = url.find('/');
  const size_t mark = std::min(url.find('?'), url.size());
  request.headers["host"] = url.substr(0, slash);
  const AwsSigner::Request parts{.method = request.method,
                                 .path = url.substr(slash, mark - slash),
                                 .query = url.substr(std::min(mark + 1, url.size())),
                                 .body = request.body};
  if (!signer.sign(parts, request.headers)) {
    fail(ErrorKind::kInvalid,
         "Cannot reach {}: there are no AWS credentials. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or "
         "AWS_PROFILE.",
         label_);
  }
  // AWS answers a wrong signature with the whole request.
  add_secret(option(request.headers, {"x-amz-security-token"}));
}

void Client::add_secret(const std::string& secret) {
  if (secret.size() < kShortestSecretBytes) return;
  const std::scoped_lock lock(mutex_);
  secrets_.insert(secret);
  secrets_.insert(percent_encode(secret));
}

void Client::fail_with(const Reply& reply, std::string_view action, std::string detail) const {
  {
    const std::scoped_lock lock(mutex_);
    for (const std::string& secret : secrets_) {
      for (size_t at = detail.find(secret); at != std::string::npos; at = detail.find(secret, at)) {
        detail.replace(at, secret.size(), "***");
      }
    }
  }
  if (detail.size() > kLongestDetailBytes) {
    size_t end = kLongestDetailBytes;
    while (end > 0 && (detail[end] & 0xc0) == 0x80) --end;
    detail.resize(end);
  }
  std::ranges::replace_if(detail, is_control, ' ');
  const int status = reply.status;
  detail = status == 0 ? reply.failure : format_text("HTTP {}{}{}", status, detail.empty() ? "" : ", ", detail);
  const auto report = [&](ErrorKind kind, std::string_view cause, std::string_view remedy) {
    fail(kind, "Cannot {}: {} {} ({}). {}", action, label_, cause, detail, remedy);
  };
  if (reply.may_have_landed) {
    report(ErrorKind::kOutcomeUnknown, "gave no clear answer", "It may have been done: look before trying again.");
  } else if (reply.is_untrusted) {
    report(ErrorKind::kUnavailable, "has a certificate that is not trusted",
           "Name its authority's file in the option ssl.cabundle.");
  } else if (status == 0) {
    report(ErrorKind::kUnavailable, "does not answer", "Check its address and the network.");
  } else if (status < 400) {
    report(ErrorKind::kInvalid, "redirects the request", "Give the address that it redirects to.");
  } else if (status == 401 || status == 419) {
    report(ErrorKind::kUnavailable, "does not accept the credentials", format_text("Check {}.", credentials_));
  } else if (status == 403) {
    report(ErrorKind::kUnavailable, "denies access", format_text("Check {}, and the permissions.", credentials_));
  } else if (status == 404) {
    report(ErrorKind::kNotFound, "does not find it", "Check the name, and the catalog's address and options.");
  } else if (status == 405 || status == 406 || status == 501) {
    report(ErrorKind::kUnsupported, "does not support that", "Use a catalog that does.");
  } else if (is_passing(status)) {
    report(ErrorKind::kUnavailable, "keeps failing", "Try again later.");
  }
  fail(ErrorKind::kInvalid, "Cannot {}: {} refuses the request ({}). Nothing was changed.", action, label_, detail);
}

void Client::fail_garbled(std::string_view action) const {
  fail(ErrorKind::kUnavailable,
       "Cannot {}: the answer of {} does not follow its protocol, or nests too deeply. Check its address.", action,
       label_);
}

std::string base_url(std::string_view url) {
  const size_t start = url.starts_with("https://") ? 8 : url.starts_with("http://") ? 7 : url.size();
  url = url.substr(0, url.find_first_of("?#"));
  while (url.ends_with('/')) url.remove_suffix(1);
  const std::string_view rest = url.substr(std::min(start, url.size()));
  const std::string_view authority = rest.substr(0, rest.find('/'));
  // A password that holds '/', '?' or '#' looks like a port.
  const size_t colon = authority.ends_with(']') ? std::string_view::npos : authority.rfind(':');
  const bool has_odd_port = colon != std::string_view::npos && !parse_count(authority.substr(colon + 1));
  if (authority.empty() || has_odd_port || authority.find('@') != std::string_view::npos) {
    fail(ErrorKind::kInvalid,
         "A catalog's address must be http(s)://host[:port][/path], with no user or password. Give those as options.");
  }
  return percent_encode(url, "%/:@[]!$&'()*+,;=");
}

}  // namespace lakelet::http
