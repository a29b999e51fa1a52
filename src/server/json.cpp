#include "server/json.h"

#include "model/format_text.h"

namespace lakelet::server {

void check_nesting(std::string_view json) {
  if (!http::is_nested_deeper(json, kDeepestNesting)) return;
  throw HttpError(400, format_text("The JSON is nested deeper than the limit of {} levels.", kDeepestNesting));
}

Json object_in_body(Request& request) {
  check_nesting(request.body());
  Json object = Json::parse(request.body(), nullptr, false);
  if (!object.is_object()) throw HttpError(400, "The body must be one JSON object, in UTF-8.");
  return object;
}

Response json_response(const Json& body, int status) { return {.status = status, .body = print(body)}; }

}  // namespace lakelet::server
