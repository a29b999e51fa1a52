#include "storage/azure/module/settings.h"

#include <algorithm>
#include <sstream>

#include "model/error.h"
#include "model/text.h"
#include "storage/certificates.h"

namespace lakelet::azure {
namespace {

using remote::Options;
using remote::setting;

constexpr const char* kConnectionString = "AZURE_STORAGE_CONNECTION_STRING";
constexpr const char* kKey = "AZURE_STORAGE_ACCOUNT_KEY";
constexpr const char* kSasToken = "AZURE_STORAGE_SAS_TOKEN";
constexpr const char* kSkipSignature = "AZURE_SKIP_SIGNATURE";
constexpr const char* kClientSecret = "AZURE_CLIENT_SECRET";

// No error quotes it, since it holds a secret.
void take_connection_string(const std::string& text, Settings& settings) {
  Options parts;
  std::istringstream stream(text);
  for (std::string part; std::getline(stream, part, ';');) {
    const size_t equals = part.find('=');
    if (equals != std::string::npos) parts[to_lower(part.substr(0, equals))] = part.substr(equals + 1);
  }
  settings.key = parts["accountkey"];
  settings.sas_token = parts["sharedaccesssignature"];
  if (!parts["accountname"].empty()) settings.account = parts["accountname"];
  if (!parts["blobendpoint"].empty()) settings.endpoint = parts["blobendpoint"];
  if (!parts["endpointsuffix"].empty()) settings.suffix = parts["endpointsuffix"];
  if ((settings.key.empty() && settings.sas_token.empty()) || (settings.account.empty() && settings.endpoint.empty())) {
    fail(ErrorKind::kInvalid,
         "{} needs AccountName or BlobEndpoint, and AccountKey or SharedAccessSignature, as Name=value;Name=value.",
         kConnectionString);
  }
}

// Credentials among the options hide those in the variables, whatever their kinds.
Options with_one_set_of_credentials(Options options) {
  const remote::Names names = {kConnectionString, kKey, kSasToken, kSkipSignature, kClientSecret};
  if (remote::option(options, names).empty()) return options;
  for (const char* name : names) options.try_emplace(name);
  return options;
}

void settle_endpoint(Settings& settings) {
  std::string& endpoint = settings.endpoint;
  while (endpoint.ends_with('/')) endpoint.pop_back();
  if (endpoint.empty()) return;
  if ((!endpoint.starts_with("http://") && !endpoint.starts_with("https://")) ||
      endpoint.find_first_of("?@") != std::string::npos) {
    fail(ErrorKind::kInvalid,
         "The Azure endpoint must start with http:// or https://, and hold no credentials. Check "
         "AZURE_STORAGE_ENDPOINT, or BlobEndpoint in the connection string.");
  }
  const size_t host = endpoint.find("//") + 2;
  const size_t dot = endpoint.find('.', host);
  if (dot == std::string::npos || endpoint.substr(dot) != ".blob." + settings.suffix) return;
  if (settings.account.empty()) settings.account = endpoint.substr(host, dot - host);
  if (endpoint == "https://" + settings.account + endpoint.substr(dot)) endpoint.clear();
}

bool is_base64(const std::string& text) {
  return text.size() % 4 == 0 && std::ranges::all_of(text, [](unsigned char c) {
           return std::isalnum(c) != 0 || c == '+' || c == '/' || c == '=';
         });
}

}  // namespace

Settings load_settings(const Options& given) {
  const Options options = with_one_set_of_credentials(given);
  Settings settings{.account = setting(options, {"AZURE_STORAGE_ACCOUNT_NAME"}),
                    .endpoint = setting(options, {"AZURE_STORAGE_ENDPOINT"}),
                    .suffix = setting(options, {"AZURE_STORAGE_ENDPOINT_SUFFIX"}, "core.windows.net"),
                    .key = setting(options, {kKey}),
                    .sas_token = setting(options, {kSasToken}),
                    .anonymous = remote::is_true(setting(options, {kSkipSignature})),
                    .tenant_id = setting(options, {"AZURE_TENANT_ID"}),
                    .client_id = setting(options, {"AZURE_CLIENT_ID"}),
                    .client_secret = setting(options, {kClientSecret}),
                    .certificate_file = setting(options, {"SSL_CERT_FILE"}, system_certificate_file())};
  if (const std::string text = setting(options, {kConnectionString}); !text.empty())
    take_connection_string(text, settings);
  if (settings.sas_token.starts_with('?')) settings.sas_token.erase(0, 1);
  if (!is_base64(settings.key))
    fail(ErrorKind::kInvalid, "The Azure account key is not Base64. Check {}, or the connection string.", kKey);
  settle_endpoint(settings);
  return settings;
}

}  // namespace lakelet::azure
