#include "storage/s3/transfer.h"

#include <aws/core/http/HttpResponse.h>
#include <aws/s3/model/AbortMultipartUploadRequest.h>
#include <aws/s3/model/CompleteMultipartUploadRequest.h>
#include <aws/s3/model/CreateMultipartUploadRequest.h>
#include <aws/s3/model/GetObjectRequest.h>
#include <aws/s3/model/HeadObjectRequest.h>
#include <aws/s3/model/UploadPartRequest.h>

#include <algorithm>
#include <sstream>
#include <vector>

#include "model/error.h"
#include "storage/remote/part_writer.h"
#include "storage/remote/range_reader.h"
#include "storage/s3/client.h"

namespace lakelet::s3 {
namespace {

namespace model = Aws::S3::Model;

// Where the bytes of a range go. Until it is opened, a body is an error's, and stays in the stream for the SDK to
// parse.
struct RangeTarget {
  std::span<char> buffer;
  size_t received = 0;
  bool is_open = false;
};

class RangeStream final : private std::stringbuf, public Aws::IOStream {
 public:
  explicit RangeStream(RangeTarget& target) : Aws::IOStream(this), target_(target) {}

 private:
  std::streamsize xsputn(const char* bytes, std::streamsize count) override {
    if (!target_.is_open) return std::stringbuf::xsputn(bytes, count);
    const std::span<char> room = target_.buffer.subspan(target_.received);
    if (count > std::ssize(room)) return 0;
    std::copy_n(bytes, count, room.data());
    target_.received += static_cast<size_t>(count);
    return count;
  }

  RangeTarget& target_;
};

class S3Reader final : public remote::RangeReader {
 public:
  S3Reader(std::shared_ptr<Client> client, const std::string& path, int64_t size_bytes)
      : RangeReader(path, size_bytes), client_(std::move(client)), address_(path) {}

 private:
  Received request(int64_t offset, std::span<char> buffer) override {
    const int64_t end = offset + std::ssize(buffer);
    std::string etag;
    RangeTarget target;
    const Reply reply = client_->call(address_, [&](const Aws::S3::S3Client& sdk) {
      target = {.buffer = buffer};
      auto request = address_.request<model::GetObjectRequest>();
      request.SetRange(std::format("bytes={}-{}", offset, end - 1));
      request.SetResponseStreamFactory([&]() -> Aws::IOStream* { return Aws::New<RangeStream>("lakelet", target); });
      request.SetHeadersReceivedEventHandler([&](const Aws::Http::HttpRequest*, Aws::Http::HttpResponse* response) {
        target.is_open = response->HasHeader("content-range") &&
                         response->GetHeader("content-range").starts_with(std::format("bytes {}-", offset));
      });
      const model::GetObjectOutcome outcome = sdk.GetObject(request);
      if (outcome.IsSuccess()) etag = outcome.GetResult().GetETag();
      return error_of(outcome);
    });
    if (!reply.has_status(416)) client_->check(reply, "read", address_);
    return {.bytes = target.received, .version = etag.empty() ? "" : client_->server() + ' ' + etag};
  }

  std::shared_ptr<Client> client_;
  Address address_;
};

class MultipartUpload final : public remote::Upload {
 public:
  MultipartUpload(std::shared_ptr<Client> client, const std::string& path)
      : client_(std::move(client)), address_(path) {}

  ~MultipartUpload() override {
    if (upload_id_.empty()) return;
    try {
      client_->call(address_, [&](const Aws::S3::S3Client& sdk) {
        return error_of(sdk.AbortMultipartUpload(upload_request<model::AbortMultipartUploadRequest>()));
      });
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the parts that remain make no object
    }
  }

  void put_whole(std::string_view bytes) override { client_->check(client_->put(address_, bytes), "write", address_); }

  void begin() override {
    model::CreateMultipartUploadResult result;
    const Reply reply = client_->call_for(result, address_, [&](const Aws::S3::S3Client& sdk) {
      return sdk.CreateMultipartUpload(
          address_.request<model::CreateMultipartUploadRequest>().WithContentType("application/octet-stream"));
    });
    client_->check(reply, "write", address_);
    upload_id_ = result.GetUploadId();
  }

  std::string put_part(int number, std::string_view bytes) override {
    model::UploadPartResult result;
    const Reply reply = client_->call_for(result, address_, [&](const Aws::S3::S3Client& sdk) {
      auto request = upload_request<model::UploadPartRequest>();
      request.SetPartNumber(number);
      request.SetContentLength(std::ssize(bytes));
      request.SetBody(body_over(bytes));
      return sdk.UploadPart(request);
    });
    client_->check(reply, "write", address_);
    return result.GetETag();
  }

  void complete(const std::vector<std::string>& receipts, int64_t size_bytes) override {
    model::CompletedMultipartUpload parts;
    int number = 0;
    for (const std::string& etag : receipts)
      parts.AddParts(model::CompletedPart().WithPartNumber(++number).WithETag(etag));
    const Reply reply = client_->call(address_, [&](const Aws::S3::S3Client& sdk) {
      return error_of(sdk.CompleteMultipartUpload(
          upload_request<model::CompleteMultipartUploadRequest>().WithMultipartUpload(parts)));
    });
    // An upload that was completed by a request whose reply was lost no longer exists.
    if (!reply.has_status(404) || !reply.may_have_landed || !is_stored(size_bytes))
      client_->check(reply, "write", address_);
    upload_id_.clear();
  }

 private:
  template <typename Request>
  Request upload_request() const {
    auto request = address_.request<Request>();
    request.SetUploadId(upload_id_);
    return request;
  }

  bool is_stored(int64_t size_bytes) {
    model::HeadObjectResult result;
    const Reply reply = client_->call_for(result, address_, [&](const Aws::S3::S3Client& sdk) {
      return sdk.HeadObject(address_.request<model::HeadObjectRequest>());
    });
    return !reply.error && result.GetContentLength() == size_bytes;
  }

  std::shared_ptr<Client> client_;
  Address address_;
  std::string upload_id_;
};

}  // namespace

std::unique_ptr<ObjectReader> open_reader(std::shared_ptr<Client> client, const std::string& path, int64_t size_bytes) {
  return std::make_unique<S3Reader>(std::move(client), path, size_bytes);
}

std::unique_ptr<ObjectWriter> open_writer(std::shared_ptr<Client> client, const std::string& path) {
  return remote::write_in_parts(path, std::make_unique<MultipartUpload>(std::move(client), path));
}

}  // namespace lakelet::s3
