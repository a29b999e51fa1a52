#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <fstream>
#include <random>

#include "ingest/address.h"
#include "ingest/attempt.h"
#include "ingest/sql_text.h"
#include "model/error.h"
#include "support/temp_folder.h"

namespace lakelet::ingest {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

struct QuietSource final : Source {
  std::string identity() const override { return "script"; }
  void run(Sink& /*sink*/) override {}
  void inspect(Sink& /*sink*/) override {}
  void acknowledge(const Position& position) override { acknowledged = position; }

  Position acknowledged;
};

Shape shape_of(TypeKind value = TypeKind::kInt32) {
  return {.schema = {{{.name = "id", .type = {TypeKind::kInt32}}, {.name = "v", .type = {value}}}}, .key = {"id"}};
}

// The test plays the source. Batches hold a few rows, so most transactions are written in parts.
class PipelineTest : public testing::TestWithParam<std::string> {
 protected:
  TableFeed& start(const Shape& shape = shape_of()) {
    attempt.reset();
    feed = &attempt.emplace(context, source).table("t");
    if (!shape.key.empty()) feed->declare(shape);
    return *feed;
  }

  void add(RowKind kind, int64_t id, std::optional<int64_t> value = {}) const {
    feed->batch().column(0).append_int(id);
    if (value) feed->batch().column(1).append_int(*value);
    if (!value && kind == RowKind::kUpsert) feed->batch().keep_unchanged(1);
    feed->end_row(kind, 76);
  }

  void copy(const std::map<int, int>& rows, int64_t position) const {
    feed->begin_copy();
    for (const auto& [id, value] : rows) add(RowKind::kUpsert, id, value);
    feed->end_copy({{"log", position}});
  }

  std::string rows(const std::string& from = "t") {
    const std::string query = "SELECT coalesce(string_agg(id || '=' || v, ' ' ORDER BY id, v), '') FROM " + from;
    return *values_of(session, query).at(0);
  }

  TempFolder folder;
  Lake lake{{.lake = folder.path(), .threads = 1}};
  Session session = lake.connect();
  PipelineOptions options{.into = "t", .format = GetParam(), .interval = std::chrono::hours(1), .batch_bytes = 800};
  Progress progress{[](const std::string&) {}, false};
  PipelineContext context{.lake = lake, .options = options, .progress = progress, .is_stopped = [] { return false; }};
  QuietSource source;
  std::optional<Attempt> attempt;
  TableFeed* feed = nullptr;
};

TEST_P(PipelineTest, EveryVersionEndsOnASourceTransaction) {
  std::mt19937 chance(7);
  std::map<int, int> model;
  std::set<std::string> states{""};
  std::string state;
  start();
  for (int transaction = 1; transaction <= 12; ++transaction) {
    for (auto left = chance() % 25; left > 0; --left) {
      const auto id = static_cast<int>(chance() % 12);
      const auto other = static_cast<int>(chance() % 12);
      const auto luck = chance() % 100;
      if (luck == 0) {
        feed->truncate();
        model.clear();
      } else if (!model.contains(id) || luck < 20) {
        add(RowKind::kUpsert, id, model[id] = static_cast<int>(chance() % 1000));
      } else if (luck < 35) {
        add(RowKind::kDelete, id);
        model.erase(id);
      } else if (model.contains(other)) {
        add(RowKind::kUpsert, id);
      } else {
        add(RowKind::kMovedFrom, id);
        add(RowKind::kUpsert, other);
        model[other] = model.extract(id).mapped();
      }
    }
    attempt->boundary({{"log", transaction}});
    state.clear();
    for (const auto& [id, value] : model) state += format_text("{}{}={}", state.empty() ? "" : " ", id, value);
    states.insert(state);
  }
  // The source fails within a large transaction.
  for (int id = 100; id < 130; ++id) add(RowKind::kUpsert, id, 0);
  attempt->finish();
  EXPECT_EQ(source.acknowledged, (Position{{"log", 12}}));
  EXPECT_EQ(start().position(), (Position{{"log", 12}}));
  EXPECT_EQ(rows(), state);
  const auto versions = values_of(session, "SELECT version FROM lake_history('t')");
  EXPECT_GT(versions.size(), 4);
  for (const auto& version : versions) EXPECT_THAT(states, testing::Contains(rows("t VERSION AS OF " + *version)));
}

TEST_P(PipelineTest, ColumnsAreAddedAndWidenedButNeverDropped) {
  session.execute("CREATE TABLE t USING " + GetParam() + " AS SELECT 9 AS id, 9 AS v");
  EXPECT_THAT([&] { start().begin_copy(); }, ThrowsMessage<Error>(HasSubstr("rows that this pipeline did not write")));
  options.source.resnapshot = true;
  start();
  copy({{1, 1}}, 1);
  Shape wider = shape_of(TypeKind::kInt64);
  wider.schema.fields.push_back({.name = "added", .type = {TypeKind::kDate}});
  wider.earlier_values = {{"added", "2026-08-09"}};
  feed->declare(wider);
  add(RowKind::kUpsert, 2, int64_t{1} << 40);
  attempt->boundary({{"log", 2}});
  EXPECT_THAT([&] { feed->declare(shape_of()); }, ThrowsMessage<Error>(HasSubstr(R"("added" was dropped or renamed)")));
  attempt->finish();
  EXPECT_EQ(rows(), "1=1 2=1099511627776");
  EXPECT_THAT(values_of(session, "SELECT added FROM t ORDER BY id"), ElementsAre("2026-08-09", std::nullopt));

  context.copied_anew.clear();
  start(shape_of(TypeKind::kDate));
  copy({{3, 1}}, 1);
  EXPECT_EQ(rows(), "3=1970-01-02");
  EXPECT_EQ(start(shape_of(TypeKind::kDate)).position(), (Position{{"log", 1}}));
}

TEST_P(PipelineTest, HistoryHasAVersionForEachTransactionAndEachDifferenceOfACopy) {
  options.source.keeps_history = true;
  options.batch_bytes = 400;
  start();
  copy({{1, 1}, {2, 1}, {3, 1}, {4, 1}, {5, 1}, {6, 1}}, 1);
  add(RowKind::kUpsert, 1, 2);
  add(RowKind::kUpsert, 1, 3);
  add(RowKind::kMovedFrom, 2);
  add(RowKind::kUpsert, 7);
  attempt->boundary({{"log", 2}});
  copy({{1, 3}, {3, 2}, {4, 1}, {5, 1}, {7, 1}}, 3);
  EXPECT_EQ(rows("t WHERE valid_to IS NULL"), "1=3 3=2 4=1 5=1 7=1");
  EXPECT_EQ(rows("t WHERE valid_to > valid_from"), "1=1 2=1 3=1 6=1");
}

TEST_P(PipelineTest, ATransactionBelongsToItsLatestDay) {
  options.periods.emplace("day(v)");
  start(shape_of(TypeKind::kDate));
  add(RowKind::kUpsert, 1, 0);
  attempt->boundary({{"log", 1}});
  for (int i = 0; i < 30; ++i) add(RowKind::kUpsert, 2, i < 29 ? 0 : 1);
  attempt->boundary({{"log", 2}});
  attempt->finish();
  EXPECT_EQ(rows("t VERSION AS OF '1970-01-01'"), "1=1970-01-01");
  EXPECT_EQ(rows("t VERSION AS OF '1970-01-02'"), "1=1970-01-01 2=1970-01-02");
}

TEST_P(PipelineTest, ALoadThatIsCutShortResumesAtItsNextDay) {
  options.periods.emplace("day(ts)");
  Load load{.id = 5};
  load.stage = [](Session& in, const std::string& name) {
    in.execute("CREATE TEMP TABLE " + name + " AS FROM (VALUES (3, 0, DATE '2026-08-10'), (1, 0, '2026-08-08'), " +
               "(2, 0, '2026-08-09'), (0, 0, NULL)) r(id, v, ts)");
  };
  load.before_commit = [](Session&, const LoadTarget&) { fail(ErrorKind::kUnavailable, "The disk is full"); };
  EXPECT_THROW(start({}).load(load, {{"files", 1}}), Error);
  EXPECT_EQ(start({}).unfinished_load(), 5);
  EXPECT_TRUE(feed->position().empty());
  load.before_commit = nullptr;
  feed->load(load, {{"files", 1}});
  attempt->finish();
  EXPECT_EQ(start({}).unfinished_load(), 0);
  EXPECT_EQ(rows("t VERSION AS OF '2026-08-08'"), "0=0 1=0");
  EXPECT_EQ(rows("t VERSION AS OF '2026-08-09'"), "0=0 1=0 2=0");
  EXPECT_EQ(rows("t VERSION AS OF '2026-08-10'"), "0=0 1=0 2=0 3=0");
}

TEST_P(PipelineTest, TheOrderingFieldDecidesBesideUnchangedValues) {
  session.execute("CREATE TABLE t (id INT PRIMARY KEY, v INT, turn INT) USING " + GetParam() +
                  " TBLPROPERTIES ('ordering_field' = 'turn')");
  session.execute("INSERT INTO t VALUES (1, 1, 5), (2, 2, 5)");
  Shape shape = shape_of();
  shape.schema.fields.push_back({.name = "turn", .type = {TypeKind::kInt32}});
  start(shape).batch().column(2).append_int(4);
  add(RowKind::kUpsert, 1, 9);
  add(RowKind::kMovedFrom, 2);
  feed->batch().column(2).append_int(6);
  add(RowKind::kUpsert, 3);
  attempt->boundary({{"log", 1}});
  attempt->finish();
  EXPECT_EQ(rows(), "1=1 3=2");
}

TEST_P(PipelineTest, AStreamOfUpsertsKeepsItsTableCompact) {
  start();
  copy({{0, 0}}, 0);
  for (int id = 1; id <= 50; ++id) {
    add(RowKind::kUpsert, 0, id);
    add(RowKind::kUpsert, id, 1);
    attempt->boundary({{"log", id}});
    attempt->flush();
  }
  attempt->finish_compaction();
  EXPECT_THAT(values_of(session, "SELECT count(*) || ' ' || sum(v) FROM t"), ElementsAre("51 100"));
  EXPECT_THAT(values_of(session, "SELECT count(*) < 32 FROM lake_files('t')"), ElementsAre("true"));
}

INSTANTIATE_TEST_SUITE_P(Formats, PipelineTest, testing::Values("delta", "iceberg", "hudi"));

using DeltaPipelineTest = PipelineTest;

TEST_P(DeltaPipelineTest, ACopyIsNotAsOldAsTheLastTransaction) {
  options.source.keeps_history = true;
  start();
  attempt->set_time(0);
  copy({{1, 1}}, 1);
  EXPECT_EQ(rows("t WHERE epoch(valid_from) > 0"), "1=1");
}

TEST_P(DeltaPipelineTest, TheLagEndsAtTheCommit) {
  const int64_t before = now_micros();
  start();
  copy({{1, 1}}, 1);
  const int64_t after = now_micros();
  EXPECT_THAT(static_cast<Feed*>(feed)->target().lag_since(before),
              testing::Optional(testing::AllOf(testing::Gt(0), testing::Le(after - before))));
}

TEST_P(DeltaPipelineTest, ATableThatWouldForgetItsPositionIsRefused) {
  options.properties = {{"delta.setTransactionRetentionDuration", "interval 1 day"}};
  start();
  EXPECT_THAT([&] { copy({{1, 1}}, 1); }, ThrowsMessage<Error>(HasSubstr("would forget its position")));
}

TEST_P(DeltaPipelineTest, AnotherEnginesRestoreDuringAWriteIsNoticed) {
  Shape shape = shape_of();
  shape.key.clear();
  start(shape).declare(shape);
  copy({{1, 1}}, 1);
  for (int id = 2; id < 30; ++id) add(RowKind::kUpsert, id, 0);
  attempt->flush();
  const std::string commit = folder / "main/t/_delta_log/00000000000000000001.json";
  const auto later = std::filesystem::file_time_type::clock::now() + std::chrono::seconds(1);
  std::ofstream(commit) << format_text(R"({{"commitInfo":{{"timestamp":{},"operation":"RESTORE"}}}})",
                                       (now_micros() / 1000) + 1000);
  std::filesystem::last_write_time(commit, later);
  attempt->boundary({{"log", 2}});
  attempt->flush();
  add(RowKind::kUpsert, 30, 0);
  attempt->boundary({{"log", 3}});
  EXPECT_THAT([&] { attempt->flush(); }, ThrowsMessage<Error>(HasSubstr("it was restored")));
}

INSTANTIATE_TEST_SUITE_P(Formats, DeltaPipelineTest, testing::Values("delta"));

class HudiPipelineTest : public PipelineTest {
 protected:
  void update(int value) {
    add(RowKind::kUpsert, 1, value);
    attempt->boundary({{"log", value}});
    attempt->flush();
  }

  std::string count_of(const std::string& rows) { return *values_of(session, "SELECT count(*) FROM " + rows).at(0); }
};

TEST_P(HudiPipelineTest, LogsAreCompactedBesideTheStream) {
  start();
  copy({{1, 0}, {2, 0}}, 0);
  for (int value = 1; value <= 50; ++value) update(value);
  attempt->finish_compaction();
  EXPECT_EQ(rows(), "1=50 2=0");
  EXPECT_THAT(values_of(session, "SELECT value < 32 FROM lake_health('t') WHERE metric = 'log_files'"),
              ElementsAre("true"));
  // No commit had to be done again, which would have made its update a delete and an insert.
  EXPECT_EQ(count_of("lake_history('t') WHERE rows_updated = 1"), "50");
}

TEST_P(HudiPipelineTest, ACompactionThatWasLeftPendingIsFinishedFirst) {
  start();
  copy({{1, 0}, {2, 0}}, 0);
  update(1);
  session.execute("CALL run_compaction(op => 'schedule', table => 't')");
  start();
  update(2);
  attempt.reset();  // This would interrupt one that ran beside the writer.
  EXPECT_EQ(rows(), "1=2 2=0");
  EXPECT_EQ(rows(format_text("lake_scan({}, read_optimized := true)", literal(folder / "main/t"))), "1=1 2=0");
}

TEST_P(HudiPipelineTest, ADeletedKeyComesBackIntoAGroupThatWasLeftPlanned) {
  start();
  copy({{1, 0}, {2, 0}}, 0);
  add(RowKind::kDelete, 1);
  attempt->boundary({{"log", 1}});
  attempt->flush();
  session.execute("CALL run_compaction(op => 'schedule', table => 't')");
  start();
  update(2);
  EXPECT_EQ(start().position(), (Position{{"log", 2}}));
  EXPECT_EQ(rows(), "1=2 2=0");
}

INSTANTIATE_TEST_SUITE_P(Formats, HudiPipelineTest, testing::Values("hudi"));

TEST(AddressTest, SecretsAreFoundAndHidden) {
  const Address address = parse_address("kafka://me:p@ss/w%3Frd@a:1,b:2/t?schema.registry.url=http://you:other@r&x=1",
                                        {"sasl.password=third"});
  EXPECT_EQ(address.password, "p@ss/w?rd");
  EXPECT_EQ(address.shown, "kafka://a:1,b:2/t");
  EXPECT_EQ(address.settings.size(), 3);
  EXPECT_EQ(without_secrets("'p@ss/w?rd', other, third, another", address), "'***', ***, ***, another");
  EXPECT_EQ(parse_address("s3://bucket/a@b?c").path, "a@b?c");
}

}  // namespace
}  // namespace lakelet::ingest
