#include "format/writer_fixture.h"

namespace lakelet {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::IsEmpty;
using Verdict = RetainedFiles::Verdict;

// What every table format must do.
class FormatContract : public WriterFixture, public testing::WithParamInterface<std::string> {
 protected:
  FormatContract() : WriterFixture(GetParam()) {}
};

// And every one whose commits list their files, with statistics and deleted positions, and take no lock.
class FileListContract : public FormatContract {
 protected:
  void create_merge_on_read() {
    TableMetadata table = plain_table();
    table.write_mode = WriteMode::kMergeOnRead;
    // Version 2 keeps its deletes in Parquet, which only the engine reads.
    if (format_name == "iceberg") table.properties["format-version"] = "3";
    create(table);
  }
};

INSTANTIATE_TEST_SUITE_P(Formats, FormatContract, testing::Values("delta", "iceberg", "hudi"),
                         [](const auto& test) { return test.param; });
INSTANTIATE_TEST_SUITE_P(Formats, FileListContract, testing::Values("delta", "iceberg"),
                         [](const auto& test) { return test.param; });

TEST(FormatsTest, RefusesAnUnknownFormat) {
  EXPECT_THAT([] { Formats({}).open("/t", "paimon"); }, fails_with(ErrorKind::kUnsupported, "paimon"));
}

TEST_P(FormatContract, ATableExistsFromItsFirstCommit) {
  Formats formats(services);
  EXPECT_EQ(log->latest(), nullptr);
  EXPECT_EQ(formats.detect(location), nullptr);
  create(plain_table());
  ASSERT_NE(formats.detect(location), nullptr);
  EXPECT_EQ(formats.detect(location)->format_name(), format_name);
  EXPECT_EQ(formats.detect(location), formats.open(location, format_name));
}

TEST_P(FormatContract, MetadataReadsBackAsItWasAdapted) {
  TableMetadata table = partitioned(plain_table(), "part");
  const Type point{.kind = TypeKind::kStruct, .children = {column("x", Type{TypeKind::kDecimal, 9, 2})}};
  table.schema.fields.push_back(column("points", {.kind = TypeKind::kList, .children = {column("element", point)}}));
  table.schema.fields[0].nullable = false;
  table.schema.fields[0].comment = "a \"quoted\"\nline";
  table.primary_key = {table.schema.fields[0].id};
  table.ordering_field = table.schema.fields[1].id;
  table.comment = "événements";
  table.properties["owner"] = "ada";
  const Change change = definition(nullptr, table, Operation::kCreate);
  commit(change);

  const auto read = reopen()->latest()->metadata();
  EXPECT_EQ(read->schema, change.metadata->schema);
  EXPECT_EQ(read->partition_specs, change.metadata->partition_specs);
  EXPECT_THAT(read->primary_key, ElementsAre(id_of("id")));
  EXPECT_EQ(read->ordering_field, id_of("part"));
  EXPECT_EQ(read->comment, table.comment);
  EXPECT_EQ(read->properties.at("owner"), "ada");
}

TEST_P(FileListContract, ListsOnlyTheFilesThatMightMatch) {
  create(partitioned(plain_table(), "part"));
  const std::vector<FileSlice> added{new_file(0, {"a"}), new_file(10, {"a"}), new_file(10, {"b"}),
                                     new_file(10, {Scalar()})};
  commit({.added = added});
  EXPECT_EQ(paths_of(files()), paths_of(added));

  const Predicate filter = Predicate::all_of({Predicate::compares(id_of("part"), Comparison::kEqual, "a"),
                                              Predicate::compares(id_of("id"), Comparison::kGreater, int64_t{9})});
  const FileListing listing = log->latest()->files({filter});
  ASSERT_THAT(paths_of(listing.files), ElementsAre(added[1].base.path));
  EXPECT_EQ(listing.skipped, 3);
  EXPECT_EQ(listing.files[0].base.row_count, 10);
  EXPECT_EQ(listing.files[0].base.statistics.find(id_of("id"))->upper, Scalar(int64_t{19}));
  EXPECT_THAT(paths_of(files({Predicate::is_null(id_of("part"))})), ElementsAre(added[3].base.path));
}

TEST_P(FormatContract, OldVersionsStayAsTheyWere) {
  create(plain_table());
  const Version first = append(new_file());
  const Timestamp then = environment->now();
  const SnapshotPtr held = log->latest();
  commit({.operation = Operation::kDelete, .removed = files()});

  EXPECT_THAT(files(), IsEmpty());
  EXPECT_EQ(held->files({}).files.size(), 1);
  EXPECT_EQ(log->at(first)->files({}).files.size(), 1);
  EXPECT_EQ(log->at(then + 500ms)->version(), first);
  EXPECT_EQ(log->at(std::to_string(static_cast<int64_t>(first)))->version(), first);
  EXPECT_THAT([&] { log->at(Version{77}); }, fails_with(ErrorKind::kNotFound));
  EXPECT_THAT([&] { log->at(then - 1h); }, fails_with(ErrorKind::kNotFound));
  EXPECT_THAT([&] { log->at(std::string("nightly")); }, fails_with(ErrorKind::kNotFound, "nightly"));
}

TEST_P(FormatContract, HistoryIsNewestFirst) {
  create(plain_table());
  append(new_file());
  const Version last = commit({.operation = Operation::kDelete, .rows = {.deleted = 10}, .removed = files()});
  const std::vector<HistoryEntry> history = log->history(*log->latest(), 2);
  ASSERT_EQ(history.size(), 2);
  EXPECT_EQ(history[0].version, last);
  EXPECT_LE(std::chrono::abs(history[0].timestamp - environment->now()), 2ms);
  EXPECT_EQ(history[0].user, "ada");
  EXPECT_EQ(history[0].rows_deleted, 10);
  EXPECT_EQ(history[0].files_removed, 1);
  EXPECT_EQ(history[1].rows_inserted, 10);
}

TEST_P(FileListContract, DeletedPositionsReadBack) {
  create_merge_on_read();
  commit({.added = {new_file(), with_deletes(new_file(10), {9})}});
  commit({.operation = Operation::kDelete, .with_new_deletes = {with_deletes(files()[0], {1})}});
  const FileSlice once = files({Predicate::compares(id_of("id"), Comparison::kLess, int64_t{10})}).at(0);
  commit({.operation = Operation::kDelete, .with_new_deletes = {with_deletes(once, {1, 4})}});

  std::vector<FileSlice> live = files({.statistics = {id_of("id")}});
  ASSERT_EQ(live.size(), 2);
  if (live[0].base.path == once.base.path) std::swap(live[0], live[1]);
  EXPECT_TRUE(log->read_deletes(live[0]).contains(9));
  EXPECT_EQ(live[1].live_rows(), 8);
  EXPECT_TRUE(log->read_deletes(live[1]).contains(4));
  EXPECT_NE(live[1].identity(), once.identity());
  EXPECT_EQ(live[1].base.statistics.find(id_of("id"))->upper, Scalar(int64_t{9}));
}

TEST_P(FormatContract, OneOfTwoWritersLosesAndSeesWhatTheOtherDid) {
  create(plain_table());
  const SnapshotPtr base = log->latest();
  const auto loser = reopen()->begin(base, "");
  const Change late{.added = {file_by(*loser, 50)}};
  commit({.added = {new_file(20)}, .positions = {{"feed", 7}, {"other", 2}}});
  EXPECT_EQ(loser->publish(base, late).outcome, PublishOutcome::kLost);

  const std::vector<CommittedChange> changes = log->changes_between(*base, *log->latest());
  ASSERT_EQ(changes.size(), 1);
  EXPECT_TRUE(changes[0].changes_rows);
  EXPECT_FALSE(changes[0].changes_metadata);
  EXPECT_EQ(changes[0].added.at(0).base.row_count, 10);
  if (loser->group_files() == nullptr)
    EXPECT_EQ(changes[0].added.at(0).base.statistics.find(id_of("id"))->lower, Scalar(int64_t{20}));
  EXPECT_THAT(changes[0].applications, ElementsAre("feed", "other"));

  EXPECT_EQ(loser->publish(log->latest(), late).outcome, PublishOutcome::kCommitted);
  EXPECT_EQ(log->latest()->files({}).files.size(), 2);
  EXPECT_EQ(reopen()->latest()->application_position("feed"), 7);
}

TEST_P(FormatContract, ALostReplyCommitsExactlyOnce) {
  create(plain_table());
  for (const Fault fault : {Fault::kLandUnknown, Fault::kNotLandUnknown}) {
    const size_t before = files().size();
    const auto committer = log->begin(log->latest(), "");
    const Change change{.added = {file_by(*committer)}};
    store->fail_next(StoreCall::kPutIfAbsent, commit_name_part(), fault);
    ASSERT_EQ(committer->publish(log->latest(), change).outcome, PublishOutcome::kUnknown);
    EXPECT_EQ(committer->resolve().outcome, PublishOutcome::kCommitted);
    EXPECT_EQ(files().size(), before + 1);
  }
}

TEST_P(FileListContract, AnUnknownOutcomeIsLostOnceAnotherWriterWins) {
  create(plain_table());
  const auto committer = log->begin(log->latest(), "");
  store->fail_next(StoreCall::kPutIfAbsent, "", Fault::kNotLandUnknown);
  ASSERT_EQ(committer->publish(log->latest(), {.added = {new_file()}}).outcome, PublishOutcome::kUnknown);
  append(new_file());
  EXPECT_EQ(committer->resolve().outcome, PublishOutcome::kLost);
}

TEST_P(FormatContract, NoticesATableThatWasDroppedAndMadeAgain) {
  create(plain_table());
  append(new_file());
  const auto stale_log = reopen();
  const SnapshotPtr stale = stale_log->latest();
  const auto writer = stale_log->begin(stale, "");
  const Change change{.added = {file_by(*writer)}};
  memory->remove_folder(location);
  EXPECT_EQ(log->latest(), nullptr);
  create(plain_table());
  const FileSlice fresh = new_file();
  append(fresh);

  EXPECT_EQ(writer->publish(stale, change).outcome, PublishOutcome::kLost);
  EXPECT_THAT(paths_of(stale_log->latest()->files({}).files), ElementsAre(fresh.base.path));
  EXPECT_THAT([&] { stale_log->changes_between(*stale, *stale_log->latest()); }, fails_with(ErrorKind::kConflict));
}

TEST_P(FormatContract, ACommitThatRacesADropLeavesNothing) {
  create(plain_table());
  const SnapshotPtr base = log->latest();
  const auto writer = log->begin(base, "");
  const Change change{.added = {file_by(*writer)}};
  store->before_next(StoreCall::kPutIfAbsent, commit_name_part(), [&] { memory->remove_folder(location); });
  EXPECT_EQ(writer->publish(base, change).outcome, PublishOutcome::kLost);
  EXPECT_THAT(memory->paths(), IsEmpty());
}

TEST_P(FileListContract, TheKeyFollowsARenameAndADroppedColumnNeverReturns) {
  TableMetadata table = plain_table();
  table.schema.fields[0].nullable = false;
  table.primary_key = {table.schema.fields[0].id};
  create(table);
  const Schema before = metadata()->schema;
  alter([](TableMetadata& wanted) { wanted.schema.fields[0].name = "key, renamed"; });
  alter([](TableMetadata& wanted) { wanted.schema.fields.pop_back(); });
  alter([&](TableMetadata& wanted) { wanted.schema.fields.push_back(column("part", TypeKind::kString)); });

  const auto read = reopen()->latest()->metadata();
  EXPECT_THAT(read->primary_key, ElementsAre(before.fields[0].id));
  const Field& key = read->schema.fields[0];
  EXPECT_TRUE(read->layout.matching == FieldMatching::kByStoredId ? key.stored_id == before.fields[0].stored_id
                                                                  : key.stored_name == before.fields[0].stored_name);
  EXPECT_NE(read->schema.fields[1].id, before.fields[1].id);
}

TEST_P(FileListContract, RetainsWhatVersionsSinceTheCutoffNeed) {
  create_merge_on_read();
  commit({.added = {new_file(), with_deletes(new_file(), {0}), with_deletes(new_file(), {1})}});
  const std::vector<FileSlice> all = files();
  commit({.operation = Operation::kDelete, .removed = {all[0]}});
  const Timestamp cutoff = environment->now();
  commit({.operation = Operation::kDelete, .removed = {all[1]}});

  const auto retained = log->retained_files(*log->latest(), cutoff);
  EXPECT_EQ(retained->judge(relative(all[0].base.path)), Verdict::kExpired);
  EXPECT_EQ(retained->judge(relative(all[1].base.path)), Verdict::kKeep);
  EXPECT_EQ(retained->judge(relative(all[2].base.path)), Verdict::kKeep);
  EXPECT_EQ(retained->judge("orphan.parquet"), Verdict::kUnknown);
  EXPECT_EQ(retained->judge("_lakelet/index"), Verdict::kKeep);
  const auto only_live = log->retained_files(*log->latest(), environment->now());
  for (const std::string& path : memory->paths()) {
    EXPECT_NE(only_live->judge(relative(path)), Verdict::kUnknown) << path;
    if (only_live->judge(relative(path)) == Verdict::kExpired) memory->remove({&path, 1});
  }
  EXPECT_TRUE(reopen()->read_deletes(files().at(0)).contains(1));
}

TEST_P(FileListContract, AVacuumAnnouncesItself) {
  create(plain_table());
  const SnapshotPtr base = log->latest();
  const auto writer = log->begin(base, "");
  const Change change{.added = {new_file()}};
  commit({.operation = Operation::kVacuumStart, .vacuum_retention = 2min});
  if (log->edits_history()) {
    EXPECT_THAT([&] { writer->publish(log->latest(), change); }, fails_with(ErrorKind::kConflict, "VACUUM"));
    return;
  }
  commit({.operation = Operation::kVacuumEnd});
  const std::vector<CommittedChange> changes = log->changes_between(*base, *log->latest());
  ASSERT_EQ(changes.size(), 2);
  EXPECT_EQ(changes[0].vacuum_retention, 2min);
  EXPECT_TRUE(changes[1].ends_vacuum);
}

}  // namespace
}  // namespace lakelet
