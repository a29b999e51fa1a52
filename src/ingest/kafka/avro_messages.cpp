#include "ingest/kafka/avro_messages.h"

#include "codec/avro/decoder.h"
#include "model/error.h"
#include "model/percent_encoding.h"
#include "storage/certificates.h"
#include "storage/module.h"

namespace lakelet::ingest::kafka {
namespace {

std::string_view checked_text(std::string_view text) {
  if (!is_utf8(text)) fail(ErrorKind::kCorrupt, "a string is not UTF-8");
  return text;
}

void read(avro::Decoder& in, const avro::Node& type, std::string_view name, Document& document) {
  const avro::Node* node = in.resolve(type);
  const size_t index = document.add(ValueKind::kNull, name);
  if (node == nullptr) return;
  Value& value = document.at(index);  // until a member is added
  switch (node->kind) {
    case avro::Kind::kBoolean:
      value.kind = ValueKind::kBoolean;
      value.integer = in.read_boolean() ? 1 : 0;
      return;
    case avro::Kind::kInt:
    case avro::Kind::kLong:
      value.kind = ValueKind::kInteger;
      value.integer = node->kind == avro::Kind::kInt ? in.read_int() : in.read_long();
      return;
    case avro::Kind::kFloat:
    case avro::Kind::kDouble:
      value.kind = ValueKind::kReal;
      value.real = node->kind == avro::Kind::kFloat ? in.read_float() : in.read_double();
      return;
    case avro::Kind::kBytes:
    case avro::Kind::kFixed:
      value.kind = ValueKind::kBytes;
      value.text = node->kind == avro::Kind::kBytes ? in.read_bytes() : in.read_fixed(node->size);
      return;
    case avro::Kind::kString:
    case avro::Kind::kEnum:
      value.kind = ValueKind::kString;
      value.text = node->kind == avro::Kind::kString ? checked_text(in.read_bytes())
                                                     : node->symbols[in.read_index(node->symbols.size())];
      return;
    case avro::Kind::kRecord:
      value.kind = ValueKind::kObject;
      for (const avro::Member& field : node->members) read(in, *field.type, field.name, document);
      break;
    default:
      value.kind = node->kind == avro::Kind::kMap ? ValueKind::kObject : ValueKind::kArray;
      in.read_items([&] {
        const std::string_view key = node->kind == avro::Kind::kMap ? checked_text(in.read_bytes()) : "";
        read(in, *node->members.back().type, key, document);
      });
  }
  document.close(index);
}

// Kafka Connect names its logical types in an attribute of its own.
std::string with_logical_types(std::string_view schema) {
  Document document;
  document.parse_json(schema);
  for (Value* value = &document.root(); value != document.root().next(); ++value) {
    Value* name = value->find("connect.name");
    if (name != nullptr && value->find("logicalType") == nullptr) name->name = "logicalType";
  }
  std::string text;
  append_json(text, document.root());
  return text;
}

}  // namespace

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
      auto schema = std::make_unique<avro::Schema>(with_logical_types(text->text));
      DeclaredType type = DeclaredType::of_avro(schema->root());
      found = known_.emplace(id, Known{std::move(schema), std::move(type)}).first;
    } catch (const Error& error) {
      // The fault is not the message's.
      fail(ErrorKind::kUnsupported, "Cannot use schema {} of the registry at {}: {}", id, registry_.url, error.what());
    }
  }
  document.clear();
  avro::Decoder in(bytes.substr(kHeaderBytes));
  read(in, found->second.schema->root(), {}, document);
  if (!in.at_end()) fail(ErrorKind::kCorrupt, "bytes follow its Avro value");
  return found->second.type;
}

}  // namespace lakelet::ingest::kafka
