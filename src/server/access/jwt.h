#pragma once

#include <memory>
#include <string_view>

#include "server/access/access_control.h"

namespace lakelet::server {

// Checks the JSON Web Tokens of one issuer (RFC 7519), against its public keys. Thread-safe.
class JwtIssuer {
 public:
  // Refuses settings that are incomplete, and a file of keys that it cannot use.
  explicit JwtIssuer(JwtSettings settings);
  ~JwtIssuer();

  // Throws Unauthenticated, or kUnavailable if the keys cannot be had. `client` is left empty.
  Principal verify(std::string_view token);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace lakelet::server
