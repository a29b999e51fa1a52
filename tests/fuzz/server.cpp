#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

#include "format/formats.h"
#include "format/iceberg/served/tables.h"
#include "model/error.h"
#include "server/access/statements.h"
#include "server/http/protocol.h"
#include "server/http/router.h"
#include "support/fake_environment.h"
#include "support/memory_store.h"
#include "targets.h"

namespace lakelet::fuzz {

// What a client sends on one connection, of which at least one request must reach a route.
void http_requests(std::string_view bytes) {
  using namespace server;
  static bool is_routed = false;
  static const Router router = [] {
    Router routes;
    const Handler read_all = [](Request& request) {
      request.header("Idempotency-Key");
      parse_form(request.body());
      is_routed = true;
      return Response{};
    };
    routes.add("POST", "/tables/{name}/rows", read_all);
    routes.add("GET", "/files/*", read_all);
    return routes;
  }();
  const auto answer = [](Request& request) {
    try {
      return router.dispatch(request);
    } catch (const HttpError& error) {
      return error.response();
    }
  };
  // Nobody reads the answers, so a conversation ends soon after they fill the socket.
  static Protocol protocol(answer, 4096, std::chrono::milliseconds(20));

  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends.data()) != 0) std::abort();
  if (write(ends[0], bytes.data(), bytes.size()) != std::ssize(bytes)) std::abort();
  shutdown(ends[0], SHUT_WR);
  is_routed = false;
  Socket socket(ends[1], "client", nullptr);
  protocol.converse(socket, {[] { return true; }, [] { return true; }});
  close(ends[0]);
  if (!is_routed) fail(ErrorKind::kInvalid, "No request reached a route");
}

// "c" and a CreateTableRequest, or else a CommitTableRequest for a new table. What is accepted must open again.
void rest_request(std::string_view bytes) {
  constexpr std::string_view kCreation =
      R"({"schema":{"type":"struct","fields":[{"id":1,"name":"n","type":"int","required":true}]}})";
  const Services services{.store = std::make_shared<MemoryStore>(), .environment = std::make_shared<FakeEnvironment>()};
  const std::shared_ptr<TableLog> log = Formats(services).open("/t", "iceberg");
  const auto commit = [&](std::string request) {
    const iceberg::RequestedCommit requested{*log, std::move(request)};
    iceberg::commit_requests(services, {&requested, 1});
  };
  const bool creates = bytes.starts_with('c');
  commit(iceberg::creation_of(
      iceberg::stage_creation(*services.environment, creates ? bytes.substr(1) : kCreation, "/t")));
  if (!creates) commit(std::string(bytes));
  try {
    iceberg::load_metadata(*Formats(services).open("/t", "iceberg"));
  } catch (const Error& error) {
    fail(ErrorKind::kInternal, "A commit left a table that does not open: {}", error.what());
  }
}

void access_statement(std::string_view bytes) {
  if (!server::parse_access_statement(bytes)) fail(ErrorKind::kInvalid, "It is another kind of statement");
}

}  // namespace lakelet::fuzz
