#pragma once

#include <aws/s3/S3Client.h>

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "model/environment.h"
#include "storage/remote/condition_check.h"
#include "storage/s3/settings.h"

namespace lakelet::s3 {

struct Address {
  explicit Address(const std::string& location);

  template <typename Request>
  Request request() const {
    Request request;
    request.SetBucket(bucket);
    request.SetKey(key);
    return request;
  }

  std::string path;
  std::string bucket;
  std::string key;
};

// How a call ended, after its retries.
struct Reply {
  std::optional<Aws::S3::S3Error> error;
  bool may_have_landed = false;  // some request was sent and was not clearly refused

  bool has_status(int status) const { return error && static_cast<int>(error->GetResponseCode()) == status; }
  bool is_missing_key() const { return has_status(404) && error->GetErrorType() != Aws::S3::S3Errors::NO_SUCH_BUCKET; }
};

// Makes calls in each bucket's own region, and retries passing faults. Thread-safe.
class Client {
 public:
  // One try, which gives its error.
  using Attempt = std::function<std::optional<Aws::S3::S3Error>(const Aws::S3::S3Client&)>;

  Client(std::shared_ptr<Environment> environment, Settings settings);

  Reply call(const Address& address, const Attempt& attempt);

  // `send` returns an SDK outcome, whose result goes into `result`.
  template <typename Result, typename Send>
  Reply call_for(Result& result, const Address& address, const Send& send) {
    return call(address, [&](const Aws::S3::S3Client& sdk) -> std::optional<Aws::S3::S3Error> {
      auto outcome = send(sdk);
      if (!outcome.IsSuccess()) return outcome.GetError();
      result = outcome.GetResultWithOwnership();
      return std::nullopt;
    });
  }

  // If the reply is an error, throws "Cannot <action> '<path>': <cause>. <remedy>".
  void check(const Reply& reply, std::string_view action, const Address& address) const;

  Reply put(const Address& address, std::string_view bytes, const remote::Condition& condition = {});

  std::string server() const { return settings_.endpoint.empty() ? "S3" : settings_.endpoint; }

 private:
  bool has_credentials() const;
  std::shared_ptr<Aws::S3::S3Client> sdk_for(const Address& address);
  bool follow_region(const Address& address, const Aws::S3::S3Error& error);

  std::shared_ptr<Environment> environment_;
  Settings settings_;
  std::mutex mutex_;
  std::map<std::string, std::string> bucket_regions_;
  std::map<std::string, std::shared_ptr<Aws::S3::S3Client>> regional_clients_;
};

template <typename Outcome>
std::optional<Aws::S3::S3Error> error_of(const Outcome& outcome) {
  if (outcome.IsSuccess()) return std::nullopt;
  return outcome.GetError();
}

// A request's body that reads `bytes` in place.
std::shared_ptr<Aws::IOStream> body_over(std::string_view bytes);

}  // namespace lakelet::s3
