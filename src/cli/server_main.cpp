#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "cli/flag_values.h"
#include "cli/lake_flags.h"
#include "cli/output.h"
#include "cli/profile.h"
#include "cli/serve_command.h"
#include "cli/signals.h"
#include "server/server.h"

namespace lakelet::cli {
namespace {

constexpr int kHighestPort = 65535;
constexpr int kMostClients = 1'000'000;
constexpr int64_t kLargestBody = int64_t{1} << 30;

server::LogLevel parse_log_level(std::string_view text) {
  constexpr std::array<std::string_view, 4> kLevels{"debug", "info", "warning", "error"};
  const auto* found = std::ranges::find(kLevels, text);
  if (found == kLevels.end()) throw UsageError("--log-level needs debug, info, warning or error");
  return static_cast<server::LogLevel>(found - kLevels.begin());
}

void apply(const std::string& flag, const std::string& value, server::Settings& settings) {
  server::HttpSettings& http = settings.http;
  server::JwtSettings& jwt = settings.access.jwt;
  const auto interval = [&] { return value == "off" ? std::chrono::milliseconds() : parse_time(flag, value); };
  if (flag == "--host") http.host = value;
  if (flag == "--port") http.port = parse_whole_number(flag, value, 0, kHighestPort);
  if (flag == "--flight-port") settings.flight_port = parse_whole_number(flag, value, 0, kHighestPort);
  if (flag == "--tls-cert") http.certificate_file = value;
  if (flag == "--tls-key") http.key_file = value;
  if (flag == "--access-store") settings.access.store = value;
  if (flag == "--jwt-issuer") jwt.issuer = value;
  if (flag == "--jwt-audience") jwt.audience = value;
  if (flag == "--jwt-keys") jwt.keys = value;
  if (flag == "--jwt-user-claim") jwt.user_claim = value;
  if (flag == "--jwt-roles-claim") jwt.roles_claim = value;
  if (flag == "--max-body") http.largest_body = parse_size(flag, value);
  if (flag == "--max-queries") settings.queries.most_running = parse_whole_number(flag, value, 1, kMostClients);
  if (flag == "--max-connections") http.most_connections = parse_whole_number(flag, value, 1, kMostClients);
  if (flag == "--query-timeout") settings.queries.longest_time = parse_time(flag, value);
  if (flag == "--client-timeout") http.client_timeout = parse_time(flag, value);
  if (flag == "--shutdown-timeout") settings.shutdown_timeout = parse_time(flag, value);
  if (flag == "--maintenance-interval") settings.maintenance_interval = interval();
  if (flag == "--refresh-interval") settings.refresh_interval = interval();
  if (flag == "--log-level") settings.log_level = parse_log_level(value);
}

server::Settings settings_of(const Arguments& arguments) {
  server::Settings settings{.lake = lake_options(arguments)};
  for (const auto& [flag, value] : arguments) apply(flag, value, settings);
  if (settings.http.port == 0 && !arguments.contains("--flight-port")) settings.flight_port = 0;
  const bool has_files = !settings.http.certificate_file.empty() && !settings.http.key_file.empty();
  if (!has_files && (arguments.contains("--tls-cert") || arguments.contains("--tls-key")))
    throw UsageError("TLS needs both --tls-cert and --tls-key");
  if (settings.http.largest_body > kLargestBody) throw UsageError("--max-body can be at most 1GiB");
  settings.access.admin_token = environment_variable("LAKELET_ADMIN_TOKEN").value_or("");
  return settings;
}

ExitStatus serve(const Arguments& arguments) {
  const server::Settings settings = settings_of(arguments);
  catch_stop_signals();
  Output output(STDOUT_FILENO);
  const server::Server server(settings, !arguments.contains("--flight-port"), [&](const std::string& line) {
    output.write(line + '\n');
    output.flush();
  });
  while (!is_stop_requested()) {
    pollfd stop{.fd = stop_descriptor(), .events = POLLIN};
    poll(&stop, 1, -1);
  }
  return ExitStatus::kDone;
}

}  // namespace
}  // namespace lakelet::cli

int main(int argc, char** argv) {
  lakelet::cli::Command command = lakelet::cli::serve_command();
  command.run = lakelet::cli::serve;
  std::vector<std::string> words{argv, argv + argc};
  words.at(0) = command.name;
  return static_cast<int>(lakelet::cli::run_command_line({&command, 1}, std::move(words)));
}
