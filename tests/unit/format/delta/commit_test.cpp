#include "format/delta/checkpoint/reader.h"
#include "format/delta/delta_fixture.h"

namespace lakelet::delta {
namespace {

using namespace std::chrono_literals;
using testing::Contains;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;
using Verdict = RetainedFiles::Verdict;

class DeltaCommit : public DeltaFixture {
 protected:
  void create_with(Properties properties) {
    TableMetadata table = plain_table();
    table.properties = std::move(properties);
    create(table);
  }
  bool exists(const std::string& path) const { return memory->head(path).has_value(); }

  // Versions 0 to 3 with a checkpoint at 2, all past the log's retention; the next commit checkpoints.
  void put_expired_log(const std::string& protocol_line, Properties properties = {}) {
    properties["delta.checkpointInterval"] = "4";
    const std::string metadata_line = metadata_action({field("id", "long")}, properties);
    put_commit(0, {protocol_line, metadata_line});
    for (int version = 1; version <= 3; ++version) put_commit(version, {add(std::to_string(version))});
    put(log_file(1, "checkpoint.parquet"), {protocol_line, metadata_line, add("1")});
    put(log_file(1, "crc"), {"{}"});
    put(sidecar("used"), {add("1"), add("2")});
    put(sidecar("unused"), {add("1")});
    put(log_file(2, "checkpoint.a1.json"),
        {protocol_line, metadata_line, R"({"sidecar":{"path":"used","sizeInBytes":1}})"});
    environment->advance(31 * 24h);
  }
  std::string sidecar(const std::string& name) const { return location + "/_delta_log/_sidecars/" + name; }
};

TEST_F(DeltaCommit, VectorsShareOneFileAcrossAttempts) {
  create_with({{"delta.enableDeletionVectors", "true"}});
  commit({.added = {new_file(), new_file()}});
  const SnapshotPtr base = log->latest();
  const Change change{.with_new_deletes = {with_deletes(files()[0], {1}), with_deletes(files()[1], {2})}};
  append(new_file());

  const auto abandoned = log->begin(base, "");
  ASSERT_EQ(abandoned->publish(base, change).outcome, PublishOutcome::kLost);
  abandoned->abandon();
  EXPECT_THAT(memory->paths(), Not(Contains(HasSubstr("deletion_vector"))));

  store->reset();
  const auto committer = log->begin(base, "");
  ASSERT_EQ(committer->publish(base, change).outcome, PublishOutcome::kLost);
  ASSERT_EQ(committer->publish(log->latest(), change).outcome, PublishOutcome::kCommitted);
  EXPECT_EQ(store->count(StoreCall::kCreate), 1);
  EXPECT_TRUE(log->read_deletes(files().at(2)).contains(2));
}

TEST_F(DeltaCommit, AFileThatGetsDeletesKeepsWhatItsWriterSaid) {
  put(location + "/p=1/f", {"{}", "{}", "{}"});
  put_commit(
      0,
      {protocol_action({"deletionVectors"}, {"deletionVectors"}),
       metadata_action({field("id", "long"), field("p", "double")}, {{"delta.enableDeletionVectors", "true"}}, {"p"}),
       add("p%3d1/f",
           R"(,"partitionValues":{"p":"1.00"},"tags":{"a":"b"},"stats":"{\"x\":{\"y\":1.10},\"tightBounds\":true}")")});
  const std::string text = commit_text(commit({.with_new_deletes = {with_deletes(files()[0], {1})}}));
  EXPECT_THAT(text, HasSubstr(R"({"remove":{"path":"p%3d1/f")"));
  EXPECT_THAT(text, HasSubstr(R"({"add":{"path":"p%3d1/f","partitionValues":{"p":"1.00"})"));
  EXPECT_THAT(text, HasSubstr(R"("{\"numRecords\":3,\"x\":{\"y\":1.10},\"tightBounds\":false}","tags":{"a":"b"})"));
}

TEST_F(DeltaCommit, RowIdsAreBackfilledReassignedOnRetryAndKept) {
  create_with({{"delta.enableDeletionVectors", "true"}});
  append(new_file());
  alter([](TableMetadata& table) { table.properties["delta.enableRowTracking"] = "true"; });
  EXPECT_THAT(metadata()->rules.row_lineage->row_id.stored_name, StartsWith("_row-id-col-"));

  const SnapshotPtr base = log->latest();
  const auto committer = log->begin(base, "");
  const Change change{.added = {new_file()}};
  append(new_file());
  ASSERT_EQ(committer->publish(base, change).outcome, PublishOutcome::kLost);
  const std::string text = commit_text(committer->publish(log->latest(), change).version);
  EXPECT_THAT(text, HasSubstr(R"(rowIdHighWaterMark\":29})"));
  EXPECT_THAT(text, HasSubstr(R"("delta.rowTracking.preserved":"true")"));
  commit({.with_new_deletes = {with_deletes(files()[0], {1})}});

  std::map<int64_t, int64_t> version_by_first_id;
  for (const FileSlice& file : files()) version_by_first_id[file.first_row_id.value()] = file.sequence_number.value();
  EXPECT_EQ(version_by_first_id, (std::map<int64_t, int64_t>{{0, 2}, {10, 3}, {20, 4}}));
}

TEST_F(DeltaCommit, InCommitTimestampsRiseWhenTheClockFalls) {
  create(plain_table());
  const Timestamp created = environment->now();
  environment->advance(-1h);
  alter([](TableMetadata& table) { table.properties["delta.enableInCommitTimestamps"] = "true"; });
  EXPECT_THAT(commit_text(append(new_file())),
              StartsWith(std::format(R"({{"commitInfo":{{"inCommitTimestamp":{},)", to_millis(created + 2ms))));
  EXPECT_EQ(metadata()->properties.at("delta.inCommitTimestampEnablementVersion"), "1");
  EXPECT_EQ(metadata()->properties.at("delta.inCommitTimestampEnablementTimestamp"),
            std::to_string(to_millis(created + 1ms)));
}

TEST_F(DeltaCommit, ChangeFilesAreLoggedAndRetainedWithTheirCommit) {
  create_with({{"delta.enableChangeDataFeed", "true"}});
  const Timestamp before = environment->now();
  FileSlice changes;
  changes.base.path = log->begin(log->latest(), "")->new_file_path(*metadata(), {}, FileRole::kChanges);
  EXPECT_THAT(commit_text(commit({.added = {new_file()}, .change_files = {changes}})),
              HasSubstr(R"({"cdc":{"path":"_change_data/cdc-)"));
  EXPECT_EQ(files().size(), 1);
  EXPECT_EQ(log->retained_files(*log->latest(), before)->judge(relative(changes.base.path)), Verdict::kKeep);
  EXPECT_NE(log->retained_files(*log->latest(), before + 1h)->judge(relative(changes.base.path)), Verdict::kKeep);
}

TEST_F(DeltaCommit, VacuumLooksPastCheckpointsAndLeavesOtherTablesAlone) {
  const std::string metadata_line = metadata_action({field("id", "long"), field("_p", "long")}, {}, {"_p"});
  put_commit(0, {kPlainProtocol, metadata_line, add("a%20b"), add("file:/link/t/linked")});
  put_commit(1, {remove("a%20b")});
  put(log_file(1, "checkpoint.parquet"), {kPlainProtocol, metadata_line, add("file:/link/t/linked")});
  put(location + "/inner/_delta_log/0.json", {});
  const auto retained = log->retained_files(*log->latest(), environment->now() - 1h);
  for (const char* path : {"a b", "linked", "inner/p=1/f", "metadata/v1.json", "_p=1/.f.crc"}) {
    EXPECT_EQ(retained->judge(path), Verdict::kKeep) << path;
  }
  EXPECT_EQ(retained->judge("_p=1/f"), Verdict::kUnknown);
}

TEST_F(DeltaCommit, TombstonesStandUntilTheFileReturns) {
  put(log_file(0, "checkpoint.parquet"), {kPlainProtocol, metadata_action(), add("a"), remove("b"), remove("c")});
  put_commit(1, {remove("a"), add("b")});
  const FileBlock tombstones = read_tombstones({services, location}, 1);
  ASSERT_EQ(tombstones.size(), 2);
  EXPECT_THAT((std::vector{tombstones[0].path, tombstones[1].path}), testing::UnorderedElementsAre("a", "c"));
}

TEST_F(DeltaCommit, CheckpointsEveryHundredCommitsByDefault) {
  create(plain_table());
  for (int commits = 0; commits < 100; ++commits) append(new_file());
  EXPECT_EQ(store->count(StoreCall::kPutIfAbsent, "checkpoint"), 1);
  EXPECT_THAT(memory->get(log_file(100, "checkpoint.parquet")).value(), StartsWith("PAR1"));
  EXPECT_THAT(memory->get(location + "/_delta_log/_last_checkpoint").value(),
              StartsWith(R"({"version":100,"size":102,)"));
  EXPECT_TRUE(exists(log_file(0)));
}

TEST_F(DeltaCommit, ExpiryKeepsACheckpointForTheOldestVersion) {
  put_expired_log(kPlainProtocol);
  // The fake reader takes the new checkpoint for a damaged one, so which sidecars it needs is unknown.
  EXPECT_THAT([&] { append(new_file()); }, fails_with(ErrorKind::kCorrupt));
  EXPECT_TRUE(exists(sidecar("unused")));
  for (const std::string& path : {log_file(0), log_file(1), log_file(1, "crc"), log_file(1, "checkpoint.parquet")}) {
    EXPECT_FALSE(exists(path)) << path;
  }
  EXPECT_TRUE(exists(log_file(2)));
  EXPECT_EQ(log->at(Version{2})->files({}).files.size(), 2);
}

TEST_F(DeltaCommit, AGapThatExpiryLeftIsNotTakenForTheEndOfTheLog) {
  for (const auto& [retention, pause] : {std::pair{"interval 30 days", 31 * 24h}, {"interval 0 days", 0h}}) {
    const std::string metadata = metadata_action({field("id", "long")}, {{"delta.logRetentionDuration", retention}});
    put_commit(0, {kPlainProtocol, metadata});
    log = reopen();
    ASSERT_EQ(log->latest()->version(), Version{0});
    // Commit 2 has been deleted before those that precede it.
    put_commit(1, {add("1")});
    put_commit(3, {add("3")});
    put(log_file(3, "checkpoint.parquet"), {kPlainProtocol, metadata, add("1"), add("2"), add("3")});
    environment->advance(pause);
    EXPECT_EQ(append(new_file()), Version{4}) << retention;
    memory->remove_folder(location);
  }
}

TEST_F(DeltaCommit, ExpiryTakesOnlyUnusedSidecars) {
  put_expired_log(kPlainProtocol);
  store->before_next(StoreCall::kPutIfAbsent, "checkpoint",
                     [&] { put(log_file(4, "checkpoint.parquet"), {kPlainProtocol, metadata_action()}); });
  append(new_file());
  EXPECT_TRUE(exists(sidecar("used")));
  EXPECT_FALSE(exists(sidecar("unused")));
}

TEST_F(DeltaCommit, ExpiryHoldsBackWhereHistoryIsProtectedOrCannotBeRebuilt) {
  const auto keeps_history = [&] {
    append(new_file());
    const bool is_kept = exists(log_file(0));
    memory->remove_folder(location);
    return is_kept;
  };
  put_expired_log(kPlainProtocol, {{"delta.enableExpiredLogCleanup", "false"}});
  EXPECT_TRUE(keeps_history());
  put_expired_log(protocol_action({}, {"checkpointProtection"}),
                  {{"delta.requireCheckpointProtectionBeforeVersion", "3"}});
  EXPECT_TRUE(keeps_history());
  put_expired_log(kPlainProtocol);
  log->latest()->files({});
  store->before_next(StoreCall::kPutIfAbsent, "checkpoint", [&] { memory->remove(std::vector{sidecar("used")}); });
  EXPECT_TRUE(keeps_history());
}

}  // namespace
}  // namespace lakelet::delta
