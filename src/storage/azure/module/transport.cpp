#include "storage/azure/module/transport.h"

#include <curl/curl.h>

#include <algorithm>
#include <mutex>
#include <string_view>
#include <utility>
#include <vector>

#include "storage/remote/retries.h"

namespace lakelet::azure {
namespace {

namespace http = Azure::Core::Http;
using Azure::Core::Context;
using Azure::Core::IO::BodyStream;
using Handle = std::unique_ptr<CURL, decltype(&curl_easy_cleanup)>;
using Headers = std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)>;

constexpr long kTransferBufferBytes = 256 << 10;
constexpr size_t kMostIdleHandles = 64;

thread_local int requests_sent = 0;

int count_request(void* /*context*/, char* /*remote*/, char* /*local*/, int /*remote_port*/, int /*local_port*/) {
  ++requests_sent;
  return CURL_PREREQFUNC_OK;
}

size_t send_body(char* buffer, size_t /*one*/, size_t count, void* body) {
  return static_cast<BodyStream*>(body)->Read(reinterpret_cast<uint8_t*>(buffer), count);
}

// libcurl sends a request again when a reused connection turns out to be dead.
int rewind_body(void* body, curl_off_t offset, int origin) {
  if (offset != 0 || origin != SEEK_SET) return CURL_SEEKFUNC_CANTSEEK;
  static_cast<BodyStream*>(body)->Rewind();
  return CURL_SEEKFUNC_OK;
}

size_t receive_body(char* bytes, size_t /*one*/, size_t count, void* body) {
  try {
    static_cast<std::string*>(body)->append(bytes, count);
    return count;
  } catch (const std::exception&) {
    return CURL_WRITEFUNC_ERROR;
  }
}

class ReceivedBody final : public BodyStream {
 public:
  explicit ReceivedBody(std::string bytes) : bytes_(std::move(bytes)) {}

  int64_t Length() const override { return std::ssize(bytes_); }

 private:
  size_t OnRead(uint8_t* buffer, size_t count, const Context& /*context*/) override {
    count = bytes_.copy(reinterpret_cast<char*>(buffer), count, position_);
    position_ += count;
    return count;
  }

  std::string bytes_;
  size_t position_ = 0;
};

Headers headers_of(const http::Request& request) {
  curl_slist* lines = curl_slist_append(nullptr, "Expect:");
  for (const auto& [name, value] : request.GetHeaders())
    lines = curl_slist_append(lines, (value.empty() ? name + ";" : name + ": " + value).c_str());
  return {lines, &curl_slist_free_all};
}

// No proxy can reach this machine's own addresses, or the one that gives it its identity.
bool is_direct(const std::string& host) {
  return host == "localhost" || host == "[::1]" || host.starts_with("127.") || host.starts_with("169.254.");
}

class Transport final : public http::HttpTransport {
 public:
  Transport(std::string certificate_file, bool counts_requests)
      : certificate_file_(std::move(certificate_file)), counts_requests_(counts_requests) {}

  std::unique_ptr<http::RawResponse> Send(http::Request& request, const Context& context) override {
    Handle handle = take_handle();
    const Headers headers = headers_of(request);
    std::string body;
    prepare(handle.get(), request, context);
    curl_easy_setopt(handle.get(), CURLOPT_HTTPHEADER, headers.get());
    curl_easy_setopt(handle.get(), CURLOPT_WRITEFUNCTION, &receive_body);
    curl_easy_setopt(handle.get(), CURLOPT_WRITEDATA, &body);
    if (const CURLcode code = curl_easy_perform(handle.get()); code != CURLE_OK)
      throw http::TransportException(curl_easy_strerror(code));

    long status = 0;
    curl_easy_getinfo(handle.get(), CURLINFO_RESPONSE_CODE, &status);
    auto response = std::make_unique<http::RawResponse>(1, 1, static_cast<http::HttpStatusCode>(status), "");
    for (curl_header* header = nullptr; (header = curl_easy_nextheader(handle.get(), CURLH_HEADER, -1, header));)
      response->SetHeader(header->name, header->value);
    response->SetBodyStream(std::make_unique<ReceivedBody>(std::move(body)));
    keep(std::move(handle));
    return response;
  }

 private:
  void prepare(CURL* handle, http::Request& request, const Context& context) const {
    const std::string& method = request.GetMethod().ToString();
    curl_easy_setopt(handle, CURLOPT_URL, request.GetUrl().GetAbsoluteUrl().c_str());
    curl_easy_setopt(handle, CURLOPT_PATH_AS_IS, 1L);
    curl_easy_setopt(handle, CURLOPT_HTTP_VERSION, CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(handle, CURLOPT_CUSTOMREQUEST, method.c_str());
    curl_easy_setopt(handle, CURLOPT_NOBODY, method == "HEAD" ? 1L : 0L);
    if (method == "PUT" || method == "POST") {
      BodyStream* body = request.GetBodyStream();
      curl_easy_setopt(handle, CURLOPT_UPLOAD, 1L);
      curl_easy_setopt(handle, CURLOPT_INFILESIZE_LARGE, static_cast<curl_off_t>(body->Length()));
      curl_easy_setopt(handle, CURLOPT_READFUNCTION, &send_body);
      curl_easy_setopt(handle, CURLOPT_READDATA, body);
      curl_easy_setopt(handle, CURLOPT_SEEKFUNCTION, &rewind_body);
      curl_easy_setopt(handle, CURLOPT_SEEKDATA, body);
    }
    // The SDK asks for a shorter wait when it looks for a managed identity.
    std::chrono::milliseconds to_connect(remote::kConnectTimeoutMs);
    context.TryGetValue(http::_internal::HttpConnectionTimeout, to_connect);
    curl_easy_setopt(handle, CURLOPT_CONNECTTIMEOUT_MS, static_cast<long>(to_connect.count()));
    curl_easy_setopt(handle, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(handle, CURLOPT_LOW_SPEED_TIME, remote::kStallTimeoutMs / 1000);
    curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(handle, CURLOPT_BUFFERSIZE, kTransferBufferBytes);
    curl_easy_setopt(handle, CURLOPT_UPLOAD_BUFFERSIZE, kTransferBufferBytes);
    if (counts_requests_) curl_easy_setopt(handle, CURLOPT_PREREQFUNCTION, &count_request);
    if (!certificate_file_.empty()) curl_easy_setopt(handle, CURLOPT_CAINFO, certificate_file_.c_str());
    if (is_direct(request.GetUrl().GetHost())) curl_easy_setopt(handle, CURLOPT_PROXY, "");
  }

  Handle take_handle() {
    const std::scoped_lock lock(mutex_);
    if (idle_.empty()) idle_.emplace_back(curl_easy_init(), &curl_easy_cleanup);
    Handle handle = std::move(idle_.back());
    idle_.pop_back();
    if (!handle) throw std::bad_alloc();
    return handle;
  }

  // With its connection.
  void keep(Handle handle) {
    curl_easy_reset(handle.get());
    const std::scoped_lock lock(mutex_);
    if (idle_.size() < kMostIdleHandles) idle_.push_back(std::move(handle));
  }

  std::string certificate_file_;
  bool counts_requests_;
  std::mutex mutex_;
  std::vector<Handle> idle_;
};

}  // namespace

std::shared_ptr<http::HttpTransport> make_transport(std::string certificate_file, bool counts_requests) {
  static std::once_flag once;
  std::call_once(once, [] { curl_global_init(CURL_GLOBAL_DEFAULT); });
  return std::make_shared<Transport>(std::move(certificate_file), counts_requests);
}

int requests_sent_by_this_thread() { return requests_sent; }

}  // namespace lakelet::azure
