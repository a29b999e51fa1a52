#include "server/service.h"

#include <gtest/gtest.h>

#include <duckdb/main/valid_checker.hpp>
#include <filesystem>
#include <fstream>

#include "engine/database.h"
#include "engine/database_parts.h"
#include "engine/json_lines/writing.h"
#include "server/rows/request_keys.h"
#include "support/fails_with.h"
#include "support/temp_folder.h"

namespace lakelet::server {
namespace {

class ServiceTest : public ::testing::Test {
 protected:
  ServiceTest() { service_.lake().connect().execute("CREATE TABLE t (id INT)"); }

  static KeyedRequest request(int number) { return KeyedRequest::of("ann", std::to_string(number), ""); }

  // Commits these requests' keys, if there are any. False if older keys are lost.
  bool commit(RequestKeys& keys, const std::vector<KeyedRequest>& requests) {
    const Lake lake = service_.lake();
    const Services& services = engine::formats_of(lake).services();
    Session session = lake.connect();
    bool is_whole = false;
    engine::write_json_lines(session, {"main", "t"}, "ann", [&](Transaction& table, const engine::WriteJsonLines&) {
      is_whole = keys.catch_up(services, table);
      if (!requests.empty()) keys.add(services, table, requests);
    });
    keys.settle(services);
    return is_whole;
  }

  std::vector<std::filesystem::path> key_files() const {
    const std::filesystem::directory_iterator files(folder_.path() + "/main/t/_lakelet/requests");
    return {begin(files), end(files)};
  }

  TempFolder folder_;
  Service service_{{.lake = {.lake = folder_.path()}, .log_level = LogLevel::kError}};
};

TEST_F(ServiceTest, ReopensTheLakeAfterAnInternalError) {
  const Principal admin = service_.access().authenticate(service_.access().new_admin_token().value(), "test");
  Session before = service_.access().connect(admin);
  duckdb::ValidChecker::Invalidate(*service_.lake().database()->duckdb().instance, "a fault");
  EXPECT_THROW(before.execute("INSERT INTO t VALUES (1)"), Error);
  EXPECT_EQ(service_.access().connect(admin).execute("INSERT INTO t VALUES (1)").effect()->version, 1);
  EXPECT_NE(service_.metrics().text().find("\nlakelet_engine_reopenings_total 1\n"), std::string::npos);
}

TEST_F(ServiceTest, KeepsOnlyTheNewestKeys) {
  constexpr int kKept = 10;
  constexpr int kCommits = 64;
  RequestKeys keys(kKept);
  for (int i = 0; i < kCommits; ++i) commit(keys, {request(2 * i), request((2 * i) + 1)});
  EXPECT_EQ(key_files().size(), kKept / 2);
  RequestKeys after_restart(kKept);
  EXPECT_TRUE(commit(after_restart, {}));
  for (int i = 0; i < 2 * kCommits; ++i)
    EXPECT_EQ(after_restart.find(request(i).key) != nullptr, i >= (2 * kCommits) - kKept) << i;
}

TEST_F(ServiceTest, RefusesDamagedKeysUntilTheyAreDeleted) {
  RequestKeys keys;
  commit(keys, {request(1)});
  RequestKeys after_restart;
  std::ofstream(key_files().at(0), std::ios::app) << std::string(sizeof(KeyedRequest), 'x');
  EXPECT_THAT([&] { commit(after_restart, {}); }, fails_with(ErrorKind::kCorrupt, "damaged"));
  std::filesystem::remove(key_files().at(0));
  EXPECT_FALSE(commit(after_restart, {request(2)}));
  EXPECT_NE(after_restart.find(request(2).key), nullptr);
}

}  // namespace
}  // namespace lakelet::server
