#include "catalog/http/json.h"

namespace lakelet::http {
namespace {

constexpr int kDeepestNesting = 1000;

}  // namespace

bool is_nested_deeper(std::string_view text, int levels) {
  int depth = 0;
  bool is_in_string = false;
  for (size_t i = 0; i < text.size() && depth <= levels; ++i) {
    const char c = text[i];
    if (c == '\\') ++i;
    if (c == '"') is_in_string = !is_in_string;
    if (is_in_string) continue;
    if (c == '{' || c == '[') ++depth;
    if (c == '}' || c == ']') --depth;
  }
  return depth > levels;
}

Json parse_object(std::string_view text) {
  if (is_nested_deeper(text, kDeepestNesting)) return nullptr;
  Json value = Json::parse(text, nullptr, false);
  if (!value.is_object()) return nullptr;
  return value;
}

std::string print(const Json& value) { return value.dump(-1, ' ', false, Json::error_handler_t::replace); }

const Json& member(const Json& object, const std::string& name) {
  static const Json kNull;
  const auto found = object.find(name);
  return found == object.end() ? kNull : *found;
}

const Json::array_t& array_at(const Json& object, const std::string& name) {
  static const Json::array_t kEmpty;
  const Json& value = member(object, name);
  return value.is_array() ? value.get_ref<const Json::array_t&>() : kEmpty;
}

const Json::object_t& object_at(const Json& object, const std::string& name) {
  static const Json::object_t kEmpty;
  const Json& value = member(object, name);
  return value.is_object() ? value.get_ref<const Json::object_t&>() : kEmpty;
}

std::string text_at(const Json& object, const std::string& name) {
  const Json& value = member(object, name);
  return value.is_string() ? value.get<std::string>() : "";
}

Properties properties_at(const Json& object, const std::string& name) { return properties_of(member(object, name)); }

Properties properties_of(const Json& object) {
  Properties properties;
  if (!object.is_object()) return properties;
  for (const auto& [key, value] : object.get_ref<const Json::object_t&>()) {
    if (!value.is_null()) properties[key] = value.is_string() ? value.get<std::string>() : print(value);
  }
  return properties;
}

}  // namespace lakelet::http
