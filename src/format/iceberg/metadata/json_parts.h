#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string_view>

#include "format/iceberg/metadata/document.h"
#include "format/json_reader.h"
#include "format/json_writer.h"

// What the readers and writers of Iceberg's JSON share.
namespace lakelet::iceberg {

// Calls `read` with the parsed text, and turns every fault of the JSON into kCorrupt.
template <typename Read>
auto read_json(std::string_view text, const Read& read) {
  try {
    simdjson::dom::parser parser;
    return read(parser.parse(text.data(), text.size()).value());
  } catch (const simdjson::simdjson_error& error) {
    fail(ErrorKind::kCorrupt, "its JSON is not as expected ({})", error.what());
  }
}

// The members of an array, or none if it is absent.
std::vector<json::Value> items_of(json::Value object, std::string_view key);
std::optional<int32_t> find_int32(json::Value object, std::string_view key);
int32_t require_int32(json::Value object, std::string_view key);
int32_t to_int32(json::Value value);

UnknownMembers members_besides(json::Value object, std::initializer_list<std::string_view> known);
void write_members(JsonWriter& out, const UnknownMembers& members);

SchemaRecord read_schema(json::Value object);
SpecRecord read_spec(json::Value object_or_fields);
OrderRecord read_sort_order(json::Value object);
std::vector<OrderField> read_order_fields(json::Value object);
Properties read_properties(json::Value object, std::string_view key);
SnapshotRecordPtr read_snapshot(json::Value object);
Reference read_reference(json::Value object);
StatisticsFile read_statistics_file(json::Value object);
std::optional<Scalar> read_value(json::Value value, const Type& type);

}  // namespace lakelet::iceberg
