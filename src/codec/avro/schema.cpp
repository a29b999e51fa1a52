#include "codec/avro/schema.h"

#include <simdjson.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <map>

#include "model/code_points.h"
#include "model/error.h"

namespace lakelet::avro {
namespace {

using Json = simdjson::dom::element;

// In the order of Kind.
constexpr std::array<std::string_view, 13> kTypeNames = {
    "null", "boolean", "int", "long", "float", "double", "bytes", "string", "fixed", "enum", "record", "array", "map"};

[[noreturn]] void refuse(std::string_view cause) { fail(ErrorKind::kCorrupt, "its Avro schema {}", cause); }

template <typename T>
T required(Json object, std::string_view key) {
  T value;
  if (object[key].get(value) != simdjson::SUCCESS) refuse(format_text("lacks a valid \"{}\"", key));
  return value;
}

std::string_view text_or(Json object, std::string_view key, std::string_view otherwise) {
  std::string_view text;
  return object[key].get(text) == simdjson::SUCCESS ? text : otherwise;
}

// Iceberg also takes a number in quotes.
std::optional<int32_t> number_at(Json object, std::string_view key) {
  Json value;
  if (object[key].get(value) != simdjson::SUCCESS || value.is_null()) return std::nullopt;
  int64_t number = 0;
  const std::string_view text = text_or(object, key, "");
  const bool is_number = value.get(number) == simdjson::SUCCESS ||
                         (!text.empty() && std::from_chars(text.begin(), text.end(), number).ptr == text.end());
  if (!is_number || number != static_cast<int32_t>(number)) refuse(format_text("lacks a valid \"{}\"", key));
  return static_cast<int32_t>(number);
}

std::optional<Kind> kind_named(std::string_view name) {
  const auto* found = std::find(kTypeNames.begin(), kTypeNames.end(), name == "error" ? "record" : name);
  if (found == kTypeNames.end()) return std::nullopt;
  return static_cast<Kind>(found - kTypeNames.begin());
}

bool is_primitive(Kind kind) { return kind <= Kind::kString; }

std::string qualify(std::string_view name, std::string_view space) {
  return space.empty() || name.find('.') != std::string_view::npos ? std::string(name)
                                                                   : format_text("{}.{}", space, name);
}

std::optional<size_t> encoded_bytes_of(const Node& node) {
  switch (node.kind) {
    case Kind::kNull:
      return 0;
    case Kind::kBoolean:
      return 1;
    case Kind::kFloat:
      return sizeof(float);
    case Kind::kDouble:
      return sizeof(double);
    case Kind::kFixed:
      return node.size;
    case Kind::kRecord: {
      size_t total = 0;
      for (const Member& field : node.members) {
        if (!field.type->encoded_bytes) return std::nullopt;
        total += *field.type->encoded_bytes;
      }
      return total;
    }
    default:
      return std::nullopt;
  }
}

class Parser {
 public:
  Parser(std::vector<std::unique_ptr<Node>>& nodes, size_t text_bytes)
      : nodes_(nodes), most_bytes_(kSpareBytes + (kMostGrowth * text_bytes)) {}

  // The JSON parser has bounded the depth of this recursion.
  const Node* parse(Json json, std::string_view space) {
    if (json.is_array()) return parse_union(json.get_array().value_unsafe(), space);
    if (json.is_object() && !json["type"].is_string()) return parse(required<Json>(json, "type"), space);
    if (!json.is_string() && !json.is_object()) refuse("has something that is not a type");
    const std::string_view name = json.is_string() ? json.get_string().value_unsafe() : text_or(json, "type", "");
    const std::optional<Kind> kind = kind_named(name);
    if (!kind || (json.is_string() && !is_primitive(*kind))) return look_up(name, space);
    Node& node = add(*kind);
    if (json.is_object()) describe(node, json, space);
    return finish(node);
  }

 private:
  // Named types and namespaces let a short text stand for a long one, which those who use the schema spell out.
  static constexpr size_t kSpareBytes = size_t{1} << 20;
  static constexpr size_t kMostGrowth = 16;
  static constexpr size_t kTypeBytes = 16;

  // With named types written out at each use.
  struct Extent {
    size_t depth = 1;
    size_t types = 1;
    size_t bytes = kTypeBytes;
  };

  void check_growth(size_t bytes) const {
    if (bytes > most_bytes_) refuse(format_text("takes more than {} bytes with its names written out", most_bytes_));
  }

  std::string full_name(std::string_view name, std::string_view space) {
    std::string full = qualify(name, space);
    check_growth(name_bytes_ += full.size());
    return full;
  }

  Node& add(Kind kind) { return *nodes_.emplace_back(std::make_unique<Node>(Node{.kind = kind})); }

  const Node* finish(Node& node) {
    Extent extent;
    for (const Member& member : node.members) {
      const Extent& inner = extents_.at(member.type);
      extent = {.depth = std::max(extent.depth, inner.depth + 1),
                .types = extent.types + inner.types,
                .bytes = extent.bytes + member.name.size() + inner.bytes};
    }
    if (extent.depth > Schema::kMostDepth) refuse(format_text("nests more than {} deep", Schema::kMostDepth));
    if (extent.types > Schema::kMostTypes) refuse(format_text("has more than {} types", Schema::kMostTypes));
    check_growth(extent.bytes);
    extents_[&node] = extent;
    node.encoded_bytes = encoded_bytes_of(node);
    return &node;
  }

  const Node* look_up(std::string_view name, std::string_view space) {
    auto found = named_.find(full_name(name, space));
    if (found == named_.end()) found = named_.find(std::string(name));
    if (found == named_.end()) refuse(format_text("uses the unknown type \"{}\"", name));
    if (!extents_.contains(found->second))
      fail(ErrorKind::kUnsupported, "its Avro type \"{}\" contains itself", found->first);
    return found->second;
  }

  const Node* parse_union(simdjson::dom::array branches, std::string_view space) {
    Node& node = add(Kind::kUnion);
    for (const Json branch : branches) {
      node.members.push_back({.type = parse(branch, space)});
      if (node.members.back().type->kind == Kind::kUnion) refuse("has a union directly inside a union");
    }
    return finish(node);
  }

  // Returns the namespace of what lies inside. Some writers define a name again, and the latest then holds.
  std::string_view define(Node& node, Json json, std::string_view space) {
    node.name = full_name(required<std::string_view>(json, "name"), text_or(json, "namespace", space));
    named_[node.name] = &node;
    const size_t dot = node.name.rfind('.');
    return std::string_view(node.name).substr(0, dot == std::string::npos ? 0 : dot);
  }

  void describe(Node& node, Json json, std::string_view space) {
    node.logical_type = text_or(json, "logicalType", "");
    if (node.logical_type == "decimal") {
      node.precision = number_at(json, "precision").value_or(0);
      node.scale = number_at(json, "scale").value_or(0);
    }
    if (json["adjust-to-utc"].get(node.adjust_to_utc) != simdjson::SUCCESS)
      node.adjust_to_utc = text_or(json, "adjust-to-utc", "") == "true";

    if (node.kind == Kind::kRecord) {
      const std::string_view inner_space = define(node, json, space);
      for (const Json field : required<simdjson::dom::array>(json, "fields")) {
        node.members.push_back({.name = std::string(required<std::string_view>(field, "name")),
                                .type = parse(required<Json>(field, "type"), inner_space),
                                .id = number_at(field, "field-id")});
      }
    } else if (node.kind == Kind::kEnum) {
      define(node, json, space);
      for (const Json symbol : required<simdjson::dom::array>(json, "symbols")) {
        if (!symbol.is_string()) refuse("has a symbol that is not a string");
        node.symbols.emplace_back(symbol.get_string().value_unsafe());
      }
    } else if (node.kind == Kind::kFixed) {
      define(node, json, space);
      const int32_t size = number_at(json, "size").value_or(-1);
      if (size < 0) refuse("lacks a valid \"size\"");
      node.size = static_cast<size_t>(size);
    } else if (node.kind == Kind::kArray) {
      node.members.push_back({"element", parse(required<Json>(json, "items"), space), number_at(json, "element-id")});
    } else if (node.kind == Kind::kMap) {
      node.members.push_back({"key", finish(add(Kind::kString)), number_at(json, "key-id")});
      node.members.push_back({"value", parse(required<Json>(json, "values"), space), number_at(json, "value-id")});
    }
  }

  std::vector<std::unique_ptr<Node>>& nodes_;
  size_t most_bytes_;
  size_t name_bytes_ = 0;
  std::map<std::string, const Node*> named_;
  std::map<const Node*, Extent> extents_;  // of the finished nodes
};

}  // namespace

const Node& Node::non_null() const {
  if (kind != Kind::kUnion || members.empty() || members.size() > 2) return *this;
  if (members.size() == 1 || members[1].type->kind == Kind::kNull) return *members[0].type;
  return members[0].type->kind == Kind::kNull ? *members[1].type : *this;
}

const std::vector<Member>* Node::map_members() const {
  if (kind == Kind::kMap) return &members;
  if (kind != Kind::kArray) return nullptr;
  const Node& entry = *members[0].type;
  const bool is_pair = entry.kind == Kind::kRecord && entry.members.size() == 2;
  const bool is_map =
      is_pair && (logical_type == "map" || (entry.members[0].name == "key" && entry.members[1].name == "value"));
  return is_map ? &entry.members : nullptr;
}

const Member* Node::find(std::string_view member_name) const {
  for (const Member& member : members) {
    if (member.name == member_name) return &member;
  }
  return nullptr;
}

const Member* Node::find(int32_t member_id) const {
  for (const Member& member : members) {
    if (member.id == member_id) return &member;
  }
  return nullptr;
}

Schema::Schema(std::string_view json) {
  if (json.empty()) refuse("is missing");
  simdjson::dom::parser parser;
  Json document;
  if (const auto error = parser.parse(json.data(), json.size()).get(document); error != simdjson::SUCCESS)
    refuse(format_text("is not valid JSON ({})", simdjson::error_message(error)));
  root_ = Parser(nodes_, json.size()).parse(document, "");
}

std::string sanitize_name(std::string_view name) {
  constexpr uint32_t kFirstSupplementary = 0x10000;
  std::string result;
  while (!name.empty()) {
    const uint32_t code = take_code_point(name);
    const bool is_digit = code >= '0' && code <= '9';
    if (is_digit || code == '_' || (code >= 'a' && code <= 'z') || (code >= 'A' && code <= 'Z')) {
      if (is_digit && result.empty()) result += '_';
      result += static_cast<char>(code);
    } else if (code < kFirstSupplementary) {
      result += format_text("_x{:X}", code);
    } else {
      // Java sees the two halves of a surrogate pair.
      const uint32_t beyond = code - kFirstSupplementary;
      result += format_text("_x{:X}_x{:X}", 0xD800 + (beyond >> 10), 0xDC00 + (beyond & 0x3FF));
    }
  }
  return result.empty() ? "_" : result;
}

}  // namespace lakelet::avro
