// The SQL files use a lake from one thread. This gives the thread sanitizer what sessions share.
#include <gtest/gtest.h>

#include "lakelet/lakelet.h"
#include "model/format_text.h"
#include "model/parallel.h"
#include "support/temp_folder.h"

namespace lakelet {
namespace {

constexpr size_t kSessions = 3;
constexpr size_t kRounds = 3;

std::string first_cell(Result result) {
  TextBatch batch;
  return result.next(TextStyle::kPlain, batch) ? std::string(batch.columns[0][0].value_or("NULL")) : "no rows";
}

void execute_until_it_wins(Session& session, const std::string& statement) {
  while (true) {
    try {
      session.execute(statement);
      return;
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kConflict) throw;
    }
  }
}

class SharedLakeTest : public testing::TestWithParam<std::tuple<std::string, std::string>> {};

TEST_P(SharedLakeTest, SessionsOnManyThreadsReadWhatTheyWrote) {
  const auto& [format, write_mode] = GetParam();
  const TempFolder folder;
  const Lake lake({.lake = folder / "lake", .threads = 4});
  Session first = lake.connect();
  first.execute(format_text("SET default_table_format = '{}'", format));
  first.execute(format_text("SET default_write_mode = '{}'", write_mode));
  first.execute("CREATE TABLE t (id BIGINT PRIMARY KEY, owner INT, n INT)");

  for_each_in_parallel(kSessions, kSessions, [&](size_t owner) {
    Session session = lake.connect();
    for (size_t round = 0; round < kRounds; ++round) {
      const size_t id = ((owner * kRounds) + round) * 10;
      execute_until_it_wins(session, format_text("INSERT INTO t SELECT {} + i, {}, 0 FROM range(10) r(i)", id, owner));
      execute_until_it_wins(session, format_text("UPDATE t SET n = n + 1 WHERE id = {}", id));
      execute_until_it_wins(session, format_text("DELETE FROM t WHERE id = {}", id + 1));
      if (round == owner) execute_until_it_wins(session, "OPTIMIZE t");
      EXPECT_EQ(first_cell(session.execute(format_text("SELECT [count(*), sum(n)] FROM t WHERE owner = {}", owner))),
                format_text("[{}, {}]", 9 * (round + 1), round + 1));
    }
  });
  EXPECT_EQ(first_cell(first.execute("SELECT [count(*), sum(n)] FROM t")), "[81, 9]");
}

INSTANTIATE_TEST_SUITE_P(Kinds, SharedLakeTest,
                         testing::Combine(testing::Values("delta", "iceberg", "hudi"),
                                          testing::Values("copy_on_write", "merge_on_read")),
                         [](const auto& info) { return std::get<0>(info.param) + '_' + std::get<1>(info.param); });

}  // namespace
}  // namespace lakelet
