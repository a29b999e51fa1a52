#include <gmock/gmock.h>

#include <deque>
#include <thread>

#include "lakelet/lakelet.h"
#include "support/temp_folder.h"

// The Arrow C data interface, which each of its users declares.
struct ArrowArray {
  int64_t length, null_count, offset, n_buffers, n_children;
  const void** buffers;
  ArrowArray** children;
  ArrowArray* dictionary;
  void (*release)(ArrowArray*);
  void* private_data;
};
struct ArrowSchema {
  const char *format, *name, *metadata;
  int64_t flags, n_children;
  ArrowSchema** children;
  ArrowSchema* dictionary;
  void (*release)(ArrowSchema*);
  void* private_data;
};
struct ArrowArrayStream {
  int (*get_schema)(ArrowArrayStream*, ArrowSchema*);
  int (*get_next)(ArrowArrayStream*, ArrowArray*);
  const char* (*get_last_error)(ArrowArrayStream*);
  void (*release)(ArrowArrayStream*);
  void* private_data;
};

namespace lakelet {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr std::string_view kFailsLate = "SELECT if(i < 900000, i, error('too far')) FROM range(1000000) r(i)";

auto throws_kind(ErrorKind kind) { return testing::Throws<Error>(testing::Property(&Error::kind, kind)); }

std::vector<std::string> cells(Result result, TextStyle style = TextStyle::kPlain) {
  std::vector<std::string> found;
  for (TextBatch batch; result.next(style, batch);) {
    for (size_t row = 0; row < batch.rows; ++row) {
      for (const auto& column : batch.columns) found.emplace_back(column[row].value_or("(null)"));
    }
  }
  return found;
}

// The sum of the first column, or nullopt if the stream fails.
std::optional<int64_t> sum_of(ArrowArrayStream& stream) {
  int64_t sum = 0;
  for (ArrowArray batch{}; stream.get_next(&stream, &batch) == 0; batch.release(&batch)) {
    if (batch.release == nullptr) return sum;
    const auto* values = static_cast<const int64_t*>(batch.children[0]->buffers[1]);
    for (int64_t row = 0; row < batch.length; ++row) sum += values[row];
  }
  return std::nullopt;
}

class SessionTest : public testing::Test {
 protected:
  std::vector<std::string> json(const std::string& values) {
    return cells(session.execute("SELECT " + values), TextStyle::kJson);
  }

  TempFolder folder;
  Lake lake{{.lake = folder / "lake"}};
  Session session = lake.connect();
};

TEST_F(SessionTest, AWriteHasAnEffectAndNoRows) {
  session.execute("CREATE TABLE t (id INT)");
  Result result = session.execute("INSERT INTO t VALUES (1), (2)");
  const Effect effect = result.effect().value_or(Effect{});
  EXPECT_EQ(effect.rows_inserted, 2);
  EXPECT_EQ(effect.version, 1);
  EXPECT_FALSE(result.has_rows());
  ArrowArrayStream stream{};
  EXPECT_THAT([&] { result.export_to(&stream); }, throws_kind(ErrorKind::kInvalid));
}

TEST_F(SessionTest, ParametersStayValues) {
  session.execute("CREATE TABLE t (a BIGINT, b VARCHAR, c DOUBLE, d BOOLEAN, e INT)");
  session.execute("INSERT INTO t VALUES (?, ?, ?, ?, ?)", {int64_t{7}, std::string("'); --"), 0.5, true, {}});
  EXPECT_THAT(cells(session.execute("FROM t WHERE a = $1", {int64_t{7}})),
              ElementsAre("7", "'); --", "0.5", "true", "(null)"));
}

TEST_F(SessionTest, TypedTextIsCast) {
  const Parameter price = TypedText{.type = "DECIMAL(20,2)", .text = "123456789012345678.25"};
  EXPECT_THAT(cells(session.execute("SELECT typeof($1), $1", {price})),
              ElementsAre("DECIMAL(20,2)", "123456789012345678.25"));
  EXPECT_THAT([&] { session.execute("SELECT ?", {TypedText{"DATE", "soon"}}); }, throws_kind(ErrorKind::kInvalid));
}

class ArrowInputTest : public SessionTest {
 protected:
  ArrowSource rows_of(const std::string& query, const std::function<void()>& when_opened = [] {}) {
    return {.open = [=, this](ArrowArrayStream* stream) {
      when_opened();
      producers.emplace_back(lake.connect()).execute(query).export_to(stream);
    }};
  }

  std::deque<Session> producers;
};

TEST_F(ArrowInputTest, AStreamServesOneStatementAsOftenAsThatReadsIt) {
  session.register_arrow("my rows", rows_of("SELECT i, 'v' || i AS v FROM range(300000) r(i)"));
  EXPECT_THAT(cells(session.execute(R"(SELECT count(*), max(b.v) FROM "my rows" a JOIN "my rows" b USING (i))")),
              ElementsAre("300000", "v99999"));
  EXPECT_THAT([&] { session.execute(R"(FROM "my rows")"); }, testing::ThrowsMessage<Error>(HasSubstr("only once")));

  ArrowSource again = rows_of("SELECT 7 AS n");
  again.is_repeatable = true;
  session.register_arrow("my rows", again);
  for (int run = 0; run < 2; ++run) EXPECT_THAT(cells(session.execute(R"(FROM "my rows")")), ElementsAre("7"));
  session.unregister("my rows");
  EXPECT_THAT([&] { session.execute(R"(FROM "my rows")"); }, throws_kind(ErrorKind::kNotFound));
}

TEST_F(ArrowInputTest, AStreamSurvivesARerun) {
  session.execute("CREATE TABLE t (i BIGINT, v STRUCT(tags VARCHAR[]))");
  int opened = 0;
  const auto interfere = [&] {
    ++opened;
    lake.connect().execute("ALTER TABLE t ADD COLUMN extra INT");
  };
  const Effect effect =
      session.write("t", rows_of("SELECT {tags: ['v' || i]} AS v, i FROM range(300000) r(i)", interfere));
  EXPECT_EQ(opened, 1);
  EXPECT_EQ(effect.version, 2);
  EXPECT_THAT(cells(session.execute("SELECT count(DISTINCT i), count(*) FROM t WHERE v.tags = ['v' || i]")),
              ElementsAre("300000", "300000"));
}

TEST_F(ArrowInputTest, AStreamThatFailsWritesNothing) {
  EXPECT_THAT([&] { session.write("t", rows_of(std::string(kFailsLate))); },
              testing::ThrowsMessage<Error>(HasSubstr("too far")));
  EXPECT_THAT(cells(session.execute("SHOW TABLES")), testing::IsEmpty());
}

TEST_F(ArrowInputTest, AnUpsertGoesByTheBytesOfItsKeyUnderAnyCollation) {
  session.execute("CREATE TABLE t AS SELECT 'x' AS k, 1 AS v");
  session.execute("SET default_collation = 'nocase'");
  session.write("t", rows_of("FROM (VALUES ('X', 2), ('y', 3), ('Y', 4)) v(k, v)"),
                {.mode = SaveMode::kUpsert, .key = {"k"}});
  EXPECT_THAT(cells(session.execute("SELECT k FROM t ORDER BY v")), ElementsAre("x", "X", "y", "Y"));
}

TEST_F(ArrowInputTest, TheLastRowOfAKeyWinsAnUpsert) {
  for (const std::string format : {"delta", "iceberg", "hudi"}) {
    const WriteOptions upsert{.mode = SaveMode::kUpsert, .key = {"id"}, .format = format, .partition_by = {"part"}};
    const std::string first = "SELECT *, 1 AS part FROM (VALUES (1, 'a'), (2, 'b')) v(id, v)";
    session.write("keyed_" + format, rows_of(first), upsert);
    session.write("plain_" + format, rows_of(first), {.format = format});
    for (const std::string& table : {"keyed_" + format, "plain_" + format}) {
      session.write(table, rows_of("SELECT *, 1 AS part FROM (VALUES ('c', 2), ('d', 3), ('e', 2)) v(v, id)"), upsert);
      EXPECT_THAT(cells(session.execute("SELECT v FROM " + table + " ORDER BY id")), ElementsAre("a", "e", "d"));
      session.write(table, rows_of(first), {.mode = SaveMode::kOverwrite});
      EXPECT_THAT(cells(session.execute("SELECT v FROM " + table + " ORDER BY id")), ElementsAre("a", "b"));
    }
  }
  EXPECT_THAT([&] { session.write("keyed_hudi", rows_of("SELECT 1 AS id"), {.format = "delta"}); },
              testing::ThrowsMessage<Error>(HasSubstr("is a hudi table")));
}

TEST_F(ArrowInputTest, AnApplicationsVersionIsWrittenOnce) {
  const WriteOptions once{.application = ApplicationVersion{.id = "job", .version = 3}};
  EXPECT_FALSE(session.write("t", rows_of("SELECT 1 AS id"), once).is_repeat);
  EXPECT_TRUE(session.write("t", rows_of("SELECT 1 AS id"), once).is_repeat);
  session.write("t", rows_of("SELECT 2 AS id"));
  EXPECT_THAT(cells(session.execute("SELECT sum(id) FROM t")), ElementsAre("3"));
}

TEST_F(SessionTest, ASessionOutlivesItsLakeAndRollsBackWhenItEnds) {
  session.execute("CREATE TABLE t (id INT)");
  {
    Session other = Lake({.lake = folder / "lake"}).connect();
    other.execute("BEGIN");
    other.execute("INSERT INTO t VALUES (1)");
    EXPECT_TRUE(other.in_transaction());
  }
  EXPECT_THAT(cells(session.execute("SELECT count(*) FROM t")), ElementsAre("0"));
}

TEST_F(SessionTest, AnInterruptCancelsOnlyTheRunningStatement) {
  {
    const std::jthread interrupter([&](const std::stop_token& stop) {
      for (; !stop.stop_requested(); std::this_thread::sleep_for(std::chrono::milliseconds(10))) session.interrupt();
    });
    EXPECT_THAT([&] { cells(session.execute("SELECT sum(hash(i)) FROM range(1000000000000000) r(i)")); },
                throws_kind(ErrorKind::kCancelled));
  }
  EXPECT_THAT(cells(session.execute("SELECT 1")), ElementsAre("1"));
}

TEST_F(SessionTest, RowsThatFailOrAreCutShortNeverPassForComplete) {
  EXPECT_THAT([&] { cells(session.execute(kFailsLate)); }, testing::ThrowsMessage<Error>(HasSubstr("too far")));
  Result earlier = session.execute("FROM range(100000000)");
  EXPECT_THAT(cells(session.execute("SELECT 1")), ElementsAre("1"));
  EXPECT_THAT([&] { cells(std::move(earlier)); }, throws_kind(ErrorKind::kInvalid));
}

TEST_F(SessionTest, DroppingOldRowsLeavesTheNextStatementAlone) {
  std::optional<Result> earlier = session.execute("FROM range(100000000)");
  Result later = session.execute("FROM range(300000)");
  earlier.reset();
  EXPECT_EQ(cells(std::move(later)).size(), 300'000);
}

TEST_F(SessionTest, AnArrowStreamOutlivesItsResult) {
  ArrowArrayStream stream{};
  session.execute("SELECT i AS n FROM range(200000) r(i)").export_to(&stream);
  EXPECT_EQ(sum_of(stream), 19'999'900'000);
  ArrowSchema schema{};
  ASSERT_EQ(stream.get_schema(&stream, &schema), 0);
  EXPECT_STREQ(schema.children[0]->name, "n");
  EXPECT_STREQ(schema.children[0]->format, "l");
  schema.release(&schema);
  stream.release(&stream);
}

TEST_F(SessionTest, AnArrowStreamThatIsCutShortFails) {
  ArrowArrayStream stream{};
  session.execute("FROM range(100000000)").export_to(&stream);
  session.execute("SELECT 1");
  EXPECT_EQ(sum_of(stream), std::nullopt);
  EXPECT_THAT(stream.get_last_error(&stream), HasSubstr("another statement"));
  stream.release(&stream);
}

TEST_F(SessionTest, JsonNumbersAreExact) {
  EXPECT_THAT(json("-170141183460469231731687303715884105728, -0.05::DECIMAL(2, 2), 1.1::FLOAT, 1e5::DOUBLE, 1e300"),
              ElementsAre("-170141183460469231731687303715884105728", "-0.05", "1.1", "100000.0", "1e+300"));
  EXPECT_THAT(json("'nan'::DOUBLE, '-inf'::FLOAT, true, NULL"),
              ElementsAre(R"("NaN")", R"("-Infinity")", "true", "(null)"));
}

TEST_F(SessionTest, JsonStringsAreEscapedAndTimesAreLocal) {
  session.execute("SET TimeZone = 'Asia/Tokyo'");
  EXPECT_THAT(json(R"('"\é' || chr(10) || chr(1), '\xFF'::BLOB, [TIMESTAMPTZ '2024-01-01 00:00:00+00'])"),
              ElementsAre(R"("\"\\é\n\u0001")", R"("\\xFF")", R"(["2024-01-01 09:00:00+09"])"));
}

TEST_F(SessionTest, JsonNests) {
  EXPECT_THAT(
      json("[{'a\"': [1, NULL]}, NULL], MAP {1: MAP {'k': 2.50}}, row(1, 'x'), [1, 2]::INT[2], union_value(n := 3)"),
      ElementsAre(R"([{"a\"":[1,null]},null])", R"({"1":{"k":2.50}})", R"([1,"x"])", "[1,2]", "3"));
  EXPECT_EQ(json("range(i, i + 5) FROM range(3000) r(i)").back(), "[2999,3000,3001,3002,3003]");
}

TEST_F(SessionTest, JsonDocumentsBecomeStrict) {
  EXPECT_THAT(json("'{\"a b\":\n [1.10, NaN, -inf, null, ]}'::JSON, {'a': 'inf'::DOUBLE}::VARIANT, NULL::VARIANT"),
              ElementsAre(R"({"a b":[1.10,"NaN","-Infinity",null]})", R"({"a":"Infinity"})", "(null)"));
}

}  // namespace
}  // namespace lakelet
