#include "format/table_services.h"
#include "format/writer_fixture.h"

namespace lakelet {
namespace {

using namespace std::chrono_literals;
using testing::Contains;
using testing::Each;
using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

// On a disk and on an object store, which have different locks.
class HudiCommit : public WriterFixture, public testing::WithParamInterface<std::string> {
 protected:
  HudiCommit() : WriterFixture("hudi") {
    location = GetParam();
    log = reopen();
  }

  bool is_local() const { return !is_remote(location); }
  std::unique_ptr<Committer> begin() const { return log->begin(log->latest(), ""); }

  // Returns the path of the file that has not arrived.
  std::string give_up_on_an_upload(Committer& writer) const {
    const std::string path = file_by(writer).base.path;
    memory->remove({&path, 1});
    writer.group_files()->note_failed_upload();
    writer.abandon();
    return path;
  }

  // Leaves the objects as they are at that call of `work`, as if its process had been killed there.
  void kill_at(StoreCall call, const std::string& path_part, const std::function<void()>& work) {
    std::map<std::string, std::string> objects;
    store->before_next(call, path_part, [&] {
      for (const std::string& path : memory->paths()) objects[path] = memory->get(path).value();
    });
    work();
    ASSERT_THAT(objects, Not(IsEmpty()));
    memory->remove_folder(location);
    for (const auto& [path, bytes] : objects) memory->put(path, bytes);
    log = reopen();
  }
};

INSTANTIATE_TEST_SUITE_P(Stores, HudiCommit, testing::Values("/lake/t", "s3://bucket/t"),
                         [](const auto& test) { return is_remote(test.param) ? "s3" : "disk"; });

TEST_P(HudiCommit, AWriterKilledWithTheLockIsOvertakenAndRolledBack) {
  create(plain_table());
  const FileSlice lost = new_file();
  kill_at(StoreCall::kPutIfAbsent, ".commit", [&] { append(lost); });
  const Timestamp killed = environment->now();
  const FileSlice next = new_file();
  append(next);
  EXPECT_LT(environment->now() - killed, is_local() ? 2s : 35s);
  EXPECT_THAT(paths_of(files()), ElementsAre(next.base.path));

  // Elsewhere than on a disk, only its heartbeat tells that it is dead.
  EXPECT_EQ(memory->head(lost.base.path).has_value(), !is_local());
  environment->advance(3min);
  append(new_file());
  EXPECT_FALSE(memory->head(lost.base.path));
  EXPECT_THAT(memory->paths(), Contains(EndsWith(".rollback")).Times(1));
  EXPECT_THAT(memory->paths(), Each(Not(testing::AnyOf(HasSubstr(".heartbeat"), HasSubstr(".temp")))));
}

TEST_P(HudiCommit, ARollbackThatWasKilledIsFinished) {
  create(plain_table());
  const FileSlice lost = new_file();
  kill_at(StoreCall::kPutIfAbsent, ".commit", [&] { append(lost); });
  environment->advance(3min);
  kill_at(StoreCall::kRemove, lost.base.path, [&] { append(new_file()); });
  environment->advance(3min);
  append(new_file());
  EXPECT_FALSE(memory->head(lost.base.path));
  EXPECT_THAT(memory->paths(), Contains(EndsWith(".rollback")).Times(1));
  EXPECT_THAT(memory->paths(), Contains(EndsWith(".rollback.requested")).Times(1));
}

TEST_P(HudiCommit, AWriteWithoutAHeartbeatLivesWhileItsFilesAreMarked) {
  create(plain_table());
  const auto other = begin();
  const FileSlice file = file_by(*other);
  memory->remove_folder(location + "/.hoodie/.heartbeat");
  environment->advance(3min);
  append(new_file());
  EXPECT_TRUE(memory->head(file.base.path));
  memory->remove_folder(location + "/.hoodie/.temp");
  append(new_file());
  EXPECT_FALSE(memory->head(file.base.path));
  EXPECT_THAT([&] { other->publish(log->latest(), {.added = {file}}); },
              fails_with(ErrorKind::kConflict, "rolled back"));
}

TEST_P(HudiCommit, APausedWriterIsNeverOvertakenUnsafely) {
  create(plain_table());
  const auto paused = begin();
  const Change change{.added = {file_by(*paused)}};
  store->before_next(StoreCall::kHead, "partition_metadata", [&] {
    environment->advance(1h);
    if (is_local()) {
      EXPECT_THAT([&] { file_by(*begin()); }, fails_with(ErrorKind::kUnavailable, "lock"));
    } else {
      append(new_file());
    }
  });
  if (is_local()) {
    EXPECT_EQ(paused->publish(log->latest(), change).outcome, PublishOutcome::kCommitted);
  } else {
    EXPECT_THAT([&] { paused->publish(log->latest(), change); }, fails_with(ErrorKind::kConflict, "took over"));
  }
  EXPECT_EQ(files().size(), 1);
}

TEST_P(HudiCommit, WaitsForTheLockOfHudisOwnWriters) {
  create(plain_table());
  const std::string held = R"({"expired":false,"validUntil":99999999999999,"owner":"spark"})";
  for (const char* name : is_local() ? std::vector{"lock", ".aux/lock"} : std::vector{".locks/table_lock.json"}) {
    const std::string path = location + "/.hoodie/" + name;
    memory->put(path, held);
    EXPECT_THAT([&] { file_by(*begin()); }, fails_with(ErrorKind::kUnavailable, path));
    EXPECT_EQ(memory->get(path), held);
    memory->remove({&path, 1});
  }
  append(new_file());
}

TEST_P(HudiCommit, ABaseFileCannotFollowOneOfALaterInstant) {
  create(plain_table());
  const auto early = begin();
  early->group_files()->commit_time();
  append(new_file());
  const FileSlice later = files().at(0);
  const Change change{.added = {file_by(*early, 0, {}, later.group)}, .removed = {later}};
  EXPECT_THAT([&] { early->publish(log->latest(), change); }, fails_with(ErrorKind::kConflict, "began"));
}

TEST_P(HudiCommit, TheRetentionCountsFromWhenAFileWasReplaced) {
  create(plain_table());
  append(new_file());
  const FileSlice old = files().at(0);
  environment->advance(1s);
  const auto writer = begin();
  const FileSlice next = file_by(*writer, 0, {}, old.group);
  ASSERT_EQ(writer->publish(log->latest(), {.added = {next}, .removed = {old}}).outcome, PublishOutcome::kCommitted);
  const auto verdict = [&] {
    return log->retained_files(*log->latest(), environment->now() - 7 * 24h)->judge(relative(old.base.path));
  };
  // As if its instant had been a plan's, which was run only now.
  environment->advance(40 * 24h);
  memory->put(next.base.path, "rows");
  EXPECT_EQ(verdict(), RetainedFiles::Verdict::kKeep);
  environment->advance(8 * 24h);
  EXPECT_EQ(verdict(), RetainedFiles::Verdict::kExpired);
}

TEST_P(HudiCommit, SeesACommitThatCompletesOutOfOrder) {
  create(plain_table());
  const auto early = begin();
  const FileSlice kept = file_by(*early);
  const FileSlice unnamed = file_by(*early);
  append(new_file());
  const SnapshotPtr before = log->latest();
  ASSERT_EQ(before->files({}).files.size(), 1);
  ASSERT_EQ(early->publish(before, {.added = {kept}, .positions = {{"feed", 1}}}).outcome, PublishOutcome::kCommitted);

  const SnapshotPtr after = log->latest();
  EXPECT_EQ(after->version(), before->version());
  EXPECT_EQ(after->application_position("feed"), 1);
  EXPECT_EQ(paths_of(after->files({}).files), paths_of(files()));
  EXPECT_THAT(paths_of(log->changes_between(*before, *after).at(0).added), ElementsAre(kept.base.path));
  EXPECT_FALSE(memory->head(unnamed.base.path));
}

TEST_P(HudiCommit, ARefreshListsNoPartitionAndReadsOnlyTheNewCommit) {
  create(plain_table());
  append(new_file());
  log->latest()->files({});
  append(new_file());
  store->reset();
  EXPECT_EQ(log->latest()->files({}).files.size(), 2);
  EXPECT_LE(store->count(StoreCall::kGet, ".commit"), 1);
  EXPECT_EQ(store->count(StoreCall::kList), store->count(StoreCall::kList, ".hoodie"));
}

TEST_P(HudiCommit, AKilledCreationIsNoTableAndLeavesNothingInTheNext) {
  Change creation = definition(nullptr, plain_table(), Operation::kCreate);
  creation.added = {new_file()};
  kill_at(StoreCall::kPutIfAbsent, "hoodie.properties", [&] { commit(creation); });
  EXPECT_EQ(Formats(services).detect(location), nullptr);
  EXPECT_EQ(log->latest(), nullptr);

  TableMetadata table = plain_table();
  table.properties["format-version"] = "6";
  create(table);
  EXPECT_THAT(files(), IsEmpty());
  EXPECT_FALSE(memory->head(creation.added[0].base.path));
}

TEST_P(HudiCommit, TheFilesOfACreatorThatLosesAreNeverRead) {
  const auto loser = begin();
  Change creation = definition(nullptr, plain_table(), Operation::kCreate);
  creation.added = {file_by(*loser)};
  create(plain_table());
  append(new_file());
  creation.added.push_back(file_by(*loser));
  EXPECT_EQ(files().size(), 1);
  EXPECT_EQ(loser->publish(nullptr, creation).outcome, PublishOutcome::kLost);
  loser->abandon();
  EXPECT_THAT(memory->paths(), Contains(EndsWith(".parquet")).Times(1));
  EXPECT_THAT(memory->paths(), Contains(EndsWith(".requested")).Times(2));
}

TEST_P(HudiCommit, ACreatorWhoseFilesAKilledRivalClearedAwayCommitsNothing) {
  const auto survivor = begin();
  Change creation = definition(nullptr, plain_table(), Operation::kCreate);
  creation.added = {file_by(*survivor)};
  kill_at(StoreCall::kPutIfAbsent, "hoodie.properties", [&] { create(plain_table()); });
  ASSERT_FALSE(memory->head(creation.added[0].base.path));
  EXPECT_THAT([&] { survivor->publish(nullptr, creation); }, fails_with(ErrorKind::kConflict, "removed its files"));
  survivor->abandon();
  EXPECT_EQ(reopen()->latest(), nullptr);
  create(plain_table());
  EXPECT_THAT(files(), IsEmpty());
}

TEST_P(HudiCommit, ACreatorThatLostItsLockLeavesTheWinnersTableAlone) {
  const auto paused = begin();
  Change creation = definition(nullptr, plain_table(), Operation::kCreate);
  creation.added = {file_by(*paused)};
  store->before_next(StoreCall::kList, "lakelet-creating", [&] {
    environment->advance(1h);
    if (!is_local()) create(plain_table());
  });
  if (is_local()) {
    EXPECT_EQ(paused->publish(nullptr, creation).outcome, PublishOutcome::kCommitted);
  } else {
    EXPECT_THAT([&] { paused->publish(nullptr, creation); }, fails_with(ErrorKind::kConflict, "took over"));
  }
  EXPECT_THAT(memory->paths(), Contains(EndsWith(".commit")).Times(1));
}

TEST_P(HudiCommit, AnUploadThatLandsAfterItsWriteGaveUpIsRolledBack) {
  create(plain_table());
  const std::string path = give_up_on_an_upload(*begin());
  if (!is_local()) memory->put(path, "rows");
  environment->advance(3min);
  append(new_file());
  EXPECT_FALSE(memory->head(path));
  EXPECT_EQ(files().size(), 1);
}

TEST_P(HudiCommit, AWorkersUploadThatLandsAfterItsWriteGaveUpIsRolledBack) {
  create(plain_table());
  const auto driver = begin();
  const auto worker = reopen()->join(log->latest(), driver->share());
  const std::string path = file_by(*worker).base.path;
  memory->remove({&path, 1});
  driver->abandon();
  if (!is_local()) memory->put(path, "rows");
  environment->advance(3min);
  append(new_file());
  EXPECT_FALSE(memory->head(path));
}

TEST_P(HudiCommit, AnUploadThatLandsAfterItsCreatorGaveUpIsNotInTheNextTable) {
  const std::string path = give_up_on_an_upload(*begin());
  create(plain_table());
  if (!is_local()) memory->put(path, "rows");
  EXPECT_THAT(files(), IsEmpty());
  environment->advance(3min);
  append(new_file());
  EXPECT_FALSE(memory->head(path));
}

TEST_P(HudiCommit, AnUploadThatLandsAfterAnotherRunOfItsPlanIsNotArchivedWithIt) {
  create(plain_table());
  append(new_file());
  const std::vector<FileSlice> small = files();
  TableServices& actions = *log->table_services();
  const Version plan = actions.schedule_clustering({.groups = {small}}).value();
  const std::string path = give_up_on_an_upload(*actions.begin_plan(plan, "").value().committer);
  const PlanRun run = actions.begin_plan(plan, "").value();
  const Change change{.operation = Operation::kOptimize, .added = {file_by(*run.committer)}, .removed = small};
  ASSERT_EQ(run.committer->publish(run.base, change).outcome, PublishOutcome::kCommitted);
  if (!is_local()) memory->put(path, "rows");

  memory->remove({&small[0].base.path, 1});
  for (int i = 0; i < 3; ++i) append(new_file());
  ASSERT_EQ(actions.archive(2, 2), 4);
  log = reopen();
  EXPECT_EQ(files().size(), 4);
}

TEST_P(HudiCommit, SettingsChangeWithTheirCommitEvenIfItsWriterIsKilled) {
  const Version created = create(plain_table());
  kill_at(StoreCall::kPut, "hoodie.properties",
          [&] { alter([](TableMetadata& table) { table.write_mode = WriteMode::kMergeOnRead; }); });
  const std::string properties = location + "/.hoodie/hoodie.properties";
  EXPECT_THAT(memory->get(properties).value(), HasSubstr("COPY_ON_WRITE"));
  EXPECT_EQ(metadata()->write_mode, WriteMode::kMergeOnRead);
  append(new_file());
  EXPECT_THAT(memory->get(properties).value(), HasSubstr("MERGE_ON_READ"));
  EXPECT_EQ(log->at(created)->metadata()->write_mode, WriteMode::kCopyOnWrite);
}

TEST_P(HudiCommit, ALockThatAPowerCutToreIsTakenOver) {
  create(plain_table());
  for (const std::string& torn : {std::string(), std::string("lak"), std::string(44, '\0')}) {
    memory->put(location + "/.hoodie/lock", torn);
    append(new_file());
  }
  EXPECT_EQ(files().size(), 3);
}

TEST_P(HudiCommit, AWriteConflictsWithAnUpgradeOfTheTable) {
  TableMetadata table = plain_table();
  table.properties["format-version"] = "8";
  create(table);
  const SnapshotPtr base = log->latest();
  const auto writer = begin();
  const Change change{.added = {file_by(*writer)}};
  const std::string properties = location + "/.hoodie/hoodie.properties";
  memory->put(properties, memory->get(properties).value() + "hoodie.table.version=9\n");
  EXPECT_EQ(writer->publish(base, change).outcome, PublishOutcome::kLost);
  EXPECT_TRUE(log->changes_between(*base, *log->latest()).at(0).changes_metadata);
}

}  // namespace
}  // namespace lakelet
