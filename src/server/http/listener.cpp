#include "server/http/listener.h"

#include <sys/resource.h>

#include <algorithm>
#include <condition_variable>
#include <list>
#include <mutex>
#include <thread>
#include <utility>

#include "model/format_text.h"
#include "server/http/protocol.h"

namespace lakelet::server {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

struct Connection {
  std::unique_ptr<Socket> socket;
  std::optional<Clock::time_point> idle_since = Clock::now();  // until a request's head is whole
  bool is_cut = false;
  std::thread thread{};

  void cut() {
    is_cut = true;
    socket->cut();
  }
};

// Half of the process's descriptors are left to the tables' files.
size_t connections_that_fit(size_t wanted) {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return wanted;
  const rlimit raised{limit.rlim_max, limit.rlim_max};
  return std::min<size_t>(wanted, (setrlimit(RLIMIT_NOFILE, &raised) == 0 ? raised : limit).rlim_cur / 2);
}

}  // namespace

struct Listener::State {
  explicit State(const HttpSettings& given)
      : settings(given),
        most_connections(connections_that_fit(given.most_connections)),
        tls(given.certificate_file.empty() ? nullptr : load_certificate(given.certificate_file, given.key_file)),
        port(given.host, given.port, "--port") {}

  void accept_clients() {
    for (;;) {
      std::unique_ptr<Socket> socket = port.accept(tls);
      std::unique_lock lock(mutex);
      join_ended();
      if (is_closed) return;
      if (!socket) {
        changed.wait_for(lock, 10ms);  // Descriptors may have run out.
      } else if (has_room() || cut_longest_idle()) {
        serve(std::move(socket));
      } else if (!tls) {
        refuse(*socket);
      }
    }
  }

  // One that was cut has given its place away, even if its thread has yet to end.
  bool has_room() const {
    return open.size() < most_connections ||
           std::cmp_less(std::ranges::count(open, false, &Connection::is_cut), most_connections);
  }

  bool cut_longest_idle() {
    Connection* longest = nullptr;
    for (Connection& connection : open) {
      if (connection.is_cut || !connection.idle_since) continue;
      if (longest == nullptr || connection.idle_since < longest->idle_since) longest = &connection;
    }
    if (longest != nullptr) longest->cut();
    return longest != nullptr;
  }

  void refuse(Socket& socket) const {
    const std::string body =
        HttpError(503,
                  format_text("The server is at its limit of {} connections. Try again shortly.", most_connections))
            .response()
            .body;
    socket.send(format_text("HTTP/1.1 503 Service Unavailable\r\nConnection: close\r\nRetry-After: 1\r\n"
                            "Content-Type: application/json\r\nContent-Length: {}\r\n\r\n{}",
                            body.size(), body),
                Clock::now());
    socket.finish(Clock::now() + 1ms);
  }

  void serve(std::unique_ptr<Socket> socket) {
    const auto connection = open.insert(open.end(), {std::move(socket)});
    try {
      connection->thread = std::thread([this, connection] { converse(connection); });
    } catch (const std::system_error&) {
      open.erase(connection);
    }
  }

  void converse(std::list<Connection>::iterator connection) {
    const auto begin_request = [&] {
      const std::scoped_lock lock(mutex);
      connection->idle_since.reset();
      return !connection->is_cut;
    };
    const auto end_request = [&] {
      const std::scoped_lock lock(mutex);
      connection->idle_since = Clock::now();
      return !is_closed;
    };
    protocol->converse(*connection->socket, {begin_request, end_request});
    const std::scoped_lock lock(mutex);
    join_ended();
    connection->socket.reset();
    ended.splice(ended.end(), open, connection);
    changed.notify_all();
  }

  // Their threads need the mutex no more.
  void join_ended() {
    for (Connection& connection : ended) connection.thread.join();
    ended.clear();
  }

  HttpSettings settings;
  size_t most_connections;
  TlsContext tls;
  Port port;
  std::optional<Protocol> protocol;
  std::thread acceptor;

  std::mutex mutex;
  std::condition_variable changed;
  std::list<Connection> open;
  std::list<Connection> ended;
  bool is_closed = false;
};

Listener::Listener(const HttpSettings& settings) : state_(std::make_unique<State>(settings)) {}

Listener::~Listener() {
  close();
  cut();
  std::unique_lock lock(state_->mutex);
  state_->changed.wait(lock, [&] { return state_->open.empty(); });
  state_->join_ended();
}

std::string Listener::url() const {
  const std::string& host = state_->settings.host;
  return format_text("{}://{}:{}", state_->tls ? "https" : "http",
                     host.find(':') == std::string::npos ? host : '[' + host + ']', state_->port.number());
}

bool Listener::is_loopback() const { return state_->port.is_loopback(); }

size_t Listener::connection_count() const {
  const std::scoped_lock lock(state_->mutex);
  return state_->open.size();
}

void Listener::start(std::function<Response(Request&)> answer) {
  state_->protocol.emplace(std::move(answer), state_->settings.largest_body, state_->settings.client_timeout);
  state_->acceptor = std::thread([this] { state_->accept_clients(); });
}

void Listener::close() {
  {
    const std::scoped_lock lock(state_->mutex);
    state_->is_closed = true;
    for (Connection& connection : state_->open) {
      if (connection.idle_since) connection.cut();
    }
  }
  state_->port.close();
  if (state_->acceptor.joinable()) state_->acceptor.join();
}

void Listener::cut() {
  const std::scoped_lock lock(state_->mutex);
  for (Connection& connection : state_->open) connection.cut();
}

bool Listener::wait_for_answers(std::chrono::milliseconds time) {
  std::unique_lock lock(state_->mutex);
  return state_->changed.wait_for(lock, time, [&] { return state_->open.empty(); });
}

}  // namespace lakelet::server
