#include "ingest/kafka/avro_values.h"

#include "codec/avro/decoder.h"
#include "model/error.h"
#include "model/text.h"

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

AvroValues::AvroValues(std::string_view schema)
    : schema_(with_logical_types(schema)), type_(DeclaredType::of_avro(schema_.root())) {}

const DeclaredType& AvroValues::decode(std::string_view bytes, Document& document) const {
  document.clear();
  avro::Decoder in(bytes);
  read(in, schema_.root(), {}, document);
  if (!in.at_end()) fail(ErrorKind::kCorrupt, "bytes follow its Avro value");
  return type_;
}

}  // namespace lakelet::ingest::kafka
