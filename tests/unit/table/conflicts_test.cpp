#include "table/alter.h"
#include "table/table_fixture.h"

namespace lakelet {
namespace {

class ConflictTest : public TableFixture {
 protected:
  void SetUp() override {
    run(create());
    run(insert({10, 12, 14, 16}));
    run(insert({20, 22, 24}));
  }

  // Commits `winners` while `loser` is open.
  void race(const Statement& loser, const std::vector<Statement>& winners) {
    const auto transaction = prepare(loser);
    for (const Statement& winner : winners) run(winner);
    transaction->commit();
  }

  void expect_conflict(const Statement& loser, const std::vector<Statement>& winners, const std::string& part) {
    auto transaction = prepare(loser);
    for (const Statement& winner : winners) run(winner);
    const SnapshotPtr before = open()->latest();
    const Ids rows = ids();
    expect_error(ErrorKind::kConflict, part, [&] { transaction->commit(); });
    transaction.reset();
    EXPECT_EQ(open()->latest()->version(), before->version());
    EXPECT_EQ(ids(), rows);
  }

  Statement read_then_insert(int64_t read, int64_t written) const {
    return [=, this](Transaction& transaction) {
      transaction.record_read(id_is(transaction, read));
      insert({written})(transaction);
    };
  }

  static Statement at_position(const std::string& application) {
    return [=](Transaction& transaction) { transaction.set_application_position(application, 1); };
  }
};

TEST_F(ConflictTest, AppendSurvivesEveryChangeOfRows) {
  race(insert({12}), {insert({12}), delete_by_vector(10), delete_by_rewrite(20), optimize()});
  EXPECT_EQ(ids(), (Ids{12, 12, 12, 14, 16, 22, 24}));
}

TEST_F(ConflictTest, ChangeOfMetadataBeatsAnAppend) {
  const Statement comment = alter_table([](TableMetadata& table) { table.comment = "new"; });
  expect_conflict(insert({1}), {comment}, "main.t conflicts with another: version 3 changed the table's schema");
  EXPECT_EQ(stored_files(), 2);
}

TEST_F(ConflictTest, OnlyStricterMetadataLosesToAnAppend) {
  race(alter_table([](TableMetadata& table) { table.comment = "new"; }), {insert({1})});
  expect_conflict(alter_table([](TableMetadata& table) { alter::set_nullable(table, {"n"}, false); }), {insert({2})},
                  "read");
  expect_conflict(alter_table([](TableMetadata& table) { alter::add_check(table, {"c", {"n > 0"}}); }), {insert({3})},
                  "read");
  expect_conflict(create(), {insert({4})}, "read");
}

TEST_F(ConflictTest, OneCreatorWins) {
  const auto loser = begin("/lake/new");
  const auto winner = begin("/lake/new");
  create()(*loser);
  create()(*winner);
  winner->commit();
  expect_error(ErrorKind::kConflict, "created table main.t first", [&] { loser->commit(); });
}

TEST_F(ConflictTest, DroppedTableIsNotWrittenTo) {
  const auto transaction = prepare(insert({1}));
  memory->remove_folder(kLocation);
  environment->advance(std::chrono::seconds(5));
  expect_error(ErrorKind::kConflict, "dropped", [&] { transaction->commit(); });
  EXPECT_THAT(memory->paths(), testing::IsEmpty());
}

TEST_F(ConflictTest, WritersOfOneFileConflict) {
  expect_conflict(delete_by_vector(10), {delete_by_vector(12)}, "also changes");
  EXPECT_EQ(stored_files(), 3);
  expect_conflict(optimize(), {delete_by_vector(14)}, "also changes");
  expect_conflict(delete_by_rewrite(20), {optimize()}, "also changes");
}

TEST_F(ConflictTest, WritersOfDifferentFilesDoNot) {
  race(delete_by_vector(10), {delete_by_rewrite(20), insert({30})});
  race(optimize(), {insert({11})});
  EXPECT_EQ(ids(), (Ids{11, 12, 14, 16, 22, 24, 30}));
}

TEST_F(ConflictTest, ReadLosesToNewRowsThatMightMatch) {
  race(read_then_insert(50, 1), {insert({51})});
  expect_conflict(read_then_insert(50, 1), {insert({52}), insert({50})}, "version 6 changed rows");
}

TEST_F(ConflictTest, ReadLosesToRemovedRowsThatMightMatch) {
  run(insert({40}));
  run(insert({41}));
  race(read_then_insert(40, 1), {delete_by_rewrite(41)});
  expect_conflict(read_then_insert(40, 1), {delete_by_rewrite(40)}, "may have read");
  expect_conflict(read_then_insert(10, 1), {delete_by_vector(10)}, "may have read");
}

TEST_F(ConflictTest, ReadFollowsItsRowsThroughACompaction) {
  race(read_then_insert(10, 1), {optimize()});
  const Statement truncate = [](Transaction& transaction) {
    transaction.apply({.operation = Operation::kTruncate, .removed = transaction.view()->files({}).files});
  };
  expect_conflict(read_then_insert(10, 2), {optimize(), truncate}, "may have read");
}

TEST_F(ConflictTest, KeysAreSearchedOnceAndOnlyWhereTheyMightBe) {
  race(insert_keys({51}), {insert({50, 52}), insert({60}), insert({49, 53})});
  EXPECT_THAT(searches, testing::ElementsAre(2));
  expect_conflict(insert_keys({71}), {insert({70, 71})}, "keys");
}

TEST_F(ConflictTest, DistinctKeysSurviveDeletesAndCompaction) {
  race(insert_keys({11}), {delete_by_vector(10), delete_by_vector(12), optimize(), delete_by_vector(14)});
  EXPECT_THAT(searches, testing::ElementsAre(1));
  EXPECT_EQ(ids(), (Ids{11, 16, 20, 22, 24}));
}

TEST_F(ConflictTest, KeyThatWasFoundLosesToItsDeletion) {
  expect_conflict(insert_keys({10}), {delete_by_vector(10)}, "keys");
}

TEST_F(ConflictTest, KeyLosesToARestoreThatBringsItBack) {
  const Version with_key = run(delete_by_vector(10));
  run(delete_by_vector(12));
  expect_conflict(insert_keys({12}), {restore_to(with_key)}, "keys");
}

TEST_F(ConflictTest, ApplicationConflictsOnlyWithItself) {
  race(at_position("a"), {at_position("b")});
  EXPECT_EQ(open()->latest()->application_position("a"), 1);
  expect_conflict(at_position("c"), {at_position("c")}, "same application, 'c'");
}

}  // namespace
}  // namespace lakelet
