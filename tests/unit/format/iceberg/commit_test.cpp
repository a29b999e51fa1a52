#include "format/iceberg/authority.h"
#include "format/table_fixture.h"

namespace lakelet::iceberg {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::SizeIs;
using Verdict = RetainedFiles::Verdict;

// Swaps one table's metadata location, and loses a request or a reply when it is told to.
struct FakeCatalog final : CommitAuthority {
  std::optional<Head> head;
  std::optional<Fault> fault;

  std::string identity() const override { return "fake"; }
  std::optional<Head> load(const TableId& /*table*/) override { return head; }
  bool commits_together() const override { return false; }
  CommitAnswer commit(std::span<const Proposal> proposals) override {
    const Proposal& proposal = proposals[0];
    const std::string written = proposal.write_metadata();
    const std::optional<Fault> now = std::exchange(fault, std::nullopt);
    if (now == Fault::kNotLandUnknown) return {};
    if (proposal.base.value_or(Head{}).metadata_location != head.value_or(Head{}).metadata_location)
      return {PublishOutcome::kLost};
    head = Head{written};
    return now ? CommitAnswer{} : CommitAnswer{PublishOutcome::kCommitted, {*head}};
  }
};

class IcebergCommit : public TableFixture {
 protected:
  IcebergCommit() : TableFixture("iceberg") {}

  void create_with(Properties properties) {
    TableMetadata table = plain_table();
    table.properties = std::move(properties);
    create(table);
  }
  std::shared_ptr<FakeCatalog> use_catalog() {
    auto catalog = std::make_shared<FakeCatalog>();
    log = open_in_catalog(services, catalog, {"main", "t"}, location, std::nullopt);
    return catalog;
  }
  void edit(history::Edit edit) { commit({.operation = Operation::kEditHistory, .history_edit = std::move(edit)}); }
  size_t count_files(std::string_view part) const {
    return std::ranges::count_if(memory->paths(),
                                 [&](const std::string& path) { return path.find(part) != path.npos; });
  }
};

TEST_F(IcebergCommit, ARefreshOnS3IsOneListingWhileVersionsAreFew) {
  location = "s3://bucket/t";
  log = reopen();
  create_with({{"write.metadata.delete-after-commit.enabled", "false"}});
  const auto reader = reopen();
  for (int commits = 1; commits <= 130; ++commits) {
    const Version newest = commit({.added = {new_file()}});
    ASSERT_EQ(reader->latest()->version(), newest);
    store->reset();
    reader->latest();
    ASSERT_EQ(store->count(StoreCall::kList), commits < 128 ? 1 : 0) << commits;
    ASSERT_EQ(store->count(), commits < 128 ? 1 : 3);
  }
}

TEST_F(IcebergCommit, AWriterThatWinsTheNameOfADeletedVersionHasLost) {
  create_with({{"write.metadata.previous-versions-max", "1"}});
  const auto stale_log = reopen();
  const SnapshotPtr stale = stale_log->latest();
  const Change change{.added = {new_file()}};
  store->before_next(StoreCall::kPutIfAbsent, "", [&] {
    for (int i = 0; i < 5; ++i) append(new_file());
  });
  EXPECT_EQ(stale_log->begin(stale, "")->publish(stale, change).outcome, PublishOutcome::kLost);
  EXPECT_EQ(count_files(".metadata.json"), 2);
  EXPECT_THAT(files(), SizeIs(5));
}

TEST_F(IcebergCommit, OldVersionsGoInOrderAfterATidyFailed) {
  create_with({{"write.metadata.previous-versions-max", "1"}});
  for (int i = 0; i < 4; ++i) log->begin(log->latest(), "")->publish(log->latest(), {.added = {new_file()}});
  EXPECT_EQ(count_files(".metadata.json"), 5);
  append(new_file());
  EXPECT_EQ(count_files(".metadata.json"), 2);
}

TEST_F(IcebergCommit, ARetryWritesOnlyAnotherManifestList) {
  create(plain_table());
  append(new_file());
  const SnapshotPtr base = log->latest();
  const Change change{.operation = Operation::kUpdate, .added = {new_file(10)}, .removed = files()};
  const auto committer = log->begin(base, "");
  append(new_file(20));
  ASSERT_EQ(committer->publish(base, change).outcome, PublishOutcome::kLost);
  const std::vector<size_t> before{count_files(".avro"), count_files("snap-")};
  ASSERT_EQ(committer->publish(log->latest(), change).outcome, PublishOutcome::kCommitted);
  EXPECT_THAT(before, ElementsAre(count_files(".avro"), count_files("snap-")));
  EXPECT_EQ(files().at(1).sequence_number, 3);
}

TEST_F(IcebergCommit, ManyCommitsKeepTheMetadataSmallAndTheHistoryWhole) {
  create_with({{"lakelet.listed-snapshots", "10"}, {"format-version", "3"}});
  std::vector<Version> versions;
  std::vector<Timestamp> times;
  for (int i = 0; i < 100; ++i) {
    versions.push_back(append(new_file()));
    times.push_back(environment->now());
  }
  const auto fresh = reopen();
  EXPECT_EQ(
      memory->get(location + "/metadata/v101.metadata.json")->find(std::to_string(static_cast<int64_t>(versions[80]))),
      std::string::npos);
  EXPECT_LT(fresh->inspect(*fresh->latest(), "manifests")->rows.rows(), 25);
  EXPECT_THAT(fresh->history(*fresh->latest(), std::nullopt), SizeIs(100));
  EXPECT_THAT(fresh->at(versions[2])->files({}).files, SizeIs(3));
  EXPECT_EQ(fresh->at(times[40])->version(), versions[40]);
  const std::vector<FileSlice> all = files();
  for (size_t i = 0; i < all.size(); ++i) EXPECT_EQ(all[i].first_row_id, 10 * (*all[i].sequence_number - 1));

  edit(history::SetReference{.name = "early", .kind = history::ReferenceKind::kTag, .version = versions[1]});
  edit(history::ExpireVersions{.older_than = times[50]});
  EXPECT_THAT([&] { reopen()->at(versions[49]); }, fails_with(ErrorKind::kNotFound));
  EXPECT_EQ(reopen()->at(times[50])->version(), versions[50]);
  EXPECT_THAT(reopen()->at(std::string("early"))->files({}).files, SizeIs(2));
  EXPECT_EQ(count_files("snap-"), 51);
  EXPECT_EQ(count_files("lakelet-archive"), 1);
}

TEST_F(IcebergCommit, AWriterOnABranchMeetsAVacuum) {
  create(plain_table());
  append(new_file());
  edit(history::SetReference{.name = "audit"});
  const auto branch = log->branch("audit");
  const auto writer = branch->begin(branch->latest(), "");
  const Change change{.added = {new_file()}};
  commit({.operation = Operation::kVacuumStart, .vacuum_retention = 0h});
  EXPECT_THAT([&] { writer->publish(branch->latest(), change); }, fails_with(ErrorKind::kConflict, "VACUUM"));
}

TEST_F(IcebergCommit, ExpirySparesImportedFilesAndNestedTables) {
  create(plain_table());
  FileSlice own = new_file();
  FileSlice imported = new_file();
  imported.base.path = "/elsewhere/a.parquet";
  for (const std::string& path : {own.base.path, imported.base.path, location + "/inner/metadata/x.avro"})
    memory->put(path, "x");
  commit({.added = {own, imported}, .imports_files = true});
  commit({.operation = Operation::kDelete, .removed = files()});
  edit(history::ExpireVersions{.older_than = environment->now()});
  EXPECT_FALSE(memory->head(own.base.path));
  EXPECT_TRUE(memory->head(imported.base.path));
  EXPECT_EQ(log->retained_files(*log->latest(), environment->now())->judge("inner/metadata/x.avro"), Verdict::kKeep);
}

TEST_F(IcebergCommit, AnUnknownOutcomeInACatalogIsSettled) {
  const auto catalog = use_catalog();
  create(plain_table());
  for (const Fault fault : {Fault::kLandUnknown, Fault::kNotLandUnknown}) {
    for (const bool has_rival : {false, true}) {
      const size_t before = log->latest()->files({}).files.size();
      const auto committer = log->begin(log->latest(), "");
      catalog->fault = fault;
      ASSERT_EQ(committer->publish(log->latest(), {.added = {new_file()}}).outcome, PublishOutcome::kUnknown);
      if (has_rival) append(new_file());
      const bool is_lost = has_rival && fault == Fault::kNotLandUnknown;
      EXPECT_EQ(committer->resolve().outcome, is_lost ? PublishOutcome::kLost : PublishOutcome::kCommitted);
      EXPECT_THAT(log->latest()->files({}).files, SizeIs(before + (has_rival ? 1 : 0) + (is_lost ? 0 : 1)));
    }
  }
}

TEST_F(IcebergCommit, HandingATableOverClosesItsFolder) {
  create(plain_table());
  const SnapshotPtr base = log->latest();
  const auto writer = log->begin(base, "");
  const Change change{.added = {new_file()}};
  const std::optional<std::string> file = hand_over(*log);
  EXPECT_EQ(hand_over(*reopen()), file);
  EXPECT_EQ(writer->publish(base, change).outcome, PublishOutcome::kLost);
  EXPECT_THAT([&] { writer->publish(log->latest(), change); }, fails_with(ErrorKind::kUnsupported, "catalog"));

  use_catalog()->head = Head{file.value()};
  append(new_file());
  EXPECT_THAT(files(), SizeIs(1));
}

}  // namespace
}  // namespace lakelet::iceberg
