#include "server/http/message.h"

#include <algorithm>

#include "model/percent_encoding.h"
#include "server/json.h"

namespace lakelet::server {
namespace {

std::string_view usual_type(int status) {
  switch (status) {
    case 401:
      return "NotAuthorizedException";
    case 403:
      return "ForbiddenException";
    case 404:
      return "NotFoundException";
    case 405:
    case 406:
      return "UnsupportedOperationException";
    case 408:
      return "TimeoutException";
    case 409:
      return "CommitFailedException";
    case 413:
      return "RequestTooLargeException";
    case 429:
      return "TooManyRequestsException";
    case 503:
      return "ServiceUnavailableException";
    default:
      return status < 500 ? "BadRequestException" : "InternalServerError";
  }
}

}  // namespace

std::string form_decode(std::string_view encoded) {
  std::string text(encoded);
  std::ranges::replace(text, '+', ' ');
  return percent_decode(text);
}

Fields parse_form(std::string_view text) {
  Fields fields;
  while (!text.empty()) {
    const std::string_view field = text.substr(0, text.find('&'));
    const size_t equals = std::min(field.find('='), field.size());
    fields.emplace(form_decode(field.substr(0, equals)), form_decode(field.substr(std::min(equals + 1, field.size()))));
    text.remove_prefix(std::min(field.size() + 1, text.size()));
  }
  return fields;
}

HttpError::HttpError(int status, const std::string& message, std::string_view type)
    : std::runtime_error(message), status_(status), type_(type.empty() ? usual_type(status) : type) {}

std::string HttpError::json() const { return print({{"message", what()}, {"type", type_}, {"code", status_}}); }

Response HttpError::response() const {
  Response response{.status = status_, .body = R"({"error":)" + json() + '}'};
  if (status_ == 401) response.headers.emplace_back("WWW-Authenticate", "Bearer");
  if (status_ == 429) response.headers.emplace_back("Retry-After", "1");
  return response;
}

}  // namespace lakelet::server
