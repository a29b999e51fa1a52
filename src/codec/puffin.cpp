#include "codec/puffin.h"

#include <simdjson.h>

#include <cstring>

#include "codec/deletion_vector.h"
#include "codec/file_window.h"
#include "model/error.h"
#include "model/json_string.h"
#include "model/text.h"

namespace lakelet::puffin {
namespace {

using Json = simdjson::dom::element;
using Properties = std::map<std::string, std::string>;

constexpr std::string_view kMagic = "PFA1";
constexpr int64_t kMagicBytes = 4;
// The reserved field "_pos", which Iceberg names as the source of a deletion vector.
constexpr int32_t kRowPositionField = INT32_MAX - 2;

// What follows the footer's payload.
struct Trailer {
  int32_t payload_bytes = 0;
  uint32_t flags = 0;
  char magic[kMagicBytes] = {'P', 'F', 'A', '1'};
};
constexpr uint32_t kPayloadIsCompressed = 1;

[[noreturn]] void damaged(std::string_view cause) { fail(ErrorKind::kCorrupt, "its Puffin footer {}", cause); }

std::string json_string(std::string_view text) {
  std::string out;
  append_json_string(out, text);
  return out;
}

std::string to_json(const Properties& properties) {
  std::vector<std::string> entries;
  for (const auto& [key, value] : properties) entries.push_back(json_string(key) + ":" + json_string(value));
  return "{" + join(entries, ",") + "}";
}

std::string to_json(const Blob& blob) {
  std::vector<std::string> fields;
  for (const int32_t field : blob.fields) fields.push_back(std::to_string(field));
  const std::string codec =
      blob.compression_codec.empty() ? "" : R"("compression-codec":)" + json_string(blob.compression_codec) + ",";
  return format_text(
      R"({{"type":{},"fields":[{}],"snapshot-id":{},"sequence-number":{},"offset":{},"length":{},{}"properties":{}}})",
      json_string(blob.type), join(fields, ","), blob.snapshot_id, blob.sequence_number, blob.offset, blob.length,
      codec, to_json(blob.properties));
}

template <typename T, typename Value>
T as(const Value& json, std::string_view what) {
  T value;
  if (json.get(value) != simdjson::SUCCESS) damaged(format_text("lacks a valid \"{}\"", what));
  return value;
}

template <typename T>
T required(Json object, std::string_view key) {
  return as<T>(object[key], key);
}

bool has(Json object, std::string_view key) {
  return object[key].error() == simdjson::SUCCESS && !object[key].is_null();
}

Properties properties_of(Json object) {
  Properties properties;
  if (!has(object, "properties")) return properties;
  for (const auto [key, value] : required<simdjson::dom::object>(object, "properties"))
    properties.emplace(key, as<std::string_view>(value, key));
  return properties;
}

Blob parse_blob(Json json) {
  Blob blob{.type = std::string(required<std::string_view>(json, "type")),
            .snapshot_id = required<int64_t>(json, "snapshot-id"),
            .sequence_number = required<int64_t>(json, "sequence-number"),
            .offset = required<int64_t>(json, "offset"),
            .length = required<int64_t>(json, "length"),
            .properties = properties_of(json)};
  for (const Json field : required<simdjson::dom::array>(json, "fields"))
    blob.fields.push_back(static_cast<int32_t>(as<int64_t>(field, "fields")));
  if (has(json, "compression-codec")) blob.compression_codec = required<std::string_view>(json, "compression-codec");
  return blob;
}

bool lies_within(int64_t offset, int64_t length, int64_t end) {
  return offset >= 0 && length >= 0 && offset <= end && length <= end - offset;
}

}  // namespace

Writer::Writer() : file_(kMagic) {}

Blob Writer::add(Blob blob, std::string_view bytes) {
  blob.offset = size_bytes();
  blob.length = static_cast<int64_t>(bytes.size());
  file_ += bytes;
  blobs_.push_back(blob);
  return blob;
}

Blob Writer::add_deletion_vector(std::string_view data_file, const PositionSet& positions) {
  return add({.type = std::string(kDeletionVector),
              .fields = {kRowPositionField},
              .properties = {{"referenced-data-file", std::string(data_file)},
                             {"cardinality", std::to_string(positions.size())}}},
             frame_vector(encode_vector(positions)));
}

std::string Writer::finish() {
  std::vector<std::string> blobs;
  for (const Blob& blob : blobs_) blobs.push_back(to_json(blob));
  const std::string payload = format_text(R"({{"blobs":[{}],"properties":{}}})", join(blobs, ","),
                                          to_json(Properties{{"created-by", "Lakelet version " LAKELET_VERSION}}));
  const Trailer trailer{.payload_bytes = static_cast<int32_t>(payload.size())};
  file_.append(kMagic).append(payload).append(reinterpret_cast<const char*>(&trailer), sizeof trailer);
  return std::move(file_);
}

Footer read_footer(ObjectReader& file) {
  const int64_t payload_end = file.size() - static_cast<int64_t>(sizeof(Trailer));
  if (payload_end < 2 * kMagicBytes) damaged("is missing");
  Trailer trailer;
  file.read(payload_end, {reinterpret_cast<char*>(&trailer), sizeof trailer});
  if (std::string_view(trailer.magic, kMagicBytes) != kMagic) damaged("is missing");
  if ((trailer.flags & kPayloadIsCompressed) != 0)
    fail(ErrorKind::kUnsupported, "its Puffin footer is compressed with LZ4");
  const int64_t blobs_end = payload_end - trailer.payload_bytes - kMagicBytes;
  if (trailer.payload_bytes < 0 || blobs_end < kMagicBytes) damaged("has a wrong size");
  const std::string bytes = read_stated_range(file, blobs_end, payload_end - blobs_end);
  if (!bytes.starts_with(kMagic)) damaged("has a wrong size");

  simdjson::dom::parser parser;
  Json document;
  if (parser.parse(bytes.data() + kMagicBytes, bytes.size() - kMagicBytes).get(document) != simdjson::SUCCESS)
    damaged("is not valid JSON");
  Footer footer{.properties = properties_of(document)};
  for (const Json json : required<simdjson::dom::array>(document, "blobs")) {
    const Blob& blob = footer.blobs.emplace_back(parse_blob(json));
    if (!lies_within(blob.offset, blob.length, blobs_end)) damaged("places a blob outside the file");
  }
  return footer;
}

PositionSet read_deletion_vector(ObjectReader& file, int64_t offset, int64_t length) {
  if (!lies_within(offset, length, file.size()))
    fail(ErrorKind::kCorrupt, "the {} bytes at offset {} lie outside the file", length, offset);
  if (length > INT32_MAX) fail(ErrorKind::kCorrupt, "a deletion vector takes more than {} bytes", INT32_MAX);
  return decode_vector(unframe_vector(read_stated_range(file, offset, length)));
}

}  // namespace lakelet::puffin
