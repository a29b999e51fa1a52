#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <string>

#include "server/http/message.h"

namespace lakelet::server {

struct HttpSettings {
  std::string host = "127.0.0.1";
  int port = 8181;                 // 0 takes a free one
  std::string certificate_file{};  // empty for plain HTTP
  std::string key_file{};
  size_t largest_body = size_t{32} << 20;
  size_t most_connections = 2048;
  std::chrono::milliseconds client_timeout = std::chrono::seconds(30);
};

// Gives each connection a thread, so that no client waits for another.
class Listener {
 public:
  // Binds the port.
  explicit Listener(const HttpSettings& settings);
  // Cuts the connections that remain, and waits for their threads.
  ~Listener();

  std::string url() const;
  bool is_loopback() const;
  size_t connection_count() const;

  // `answer` throws nothing.
  void start(std::function<Response(Request&)> answer);
  // Takes no more requests.
  void close();
  // After close(): false if some request is still unanswered after this time.
  bool wait_for_answers(std::chrono::milliseconds time);
  // Closes the connections of the requests that remain.
  void cut();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace lakelet::server
