#include "storage/azure/module/client.h"

#include <azure/identity/client_secret_credential.hpp>
#include <azure/identity/default_azure_credential.hpp>

#include "model/error.h"
#include "model/text.h"
#include "storage/azure/module/transport.h"
#include "storage/remote/retries.h"

namespace lakelet::azure {
namespace {

// Newer ones add nothing that is used here, and reach some regions and emulators late.
constexpr const char* kApiVersion = "2025-01-05";

bool is_refusal(const Reply::Failure& failure) { return failure.status >= 300 && failure.status < 500; }

bool is_passing(const Reply::Failure& failure) {
  const int status = failure.status;
  return status == 0 || status == 408 || status == 429 || (status >= 500 && status != 501);
}

std::string first_line(std::string_view text) {
  text = text.substr(0, text.find_first_of("\r\n"));
  while (text.ends_with('.')) text.remove_suffix(1);
  return std::string(text);
}

std::optional<Reply::Failure> failure_of(const Address& address, const std::function<void()>& attempt) {
  try {
    attempt();
    return std::nullopt;
  } catch (const Error&) {
    throw;
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const Azure::Core::RequestFailedException& error) {
    const int status = static_cast<int>(error.StatusCode);
    return Reply::Failure{status, error.ErrorCode, first_line(status == 0 ? error.what() : error.Message)};
  } catch (const Azure::Core::Credentials::AuthenticationException& error) {
    return Reply::Failure{401, "NoCredentials", first_line(error.what())};
  } catch (const std::exception&) {
    // The SDK throws all kinds for a reply that lacks a part.
    return Reply::Failure{0, "", format_text("the reply of {} is not Azure's", address.container.server)};
  }
}

}  // namespace

bool Address::has_exact_name() const {
  const std::string whole = '/' + name;
  return !whole.ends_with('.') && whole.find("./") == std::string::npos && whole.find("//") == std::string::npos &&
         whole.find('\\') == std::string::npos;
}

blobs::BlockBlobClient Address::blob() const {
  if (has_exact_name()) return container.sdk.GetBlockBlobClient(name);
  fail(ErrorKind::kUnsupported,
       "Cannot use '{}': on Azure, the name of a file or folder may not be empty, hold a backslash or end with a dot. "
       "Change the name, or the partition's value.",
       path);
}

Client::Client(std::shared_ptr<Environment> environment, Settings settings)
    : environment_(std::move(environment)), settings_(std::move(settings)) {
  sdk_options_.ApiVersion = kApiVersion;
  sdk_options_.Retry.MaxRetries = 0;
  sdk_options_.Transport.Transport = make_transport(settings_.certificate_file, true);
}

Address Client::address_of(const std::string& path) {
  const size_t slash = path.find('/', path.find("//") + 2);
  const std::string root = path.substr(0, slash);
  const std::scoped_lock lock(mutex_);
  auto known = containers_.find(root);
  if (known == containers_.end()) known = containers_.emplace(root, open_container(root)).first;
  return {.path = path,
          .root = root,
          .name = slash == std::string::npos ? "" : path.substr(slash + 1),
          .container = known->second};
}

Container Client::open_container(const std::string& root) {
  std::string name = root.substr(root.find("//") + 2);
  std::string account = settings_.account;
  if (const size_t at = name.find('@'); at != std::string::npos) {
    const std::string host = to_lower(name.substr(at + 1));
    name.resize(at);
    account = host.substr(0, host.find('.'));
    // A table's metadata can name any host, and must not lead credentials to it.
    if (host != account + ".dfs." + settings_.suffix) {
      fail(ErrorKind::kInvalid,
           "The host of '{}' is not below dfs.{}. For another cloud, set AZURE_STORAGE_ENDPOINT_SUFFIX.", root,
           settings_.suffix);
    }
  }
  const bool is_for_one_account = !settings_.endpoint.empty() || !settings_.key.empty() || !settings_.sas_token.empty();
  if (is_for_one_account && !settings_.account.empty() && account != settings_.account) {
    fail(ErrorKind::kInvalid, "Cannot reach '{}': the Azure settings are for the account '{}', and not for '{}'.", root,
         settings_.account, account);
  }
  if (account.empty() && (settings_.endpoint.empty() || !settings_.key.empty())) {
    fail(ErrorKind::kInvalid,
         "'{}' names no account. Set AZURE_STORAGE_ACCOUNT_NAME or AZURE_STORAGE_CONNECTION_STRING, or write it as "
         "abfss://container@account.dfs.core.windows.net.",
         root);
  }
  const std::string server =
      settings_.endpoint.empty() ? format_text("https://{}.blob.{}", account, settings_.suffix) : settings_.endpoint;
  const std::string url = server + '/' + Azure::Core::Url::Encode(name, "$");
  try {
    if (settings_.anonymous) return {blobs::BlobContainerClient(url, sdk_options_), server};
    if (!settings_.key.empty()) {
      const auto key = std::make_shared<Azure::Storage::StorageSharedKeyCredential>(account, settings_.key);
      return {blobs::BlobContainerClient(url, key, sdk_options_), server};
    }
    if (!settings_.sas_token.empty())
      return {blobs::BlobContainerClient(url + '?' + settings_.sas_token, sdk_options_), server};
    return {blobs::BlobContainerClient(url, identity(), sdk_options_), server};
  } catch (const std::exception& error) {
    fail(ErrorKind::kInvalid, "Cannot reach '{}' at {}: {}. Check the Azure settings.", root, server,
         first_line(error.what()));
  }
}

std::shared_ptr<Azure::Core::Credentials::TokenCredential> Client::identity() {
  if (identity_) return identity_;
  Azure::Core::Credentials::TokenCredentialOptions options;
  options.Transport.Transport = make_transport(settings_.certificate_file, false);
  if (settings_.client_secret.empty())
    return identity_ = std::make_shared<Azure::Identity::DefaultAzureCredential>(options);
  return identity_ = std::make_shared<Azure::Identity::ClientSecretCredential>(settings_.tenant_id, settings_.client_id,
                                                                               settings_.client_secret, options);
}

Reply Client::call(const Address& address, const std::function<void()>& attempt) {
  Reply reply;
  remote::Retries retries(*environment_);
  while (true) {
    const int sent_before = requests_sent_by_this_thread();
    reply.failure = failure_of(address, attempt);
    if (!reply.failure) return reply;
    const int sent = requests_sent_by_this_thread() - sent_before;
    reply.may_have_landed |= sent > (is_refusal(*reply.failure) ? 1 : 0);
    if (!retries.count_failure(sent > 0) || !is_passing(*reply.failure) || !retries.back_off()) return reply;
  }
}

void Client::check(const Reply& reply, std::string_view action, const Address& address) {
  if (!reply.failure) return;
  const Reply::Failure& failure = *reply.failure;
  const std::string& server = address.container.server;
  std::string detail =
      failure.code.empty() && failure.status != 0 ? format_text("HTTP {}", failure.status) : failure.code;
  detail += (detail.empty() || failure.message.empty() ? "" : ": ") + failure.message;
  const auto report = [&](ErrorKind kind, std::string_view cause, std::string_view remedy) {
    fail(kind, "Cannot {} '{}': {} ({}). {}", action, address.path, cause, detail, remedy);
  };
  if (reply.has_code("ContainerNotFound")) {
    report(ErrorKind::kInvalid, server + " has no such container", "Create it, or check its name and the account.");
  } else if (reply.has_code("NoCredentials")) {
    report(ErrorKind::kInvalid, "there are no Azure credentials",
           "Set AZURE_STORAGE_CONNECTION_STRING, AZURE_STORAGE_ACCOUNT_KEY or AZURE_STORAGE_SAS_TOKEN, or sign in.");
  } else if (failure.status == 0) {
    report(ErrorKind::kUnavailable, "no answer from " + server, "Check the network, the account and the endpoint.");
  } else if (failure.status == 404) {
    report(ErrorKind::kNotFound, "it does not exist", "Check the path, and whether something has deleted it.");
  } else if (failure.status == 401 || failure.status == 403) {
    report(ErrorKind::kUnavailable, "access is denied", "Check the Azure credentials and their roles.");
  } else if (is_passing(failure)) {
    report(ErrorKind::kUnavailable, server + " keeps failing", "Try again later.");
  }
  report(ErrorKind::kInvalid, server + " refuses the request", "Check the path and the credentials.");
}

}  // namespace lakelet::azure
