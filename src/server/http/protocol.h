#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>

#include "server/http/message.h"
#include "server/http/socket.h"

namespace lakelet::server {

// HTTP/1.1 on sockets that are accepted elsewhere. Its source alone includes cpp-httplib. Thread-safe.
class Protocol {
 public:
  // What a connection's owner has to say.
  struct Owner {
    // When the head of a request has come. False to drop it.
    std::function<bool()> begin_request;
    // When its response has been sent. False to take no more.
    std::function<bool()> end_request;
  };

  // `answer` throws nothing. A client may take `client_timeout` over a request's head, or without any progress.
  Protocol(std::function<Response(Request&)> answer, size_t largest_body, std::chrono::milliseconds client_timeout);
  ~Protocol();

  // Answers requests until the connection ends.
  void converse(Socket& socket, const Owner& owner);

 private:
  class Parser;
  std::unique_ptr<Parser> parser_;
};

}  // namespace lakelet::server
