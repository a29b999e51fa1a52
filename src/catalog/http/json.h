#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

#include "model/table_metadata.h"

// Reads the JSON that a service answers with. Nothing here throws for a missing member or one of another type.
namespace lakelet::http {

using Json = nlohmann::json;

bool is_nested_deeper(std::string_view text, int levels);
// Null unless the text is an object, nested to a depth that is safe to copy and print.
Json parse_object(std::string_view text);
std::string print(const Json& value);

// Null if there is none.
const Json& member(const Json& object, const std::string& name);
// These are empty if there is none.
const Json::array_t& array_at(const Json& object, const std::string& name);
const Json::object_t& object_at(const Json& object, const std::string& name);
std::string text_at(const Json& object, const std::string& name);
Properties properties_at(const Json& object, const std::string& name);
// Its members as text.
Properties properties_of(const Json& object);

}  // namespace lakelet::http
