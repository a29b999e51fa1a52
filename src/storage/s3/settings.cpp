#include "storage/s3/settings.h"

#include <aws/core/auth/AWSCredentialsProviderChain.h>
#include <aws/core/auth/SSOCredentialsProvider.h>
#include <aws/core/config/ConfigAndCredentialsCacheManager.h>
#include <aws/core/utils/StringUtils.h>

#include "model/error.h"
#include "model/text.h"
#include "storage/certificates.h"
#include "storage/remote/options.h"

namespace lakelet::s3 {
namespace {

using remote::is_true;
using remote::option;
using remote::Options;
using remote::setting;

class ProfileCredentials final : public Aws::Auth::AWSCredentialsProviderChain {
 public:
  explicit ProfileCredentials(const std::string& profile) {
    AddProvider(std::make_shared<Aws::Auth::ProfileConfigFileAWSCredentialsProvider>(profile.c_str()));
    AddProvider(std::make_shared<Aws::Auth::ProcessCredentialsProvider>(profile));
    AddProvider(std::make_shared<Aws::Auth::SSOCredentialsProvider>(profile));
  }
};

std::shared_ptr<Aws::Auth::AWSCredentialsProvider> find_credentials(const Options& options) {
  const bool has_key_option = !option(options, {"AWS_ACCESS_KEY_ID"}).empty();
  if (const std::string profile = option(options, {"AWS_PROFILE"}); !profile.empty() && !has_key_option) {
    return std::make_shared<ProfileCredentials>(profile);
  }
  const std::string key = setting(options, {"AWS_ACCESS_KEY_ID"});
  if (key.empty()) return std::make_shared<Aws::Auth::DefaultAWSCredentialsProviderChain>();
  // A session's token belongs to its key.
  const std::string token =
      has_key_option ? option(options, {"AWS_SESSION_TOKEN"}) : setting(options, {"AWS_SESSION_TOKEN"});
  return std::make_shared<Aws::Auth::SimpleAWSCredentialsProvider>(key, setting(options, {"AWS_SECRET_ACCESS_KEY"}),
                                                                   token);
}

std::string endpoint_of(const Aws::Config::Profile& profile, const std::string& service) {
  for (const auto& [name, endpoint] : profile.GetServices().GetEndpoints()) {
    if (equals_ignoring_case(name, service)) return endpoint;
  }
  return profile.GetValue("endpoint_url");
}

std::string or_else(const std::string& value, const std::string& fallback) { return value.empty() ? fallback : value; }

}  // namespace

Settings load_settings(const Options& options, const std::string& service) {
  const Aws::Config::Profile profile =
      Aws::Config::GetCachedConfigProfile(setting(options, {"AWS_PROFILE"}, Aws::Auth::GetConfigProfileName()));
  Settings settings;
  const std::string name = Aws::Utils::StringUtils::ToUpper(service.c_str());
  const std::string variable = "AWS_ENDPOINT_URL_" + name;
  settings.endpoint = setting(options, {variable.c_str(), "AWS_ENDPOINT_URL"}, endpoint_of(profile, service));
  while (settings.endpoint.ends_with('/')) settings.endpoint.pop_back();
  if (!settings.endpoint.empty() && !settings.endpoint.starts_with("http://") &&
      !settings.endpoint.starts_with("https://")) {
    fail(ErrorKind::kInvalid, "The {} endpoint '{}' must start with http:// or https://. Check AWS_ENDPOINT_URL.", name,
         settings.endpoint);
  }
  settings.region = setting(options, {"AWS_REGION", "AWS_DEFAULT_REGION"}, or_else(profile.GetRegion(), "us-east-1"));
  settings.certificate_file = setting(options, {"AWS_CA_BUNDLE", "SSL_CERT_FILE"},
                                      or_else(profile.GetValue("ca_bundle"), system_certificate_file()));
  settings.path_style = !settings.endpoint.empty() && !is_true(setting(options, {"AWS_VIRTUAL_HOSTED_STYLE_REQUEST"}));
  settings.anonymous = is_true(setting(options, {"AWS_SKIP_SIGNATURE"}));
  settings.credentials =
      settings.anonymous ? std::make_shared<Aws::Auth::AnonymousAWSCredentialsProvider>() : find_credentials(options);
  return settings;
}

}  // namespace lakelet::s3
