#include <aws/core/utils/HashingUtils.h>
#include <aws/core/utils/StringUtils.h>
#include <aws/s3/model/DeleteObjectRequest.h>
#include <aws/s3/model/DeleteObjectsRequest.h>
#include <aws/s3/model/GetObjectRequest.h>
#include <aws/s3/model/HeadObjectRequest.h>
#include <aws/s3/model/ListObjectsV2Request.h>

#include <algorithm>
#include <mutex>
#include <vector>

#include "model/error.h"
#include "storage/remote/bucket_store.h"
#include "storage/s3/client.h"
#include "storage/s3/sdk.h"
#include "storage/s3/transfer.h"
#include "storage/s3_module.h"

namespace lakelet::s3 {
namespace {

namespace model = Aws::S3::Model;
using Aws::S3::S3Client;
using Aws::S3::S3Error;
using remote::Condition;

constexpr size_t kDeleteBatchSize = 1000;

Timestamp timestamp_of(const Aws::Utils::DateTime& time) { return Timestamp(std::chrono::milliseconds(time.Millis())); }

// Some tools store an empty object under a folder's own prefix.
bool is_folder_marker(const ObjectInfo& object) { return object.path.ends_with('/'); }

// XML cannot carry control characters, and parsers trim spaces.
bool fits_in_xml(const std::string& key) {
  return !key.starts_with(' ') && !key.ends_with(' ') &&
         std::ranges::none_of(key, [](unsigned char c) { return c < 0x20; });
}

void add_page(const model::ListObjectsV2Result& page, const std::string& bucket, std::vector<ObjectInfo>& found) {
  const bool is_encoded = page.GetEncodingType() == model::EncodingType::url;
  const auto path_of = [&](const std::string& key) {
    return std::format("s3://{}/{}", bucket, is_encoded ? Aws::Utils::StringUtils::URLDecode(key.c_str()) : key);
  };
  for (const model::Object& object : page.GetContents()) {
    found.push_back({.path = path_of(object.GetKey()),
                     .size_bytes = object.GetSize(),
                     .modified = timestamp_of(object.GetLastModified()),
                     .etag = object.GetETag()});
  }
  for (const model::CommonPrefix& prefix : page.GetCommonPrefixes()) {
    found.push_back({.path = path_of(prefix.GetPrefix()), .is_folder = true});
    found.back().path.pop_back();
  }
}

// A batch can succeed as a request and fail for some of its keys.
std::optional<S3Error> first_key_error(const model::DeleteObjectsResult& result) {
  for (const model::Error& failure : result.GetErrors()) {
    const std::string& code = failure.GetCode();
    if (code == "NoSuchKey") continue;
    const bool is_passing = code == "InternalError" || code == "SlowDown" || code == "ServiceUnavailable";
    S3Error error(Aws::Client::AWSError<Aws::S3::S3Errors>(
        Aws::S3::S3Errors::UNKNOWN, code, std::format("{}, for '{}'", failure.GetMessage(), failure.GetKey()), false));
    error.SetResponseCode(is_passing ? Aws::Http::HttpResponseCode::SERVICE_UNAVAILABLE
                                     : Aws::Http::HttpResponseCode::FORBIDDEN);
    return error;
  }
  return std::nullopt;
}

// Readers and writers that are open when vended credentials are renewed go on with the new ones.
class RenewableCredentials final : public Aws::Auth::AWSCredentialsProvider {
 public:
  Aws::Auth::AWSCredentials GetAWSCredentials() override { return source()->GetAWSCredentials(); }

  void take_from(std::shared_ptr<AWSCredentialsProvider> source) {
    const std::scoped_lock lock(mutex_);
    source_ = std::move(source);
  }

 private:
  std::shared_ptr<AWSCredentialsProvider> source() {
    const std::scoped_lock lock(mutex_);
    return source_;
  }

  std::mutex mutex_;
  std::shared_ptr<AWSCredentialsProvider> source_;
};

class S3Store final : public remote::BucketStore {
 public:
  S3Store(std::shared_ptr<Environment> environment, Settings settings) {
    credentials_->take_from(std::exchange(settings.credentials, credentials_));
    const bool is_amazon = settings.endpoint.empty();
    client_ = std::make_shared<Client>(environment, std::move(settings));
    if (!is_amazon) distrust_conditions(std::move(environment), client_->server());
  }

  // The routing store keeps one of these for each prefix, and passes all of its options.
  void use_credentials(const std::string& /*prefix*/, const std::map<std::string, std::string>& options) override {
    credentials_->take_from(load_settings(options).credentials);
  }

  std::optional<ObjectInfo> head(const std::string& path) override {
    const Address address(path);
    if (address.key.empty()) return std::nullopt;
    model::HeadObjectResult result;
    const Reply reply = client_->call_for(result, address, [&](const S3Client& sdk) {
      return sdk.HeadObject(address.request<model::HeadObjectRequest>());
    });
    if (reply.is_missing_key()) return std::nullopt;
    client_->check(reply, "read", address);
    return ObjectInfo{.path = path,
                      .size_bytes = result.GetContentLength(),
                      .modified = timestamp_of(result.GetLastModified()),
                      .etag = result.GetETag()};
  }

  std::optional<std::string> get(const std::string& path) override {
    const Address address(path);
    if (address.key.empty()) return std::nullopt;
    model::GetObjectResult result;
    const Reply reply = client_->call_for(result, address, [&](const S3Client& sdk) {
      return sdk.GetObject(address.request<model::GetObjectRequest>());
    });
    if (reply.is_missing_key()) return std::nullopt;
    client_->check(reply, "read", address);
    Aws::IOStream& body = result.GetBody();
    std::string bytes(static_cast<size_t>(std::max<std::streamoff>(0, body.tellp())), '\0');
    if (!body.read(bytes.data(), std::ssize(bytes)) || std::ssize(bytes) < result.GetContentLength()) {
      fail(ErrorKind::kUnavailable, "Cannot read '{}': only a part of it arrived. Try again.", path);
    }
    return bytes;
  }

  std::unique_ptr<ObjectWriter> create(const std::string& path) override { return open_writer(client_, path); }

  void remove(std::span<const std::string> paths) override {
    std::vector<Address> batch;
    for (const std::string& path : paths) {
      Address address(path);
      const bool can_join = fits_in_xml(address.key);
      if (!batch.empty() && (!can_join || batch.size() == kDeleteBatchSize || batch.back().bucket != address.bucket)) {
        remove_batch(std::exchange(batch, {}));
      }
      if (can_join) {
        batch.push_back(std::move(address));
      } else {
        remove_one(address);
      }
    }
    if (!batch.empty()) remove_batch(batch);
  }

  void remove_folder(const std::string& folder) override {
    remove_below(folder, [](const ObjectInfo& /*object*/) { return true; });
  }

  void remove_empty_folders(const std::string& folder) override {
    remove_below(folder, [](const ObjectInfo& object) {
      return (is_folder_marker(object) || remote::is_probe(object.path)) && object.size_bytes == 0;
    });
  }

 private:
  std::unique_ptr<ObjectReader> reader_of(const std::string& path, int64_t size_bytes) override {
    return open_reader(client_, path, size_bytes);
  }

  std::vector<ObjectInfo> entries_of(const std::string& folder, const ListOptions& options) override {
    std::vector<ObjectInfo> found = list_keys(folder, options);
    std::erase_if(found, is_folder_marker);
    return found;
  }

  PutReply send(const std::string& path, std::string_view bytes, const Condition& condition) override {
    const Address address(path);
    const Reply reply = client_->put(address, bytes, condition);
    return {.is_written = !reply.error,
            .is_rejected = reply.has_status(412) || (condition.header == "If-Match" && reply.is_missing_key()),
            .may_have_landed = reply.may_have_landed,
            .check = [this, reply, address] { client_->check(reply, "write", address); }};
  }

  // MinIO ignores If-Match where there is no object.
  bool may_match(const std::string& path, const std::string& etag) override {
    const std::optional<ObjectInfo> current = head(path);
    return current && current->etag == etag;
  }

  std::vector<ObjectInfo> list_keys(const std::string& folder, const ListOptions& options) {
    const Address address(folder);
    const std::string prefix = address.key.empty() ? "" : address.key + "/";
    model::ListObjectsV2Request request;
    request.WithBucket(address.bucket).WithPrefix(prefix).WithEncodingType(model::EncodingType::url);
    if (!options.recursive) request.SetDelimiter("/");
    if (!options.start_after.empty()) request.SetStartAfter(prefix + options.start_after);
    std::vector<ObjectInfo> found;
    while (true) {
      model::ListObjectsV2Result page;
      client_->check(client_->call_for(page, address, [&](const S3Client& sdk) { return sdk.ListObjectsV2(request); }),
                     "list", address);
      // The SDK takes any reply that is not a listing, such as a proxy's page, for an empty one.
      const std::string& token = page.GetNextContinuationToken();
      if (page.GetName().empty() ||
          (page.GetIsTruncated() && (token.empty() || token == request.GetContinuationToken()))) {
        fail(ErrorKind::kUnavailable, "Cannot list '{}': the reply is not a whole S3 listing. Check AWS_ENDPOINT_URL.",
             folder);
      }
      add_page(page, address.bucket, found);
      if (!page.GetIsTruncated()) return found;
      request.SetContinuationToken(token);
    }
  }

  void remove_below(const std::string& folder, bool (*is_doomed)(const ObjectInfo&)) {
    std::vector<std::string> paths;
    for (ObjectInfo& object : list_keys(folder, {.recursive = true})) {
      if (is_doomed(object)) paths.push_back(std::move(object.path));
    }
    remove(paths);
  }

  void remove_one(const Address& address) {
    // Without a key the request would be for the bucket.
    if (address.key.empty()) return;
    const Reply reply = client_->call(address, [&](const S3Client& sdk) {
      return error_of(sdk.DeleteObject(address.request<model::DeleteObjectRequest>()));
    });
    if (!reply.is_missing_key()) client_->check(reply, "delete", address);
  }

  void remove_batch(const std::vector<Address>& batch) {
    if (batch.size() == 1) {
      remove_one(batch.front());
      return;
    }
    model::Delete keys;
    keys.SetQuiet(true);
    for (const Address& address : batch) keys.AddObjects(model::ObjectIdentifier().WithKey(address.key));
    model::DeleteObjectsRequest request;
    request.WithBucket(batch.front().bucket).WithDelete(std::move(keys));
    // The SDK sends a newer kind of checksum, but older stores insist on this one.
    using Aws::Utils::HashingUtils;
    request.SetAdditionalCustomHeaderValue(
        "content-md5", HashingUtils::Base64Encode(HashingUtils::CalculateMD5(request.SerializePayload())));
    const Reply reply = client_->call(batch.front(), [&](const S3Client& sdk) {
      const model::DeleteObjectsOutcome outcome = sdk.DeleteObjects(request);
      return outcome.IsSuccess() ? first_key_error(outcome.GetResult()) : error_of(outcome);
    });
    client_->check(reply, "delete the objects from", batch.front());
  }

  std::shared_ptr<RenewableCredentials> credentials_ = std::make_shared<RenewableCredentials>();
  std::shared_ptr<Client> client_;
};

}  // namespace
}  // namespace lakelet::s3

void lakelet::lakelet_open_s3_store(const std::shared_ptr<Environment>& environment,
                                    const std::map<std::string, std::string>& options,
                                    std::shared_ptr<ObjectStore>& store) {
  s3::start_sdk();
  store = std::make_shared<s3::S3Store>(environment, s3::load_settings(options));
}
