#include "format/hudi/timeline/instant_metadata.h"

#include <cmath>

#include "codec/avro/container.h"
#include "format/json_reader.h"
#include "model/json_string.h"

namespace lakelet::hudi {
namespace {

using json::Value;

// A null of one byte takes its field's name in JSON. Values of no bytes could go on without end.
size_t most_json_bytes(const avro::Decoder& in) {
  constexpr size_t kSpareBytes = size_t{1} << 20;
  constexpr size_t kMostGrowth = 256;
  return std::min(size_t{2} << 30, kSpareBytes + (kMostGrowth * in.remaining()));
}

// Values of types that no reader of the timeline needs become null.
void append_as_json(avro::Decoder& in, const avro::Node& declared, size_t most_bytes, std::string& out) {
  if (out.size() > most_bytes) fail(ErrorKind::kCorrupt, "it takes more than {} bytes as JSON", most_bytes);
  const avro::Node* type = in.resolve(declared);
  const auto separate = [&] {
    if (out.back() != '{' && out.back() != '[') out += ',';
  };
  const auto append_member = [&](std::string_view name, const avro::Node& member) {
    separate();
    append_json_string(out, name);
    out += ':';
    append_as_json(in, member, most_bytes, out);
  };
  switch (type != nullptr ? type->kind : avro::Kind::kNull) {
    case avro::Kind::kInt:
    case avro::Kind::kLong:
      out += std::to_string(in.read_long());
      return;
    case avro::Kind::kBoolean:
      out += in.read_boolean() ? "true" : "false";
      return;
    case avro::Kind::kDouble: {
      const double value = in.read_double();
      out += std::isfinite(value) ? format_text("{}", value) : "null";
      return;
    }
    case avro::Kind::kString:
      append_json_string(out, in.read_bytes());
      return;
    case avro::Kind::kRecord:
      out += '{';
      for (const avro::Member& member : type->members) append_member(member.name, *member.type);
      out += '}';
      return;
    case avro::Kind::kMap:
      out += '{';
      in.read_items([&] { append_member(in.read_bytes(), *type->members[1].type); });
      out += '}';
      return;
    case avro::Kind::kArray:
      out += '[';
      in.read_items([&] {
        separate();
        append_as_json(in, *type->members[0].type, most_bytes, out);
      });
      out += ']';
      return;
    default:
      if (type != nullptr) in.skip(*type);
      out += "null";
  }
}

Value parse_document(std::string_view bytes, simdjson::dom::parser& parser) {
  return parser.parse(to_json(bytes)).value();
}

bool takes(const avro::Node& type, std::optional<Value> value) {
  return (type.kind == avro::Kind::kNull) == (!value || value->is_null());
}

void append_as_avro(std::optional<Value> value, const avro::Node& type, avro::Encoder& out) {
  using avro::Kind;
  if (type.kind == Kind::kUnion) {
    size_t branch = 0;
    while (branch + 1 < type.members.size() && !takes(*type.members[branch].type, value)) ++branch;
    out.write_long(static_cast<int64_t>(branch));
    append_as_avro(value, *type.members[branch].type, out);
  } else if (type.kind == Kind::kNull) {
    return;
  } else if (!value) {
    if (type.kind != Kind::kArray && type.kind != Kind::kMap)
      fail(ErrorKind::kInternal, "An instant's metadata lacks a required field.");
    out.end_items();
  } else if (type.kind == Kind::kRecord) {
    for (const avro::Member& member : type.members) append_as_avro(json::find(*value, member.name), *member.type, out);
  } else if (type.kind == Kind::kArray) {
    // The parser's own count stops at 2^24.
    const simdjson::dom::array items(*value);
    out.begin_items(static_cast<size_t>(std::distance(items.begin(), items.end())));
    for (const Value item : items) append_as_avro(item, *type.members[0].type, out);
    out.end_items();
  } else if (type.kind == Kind::kMap) {
    const simdjson::dom::object entries(*value);
    out.begin_items(entries.size());
    for (const auto [key, item] : entries) {
      out.write_bytes(key);
      append_as_avro(item, *type.members[1].type, out);
    }
    out.end_items();
  } else if (type.kind == Kind::kBoolean) {
    out.write_boolean(value->get_bool().value());
  } else if (type.kind == Kind::kDouble) {
    out.write_double(value->get_double().value());
  } else if (type.kind == Kind::kInt || type.kind == Kind::kLong) {
    out.write_long(value->get_int64().value());
  } else {
    out.write_bytes(value->get_string().value());
  }
}

std::string name_in(const std::string& path) { return path.substr(path.rfind('/') + 1); }

// Calls `visit(partition, item)` for each item of a map from partitions to lists.
template <typename Visit>
void for_each_by_partition(Value document, std::string_view key, const Visit& visit) {
  const std::optional<Value> map = json::find(document, key);
  if (!map) return;
  for (const auto [partition, items] : simdjson::dom::object(*map)) {
    for (const Value item : simdjson::dom::array(items)) visit(std::string(partition), item);
  }
}

}  // namespace

std::string_view CommitMetadata::entry(const std::string& key) const {
  const auto found = extra.find(key);
  return found == extra.end() ? std::string_view() : found->second;
}

bool CommitMetadata::only_moves_rows() const {
  return operation == "COMPACT" || operation == "CLUSTER" || operation == "LOG_COMPACT";
}

std::string to_json(std::string_view bytes) {
  if (!bytes.starts_with("Obj")) return std::string(bytes);
  const avro::ContainerReader file(bytes);
  if (file.records() != 1) avro::Decoder::damaged("it does not hold one record");
  const avro::Schema schema(file.header().schema_json);
  std::string text;
  file.read_records([&](avro::Decoder& in) { append_as_json(in, schema.root(), most_json_bytes(in), text); });
  return text;
}

std::string to_avro(std::string_view schema_json, std::string_view json) {
  const avro::Schema schema(schema_json);
  simdjson::dom::parser parser;
  avro::ContainerWriter file(schema_json, {}, avro::Codec::kNull);
  avro::Encoder record = file.add_record();
  append_as_avro(parser.parse(json.data(), json.size()).value(), schema.root(), record);
  return file.finish();
}

std::vector<std::pair<std::string, std::string>> parse_planned_groups(std::string_view bytes) {
  std::vector<std::pair<std::string, std::string>> groups;
  if (bytes.empty()) return groups;
  const auto add_all = [&](std::optional<Value> slices) {
    if (!slices) return;
    for (const Value slice : simdjson::dom::array(*slices))
      groups.emplace_back(json::find_text(slice, "partitionPath").value_or(""),
                          json::to_text(json::require(slice, "fileId")));
  };
  simdjson::dom::parser parser;
  const Value document = parse_document(bytes, parser);
  add_all(json::find(document, "operations"));
  const std::optional<Value> clustering = json::find(document, "clusteringPlan");
  if (const std::optional<Value> inputs = clustering ? json::find(*clustering, "inputGroups") : std::nullopt) {
    for (const Value input : simdjson::dom::array(*inputs)) add_all(json::find(input, "slices"));
  }
  return groups;
}

std::string to_json(const avro::Node& type, std::string_view value) {
  avro::Decoder in(value);
  std::string text;
  append_as_json(in, type, most_json_bytes(in), text);
  return text;
}

std::string to_avro(const avro::Node& type, std::string_view json) {
  simdjson::dom::parser parser;
  std::string value;
  avro::Encoder out(value);
  append_as_avro(parser.parse(json.data(), json.size()).value(), type, out);
  return value;
}

CommitMetadata parse_commit(std::string_view bytes) {
  simdjson::dom::parser parser;
  const Value document = parse_document(bytes, parser);
  if (document["partitionToWriteStats"].error() != simdjson::SUCCESS)
    fail(ErrorKind::kCorrupt, "the field 'partitionToWriteStats' is missing");

  CommitMetadata commit{.operation = json::find_text(document, "operationType").value_or("UNKNOWN")};
  if (const std::optional<Value> extra = json::find(document, "extraMetadata")) {
    commit.schema = json::find_text(*extra, "schema").value_or("");
    for (const auto [key, value] : simdjson::dom::object(*extra)) {
      if (key.starts_with("lakelet.")) commit.extra.emplace(key, json::to_text(value));
    }
  }
  for_each_by_partition(document, "partitionToWriteStats", [&](const std::string& partition, Value file) {
    const auto count = [&](std::string_view key) { return json::find_as<int64_t>(file, key).value_or(0); };
    const auto add = [&](int64_t& total, std::string_view key) {
      if (__builtin_add_overflow(total, count(key), &total)) fail(ErrorKind::kCorrupt, "'{}' is too large", key);
    };
    add(commit.inserted, "numInserts");
    add(commit.updated, "numUpdateWrites");
    add(commit.deleted, "numDeletes");
    // A task that had nothing to write may have made no file.
    const std::string path = json::find_text(file, "path").value_or("");
    if (path.empty() || (count("fileSizeInBytes") <= 0 && count("totalWriteBytes") <= 0)) return;
    commit.written[partition].push_back({.name = name_in(path),
                                         .size_bytes = count("fileSizeInBytes"),
                                         .base_name = name_in(json::find_text(file, "baseFile").value_or("")),
                                         .rows = json::find_as<int64_t>(file, "numWrites")});
    WrittenFile& written = commit.written[partition].back();
    const std::string previous = json::find_text(file, "prevCommit").value_or("");
    written.follows_base = !written.name.starts_with('.') && !previous.empty() && previous != "null";
    if (const std::optional<Value> logs = json::find(file, "cdcStats")) {
      for (const auto [log, size] : simdjson::dom::object(*logs))
        written.change_logs[name_in(std::string(log))] = size.get_int64().value();
    }
  });
  for_each_by_partition(document, "partitionToReplaceFileIds", [&](const std::string& partition, Value id) {
    commit.replaced_groups[partition].push_back(json::to_text(id));
  });
  return commit;
}

CleanPlan parse_clean_plan(std::string_view bytes) {
  simdjson::dom::parser parser;
  const Value document = parse_document(bytes, parser);
  CleanPlan plan;
  if (const std::optional<Value> earliest = json::find(document, "earliestInstantToRetain"))
    plan.earliest_retained = json::find_text(*earliest, "timestamp").value_or("");
  const auto add = [&](const std::string& partition, Value file) {
    const std::string path = file.is_string() ? json::to_text(file) : json::find_text(file, "filePath").value_or("");
    plan.file_names[partition].push_back(name_in(path));
  };
  for_each_by_partition(document, "filesToBeDeletedPerPartition", add);
  for_each_by_partition(document, "filePathsToBeDeletedPerPartition", add);
  return plan;
}

}  // namespace lakelet::hudi
