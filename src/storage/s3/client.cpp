#include "storage/s3/client.h"

#include <aws/core/auth/AWSCredentialsProvider.h>
#include <aws/core/client/DefaultRetryStrategy.h>
#include <aws/core/utils/stream/PreallocatedStreamBuf.h>
#include <aws/s3/model/PutObjectRequest.h>

#include "model/error.h"
#include "storage/remote/retries.h"
#include "storage/s3/sdk.h"

namespace lakelet::s3 {
namespace {

using Aws::S3::S3Error;
using Aws::S3::S3Errors;

constexpr unsigned kMostConnections = 128;

int status_of(const S3Error& error) { return static_cast<int>(error.GetResponseCode()); }

bool is_refusal(const S3Error& error) {
  const int status = status_of(error);
  return (status >= 300 && status < 500 && error.GetErrorType() != S3Errors::NETWORK_CONNECTION) || status == 501;
}

bool is_passing(const S3Error& error) {
  const int status = status_of(error);
  // S3 answers 409 to the second of two conditional writes that overlap.
  return error.ShouldRetry() || status == 408 || status == 409 || status == 429 || (status >= 500 && status != 501);
}

bool is_loopback(const std::string& endpoint) {
  const std::string host = Aws::Http::URI(endpoint).GetAuthority();
  return host == "localhost" || host.starts_with("127.") || host == "[::1]";
}

std::shared_ptr<Aws::S3::S3Client> make_sdk_client(const Settings& settings, const std::string& region) {
  // Otherwise the constructor asks the instance metadata service for a region, for seconds where there is none.
  Aws::S3::S3ClientConfiguration config(Aws::Client::ClientConfigurationInitValues{.shouldDisableIMDS = true});
  config.region = region;
  config.endpointOverride = settings.endpoint;
  config.useVirtualAddressing = !settings.path_style;
  config.useUSEast1RegionalEndPointOption = Aws::S3::US_EAST_1_REGIONAL_ENDPOINT_OPTION::REGIONAL;
  config.caFile = settings.certificate_file;
  config.allowSystemProxy = settings.endpoint.empty() || !is_loopback(settings.endpoint);
  config.retryStrategy = std::make_shared<Aws::Client::DefaultRetryStrategy>(0);
  config.followRedirects = Aws::Client::FollowRedirectsPolicy::NEVER;
  config.connectTimeoutMs = remote::kConnectTimeoutMs;
  config.requestTimeoutMs = remote::kStallTimeoutMs;
  config.maxConnections = kMostConnections;
  config.disableExpectHeader = true;
  // TLS or the signature already guards each body, and many S3-compatible stores refuse trailing checksums.
  config.checksumConfig.requestChecksumCalculation = Aws::Client::RequestChecksumCalculation::WHEN_REQUIRED;
  config.checksumConfig.responseChecksumValidation = Aws::Client::ResponseChecksumValidation::WHEN_REQUIRED;
  return {new Aws::S3::S3Client(settings.credentials, nullptr, config), [](const Aws::S3::S3Client* client) {
            if (!is_sdk_gone()) delete client;
          }};
}

std::string describe(const S3Error& error) {
  const std::string& name = error.GetExceptionName();
  std::string text = name.empty() ? std::format("HTTP {}", status_of(error)) : name + ": " + error.GetMessage();
  if (status_of(error) < 100) text = error.GetMessage();
  while (text.ends_with('.')) text.pop_back();
  return text;
}

[[noreturn]] void fail_without_credentials(const Address& address) {
  fail(ErrorKind::kInvalid,
       "Cannot reach '{}': there are no AWS credentials. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or "
       "AWS_PROFILE, or AWS_SKIP_SIGNATURE=true for a public bucket.",
       address.path);
}

class BodyStream final : public Aws::IOStream {
 public:
  explicit BodyStream(std::string_view bytes)
      : Aws::IOStream(nullptr),
        buffer_(reinterpret_cast<unsigned char*>(const_cast<char*>(bytes.data())), bytes.size()) {
    rdbuf(&buffer_);
  }

 private:
  Aws::Utils::Stream::PreallocatedStreamBuf buffer_;
};

}  // namespace

Address::Address(const std::string& location) : path(location) {
  const std::string_view rest = std::string_view(path).substr(std::string_view("s3://").size());
  const size_t slash = rest.find('/');
  bucket = rest.substr(0, slash);
  if (slash != std::string_view::npos) key = rest.substr(slash + 1);
}

Client::Client(std::shared_ptr<Environment> environment, Settings settings)
    : environment_(std::move(environment)), settings_(std::move(settings)) {}

Reply Client::call(const Address& address, const Attempt& attempt) {
  Reply reply;
  remote::Retries retries(*environment_);
  while (true) {
    const bool has_key = has_credentials();
    if (!has_key && reply.error) return reply;
    if (!has_key) fail_without_credentials(address);
    const std::shared_ptr<Aws::S3::S3Client> sdk = sdk_for(address);
    const int sent_before = requests_sent_by_this_thread();
    reply.error = attempt(*sdk);
    if (!reply.error) return reply;
    const int sent = requests_sent_by_this_thread() - sent_before;
    reply.may_have_landed |= sent > (is_refusal(*reply.error) ? 1 : 0);

    if (!retries.count_failure(sent > 0)) return reply;
    if (retries.failures() <= 2 && follow_region(address, *reply.error)) continue;
    if (!is_passing(*reply.error) || !retries.back_off()) return reply;
  }
}

void Client::check(const Reply& reply, std::string_view action, const Address& address) const {
  if (!reply.error) return;
  const S3Error& error = *reply.error;
  const std::string server = this->server();
  const auto report = [&](ErrorKind kind, std::string_view cause, std::string_view remedy) {
    fail(kind, "Cannot {} '{}': {} ({}). {}", action, address.path, cause, describe(error), remedy);
  };
  if (error.GetErrorType() == S3Errors::NO_SUCH_BUCKET) {
    report(ErrorKind::kInvalid, std::format("{} has no bucket '{}'", server, address.bucket),
           "Create it, or check its name and AWS_ENDPOINT_URL.");
  } else if (error.GetErrorType() == S3Errors::NETWORK_CONNECTION) {
    report(ErrorKind::kUnavailable, "no answer from " + server, "Check the network and AWS_ENDPOINT_URL.");
  } else if (reply.has_status(404)) {
    report(ErrorKind::kNotFound, "it does not exist", "Check the path, and whether something has deleted it.");
  } else if (reply.has_status(401) || reply.has_status(403)) {
    report(ErrorKind::kUnavailable, "access is denied", "Check the AWS credentials and the bucket's policy.");
  } else if (reply.has_status(501)) {
    report(ErrorKind::kUnsupported, server + " lacks a feature", "Use a store that has conditional writes.");
  } else if (is_passing(error)) {
    report(ErrorKind::kUnavailable, server + " keeps failing", "Try again later.");
  }
  report(ErrorKind::kInvalid, server + " refuses the request", "Check the path, AWS_REGION and the credentials.");
}

Reply Client::put(const Address& address, std::string_view bytes, const remote::Condition& condition) {
  return call(address, [&](const Aws::S3::S3Client& sdk) {
    auto request = address.request<Aws::S3::Model::PutObjectRequest>();
    if (!condition.header.empty()) request.SetAdditionalCustomHeaderValue(condition.header, condition.value);
    request.SetContentType("application/octet-stream");
    request.SetContentLength(std::ssize(bytes));
    request.SetBody(body_over(bytes));
    return error_of(sdk.PutObject(request));
  });
}

// Any refresh happens here, so that its requests are not counted as the call's.
bool Client::has_credentials() const {
  if (settings_.anonymous) return true;
  const Aws::Auth::AWSCredentials credentials = settings_.credentials->GetAWSCredentials();
  return !credentials.GetAWSAccessKeyId().empty() && !credentials.GetAWSSecretKey().empty();
}

std::shared_ptr<Aws::S3::S3Client> Client::sdk_for(const Address& address) {
  const std::scoped_lock lock(mutex_);
  const std::string& region = bucket_regions_.try_emplace(address.bucket, settings_.region).first->second;
  std::shared_ptr<Aws::S3::S3Client>& sdk = regional_clients_[region];
  if (!sdk) sdk = make_sdk_client(settings_, region);
  return sdk;
}

bool Client::follow_region(const Address& address, const S3Error& error) {
  const int status = status_of(error);
  const auto header = error.GetResponseHeaders().find("x-amz-bucket-region");
  if ((status != 301 && status != 307 && status != 400) || header == error.GetResponseHeaders().end()) return false;
  const std::scoped_lock lock(mutex_);
  bucket_regions_[address.bucket] = header->second;
  return true;
}

std::shared_ptr<Aws::IOStream> body_over(std::string_view bytes) { return std::make_shared<BodyStream>(bytes); }

}  // namespace lakelet::s3
