#include "ingest/kafka/document.h"

#include <simdjson.h>

#include <cmath>

#include "model/calendar.h"
#include "model/error.h"
#include "model/json_string.h"

namespace lakelet::ingest::kafka {
namespace {

namespace json = simdjson::ondemand;

constexpr std::string_view kBase64 = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

[[noreturn]] void refuse_json() { fail(ErrorKind::kCorrupt, "it is not JSON"); }

template <typename T>
T sound(simdjson::simdjson_result<T>&& result) {
  T value;
  if (std::move(result).get(value) != simdjson::SUCCESS) refuse_json();
  return value;
}

// A number keeps its text, so that a decimal column gets every digit.
void read_number(json::value& given, Value& value) {
  const std::string_view token = given.raw_json_token();
  value.text = token.substr(0, token.find_last_not_of(" \t\r\n") + 1);
  if (given.get_int64().get(value.integer) == simdjson::SUCCESS) return;
  value.kind = ValueKind::kNumber;
  value.real = sound(given.get_double());
}

void read(json::value given, std::string_view name, Document& document, size_t depth, bool skips_schema) {
  if (depth > Document::kMostDepth) fail(ErrorKind::kCorrupt, "it nests deeper than {} levels", Document::kMostDepth);
  switch (sound(given.type())) {
    case json::json_type::object: {
      const size_t object = document.add(ValueKind::kObject, name);
      for (auto member : sound(given.get_object())) {
        const std::string_view key = sound(member.unescaped_key());
        json::value inner = sound(member.value());
        if (skips_schema && key == "schema" && sound(inner.type()) == json::json_type::object) {
          document.at(document.add(ValueKind::kString, key)).text = sound(inner.raw_json());
        } else {
          read(inner, key, document, depth + 1, false);
        }
      }
      return document.close(object);
    }
    case json::json_type::array: {
      const size_t array = document.add(ValueKind::kArray, name);
      for (auto element : sound(given.get_array())) read(sound(std::move(element)), {}, document, depth + 1, false);
      return document.close(array);
    }
    case json::json_type::number:
      return read_number(given, document.at(document.add(ValueKind::kInteger, name)));
    case json::json_type::string:
      document.at(document.add(ValueKind::kString, name)).text = sound(given.get_string());
      return;
    case json::json_type::boolean:
      document.at(document.add(ValueKind::kBoolean, name)).integer = sound(given.get_bool()) ? 1 : 0;
      return;
    default:
      if (!sound(given.is_null())) refuse_json();
      document.add(ValueKind::kNull, name);
  }
}

}  // namespace

struct Document::Parser {
  json::parser parser;
  std::string padded;
};

Value* Value::find(std::string_view member) {
  if (kind != ValueKind::kObject) return nullptr;
  for (Value* each = first(); each != next(); each = each->next()) {
    if (each->name == member) return each->kind != ValueKind::kNull ? each : nullptr;
  }
  return nullptr;
}

Document::Document() : parser_(std::make_unique<Parser>()) {}

Document::~Document() = default;

void Document::clear() {
  values_.clear();
  if (!texts_.empty()) texts_.clear();
  text_bytes_ = 0;
}

std::string_view Document::keep(std::string text) {
  text_bytes_ += text.size();
  if (text_bytes_ > kMostKeptBytes)
    fail(ErrorKind::kCorrupt, "its decoded values take more than {} bytes", kMostKeptBytes);
  return texts_.emplace_back(std::move(text));
}

size_t Document::add(ValueKind kind, std::string_view name) {
  if (values_.size() == kMostValues) fail(ErrorKind::kCorrupt, "it has more than {} values", kMostValues);
  Value& value = values_.emplace_back();
  value.kind = kind;
  value.name = name;
  return values_.size() - 1;
}

// Within brackets, a bare number or string is read as any other value.
void Document::parse_json(std::string_view text, bool skips_schema) {
  clear();
  std::string& padded = parser_->padded;
  const size_t size = text.size() + 2;
  if (padded.size() < size + simdjson::SIMDJSON_PADDING) padded.resize(size + simdjson::SIMDJSON_PADDING);
  padded[0] = '[';
  text.copy(&padded[1], text.size());
  padded[size - 1] = ']';
  json::document document = sound(parser_->parser.iterate(padded.data(), size, padded.size()));
  for (auto element : sound(document.get_array())) {
    if (!values_.empty()) refuse_json();
    read(sound(std::move(element)), {}, *this, 0, skips_schema);
  }
  if (values_.empty() || !document.at_end()) refuse_json();
}

void append_json(std::string& out, const Value& value) {
  switch (value.kind) {
    case ValueKind::kNull:
      out += "null";
      return;
    case ValueKind::kBoolean:
      out += value.integer != 0 ? "true" : "false";
      return;
    case ValueKind::kInteger:
      out += std::to_string(value.integer);
      return;
    case ValueKind::kNumber:
      out += value.text;
      return;
    case ValueKind::kReal:
      out += format_text("{1}{0}{1}", value.real, std::isfinite(value.real) ? "" : "\"");
      return;
    case ValueKind::kString:
      return append_json_string(out, value.text);
    case ValueKind::kBytes:
      return append_json_string(out, to_base64(value.text));
    case ValueKind::kDate:
      return append_json_string(out, format_date(value.integer));
    case ValueKind::kTimestamp:
      return append_json_string(out, format_timestamp(value.integer));
    default:
      break;
  }
  const bool is_object = value.kind == ValueKind::kObject;
  out += is_object ? '{' : '[';
  for (const Value* member = value.first(); member != value.next(); member = member->next()) {
    if (member != value.first()) out += ',';
    if (is_object) {
      append_json_string(out, member->name);
      out += ':';
    }
    append_json(out, *member);
  }
  out += is_object ? '}' : ']';
}

bool is_utf8(std::string_view text) { return simdjson::validate_utf8(text); }

std::optional<std::string> from_base64(std::string_view text) {
  while (text.ends_with('=')) text.remove_suffix(1);
  if (text.size() % 4 == 1) return std::nullopt;
  std::string bytes;
  uint32_t bits = 0;
  int count = 0;
  for (const char letter : text) {
    const size_t digit = kBase64.find(letter);
    if (digit == std::string_view::npos) return std::nullopt;
    bits = (bits << 6) | static_cast<uint32_t>(digit);
    count += 6;
    if (count >= 8) bytes += static_cast<char>(bits >> (count -= 8));
  }
  return bytes;
}

std::string to_base64(std::string_view bytes) {
  std::string text;
  uint32_t bits = 0;
  int count = 0;
  for (const char byte : bytes) {
    bits = (bits << 8) | static_cast<uint8_t>(byte);
    for (count += 8; count >= 6;) text += kBase64[(bits >> (count -= 6)) % 64];
  }
  if (count > 0) text += kBase64[(bits << (6 - count)) % 64];
  text.append((4 - (text.size() % 4)) % 4, '=');
  return text;
}

}  // namespace lakelet::ingest::kafka
