#pragma once

#include <azure/storage/blobs/blob_container_client.hpp>
#include <azure/storage/blobs/block_blob_client.hpp>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "model/environment.h"
#include "storage/azure/module/settings.h"

namespace lakelet::azure {

namespace blobs = Azure::Storage::Blobs;

struct Container {
  blobs::BlobContainerClient sdk;
  std::string server;  // its account's address, with no secret
};

struct Address {
  // Azure may take some names for others. VACUUM would then see an orphan in a live file, and a path could leave its
  // table.
  bool has_exact_name() const;
  // Throws kUnsupported for such a name.
  blobs::BlockBlobClient blob() const;

  std::string path;
  std::string root;  // the container's path
  std::string name;
  const Container& container;  // lives as long as the client
};

// How a call ended, after its retries.
struct Reply {
  struct Failure {
    int status = 0;  // 0 if there was no answer
    std::string code;
    std::string message;
  };

  bool has_status(int status) const { return failure && failure->status == status; }
  bool has_code(std::string_view code) const { return failure && failure->code == code; }
  bool is_missing_blob() const { return has_status(404) && !has_code("ContainerNotFound"); }

  std::optional<Failure> failure;
  bool may_have_landed = false;  // some request was sent and was not clearly refused
};

// Finds each path's account and credentials, and retries passing faults. Thread-safe.
class Client {
 public:
  Client(std::shared_ptr<Environment> environment, Settings settings);

  Address address_of(const std::string& path);
  // `attempt` makes one request, and throws what the SDK throws.
  Reply call(const Address& address, const std::function<void()>& attempt);
  // If the reply is a failure, throws "Cannot <action> '<path>': <cause>. <remedy>".
  static void check(const Reply& reply, std::string_view action, const Address& address);

  Environment& environment() const { return *environment_; }

 private:
  Container open_container(const std::string& root);
  std::shared_ptr<Azure::Core::Credentials::TokenCredential> identity();

  std::shared_ptr<Environment> environment_;
  Settings settings_;
  blobs::BlobClientOptions sdk_options_;
  std::mutex mutex_;
  std::shared_ptr<Azure::Core::Credentials::TokenCredential> identity_;  // from its first use
  std::map<std::string, Container> containers_;                          // by path
};

}  // namespace lakelet::azure
