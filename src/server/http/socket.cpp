#include "server/http/socket.h"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <system_error>
#include <utility>

#include "model/error.h"

namespace lakelet::server {
namespace {

struct Endpoint {
  std::string host;
  int port = 0;
};

Endpoint endpoint_of(const sockaddr_storage& address, socklen_t size) {
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{'0'};
  getnameinfo(reinterpret_cast<const sockaddr*>(&address), size, host.data(), host.size(), port.data(), port.size(),
              NI_NUMERICHOST | NI_NUMERICSERV);
  return {host.data(), std::stoi(port.data())};
}

void turn_on(int descriptor, int level, int option) {
  const int on = 1;
  setsockopt(descriptor, level, option, &on, sizeof(on));
}

int at_most_int(size_t size) { return static_cast<int>(std::min<size_t>(size, INT_MAX)); }

}  // namespace

TlsContext load_certificate(const std::string& certificate_file, const std::string& key_file) {
  TlsContext context(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  const auto check = [](bool is_done, std::string_view what, const std::string& file) {
    if (is_done) return;
    const char* cause = ERR_reason_error_string(ERR_peek_error());
    fail(ErrorKind::kInvalid, "Cannot use {} as the TLS {} ({}). Give a certificate and its unencrypted key, in PEM.",
         file, what, cause != nullptr ? cause : "it cannot be read");
  };
  check(context != nullptr, "certificate", certificate_file);
  SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION);
  SSL_CTX_set_mode(context.get(), SSL_MODE_ENABLE_PARTIAL_WRITE);
  SSL_CTX_set_default_passwd_cb(context.get(), [](char*, int, int, void*) { return 0; });
  check(SSL_CTX_use_certificate_chain_file(context.get(), certificate_file.c_str()) == 1, "certificate",
        certificate_file);
  check(SSL_CTX_use_PrivateKey_file(context.get(), key_file.c_str(), SSL_FILETYPE_PEM) == 1 &&
            SSL_CTX_check_private_key(context.get()) == 1,
        "key", key_file);
  return context;
}

Socket::Socket(int descriptor, std::string address, const TlsContext& tls)
    : descriptor_(descriptor), address_(std::move(address)), wants_tls_(tls != nullptr) {
  turn_on(descriptor, IPPROTO_TCP, TCP_NODELAY);
  // A client whose machine has gone sends nothing to say so.
  constexpr int kProbeSeconds = 10;
  turn_on(descriptor, SOL_SOCKET, SO_KEEPALIVE);
  for (const int option : {TCP_KEEPIDLE, TCP_KEEPINTVL})
    setsockopt(descriptor, IPPROTO_TCP, option, &kProbeSeconds, sizeof(kProbeSeconds));
  tls_ = tls ? SSL_new(tls.get()) : nullptr;
  if (tls_ == nullptr) return;
  SSL_set_fd(tls_, descriptor);
  SSL_set_accept_state(tls_);  // The first read shakes hands.
}

Socket::~Socket() {
  SSL_free(tls_);
  ::close(descriptor_);
}

bool Socket::wait(short events, Deadline deadline) const {
  for (;;) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - std::chrono::steady_clock::now());
    if (left.count() <= 0) return false;
    pollfd ready{.fd = descriptor_, .events = events};
    const int count = poll(&ready, 1, at_most_int(left.count()));
    if (count > 0 || (count < 0 && errno != EINTR)) return count > 0;
  }
}

bool Socket::wait_for_tls(int result, Deadline deadline) const {
  const int need = SSL_get_error(tls_, result);
  if (need != SSL_ERROR_WANT_READ && need != SSL_ERROR_WANT_WRITE) return false;
  return wait(need == SSL_ERROR_WANT_READ ? POLLIN : POLLOUT, deadline);
}

ssize_t Socket::receive(std::span<char> buffer, Deadline deadline) {
  while (tls_ != nullptr) {
    ERR_clear_error();
    const int count = SSL_read(tls_, buffer.data(), at_most_int(buffer.size()));
    if (count > 0) return count;
    if (!wait_for_tls(count, deadline)) return -1;
  }
  while (!wants_tls_ && wait(POLLIN, deadline)) {
    const ssize_t count = recv(descriptor_, buffer.data(), buffer.size(), 0);
    if (count >= 0 || (errno != EAGAIN && errno != EINTR)) return count;
  }
  return -1;
}

ssize_t Socket::send(std::string_view bytes, Deadline deadline) {
  while (tls_ != nullptr) {
    ERR_clear_error();
    const int count = SSL_write(tls_, bytes.data(), at_most_int(bytes.size()));
    if (count > 0) return count;
    if (!wait_for_tls(count, deadline)) return -1;
  }
  while (!wants_tls_) {
    const ssize_t count = ::send(descriptor_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (count >= 0 || (errno != EAGAIN && errno != EINTR)) return count;
    if (!wait(POLLOUT, deadline)) break;
  }
  return -1;
}

void Socket::finish(Deadline deadline) {
  if (tls_ != nullptr && SSL_is_init_finished(tls_) == 1) SSL_shutdown(tls_);
  shutdown(descriptor_, SHUT_WR);
  std::array<char, 65536> ignored{};
  while (wait(POLLIN, deadline) && recv(descriptor_, ignored.data(), ignored.size(), 0) > 0) {
  }
}

bool Socket::is_peer_gone() const {
  pollfd state{.fd = descriptor_, .events = POLLRDHUP};
  return poll(&state, 1, 0) > 0;
}

void Socket::cut() const { shutdown(descriptor_, SHUT_RDWR); }

Port::Port(const std::string& host, int number, std::string_view flag) {
  const auto refuse = [&](std::string_view cause) {
    if (descriptor_ >= 0) ::close(descriptor_);
    fail(ErrorKind::kUnavailable, "Cannot listen on {} port {}: {}. Choose another --host or {}.", host, number, cause,
         flag);
  };
  const addrinfo hints{.ai_flags = AI_PASSIVE | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  // Clients try "localhost" as IPv4 more surely than as IPv6.
  const char* name = host == "localhost" ? "127.0.0.1" : host.c_str();
  if (const int code = getaddrinfo(name, std::to_string(number).c_str(), &hints, &found)) refuse(gai_strerror(code));
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owned(found, freeaddrinfo);

  descriptor_ = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (descriptor_ >= 0) turn_on(descriptor_, SOL_SOCKET, SO_REUSEADDR);
  sockaddr_storage bound{};
  socklen_t size = sizeof(bound);
  if (descriptor_ < 0 || bind(descriptor_, found->ai_addr, found->ai_addrlen) != 0 ||
      listen(descriptor_, SOMAXCONN) != 0 || getsockname(descriptor_, reinterpret_cast<sockaddr*>(&bound), &size) != 0)
    refuse(std::generic_category().message(errno));
  const Endpoint endpoint = endpoint_of(bound, size);
  number_ = endpoint.port;
  is_loopback_ = endpoint.host.starts_with("127.") || endpoint.host == "::1";
}

Port::~Port() { ::close(descriptor_); }

std::unique_ptr<Socket> Port::accept(const TlsContext& tls) const {
  sockaddr_storage peer{};
  socklen_t size = sizeof(peer);
  const int client = accept4(descriptor_, reinterpret_cast<sockaddr*>(&peer), &size, SOCK_CLOEXEC | SOCK_NONBLOCK);
  return client < 0 ? nullptr : std::make_unique<Socket>(client, endpoint_of(peer, size).host, tls);
}

void Port::close() const { shutdown(descriptor_, SHUT_RDWR); }

}  // namespace lakelet::server
