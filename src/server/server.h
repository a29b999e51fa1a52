#pragma once

#include <memory>
#include <string>
#include <vector>

#include "server/settings.h"

namespace lakelet::server {

// It serves from its construction on. Its destruction lets running requests finish, for a while, and cancels the rest.
class Server {
 public:
  explicit Server(const Settings& settings);
  ~Server();

  // What the operator must be told: a new admin token, and where it listens. The last line has the HTTP address.
  std::vector<std::string> greeting() const;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace lakelet::server
