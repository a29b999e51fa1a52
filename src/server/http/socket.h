#pragma once

#include <sys/types.h>

#include <chrono>
#include <memory>
#include <span>
#include <string>
#include <string_view>

struct ssl_ctx_st;
struct ssl_st;

namespace lakelet::server {

using Deadline = std::chrono::steady_clock::time_point;
using TlsContext = std::shared_ptr<ssl_ctx_st>;

// Both files are PEM.
TlsContext load_certificate(const std::string& certificate_file, const std::string& key_file);

// A client's connection, with or without TLS. No call waits past its deadline.
class Socket {
 public:
  // Owns the descriptor, which does not block. `tls` may be nullptr.
  Socket(int descriptor, std::string address, const TlsContext& tls);
  Socket(const Socket&) = delete;
  Socket& operator=(const Socket&) = delete;
  ~Socket();

  int descriptor() const { return descriptor_; }
  const std::string& address() const { return address_; }

  // The count of bytes, which is 0 at the end and negative after a failure or at the deadline.
  ssize_t receive(std::span<char> buffer, Deadline deadline);
  ssize_t send(std::string_view bytes, Deadline deadline);
  // Closing a socket with unread bytes resets it, and the client would lose the response. This reads them first.
  void finish(Deadline deadline);

  // These are thread-safe.
  bool is_peer_gone() const;
  void cut() const;

 private:
  bool wait(short events, Deadline deadline) const;
  bool wait_for_tls(int result, Deadline deadline) const;

  int descriptor_;
  std::string address_;
  bool wants_tls_;
  ssl_st* tls_ = nullptr;
};

// A socket that listens.
class Port {
 public:
  // Port 0 takes a free one. An error advises to change `flag`.
  Port(const std::string& host, int number, std::string_view flag);
  Port(const Port&) = delete;
  Port& operator=(const Port&) = delete;
  ~Port();

  int descriptor() const { return descriptor_; }
  int number() const { return number_; }
  bool is_loopback() const { return is_loopback_; }

  // Waits for a client. nullptr after a failure, or once it is closed.
  std::unique_ptr<Socket> accept(const TlsContext& tls) const;
  // Thread-safe.
  void close() const;

 private:
  int descriptor_ = -1;
  int number_ = 0;
  bool is_loopback_ = false;
};

}  // namespace lakelet::server
