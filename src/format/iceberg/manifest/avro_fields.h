#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "codec/avro/container.h"
#include "model/error.h"

// Reads the records of manifests and manifest lists by their fields' ids. A field of another type is kCorrupt.
namespace lakelet::iceberg {

// Most manifests of a table have the same schema, and parsing it would take longer than reading a small one.
inline std::shared_ptr<const avro::Schema> parsed_schema(const std::string& json) {
  constexpr size_t kMostParsedSchemas = 64;
  static std::mutex mutex;
  static std::map<std::string, std::shared_ptr<const avro::Schema>> parsed;
  const std::scoped_lock lock(mutex);
  if (const auto found = parsed.find(json); found != parsed.end()) return found->second;
  if (parsed.size() == kMostParsedSchemas) parsed.clear();
  auto schema = std::make_shared<const avro::Schema>(json);
  return parsed[json] = std::move(schema);
}

[[noreturn]] inline void fail_wrong_type() {
  fail(ErrorKind::kCorrupt, "a field has a type that Iceberg does not give it");
}

inline const std::vector<avro::Member>& members_of(const avro::Node& type, avro::Kind kind) {
  if (type.kind != kind) fail_wrong_type();
  return type.members;
}

// The member with this id, which the record must have.
inline const avro::Node& required_member(const avro::Node& record, int32_t id) {
  const avro::Member* member = record.kind == avro::Kind::kRecord ? record.find(id) : nullptr;
  if (member == nullptr) fail(ErrorKind::kCorrupt, "its schema lacks the field with id {}", id);
  return member->type->non_null();
}

inline bool is_integer(const avro::Node& type) {
  return type.kind == avro::Kind::kInt || type.kind == avro::Kind::kLong;
}
inline bool is_bytes(const avro::Node& type) {
  return type.kind == avro::Kind::kBytes || type.kind == avro::Kind::kString;
}

inline int64_t read_integer(avro::Decoder& in, const avro::Node& type) {
  if (!is_integer(type)) fail_wrong_type();
  return in.read_long();
}

inline int64_t read_count(avro::Decoder& in, const avro::Node& type, int64_t highest = INT64_MAX) {
  const int64_t value = read_integer(in, type);
  if (value < 0 || value > highest) fail(ErrorKind::kCorrupt, "the number {} is out of range for its field", value);
  return value;
}

inline std::string_view read_bytes(avro::Decoder& in, const avro::Node& type) {
  if (!is_bytes(type)) fail_wrong_type();
  return in.read_bytes();
}

inline bool read_flag(avro::Decoder& in, const avro::Node& type) {
  if (type.kind != avro::Kind::kBoolean) fail_wrong_type();
  return in.read_boolean();
}

// Calls `read(id, type)` for each member that is not null. It consumes the value.
template <typename Read>
void read_members(avro::Decoder& in, const avro::Node& record, const Read& read) {
  for (const avro::Member& member : members_of(record, avro::Kind::kRecord)) {
    if (const avro::Node* type = in.resolve(*member.type)) read(member.id.value_or(-1), *type);
  }
}

template <typename Read>
void read_elements(avro::Decoder& in, const avro::Node& array, const Read& read) {
  const avro::Node& element = *members_of(array, avro::Kind::kArray).front().type;
  in.read_items([&] {
    const avro::Node* type = in.resolve(element);
    // Nothing would bound the number of elements that take no bytes.
    if (type == nullptr || type->encoded_bytes == 0U) fail_wrong_type();
    read(*type);
  });
}

}  // namespace lakelet::iceberg
