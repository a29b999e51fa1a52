#pragma once

#include <chrono>
#include <memory>
#include <string>

#include "server/service.h"

namespace lakelet::server {

// The Arrow Flight SQL endpoint, on the host of the HTTP one and with its certificate.
class FlightServer {
 public:
  // It listens from here on.
  explicit FlightServer(Service& service);
  // Cancels the calls that remain, and waits for them.
  ~FlightServer();

  std::string url() const;
  // Takes no more calls, and gives those that are running this long.
  void close(std::chrono::milliseconds time);

 private:
  class Endpoint;
  std::unique_ptr<Endpoint> endpoint_;
};

}  // namespace lakelet::server
