#pragma once

#include <string>

#include "storage/remote/options.h"

namespace lakelet::azure {

struct Settings {
  std::string account;   // that of az:// paths, and the only one that `endpoint`, `key` and `sas_token` are for
  std::string endpoint;  // empty for Azure itself
  std::string suffix;    // of Azure's hosts, such as core.windows.net
  std::string key;
  std::string sas_token;
  bool anonymous = false;
  std::string tenant_id;
  std::string client_id;
  std::string client_secret;
  std::string certificate_file;
};

// Takes each from `options`, else from the variable of the same name.
Settings load_settings(const remote::Options& options);

}  // namespace lakelet::azure
