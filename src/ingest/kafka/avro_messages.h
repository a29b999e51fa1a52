#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "catalog/http/transport.h"
#include "ingest/kafka/avro_values.h"

namespace lakelet::ingest::kafka {

struct RegistrySettings {
  std::string url{};  // it may hold a user and a password
  std::string user_and_password{};
  std::string token{};
  std::string certificate_file{};
};

// Avro as Confluent frames it: a zero byte, the id of the schema in a registry, and one value.
class AvroMessages {
 public:
  explicit AvroMessages(RegistrySettings registry);

  static bool is_framed(std::string_view bytes) { return bytes.size() >= kHeaderBytes && bytes[0] == '\0'; }

  // `bytes` are framed. The document points into them, and the type lasts as long as this. A registry that is down is
  // kUnavailable.
  const DeclaredType& decode(std::string_view bytes, Document& document);

 private:
  static constexpr size_t kHeaderBytes = 5;

  std::string fetch(uint32_t id);

  RegistrySettings registry_;
  std::shared_ptr<http::Transport> transport_;
  std::map<uint32_t, AvroValues> known_;
};

}  // namespace lakelet::ingest::kafka
