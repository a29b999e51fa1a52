#include "ingest/kafka/avro_messages.h"

#include "model/error.h"
#include "model/percent_encoding.h"
#include "storage/certificates.h"
#include "storage/module.h"

namespace lakelet::ingest::kafka {

AvroMessages::AvroMessages(RegistrySettings registry) : registry_(std::move(registry)) {
  std::string& url = registry_.url;
  if (!url.starts_with("http://") && !url.starts_with("https://"))
    fail(ErrorKind::kInvalid, "The schema registry's URL must start with http:// or https://");
  const size_t host = url.find("://") + 3;
  if (const size_t at = url.rfind('@'); at != std::string::npos) {
    registry_.user_and_password = percent_decode(url.substr(host, at - host));
    url.erase(host, at + 1 - host);
  }
  while (url.ends_with('/')) url.pop_back();
}

std::string AvroMessages::fetch(uint32_t id) {
  if (!transport_) {
    const auto open = reinterpret_cast<decltype(&http::lakelet_open_http_transport)>(
        find_in_module("http", "lakelet_open_http_transport", "A schema registry"));
    const std::string& file = registry_.certificate_file;
    open({.certificate_file = file.empty() ? system_certificate_file() : file,
          .silence_timeout = std::chrono::seconds(10)},
         transport_);
  }
  http::Request request{.method = "GET", .url = format_text("{}/schemas/ids/{}", registry_.url, id)};
  if (!registry_.user_and_password.empty())
    request.headers["authorization"] = "Basic " + to_base64(registry_.user_and_password);
  if (!registry_.token.empty()) request.headers["authorization"] = "Bearer " + registry_.token;
  const http::Response response = transport_->send(request);
  const int status = response.status;
  if (status == 404) fail(ErrorKind::kCorrupt, "the registry at {} has no schema {}", registry_.url, id);
  if (status != 200) {
    const bool may_pass = !response.is_untrusted && (status == 0 || status == 408 || status == 429 || status >= 500);
    fail(may_pass ? ErrorKind::kUnavailable : ErrorKind::kInvalid, "Cannot get schema {} from the registry at {}: {}{}",
         id, registry_.url, status == 0 ? response.failure : format_text("HTTP {}", status),
         may_pass ? "" : ". Check the schema.registry settings");
  }
  return response.body;
}

const DeclaredType& AvroMessages::decode(std::string_view bytes, Document& document) {
  uint32_t id = 0;
  for (const char byte : bytes.substr(1, kHeaderBytes - 1)) id = (id << 8) | static_cast<uint8_t>(byte);
  auto found = known_.find(id);
  if (found == known_.end()) {
    const std::string answer = fetch(id);
    try {
      document.parse_json(answer);
      const Value* kind = document.root().find("schemaType");
      const Value* references = document.root().find("references");
      const Value* text = document.root().find("schema");
      if (text == nullptr || (kind != nullptr && kind->text != "AVRO")) fail(ErrorKind::kUnsupported, "it is not Avro");
      if (references != nullptr && references->size > 1) fail(ErrorKind::kUnsupported, "it refers to other schemas");
      found = known_.try_emplace(id, text->text).first;
    } catch (const Error& error) {
      // The fault is not the message's.
      fail(ErrorKind::kUnsupported, "Cannot use schema {} of the registry at {}: {}", id, registry_.url, error.what());
    }
  }
  return found->second.decode(bytes.substr(kHeaderBytes), document);
}

}  // namespace lakelet::ingest::kafka
