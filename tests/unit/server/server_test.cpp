#include "server/server.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "server/http/socket.h"
#include "support/fails_with.h"
#include "support/temp_folder.h"

namespace lakelet::server {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::EndsWith;
using ::testing::Not;
using ::testing::StartsWith;

class ServerTest : public ::testing::Test {
 protected:
  void start_and_stop(bool may_move_flight) {
    const Server server(settings_, may_move_flight, [&](const std::string& line) { told_.push_back(line); });
  }

  TempFolder folder_;
  Settings settings_{
      .lake = {.lake = folder_.path()}, .http = {.port = 0}, .flight_port = 0, .log_level = LogLevel::kError};
  std::vector<std::string> told_;
};

TEST_F(ServerTest, MovesFlightFromATakenPortOnlyIfItMay) {
  const Port taken("127.0.0.1", 0, "");
  settings_.flight_port = taken.number();
  EXPECT_THAT([&] { start_and_stop(false); }, fails_with(ErrorKind::kUnavailable, "--flight-port"));
  start_and_stop(true);
  EXPECT_THAT(told_,
              ElementsAre(StartsWith("Admin token"),
                          AllOf(StartsWith("Flight SQL on"), Not(EndsWith(':' + std::to_string(taken.number())))),
                          StartsWith("Listening on")));
}

}  // namespace
}  // namespace lakelet::server
