#include <openssl/evp.h>

#include "model/percent_encoding.h"
#include "model/text.h"
#include "server/json.h"
#include "server/rest/routes.h"

namespace lakelet::server::rest {
namespace {

constexpr std::string_view kExchangeGrant = "urn:ietf:params:oauth:grant-type:token-exchange";

struct Credentials {
  std::string id;  // may be empty
  std::string secret;
};

std::optional<Credentials> basic_credentials(const std::string& header) {
  constexpr std::string_view kScheme = "basic ";
  if (!equals_ignoring_case(header.substr(0, kScheme.size()), kScheme)) return std::nullopt;
  const std::string encoded = header.substr(kScheme.size());
  std::string text(encoded.size(), '\0');
  EVP_DecodeBlock(reinterpret_cast<unsigned char*>(text.data()), reinterpret_cast<const unsigned char*>(encoded.data()),
                  static_cast<int>(encoded.size()));
  text.erase(std::min(text.find('\0'), text.size()));
  const size_t colon = text.find(':');
  if (colon == std::string::npos) return Credentials{"", text};
  return Credentials{percent_decode(text.substr(0, colon)), text.substr(colon + 1)};
}

// In the shape of RFC 6749, and not in that of the other errors.
Response refusal(int status, std::string_view code, std::string_view description) {
  return json_response({{"error", code}, {"error_description", description}}, status);
}

Response issue_token(AccessControl& access, Request& request) {
  Fields form = parse_form(request.body());
  // Java's client renews its token by an exchange.
  const bool is_exchange = form["grant_type"] == kExchangeGrant;
  if (!is_exchange && form["grant_type"] != "client_credentials")
    return refusal(400, "unsupported_grant_type", "The grant_type must be client_credentials.");
  Credentials credentials =
      basic_credentials(request.header("Authorization"))
          .value_or(Credentials{form["client_id"], form[is_exchange ? "subject_token" : "client_secret"]});
  const std::string client = "http " + request.client;
  try {
    if (credentials.id.empty()) credentials.id = access.authenticate(credentials.secret, client).name;
    const IssuedToken issued = access.exchange(credentials.id, credentials.secret, client);
    request.user = credentials.id;
    Response response = json_response({{"access_token", issued.token},
                                       {"token_type", "bearer"},
                                       {"expires_in", issued.lifetime.count()},
                                       {"issued_token_type", "urn:ietf:params:oauth:token-type:access_token"}});
    response.headers.emplace_back("Cache-Control", "no-store");
    return response;
  } catch (const Unauthenticated& error) {
    return refusal(401, "invalid_client", error.what());
  }
}

}  // namespace

void add_token_route(Service& service) {
  service.router().add("POST", "/v1/oauth/tokens",
                       [&service](Request& request) { return issue_token(service.access(), request); });
}

}  // namespace lakelet::server::rest
