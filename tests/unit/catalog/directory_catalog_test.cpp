#include <filesystem>

#include "catalog/lake_fixture.h"

namespace lakelet {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class DirectoryCatalog : public LakeFixture {
 protected:
  std::string at(std::string_view relative) const { return child_of(lake_, relative); }

  // The store fails for good once this many files have been deleted, as if the process had been killed.
  void drop_and_stop_after(int deletions) {
    const StoreCall call = GetParam().is_remote ? StoreCall::kRemove : StoreCall::kRemoveFolder;
    store_->add({.call = call, .fault = Fault::kThrowBefore, .skip = deletions, .times = FaultRule::kAlways});
    EXPECT_THAT([&] { catalog_->drop(get(t_)); }, fails_with(ErrorKind::kOutcomeUnknown, "was dropped"));
    store_->reset();
  }
};
class DirectoryOnDisk : public DirectoryCatalog {};
class DirectoryInBucket : public DirectoryCatalog {};
class DirectoryOfIceberg : public DirectoryCatalog {};

const LakeKind kIcebergOnDisk{.label = "iceberg_on_disk", .format = "iceberg"};
const LakeKind kIcebergInBucket{.label = "iceberg_in_bucket", .format = "iceberg", .is_remote = true};

INSTANTIATE_TEST_SUITE_P(Directory, CatalogContract,
                         testing::Values(kDirectoryOnDisk, kDirectoryInBucket, kIcebergOnDisk, kIcebergInBucket),
                         testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(Lakes, DirectoryCatalog, testing::Values(kDirectoryOnDisk, kDirectoryInBucket),
                         testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(Lakes, DirectoryOfIceberg, testing::Values(kIcebergOnDisk, kIcebergInBucket),
                         testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(Lakes, DirectoryOnDisk, testing::Values(kDirectoryOnDisk), testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(Lakes, DirectoryInBucket, testing::Values(kDirectoryInBucket),
                         testing::PrintToStringParamName());

TEST_P(DirectoryCatalog, RefusesAnUnknownCatalogWithoutShowingItsPassword) {
  EXPECT_THAT([&] { open_catalog({.uri = "hive://me:secret@host", .lake = lake_}, formats_); },
              fails_with(ErrorKind::kUnsupported, "'hive'"));
}

TEST_P(DirectoryCatalog, FindsTablesThatOthersPutInItsFolders) {
  create_table_at(at("Sales/Orders"));
  create_table_at(at("stray"));
  EXPECT_THAT(catalog_->namespaces(), ElementsAre("Sales", "main"));
  EXPECT_EQ(get({"sales", "orders"}).log->location(), at("Sales/Orders"));
  EXPECT_THAT([&] { catalog_->create_namespace("stray"); }, fails_with(ErrorKind::kInvalid, "a table's folder"));
  EXPECT_THAT([&] { reopen(at("stray"))->prepare_table(t_, Formats::default_format(), std::nullopt); },
              fails_with(ErrorKind::kInvalid, "a table's folder"));
}

TEST_P(DirectoryCatalog, AnExactNameTouchesOnlyItsOwnFolder) {
  create_table(t_);
  store_->reset();
  EXPECT_TRUE(reopen(lake_)->find(t_));
  EXPECT_EQ(store_->count(), store_->count(StoreCall::kAny, at("main/t/")));
  // A bucket is asked about every format at once.
  EXPECT_LE(store_->count(), GetParam().is_remote ? 8 : 3);
}

TEST_P(DirectoryCatalog, RefusesAFolderWithFilesThatAreNotItsOwn) {
  for (const char* file : {"notes.txt", "part-0.parquet", "sub/_delta_log/00000000000000000000.json",
                           "part-00000-0b0e4a1c-1111-4222-8333-444455556666-c000.snappy.parquet"}) {
    store_->put(at("main/t/") + file, "precious");
    EXPECT_THAT([&] { create_table(t_); }, fails_with(ErrorKind::kInvalid, file));
    store_->remove_folder(at("main/t"));
  }
}

TEST_P(DirectoryCatalog, JoinsACreateThatHasNotCommitted) {
  const auto log = catalog_->prepare_table({"main", "T"}, Formats::default_format(), std::nullopt).log;
  const TableMetadata metadata = *create_table_at(outside_)->latest()->metadata();
  store_->put(log->begin(nullptr, "test")->new_file_path(metadata, {}, FileRole::kData), "rows");
  EXPECT_EQ(create_table(t_)->location(), at("main/T"));
}

TEST_P(DirectoryCatalog, ACreateThatWinsMeanwhileIsNoForeignFile) {
  // Only the check for foreign files lists the folder itself.
  store_->add({.call = StoreCall::kList, .path_part = at("main"), .times = FaultRule::kAlways, .before = [&] {
                 const int own = store_->count(StoreCall::kList, at("main/t"));
                 if (own > store_->count(StoreCall::kList, at("main/t/"))) {
                   store_->reset();
                   create_table_at(at("main/t"));
                 }
               }});
  EXPECT_NE(catalog_->prepare_table(t_, Formats::default_format(), std::nullopt).log->latest(), nullptr);
}

TEST_P(DirectoryCatalog, DropOfANamespaceDeletesNoForeignFile) {
  catalog_->create_namespace("sales");
  store_->put(at("sales/raw/orders.csv"), "precious");
  EXPECT_THAT([&] { catalog_->drop_namespace("sales"); }, fails_with(ErrorKind::kInvalid, "orders.csv"));
  EXPECT_EQ(files_in(lake_).size(), 2);
}

TEST_P(DirectoryCatalog, SettlesAnUnknownOutcomeByReadingBack) {
  store_->fail_next(StoreCall::kPutIfAbsent, "view.json", Fault::kLandUnknown);
  EXPECT_TRUE(catalog_->create_view(v_, view_, false));
  store_->fail_next(StoreCall::kPutIfAbsent, "namespace.json", Fault::kNotLandUnknown);
  EXPECT_TRUE(catalog_->create_namespace("sales"));
  store_->add({.call = StoreCall::kPutIfAbsent, .fault = Fault::kNotLandUnknown, .before = [&] {
                 reopen(lake_)->create_namespace("raced");
               }});
  EXPECT_FALSE(catalog_->create_namespace("raced"));
  store_->fail_next(StoreCall::kPutIfAbsent, "", Fault::kNotLandUnknown, FaultRule::kAlways);
  EXPECT_THAT([&] { catalog_->create_namespace("silent"); }, fails_with(ErrorKind::kOutcomeUnknown, "silent"));
}

TEST_P(DirectoryCatalog, AViewGivesWayToATableThatRacedIt) {
  store_->before_next(StoreCall::kPutIfAbsent, "view.json", [&] { create_table(t_); });
  EXPECT_FALSE(catalog_->create_view(t_, view_, true));
  EXPECT_THAT(files_in(at("main/t/_lakelet")), IsEmpty());
}

TEST_P(DirectoryCatalog, ADamagedRecordIsNamedListedAndDropped) {
  create_table(t_);
  const std::map<std::string, ErrorKind> records = {{"", ErrorKind::kCorrupt},
                                                    {"[1]", ErrorKind::kCorrupt},
                                                    {R"({"format_version": 1, "sql": 7})", ErrorKind::kCorrupt},
                                                    {R"({"format_version": 2})", ErrorKind::kUnsupported}};
  for (const char* file : {"main/v/_lakelet/view.json", "main/v/_lakelet/link.json"}) {
    for (const auto& [bytes, kind] : records) {
      store_->put(at(file), bytes);
      EXPECT_EQ(get(v_).damage.value().kind(), kind);
      EXPECT_THAT(get(v_).damage.value().what(), HasSubstr(at(file)));
      EXPECT_THAT(names_in("main"), ElementsAre("t", "v"));
      catalog_->drop(get(v_));
      EXPECT_THAT(names_in("main"), ElementsAre("t"));
    }
  }
}

TEST_P(DirectoryCatalog, ANamespaceWithADamagedRecordTakesNoNewNameButIsDropped) {
  store_->put(at("sales/_lakelet/namespace.json"), "{");
  EXPECT_THAT([&] { create_table({"sales", "t"}); }, fails_with(ErrorKind::kCorrupt, "namespace.json"));
  catalog_->drop_namespace("sales");
  EXPECT_THAT(catalog_->namespaces(), ElementsAre("main"));
}

TEST_P(DirectoryCatalog, AnInterruptedDropLeavesNoTableAndIsFinishedLater) {
  for (int deletions = 0; deletions < 2; ++deletions) {
    create_table(t_);
    drop_and_stop_after(deletions);
    EXPECT_FALSE(reopen(lake_)->find(t_));
    EXPECT_THAT(names_in("main"), IsEmpty());
    create_table(t_);
    EXPECT_EQ(files_in(at("main/t")).size(), files_in(create_table_at(outside_)->location()).size());
    catalog_->drop(get(t_));
    EXPECT_THAT(files_in(lake_), IsEmpty());
    store_->remove_folder(outside_);
    formats_->forget(outside_);
  }
}

TEST_P(DirectoryCatalog, RefusesALocationThatDropCouldNotSpare) {
  catalog_->create_namespace("sales");
  for (const std::string& location : {at("main/t"), at("main/T"), at("main"), at("sales"), lake_, root_}) {
    EXPECT_THAT([&] { catalog_->register_table(t_, *formats_->open(location, Formats::default_format())); },
                fails_with(ErrorKind::kInvalid, "LOCATION"));
  }
  EXPECT_TRUE(catalog_->register_table(t_, *create_table_at(at("beside"))));
}

TEST_P(DirectoryCatalog, KeepsAManagedTableWhileAnExternalOneLiesInIt) {
  create_table(t_);
  for (const std::string& location : {at("main/t"), create_table_at(at("main/t/inner"))->location()}) {
    catalog_->register_table(external_, *formats_->detect(location));
    catalog_->rename(get(external_), v_);
    EXPECT_THAT([&] { catalog_->drop(get(t_)); }, fails_with(ErrorKind::kInvalid, "main.v"));
    catalog_->drop(get(v_));
    EXPECT_NE(formats_->detect(location)->latest(), nullptr);
  }
  catalog_->drop(get(t_));
  EXPECT_THAT(files_in(lake_), IsEmpty());
}

TEST_P(DirectoryCatalog, DropSparesAnExternalTableBelowItsOwnName) {
  const auto inner = create_table_at(at("main/t/inner"));
  catalog_->register_table(t_, *inner);
  catalog_->drop(get(t_));
  EXPECT_FALSE(catalog_->find(t_));
  EXPECT_NE(inner->latest(), nullptr);
}

TEST_P(DirectoryOfIceberg, ARenamedTableKeepsItsFolderAndFreesItsName) {
  const TableName old{"other", "old"};
  catalog_->create_namespace("other");
  create_table(t_);
  catalog_->rename(get(t_), v_);
  catalog_->rename(get(v_), old);
  EXPECT_THAT(names_in("main"), IsEmpty());
  EXPECT_EQ(get(old).log->location(), at("main/t"));
  EXPECT_FALSE(get(old).is_external);

  const std::string second = create_table(t_)->location();
  catalog_->drop(get(old));
  EXPECT_THAT(files_in(at("main/t")), ElementsAre(at("main/t/_lakelet/link.json")));
  EXPECT_THAT(names_in("main"), ElementsAre("t"));
  EXPECT_EQ(get(t_).log->location(), second);
  EXPECT_NE(get(t_).log->latest(), nullptr);
  catalog_->drop(get(t_));
  EXPECT_THAT(files_in(at("main")), IsEmpty());
  EXPECT_EQ(create_table(t_)->location(), at("main/t"));
}

TEST_P(DirectoryOfIceberg, ATableThatIsRenamedBackNeedsNoLink) {
  create_table(t_);
  catalog_->rename(get(t_), {"main", "T"});
  EXPECT_THAT(names_in("main"), ElementsAre("T"));
  catalog_->rename(get(t_), t_);
  EXPECT_THAT(names_in("main"), ElementsAre("t"));
  catalog_->drop(get(t_));
  EXPECT_THAT(files_in(lake_), IsEmpty());
}

TEST_P(DirectoryOfIceberg, OnlyOneOfTwoRenamesWins) {
  create_table(t_);
  store_->before_next(StoreCall::kPutIfAbsent, "owner.json", [&] { catalog_->rename(get(t_), external_); });
  EXPECT_THAT([&] { catalog_->rename(get(t_), v_); }, fails_with(ErrorKind::kNotFound, "main.t"));
  store_->before_next(StoreCall::kPutIfMatch, "owner.json", [&] { catalog_->rename(get(external_), {"main", "w"}); });
  EXPECT_THAT([&] { catalog_->rename(get(external_), v_); }, fails_with(ErrorKind::kNotFound));
  EXPECT_THAT(names_in("main"), ElementsAre("w"));
  EXPECT_FALSE(get({"main", "w"}).is_external);
}

TEST_P(DirectoryOfIceberg, AnInterruptedRenameLosesNoFile) {
  create_table(t_);
  store_->fail_next(StoreCall::kPutIfAbsent, "owner.json");
  EXPECT_THAT([&] { catalog_->rename(get(t_), v_); }, fails_with(ErrorKind::kUnavailable));
  EXPECT_THAT([&] { catalog_->drop(get(t_)); }, fails_with(ErrorKind::kInvalid, "main.v"));
  catalog_->drop(get(v_));
  EXPECT_NE(get(t_).log->latest(), nullptr);
}

TEST_P(DirectoryOfIceberg, KeepsANamespaceThatHoldsARenamedTablesFiles) {
  catalog_->create_namespace("other");
  create_table({"other", "t"});
  catalog_->rename(get({"other", "t"}), t_);
  EXPECT_THAT([&] { catalog_->drop_namespace("other"); }, fails_with(ErrorKind::kInvalid, "files of table main.t"));
  catalog_->drop(get(t_));
  catalog_->drop_namespace("other");
}

TEST_P(DirectoryOfIceberg, ACommitThatADropOvertakesLeavesNoTable) {
  const auto log = create_table(t_);
  store_->before_next(StoreCall::kPutIfAbsent, "v2.metadata.json", [&] { catalog_->drop(get(t_)); });
  EXPECT_EQ(set_comment(*log, log->latest(), "late"), PublishOutcome::kLost);
  EXPECT_FALSE(reopen(lake_)->find(t_));
}

TEST_P(DirectoryOfIceberg, ACreateThatNeverCommittedLeavesTheNameUsable) {
  store_->fail_next(StoreCall::kPutIfAbsent, "v1.metadata.json");
  EXPECT_THAT([&] { create_table(t_); }, fails_with(ErrorKind::kUnavailable));
  EXPECT_EQ(create_table(t_)->location(), at("main/t"));
}

TEST_P(DirectoryOnDisk, ReadingCreatesNothing) {
  catalog_->namespaces();
  catalog_->relations("main");
  catalog_->find(t_);
  catalog_->prepare_table(t_, Formats::default_format(), std::nullopt);
  EXPECT_FALSE(fs::exists(lake_));
}

TEST_P(DirectoryOnDisk, DropOfALinkedFolderRemovesOnlyTheLink) {
  create_table_at(outside_);
  const std::vector<std::string> files = files_in(outside_);
  fs::create_directories(at("main"));
  fs::create_directory_symlink(outside_, at("main/t"));
  EXPECT_THAT(names_in("main"), ElementsAre("t"));
  catalog_->drop(get(t_));
  EXPECT_TRUE(fs::is_empty(at("main")));
  EXPECT_EQ(files_in(outside_), files);
}

TEST_P(DirectoryOnDisk, SeesAnExternalTableThroughALink) {
  create_table(t_);
  fs::create_directory_symlink(at("main/t"), outside_);
  catalog_->register_table(external_, *formats_->detect(outside_));
  EXPECT_THAT([&] { catalog_->drop(get(t_)); }, fails_with(ErrorKind::kInvalid, "main.external"));
}

TEST_P(DirectoryOnDisk, RenamesAManagedTableButOverNoFile) {
  create_table(t_);
  store_->put(at("main/taken/notes.txt"), "precious");
  EXPECT_THAT([&] { catalog_->rename(get(t_), {"main", "taken"}); }, fails_with(ErrorKind::kInvalid, at("main/taken")));
  catalog_->rename(get(t_), {"main", "T"});
  catalog_->rename(get(t_), {"main", "Moved"});
  EXPECT_THAT(names_in("main"), ElementsAre("Moved"));
  EXPECT_NE(get({"main", "moved"}).log->latest(), nullptr);
}

TEST_P(DirectoryInBucket, RefusesToRenameAManagedTable) {
  create_table(t_);
  EXPECT_THAT([&] { catalog_->rename(get(t_), v_); }, fails_with(ErrorKind::kUnsupported, "main.t"));
}

TEST_P(DirectoryInBucket, DropAlsoDeletesACommitThatRacedIt) {
  create_table(t_);
  store_->before_next(StoreCall::kRemove, "",
                      [&] { store_->put(at("main/t/_delta_log/00000000000000000001.json"), ""); });
  catalog_->drop(get(t_));
  EXPECT_THAT(files_in(lake_), IsEmpty());
}

TEST_P(DirectoryInBucket, AStalledDropSparesTheTableThatTookItsName) {
  create_table(t_);
  store_->before_next(StoreCall::kPutIfMatch, "dropped.json", [&] {
    create_in(*reopen(lake_)->prepare_table(t_, Formats::default_format(), std::nullopt).log);
  });
  catalog_->drop(get(t_));
  EXPECT_NE(reopen(lake_)->find(t_).value().log->latest(), nullptr);
}

}  // namespace
}  // namespace lakelet
