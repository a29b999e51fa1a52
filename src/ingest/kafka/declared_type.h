#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "codec/avro/schema.h"
#include "ingest/kafka/document.h"
#include "model/schema.h"

namespace lakelet::ingest::kafka {

// What an Avro schema, or Kafka Connect's in a JSON message, says of a value.
struct DeclaredType {
  enum class Meaning : uint8_t { kPlain, kBytes, kDecimal, kVariableDecimal, kDate, kTime, kTimestamp };

  static DeclaredType of_avro(const avro::Node& node);
  static DeclaredType of_connect(Value& schema);

  // nullptr if there is no such field.
  const DeclaredType* find(std::string_view field) const;
  // Turns the numbers and bytes of dates, times and decimals into what they stand for, at any depth.
  void interpret(Value& value, Document& document) const;

  Type type{};  // of its column
  Meaning meaning = Meaning::kPlain;
  int64_t nanos_per_unit = 0;
  int32_t scale = 0;
  std::vector<DeclaredType> children{};  // as the type's
};

}  // namespace lakelet::ingest::kafka
