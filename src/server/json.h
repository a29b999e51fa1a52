#pragma once

#include <string_view>

#include "catalog/http/json.h"
#include "server/http/message.h"

namespace lakelet::server {

using http::Json;
using http::print;

// Of the arrays and objects in what a client sends.
inline constexpr int kDeepestNesting = 128;

// These throw HttpError.
void check_nesting(std::string_view json);
Json object_in_body(Request& request);

Response json_response(const Json& body, int status = 200);

}  // namespace lakelet::server
