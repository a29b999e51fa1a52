#include "format/delta/delta_fixture.h"
#include "model/calendar.h"

namespace lakelet::delta {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::IsEmpty;

class DeltaReplay : public DeltaFixture {
 protected:
  static std::string vector(int number) {
    if (number == 0) return "";
    return std::format(
        R"(,"deletionVector":{{"storageType":"i","pathOrInlineDv":"{}","sizeInBytes":1,"cardinality":1}})", number);
  }
  auto opening() {
    return [this] { names(); };
  }
};

TEST_F(DeltaReplay, AFileIsItsPathAndItsVector) {
  put_commit(0, {kPlainProtocol, metadata_action(), add("f"), add("g", vector(1)), add("h")});
  put_commit(1, {add("f", vector(1)), remove("f"), remove("g"), remove("h"), add("h", vector(2))});
  EXPECT_THAT(names(), ElementsAre("g", "f", "h"));
  put_commit(2, {remove("g", vector(1)), add("f", vector(1))});
  EXPECT_THAT(names(), ElementsAre("h", "f"));
}

TEST_F(DeltaReplay, PathsAreDecodedOnceAndMatchInAnySpelling) {
  put_commit(0, {kPlainProtocol, metadata_action(), add("p=a%253Ab/f+1"), add("file:///lake/t/g"), add("%68")});
  put_commit(1, {remove("g"), remove("/lake/t/h")});
  EXPECT_THAT(names(), ElementsAre("p=a%3Ab/f+1"));
}

TEST_F(DeltaReplay, RefreshedSnapshotsEqualAPlainModel) {
  std::mt19937 random(7);
  std::map<std::string, int> live{{"f0", 0}, {"f1", 0}};
  put(log_file(0, "checkpoint.parquet"), {kPlainProtocol, metadata_action(), add("f0"), add("f1")});
  std::vector<std::pair<SnapshotPtr, std::map<std::string, int>>> versions;
  for (int version = 1; version <= 300; ++version) {
    std::vector<std::string> lines;
    for (const auto number : std::set{random() % 30, random() % 30, random() % 30}) {
      const std::string path = std::format("f{}", number);
      if (auto old = live.extract(path)) lines.push_back(remove(path, vector(old.mapped())));
      if (lines.empty() || random() % 3 > 0) lines.push_back(add(path, vector(live[path] = version)));
    }
    std::ranges::shuffle(lines, random);
    put_commit(version, lines);
    if (random() % 4 > 0) versions.emplace_back(log->latest(), live);
    if (version == 100) log->latest()->files({});
  }
  versions.emplace_back(reopen()->latest(), live);
  for (const auto& [snapshot, expected] : versions) {
    std::map<std::string, int> found;
    for (const FileSlice& file : snapshot->files({}).files) {
      const int number = file.has_deletes() ? std::stoi(file.position_deletes[0].id.substr(1)) : 0;
      EXPECT_TRUE(found.emplace(relative(file.base.path), number).second);
    }
    ASSERT_EQ(found, expected);
  }
}

TEST_F(DeltaReplay, AnOpenTableIsRefreshedWithoutListingOrRereading) {
  create(plain_table());
  append(new_file());
  store->reset();
  append(new_file());
  EXPECT_EQ(store->count(StoreCall::kGet), 0);
  put_commit(3, {add("theirs")});
  EXPECT_EQ(log->latest()->files({}).files.size(), 3);
  EXPECT_EQ(store->count(StoreCall::kGet), 1);
  EXPECT_EQ(store->count(StoreCall::kList), 0);
}

TEST_F(DeltaReplay, ARemoteTableCatchesUpInOrder) {
  location = "s3://bucket/t";
  log = reopen();
  put_commit(0, {kPlainProtocol, metadata_action(), add("0")});
  log->latest();
  for (int version = 1; version <= 200; ++version)
    put_commit(version, {remove(std::to_string(version - 1)), add(std::to_string(version))});
  EXPECT_THAT(names(log->latest()), ElementsAre("200"));
}

TEST_F(DeltaReplay, TheRightToListARemoteLogDoesNotKeepItsTableOpen) {
  location = "s3://bucket/t";
  log = reopen();
  put_commit(0, {kPlainProtocol, metadata_action(), add("0")});
  log->latest();
  for (const StoreCall read : {StoreCall::kHead, StoreCall::kGet})
    store->fail_next(read, "", Fault::kThrowBefore, FaultRule::kAlways);
  EXPECT_THAT([&] { log->latest(); }, fails_with(ErrorKind::kUnavailable));
}

TEST_F(DeltaReplay, AStaleWriterCannotCommitIntoTrimmedHistory) {
  put_commit(0, {kPlainProtocol, metadata_action()});
  const SnapshotPtr stale = log->latest();
  const Change change{.added = {new_file()}};
  const auto trim = [&] {
    put(log_file(2, "checkpoint.parquet"), {kPlainProtocol, metadata_action(), add("f")});
    put_commit(2, {add("f")});
    memory->remove(std::vector{log_file(0)});
  };
  store->before_next(StoreCall::kPutIfAbsent, "", trim);
  const auto racing = log->begin(stale, "");
  EXPECT_EQ(racing->publish(stale, change).outcome, PublishOutcome::kUnknown);
  EXPECT_EQ(racing->resolve().outcome, PublishOutcome::kUnknown);

  memory->remove(std::vector{log_file(1)});
  EXPECT_EQ(log->begin(stale, "")->publish(stale, change).outcome, PublishOutcome::kLost);
  EXPECT_EQ(log->begin(nullptr, "")->publish(nullptr, definition(nullptr, plain_table(), Operation::kCreate)).outcome,
            PublishOutcome::kLost);
  EXPECT_THAT(names(log->latest()), ElementsAre("f"));
  EXPECT_THAT([&] { log->changes_between(*stale, *log->latest()); }, fails_with(ErrorKind::kConflict));
  EXPECT_THAT([&] { log->at(Version{1}); }, fails_with(ErrorKind::kNotFound, "from 2 to 2"));
}

TEST_F(DeltaReplay, UsesOnlyWholeAndSoundCheckpoints) {
  put(log_file(1, "checkpoint.0000000001.0000000002.parquet"), {kPlainProtocol, add("a"), remove("old")});
  put(log_file(1, "checkpoint.0000000002.0000000002.parquet"),
      {metadata_action(), add("b"), R"({"txn":{"appId":"feed","version":4}})"});
  put_commit(2, {add("c")});
  put(log_file(2, "checkpoint.0000000001.0000000002.parquet"), {kPlainProtocol, metadata_action()});
  put_commit(3, {remove("a")});
  put(log_file(3, "checkpoint.parquet"), {"damaged"});
  for (const char* hint : {R"({"version":2})", R"({"version":3})", R"({"version":9})", "{"}) {
    memory->put(location + "/_delta_log/_last_checkpoint", hint);
    EXPECT_THAT(names(), ElementsAre("b", "c")) << hint;
  }
  EXPECT_EQ(log->latest()->application_position("feed"), 4);
}

TEST_F(DeltaReplay, AChecksumGivesAwayALostCommit) {
  put_commit(0, {kPlainProtocol, metadata_action(), add("a")});
  put(log_file(0, "crc"), {"{}"});
  EXPECT_THAT(names(), ElementsAre("a"));
  put(log_file(1, "crc"), {"{}"});
  EXPECT_THAT([&] { names(); }, fails_with(ErrorKind::kCorrupt, "commit 1 is missing"));
  EXPECT_THAT(names(reopen()->at(Version{0})), ElementsAre("a"));
}

TEST_F(DeltaReplay, GeneratedPartitionColumnsBoundTheirSources) {
  struct Column {
    std::string type, expression, value;
  };
  struct Case {
    std::string type;
    std::vector<Column> columns;
    std::string first, end;  // of the times that the partition may hold
  };
  const Column year{"integer", "YEAR(ts)", "2023"};
  const Column month{"integer", "month( `ts` )", "12"};
  const Column day{"integer", "DAY(ts)", "31"};
  const Column hour{"integer", "HOUR(ts)", "23"};
  const Column date{"date", "cast(TS as DATE)", "2024-01-02"};
  const std::vector<Case> cases{
      {"timestamp_ntz", {date}, "2024-01-02", "2024-01-03"},
      {"timestamp", {date}, "2024-01-01", "2024-01-04"},
      {"timestamp_ntz", {year, day, hour}, "2023-01-01", "2024-01-01"},
      {"date", {month, year}, "2023-12-01", "2024-01-01"},
      {"timestamp_ntz", {year, month, day, hour}, "2023-12-31 23:00", "2024-01-01"},
      {"timestamp_ntz", {{"integer", "YEAR(ts)", "2024"}, date}, "2024-01-02", "2024-01-03"},
      {"timestamp", {{"string", "DATE_FORMAT(ts, 'yyyy-MM')", "2024-01"}}, "2023-12-31", "2024-02-02"},
      {"timestamp",
       {{"string", "date_format(ts,'yyyy-MM-dd-HH')", "2024-01-02-03"}},
       "2024-01-01 03:00",
       "2024-01-03 04:00"},
      {"timestamp", {{"timestamp", "DATE_TRUNC('DAY', ts)", "2024-01-02 00:00:00"}}, "2024-01-01", "2024-01-04"},
      {"timestamp", {month, {"string", "DATE_FORMAT(ts, 'yyyy-mm')", "2024-01"}, {"integer", "YEAR(ts) + 1", "2024"}}},
  };
  for (const Case& test : cases) {
    SCOPED_TRACE(test.type + " " + test.columns.back().expression);
    std::vector<std::string> fields{field("ts", test.type)};
    std::vector<std::string> partitions;
    Properties values;
    for (const Column& column : test.columns) {
      const std::string name = partitions.emplace_back(std::format("p{}", partitions.size()));
      fields.push_back(field(name, column.type, R"("delta.generationExpression":)" + json_text(column.expression)));
      values[name] = column.value;
    }
    put_commit(0, {kPlainProtocol, metadata_action(fields, {}, partitions),
                   add("a", R"(,"partitionValues":)" + JsonWriter().string_map(values).take())});
    const auto keeps = [&](const std::string& time, int64_t offset) {
      const int64_t value = (test.type == "date" ? parse_date(time) : parse_timestamp(time)).value() + offset;
      return !files({.filter = Predicate::compares(FieldId{1}, Comparison::kEqual, value)}).empty();
    };
    if (test.first.empty()) {
      EXPECT_TRUE(keeps("1999-06-06", 0));
    } else {
      EXPECT_TRUE(keeps(test.first, 0) && keeps(test.end, -1));
      EXPECT_FALSE(keeps(test.first, -1) || keeps(test.end, 0));
    }
  }
}

TEST_F(DeltaReplay, ReadsSidecarsOnlyForTheFilesAndRefusesAMissingOne) {
  const std::string sidecar = location + "/_delta_log/_sidecars/s.parquet";
  put(sidecar, {add("a", R"(,"stats_parsed":{"numRecords":3,"minValues":{"id":5},"maxValues":{"id":8}})")});
  put(log_file(4, "checkpoint.80a083e8.json"), {protocol_action({"v2Checkpoint"}, {"v2Checkpoint"}), metadata_action(),
                                                R"({"sidecar":{"path":"s.parquet","sizeInBytes":1}})"});
  const FieldId id = id_of("id");
  EXPECT_EQ(store->count(StoreCall::kAny, "_sidecars"), 0);
  EXPECT_EQ(files().at(0).base.row_count, 3);
  EXPECT_THAT(files({Predicate::compares(id, Comparison::kGreater, int64_t{8})}), IsEmpty());
  memory->remove(std::vector{sidecar});
  EXPECT_THAT(opening(), fails_with(ErrorKind::kCorrupt, "sidecar s.parquet is missing"));
}

TEST_F(DeltaReplay, ACompactionStandsInForItsCommits) {
  put_commit(0, {kPlainProtocol, metadata_action(), add("a")});
  put_commit(1, {add("b")});
  put(log_file(1, "00000000000000000002.compacted.json"), {add("b"), remove("a")});
  put_commit(3, {add("c")});
  EXPECT_THAT(names(), ElementsAre("b", "c"));
  EXPECT_THAT(names(log->at(Version{1})), ElementsAre("a", "b"));
}

TEST_F(DeltaReplay, RefusesADamagedLog) {
  put_commit(0, {metadata_action()});
  EXPECT_THAT(opening(), fails_with(ErrorKind::kCorrupt, "no protocol"));
  put_commit(0, {kPlainProtocol});
  EXPECT_THAT(opening(), fails_with(ErrorKind::kCorrupt, "no metaData"));
  put_commit(0, {kPlainProtocol, metadata_action()});
  put_commit(2, {add("b")});
  EXPECT_THAT(opening(), fails_with(ErrorKind::kCorrupt, "commit 1 is missing"));
  put_commit(1, {});
  EXPECT_THAT(opening(), fails_with(ErrorKind::kCorrupt, "01.json is empty"));
  put_commit(1, {add("a"), add("c").substr(0, 12)});
  EXPECT_THAT(opening(), fails_with(ErrorKind::kCorrupt, "line 2"));
  put_commit(1, {R"({"add":{"size":1}})"});
  EXPECT_THAT(opening(), fails_with(ErrorKind::kCorrupt, "'path' is missing"));
  EXPECT_THAT(names(log->at(Version{0})), IsEmpty());
}

TEST_F(DeltaReplay, RefusesUnknownFeaturesOnlyWhereTheyMatter) {
  put_commit(0, {protocol_action({"typeWidening-preview"}, {"typeWidening-preview", "icebergCompatV2"}),
                 metadata_action(), add("a", R"(,"future":[1])"), R"({"futureAction":{}})"});
  EXPECT_THAT(names(), ElementsAre("a"));
  EXPECT_THAT([&] { log->begin(log->latest(), ""); }, fails_with(ErrorKind::kUnsupported, "icebergCompatV2"));
  EXPECT_THAT([&] { log->retained_files(*log->latest(), {}); }, fails_with(ErrorKind::kUnsupported, "icebergCompatV2"));
  put_commit(1, {protocol_action({"catalogManaged"}, {"catalogManaged"})});
  EXPECT_THAT([&] { log->latest(); }, fails_with(ErrorKind::kUnsupported, "catalogManaged"));
  put_commit(2, {kPlainProtocol, metadata_action({field("g", "geometry")})});
  EXPECT_THAT(opening(), fails_with(ErrorKind::kUnsupported, "geometry"));
}

TEST_F(DeltaReplay, TimesRiseAndInCommitTimestampsWin) {
  const Timestamp start = environment->now();
  const Timestamp enabled = start - 24h;
  put_commit(0, {kPlainProtocol, metadata_action()});
  put_commit(1, {add("a")});
  memory->set_modified(log_file(1), start - 1h);
  EXPECT_EQ(log->at(start)->version(), Version{0});
  EXPECT_EQ(log->at(start + 1ms)->version(), Version{1});

  put_commit(2, {std::format(R"({{"commitInfo":{{"inCommitTimestamp":{}}}}})", to_millis(enabled)),
                 protocol_action({}, {"inCommitTimestamp"}),
                 metadata_action({field("id", "long")}, {{"delta.enableInCommitTimestamps", "true"},
                                                         {"delta.inCommitTimestampEnablementVersion", "2"}})});
  EXPECT_EQ(log->at(enabled)->version(), Version{2});
  EXPECT_EQ(log->history(*log->latest(), 1).at(0).timestamp, enabled);
}

TEST_F(DeltaReplay, UnderstandsOtherEnginesCommitInfo) {
  put_commit(0, {kPlainProtocol, metadata_action()});
  const SnapshotPtr base = log->latest();
  put_commit(1, {R"({"commitInfo":{"operation":"MERGE","operationMetrics":{"num_target_rows_updated":3}}})"});
  put_commit(2, {R"({"commitInfo":{"operation":"VACUUM START","operationParameters":{"defaultRetentionMillis":5}}})"});
  EXPECT_EQ(log->history(*log->latest(), std::nullopt).at(1).rows_updated, 3);
  EXPECT_EQ(log->changes_between(*base, *log->latest()).at(1).vacuum_retention, 5ms);
}

}  // namespace
}  // namespace lakelet::delta
