#include "server/http/protocol.h"

#include <httplib.h>

#include <array>
#include <atomic>
#include <utility>

#include "codec/compression.h"
#include "codec/text/byte_stream.h"
#include "lakelet/error.h"
#include "model/format_text.h"
#include "model/text.h"

namespace lakelet::server {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// Longer than most clients keep a connection, so that they do not send into one that is being closed.
constexpr auto kLongestIdleTime = 10min;
constexpr auto kLongestFarewell = 5s;
constexpr size_t kBodiesInMemory = 16;
// A body of this size is taken however many large ones there are. A client without a token may send no more.
constexpr size_t kSmallBody = size_t{64} << 10;
// A body must come at least this fast, over and above the client's timeout.
constexpr auto kTimePerByte = 100us;

// Every wait has a deadline, which the library's own streams lack.
class Wire final : public httplib::Stream {
 public:
  Wire(Socket& socket, std::chrono::milliseconds timeout) : socket_(socket), timeout_(timeout) {}

  bool await_request() {
    deadline_ = Clock::now() + kLongestIdleTime;
    if (unread_.empty() && fill() <= 0) return false;
    deadline_ = Clock::now() + timeout_;
    is_in_body_ = false;
    head_.clear();
    return true;
  }
  void begin_body() {
    deadline_ = Clock::now() + timeout_;
    is_in_body_ = true;
  }
  bool is_late() const { return Clock::now() >= deadline_; }

  // As it was sent. The library percent-decodes values, which would make two idempotency keys one.
  std::string_view header(const std::string& name) const {
    for (size_t start = 0; (start = head_.find("\r\n", start)) != std::string::npos;) {
      start += 2;
      std::string_view line = std::string_view(head_).substr(start, head_.find("\r\n", start) - start);
      if (line.find(':') != name.size() || !equals_ignoring_case(line.substr(0, name.size()), name)) continue;
      line.remove_prefix(std::min(line.find_first_not_of(" \t", name.size() + 1), line.size()));
      return line.substr(0, line.find_last_not_of(" \t") + 1);
    }
    return {};
  }

  ssize_t read(char* bytes, size_t size) override {
    if (unread_.empty()) {
      const ssize_t count = fill();
      if (count <= 0) return -1;  // No message ends with its connection.
      if (is_in_body_) deadline_ = std::min(Clock::now() + timeout_, deadline_ + (count * kTimePerByte));
    }
    const size_t count = unread_.copy(bytes, size);
    unread_.remove_prefix(count);
    if (!is_in_body_) head_.append(bytes, count);
    return static_cast<ssize_t>(count);
  }
  ssize_t write(const char* bytes, size_t size) override {
    for (std::string_view rest(bytes, size); !rest.empty();) {
      const ssize_t count = socket_.send(rest, Clock::now() + timeout_);
      if (count < 0) return -1;
      rest.remove_prefix(count);
    }
    return static_cast<ssize_t>(size);
  }

  bool is_readable() const override { return !unread_.empty(); }
  bool wait_readable() const override { return true; }
  bool wait_writable() const override { return true; }
  void get_remote_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  void get_local_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  socket_t socket() const override { return socket_.descriptor(); }
  time_t duration() const override { return 0; }

 private:
  ssize_t fill() {
    const ssize_t count = socket_.receive(buffer_, deadline_);
    unread_ = {buffer_.data(), static_cast<size_t>(std::max<ssize_t>(count, 0))};
    return count;
  }

  Socket& socket_;
  std::chrono::milliseconds timeout_;
  Deadline deadline_;
  bool is_in_body_ = false;
  std::array<char, 16384> buffer_{};
  std::string_view unread_;
  std::string head_;
};

class PackedBody final : public ObjectReader {
 public:
  explicit PackedBody(std::string bytes) : bytes_(std::move(bytes)) {}

  int64_t size() const override { return std::ssize(bytes_); }
  void read(int64_t offset, std::span<char> buffer) override { bytes_.copy(buffer.data(), buffer.size(), offset); }

 private:
  std::string bytes_;
};

struct BodyBudget {
  size_t largest = 0;
  std::atomic<size_t> in_memory = 0;
};

// One request and its response.
class Exchange final : public Request {
 public:
  Exchange(Socket& socket, Wire& wire, BodyBudget& budget) : socket_(socket), wire_(wire), budget_(budget) {}
  Exchange(const Exchange&) = delete;
  Exchange& operator=(const Exchange&) = delete;
  ~Exchange() override { budget_.in_memory -= counted_; }

  // Takes what the routes need, and leaves the library nothing to act on by itself.
  void begin(httplib::Request& head) {
    head_ = &head;
    method = head.method;
    const size_t mark = std::min(head.target.find('?'), head.target.size());
    path = head.target.substr(0, mark);
    query = parse_form(std::string_view(head.target).substr(std::min(mark + 1, head.target.size())));
    client = socket_.address();
    has_unread_body_ = head.has_header("Transfer-Encoding") || head.get_header_value("Content-Length", "0") != "0";
    is_last_ = head.version != "HTTP/1.1" || equals_ignoring_case(wire_.header("Connection"), "close");
    head.path = "/";
    head.ranges.clear();
    head.body_consumed_ = true;
    if (head.is_multipart_form_data()) head.headers.erase("Content-Type");
    head.headers.erase("Accept-Encoding");
    head.headers.erase("Content-Encoding");
    head.headers.erase("Upgrade");
    if (head.get_header_value_u64("Content-Length") > budget_.largest) head.headers.erase("Expect");
  }

  std::string header(const std::string& name) const override { return std::string(wire_.header(name)); }
  bool is_client_gone() const override { return socket_.is_peer_gone(); }

  const std::string& body() override {
    if (!has_unread_body_ || reader == nullptr) return body_;
    const std::string coding = to_lower(wire_.header("Content-Encoding"));
    if (!coding.empty() && coding != "identity" && coding != "gzip")
      throw HttpError(415, "The only Content-Encoding that the server reads is gzip.");
    // The library would take such a request to have no body.
    if (head_->has_header("Transfer-Encoding") && !equals_ignoring_case(wire_.header("Transfer-Encoding"), "chunked"))
      throw HttpError(400, "The only Transfer-Encoding that the server reads is chunked.");
    check_size(head_->get_header_value_u64("Content-Length"));
    wire_.begin_body();
    const bool is_whole = (*reader)([&](const char* bytes, size_t size) {
      body_.append(bytes, size);
      count_body();
      return true;
    });
    if (!is_whole && wire_.is_late()) throw HttpError(408, "The request's body came too slowly.");
    if (!is_whole) throw HttpError(400, "The request's body is cut short, or is not encoded as its headers say.");
    has_unread_body_ = false;
    if (coding == "gzip") unpack_body();
    return body_;
  }

  // Otherwise it is not known where the next request starts.
  bool has_ended() const { return is_answered && !has_unread_body_; }
  bool keeps_connection() const { return has_ended() && !is_last_; }
  bool is_late() const { return wire_.is_late(); }

  const httplib::ContentReader* reader = nullptr;
  bool is_answered = false;

 private:
  void check_size(size_t size) const {
    const size_t largest = user.empty() ? std::min(kSmallBody, budget_.largest) : budget_.largest;
    if (size <= largest) return;
    throw HttpError(413,
                    format_text("The body is larger than the server's limit of {} bytes. Send it in parts.", largest));
  }

  void count_body() {
    const size_t total = budget_.in_memory += body_.size() - counted_;
    counted_ = body_.size();
    check_size(counted_);
    if (counted_ > kSmallBody && total > kBodiesInMemory * budget_.largest)
      throw HttpError(429, "The server holds too many large requests. Try again shortly.");
  }

  // The library's own gzip takes a stream that is cut short for the whole, and drops each member after the first.
  void unpack_body() {
    constexpr const char* kDamaged = "The body is not whole gzip data, which its Content-Encoding says it is.";
    if (!is_gzip(body_)) throw HttpError(400, kDamaged);
    try {
      const auto unpacked = text::open_unpacked(std::make_unique<PackedBody>(std::exchange(body_, {})));
      while (unpacked->read(body_)) count_body();
    } catch (const Error&) {
      throw HttpError(400, kDamaged);
    }
  }

  Socket& socket_;
  Wire& wire_;
  BodyBudget& budget_;
  const httplib::Request* head_ = nullptr;
  std::string body_;
  size_t counted_ = 0;  // in the budget
  bool has_unread_body_ = false;
  bool is_last_ = false;
};

// The library passes its handlers nothing of the caller's. Each connection has a thread of its own.
thread_local Exchange* current_exchange = nullptr;

void hand_over(Response from, httplib::Response& to) {
  to.status = from.status;
  for (const auto& [name, value] : from.headers) to.set_header(name, value);
  to.set_header("X-Content-Type-Options", "nosniff");
  if (!from.stream) {
    if (!from.body.empty()) to.set_content(std::move(from.body), from.content_type);
    return;
  }
  to.set_chunked_content_provider(
      from.content_type, [stream = std::move(from.stream)](size_t, httplib::DataSink& sink) {
        try {
          // An empty chunk would end the body.
          if (!stream([&](std::string_view piece) { return piece.empty() || sink.write(piece.data(), piece.size()); }))
            return false;
        } catch (const std::exception&) {
          return false;
        }
        sink.done();
        return true;
      });
}

}  // namespace

class Protocol::Parser final : public httplib::Server {
 public:
  Parser(std::function<Response(Request&)> answer, size_t largest_body, std::chrono::milliseconds timeout)
      : answer_(std::move(answer)), budget_{largest_body}, timeout_(timeout) {
    svr_sock_ = 0;  // Without a socket of its own it would take itself to be shutting down, and cut each stream.
    set_payload_max_length(std::numeric_limits<size_t>::max());
    const Handler plain = [this](const httplib::Request&, httplib::Response& response) { respond(response, nullptr); };
    const HandlerWithContentReader reading = [this](const httplib::Request&, httplib::Response& response,
                                                    const httplib::ContentReader& reader) {
      respond(response, &reader);
    };
    Post("/", reading);
    set_pre_routing_handler([plain](const httplib::Request& request, httplib::Response& response) {
      if (request.method == "POST") return HandlerResponse::Unhandled;
      plain(request, response);  // No route reads the body of another method.
      return HandlerResponse::Handled;
    });
    set_error_handler([](const httplib::Request&, httplib::Response& response) {
      if (current_exchange->is_answered) return HandlerResponse::Unhandled;
      const HttpError error =
          current_exchange->is_late()
              ? HttpError(408, "The request's head came too slowly.")
              : HttpError(response.status, "The request is not valid HTTP/1.1, or its head is too long.");
      hand_over(error.response(), response);
      return HandlerResponse::Handled;
    });
    set_post_routing_handler([](const httplib::Request&, httplib::Response& response) {
      response.headers.erase("Keep-Alive");
      response.headers.erase("Connection");
      if (!current_exchange->keeps_connection()) response.set_header("Connection", "close");
    });
  }

  void converse(Socket& socket, const Owner& owner) {
    Wire wire(socket, timeout_);
    while (wire.await_request()) {
      Exchange exchange(socket, wire, budget_);
      current_exchange = &exchange;
      bool is_last = false;
      const auto begin = [&](httplib::Request& head) {
        if (!owner.begin_request()) throw std::runtime_error("The connection was dropped.");
        exchange.begin(head);
      };
      const bool is_sent = process_request(wire, socket.address(), 0, "", 0, false, is_last, begin);
      const bool may_go_on = owner.end_request();
      if (!is_sent) return;
      if (!exchange.has_ended()) return socket.finish(Clock::now() + kLongestFarewell);
      if (is_last || !exchange.keeps_connection() || !may_go_on) return;
    }
  }

 private:
  void respond(httplib::Response& response, const httplib::ContentReader* reader) const {
    current_exchange->reader = reader;
    hand_over(answer_(*current_exchange), response);
    current_exchange->reader = nullptr;
    current_exchange->is_answered = true;
  }

  std::function<Response(Request&)> answer_;
  BodyBudget budget_;
  std::chrono::milliseconds timeout_;
};

Protocol::Protocol(std::function<Response(Request&)> answer, size_t largest_body,
                   std::chrono::milliseconds client_timeout)
    : parser_(std::make_unique<Parser>(std::move(answer), largest_body, client_timeout)) {}

Protocol::~Protocol() = default;

void Protocol::converse(Socket& socket, const Owner& owner) {
  try {
    parser_->converse(socket, owner);
  } catch (const std::exception&) {
    // Only this connection ends.
  }
}

}  // namespace lakelet::server
