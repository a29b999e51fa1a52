#pragma once

#include <functional>
#include <memory>
#include <string>

#include "server/settings.h"

namespace lakelet::server {

// It serves from its construction on. Its destruction lets running requests finish, for a while, and cancels the rest.
class Server {
 public:
  // Hears what the operator must be told: a new admin token, and where it listens. The last line has the HTTP address.
  using Tell = std::function<void(const std::string& line)>;

  // With `may_move_flight`, Flight SQL takes a free port if its own is taken.
  Server(const Settings& settings, bool may_move_flight, const Tell& tell);
  ~Server();

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace lakelet::server
