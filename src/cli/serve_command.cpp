#include "cli/serve_command.h"

#include <unistd.h>

#include <filesystem>

#include "cli/descriptor.h"
#include "cli/lake_flags.h"
#include "model/error.h"

namespace lakelet::cli {
namespace {

constexpr std::string_view kExamples =
    R"text(Every request needs a bearer token. The first start prints the admin's, unless
LAKELET_ADMIN_TOKEN gives one. SIGTERM or Ctrl-C stops it cleanly.

Examples:
  lakelet serve --lake /data/lake
  lakelet serve --host 0.0.0.0 --tls-cert cert.pem --tls-key key.pem
  curl localhost:8181/api/sql -H "Authorization: Bearer $TOKEN" -d '{"sql": "SELECT 42"}')text";

std::vector<Flag> serve_flags() {
  std::vector<Flag> flags{
      {"--host", "ADDRESS", "The address to listen on (default: 127.0.0.1)"},
      {"--port", "N", "The HTTP port; 0 takes a free one (default: 8181)"},
      {"--flight-port", "N", "The Flight SQL port; 0 takes a free one (default: 8182, if that is free)"},
      {"--tls-cert", "FILE", "Serve TLS with this certificate chain, in PEM"},
      {"--tls-key", "FILE", "The certificate's private key, in PEM"},
      {"--access-store", "URI", "A SQLite file or postgresql://... for users, grants and the audit trail"},
      {"--jwt-issuer", "ISSUER", "Accept the JWTs of this issuer"},
      {"--jwt-audience", "NAME", "The audience that a JWT must name"},
      {"--jwt-keys", "FILE", "The issuer's keys: a JWKS file or URL, or a public key in PEM"},
      {"--jwt-user-claim", "NAME", "The claim that names the user (default: sub)"},
      {"--jwt-roles-claim", "NAME", "A claim that names further roles of the user"},
      {"--max-body", "SIZE", "The largest body of a request (default: 32MiB)"},
      {"--max-queries", "N", "How many queries may run at once (default: 64)"},
      {"--max-connections", "N", "How many HTTP connections may be open (default: 2048)"},
      {"--query-timeout", "TIME", "The longest time for a query and its rows (default: 10m)"},
      {"--client-timeout", "TIME", "How long a client may stall, sending or receiving (default: 30s)"},
      {"--shutdown-timeout", "TIME", "How long running requests may go on after a signal (default: 5s)"},
      {"--maintenance-interval", "TIME", "The wait between passes of maintenance, or off (default: 5m)"},
      {"--refresh-interval", "TIME", "The wait between refreshes of materialised views, or off (default: 10s)"},
      {"--log-level",
       "LEVEL",
       "debug, info (the default), warning or error",
       false,
       {"debug", "info", "warning", "error"}},
      {"--dialect", "NAME", "The clients' SQL: duckdb (the default) or spark", false, {"duckdb", "spark"}},
  };
  const std::vector<Flag> of_lake = lake_flags();
  flags.insert(flags.begin(), of_lake.begin(), of_lake.end());
  return flags;
}

ExitStatus run_server_program(const Arguments& arguments) {
  std::error_code ignored;
  const std::string program =
      std::filesystem::read_symlink("/proc/self/exe", ignored).replace_filename("lakelet-server");
  const std::vector<Flag> flags = serve_flags();
  std::vector<std::string> words{program};
  for (const auto& [name, value] : arguments) {
    words.push_back(name);
    if (!std::ranges::find(flags, name, &Flag::name)->value_name.empty()) words.push_back(value);
  }
  std::vector<char*> pointers;
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  execv(program.c_str(), pointers.data());
  fail(ErrorKind::kUnsupported, "Cannot run {} ({}). Keep lakelet-server beside lakelet.", program,
       last_system_error());
}

}  // namespace

Command serve_command() {
  return {.name = "serve",
          .summary = "Serve the lake to a team: SQL, row writes, an Iceberg REST catalog and a console",
          .examples = std::string(kExamples),
          .flags = serve_flags(),
          .run = run_server_program};
}

}  // namespace lakelet::cli
