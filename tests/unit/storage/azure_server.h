#pragma once

#include <map>
#include <string>

#include "storage/s3_server.h"

namespace lakelet {

inline int azurite_port() { return std::stoi(required_variable("LAKELET_TEST_AZURITE_PORT")); }

// For the Azurite that the test run started, or a proxy in front of it. With a key, nothing looks for an identity.
inline std::map<std::string, std::string> azurite_options(int port = azurite_port()) {
  return {{"AZURE_STORAGE_CONNECTION_STRING",
           "AccountName=lakeletaccount;AccountKey=" + required_variable("LAKELET_TEST_AZURITE_KEY") +
               ";BlobEndpoint=" + loopback_endpoint(port) + "/lakeletaccount"}};
}

inline std::string fresh_azure_folder() {
  return "abfss://lakelet@lakeletaccount.dfs.core.windows.net/" + system_environment()->random_uuid();
}

}  // namespace lakelet
