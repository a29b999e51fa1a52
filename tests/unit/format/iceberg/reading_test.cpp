#include <gmock/gmock.h>

#include "codec/compression.h"
#include "format/formats.h"
#include "format/iceberg/iceberg_snapshot.h"
#include "format/iceberg/metadata/json_parts.h"
#include "format/iceberg/metadata/schema_json.h"
#include "format/iceberg/metadata/values.h"
#include "format/iceberg/metadata_folder.h"
#include "format/iceberg/write/manifest_encoder.h"
#include "format/json_row_reader.h"
#include "model/format_text.h"
#include "support/fails_with.h"
#include "support/faulty_store.h"
#include "support/memory_store.h"

namespace lakelet::iceberg {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr FieldId kId{1};

// Writes what other engines do and Lakelet's own writer does not. The table is (id, part); spec 1 is by part.
class IcebergReading : public testing::Test {
 protected:
  IcebergReading() {
    document.definition = std::make_shared<Definition>(Definition{
        .uuid = "u",
        .location = "/t",
        .schemas = {parse_schema(R"({"fields":[{"id":1,"name":"id","required":false,"type":"long"},
                                               {"id":2,"name":"part","required":false,"type":"long"}]})")},
        .specs = {{},
                  read_json(R"({"spec-id":1,"fields":[{"name":"part","transform":"identity","source-id":2}]})",
                            read_spec)},
        .sort_orders = {{}}});
  }

  static ContentFile file(const std::string& name, std::optional<int64_t> part, int64_t lowest, int64_t highest,
                          int64_t nulls = 0, Content content = Content::kData) {
    const Type type{TypeKind::kInt64};
    const std::vector<ColumnMetrics> metrics{{.id = kId,
                                              .null_count = nulls,
                                              .lower = value_to_bytes(lowest, type),
                                              .upper = value_to_bytes(highest, type)}};
    return {.content = content,
            .path = "/t/" + name,
            .partition = part ? Partition{1, {*part}} : Partition{},
            .record_count = 10,
            .metrics = Metrics(metrics),
            .equality_ids = content == Content::kEqualityDeletes ? std::vector{kId} : std::vector<FieldId>()};
  }

  static ContentFile equality(const std::string& name, std::optional<int64_t> part, int64_t id, int64_t nulls = 0) {
    return file(name, part, id, id, nulls, Content::kEqualityDeletes);
  }

  ContentFile positions(const std::string& name, const std::vector<std::pair<std::string, int>>& rows) {
    std::string text;
    for (const auto& [target, row] : rows)
      text += format_text(R"({{"file_path":"/t/{}","pos":{}}})"
                          "\n",
                          target, row);
    store->put("/t/" + name, text);
    return {.content = Content::kPositionDeletes,
            .path = "/t/" + name,
            .partition = {1, {int64_t{1}}},
            .record_count = std::ssize(rows)};
  }

  // Each file gets a manifest of its own.
  SnapshotPtr commit(const std::string& operation, const std::vector<ContentFile>& files,
                     EntryStatus status = EntryStatus::kAdded) {
    const int64_t id = ++document.last_sequence_number;
    for (const ContentFile& content : files) {
      ManifestEncoder encoder(*document.definition, content.partition.spec_id, content.content != Content::kData,
                              false);
      encoder.add(
          {.status = status, .snapshot_id = id, .sequence_number = 1, .file_sequence_number = 1, .file = content});
      ManifestFile& listed = *list.emplace(list.begin());
      const std::string path = format_text("{}.{}.manifest", content.path, id);
      store->put(path, encoder.finish(listed));
      listed.path = path;
      listed.added_snapshot_id = listed.sequence_number = listed.min_sequence_number = id;
    }
    const SnapshotRecordPtr parent = document.head_of(kMainBranch);
    const SnapshotRecord record{.id = id,
                                .parent_id = parent ? std::optional(parent->id) : std::nullopt,
                                .sequence_number = id,
                                .timestamp_ms = document.last_updated_ms + 1,
                                .operation = operation,
                                .manifest_list = format_text("/t/{}.list", id)};
    store->put(record.manifest_list, encode_manifest_list(2, record, list));
    document.snapshots.push_back(make_snapshot_record(record, {}, 2));
    return move_main(id);
  }

  SnapshotPtr move_main(int64_t id) {
    document.refs[kMainBranch] = {.snapshot_id = id};
    document.snapshot_log.push_back({document.last_updated_ms + 1, id});
    publish(++version);
    return log->latest();
  }

  void publish(int64_t number, bool hints = true, bool is_gzip = false) {
    ++document.last_updated_ms;
    store->put(version_path("/t", number, is_gzip), is_gzip ? gzip(to_json(document)) : to_json(document));
    if (hints) store->put(version_hint_path("/t"), std::to_string(number));
  }

  const TableState& state() { return *as_iceberg(*log->latest()).state(); }

  // Such as "a e1 p1:2", for a file with equality deletes and two deleted positions.
  static std::vector<std::string> shown(const std::vector<FileSlice>& files) {
    std::vector<std::string> texts;
    for (const FileSlice& slice : files) {
      std::string& text = texts.emplace_back(slice.base.path.substr(3));
      for (const auto& deletes : slice.equality_deletes) text += " " + deletes->file.path.substr(3);
      for (const StoredDeletes& deletes : slice.position_deletes)
        text += format_text(" {}:{}", deletes.path.substr(3), deletes.cardinality.value());
    }
    return texts;
  }

  std::shared_ptr<FaultyStore> store = std::make_shared<FaultyStore>(std::make_shared<MemoryStore>());
  Formats formats{{store, system_environment(), std::make_shared<JsonRowReader>(store)}};
  std::shared_ptr<TableLog> log = formats.open("/t", "iceberg");
  Document document;
  ManifestList list;
  int64_t version = 0;
};

TEST_F(IcebergReading, TheHintIsOnlyAHint) {
  EXPECT_EQ(log->latest(), nullptr);
  publish(1);
  EXPECT_EQ(state().folder_version, 1);
  publish(2, false);
  EXPECT_EQ(state().folder_version, 2);
  for (int64_t number = 3; number <= 30; ++number) publish(number, false);
  EXPECT_EQ(state().folder_version, 30);
  publish(31, true, true);
  EXPECT_EQ(state().folder_version, 31);
  publish(40);
  EXPECT_EQ(state().folder_version, 40);
  for (const char* hint : {"99", "35", "", "x", "-1", "99999999999999999999"}) {
    store->put(version_hint_path("/t"), hint);
    EXPECT_EQ(as_iceberg(*Formats(formats.services()).detect("/t")->latest()).state()->folder_version, 40) << hint;
  }
}

TEST_F(IcebergReading, ARefreshListsNothingAndReadsOnlyWhatIsNew) {
  const SnapshotPtr first = commit("append", {file("a", 1, 0, 9)});
  first->files({});
  formats.detect("/t");
  store->reset();
  EXPECT_EQ(log->latest(), first);
  EXPECT_EQ(store->count(), 3);
  EXPECT_EQ(formats.detect("/t"), log);
  EXPECT_THAT(shown(commit("append", {file("b", 1, 0, 9)})->files({}).files), ElementsAre("a", "b"));
  EXPECT_EQ(store->count(StoreCall::kGet, ".manifest"), 1);
  EXPECT_EQ(store->count(StoreCall::kList), 0);
}

TEST_F(IcebergReading, ATableThatWasMadeAgainIsAnother) {
  const SnapshotPtr first = commit("append", {file("a", 1, 0, 9)});
  auto definition = std::make_shared<Definition>(*document.definition);
  definition->uuid = "other";
  document = {.definition = definition};
  publish(1);
  EXPECT_EQ(log->latest()->version(), kNoSnapshot);
  EXPECT_THAT([&] { log->changes_between(*first, *log->latest()); }, fails_with(ErrorKind::kConflict, "made again"));
}

TEST_F(IcebergReading, ACatalogsTableIsReadOnlyByLocation) {
  publish(1);
  store->put("/t/metadata/12345678-0000-0000-0000-000000000000.metadata.json", "a Hadoop catalog's uncommitted file");
  EXPECT_THAT(state().read_only_reason, IsEmpty());
  auto definition = std::make_shared<Definition>(*document.definition);
  definition->properties[kClosedProperty] = "true";
  document.definition = definition;
  publish(2);
  EXPECT_THAT(state().read_only_reason, HasSubstr("catalog"));
  definition->properties.clear();
  store->put("/t/metadata/00000-a.metadata.json", to_json(document));
  EXPECT_THAT(state().head.metadata_location, HasSubstr("00000-a"));
  EXPECT_THAT(state().read_only_reason, HasSubstr("catalog"));
  store->put("/t/metadata/00000-b.metadata.json", to_json(document));
  EXPECT_THAT([&] { log->latest(); }, fails_with(ErrorKind::kInvalid, "00000-b"));
}

TEST_F(IcebergReading, EqualityDeletesReachOnlyTheFilesThatTheyCanTouch) {
  commit("append", {file("a", 1, 0, 9), file("b", 1, 10, 19, 1), file("c", 2, 0, 9), file("d", std::nullopt, 0, 9)});
  const SnapshotPtr snapshot = commit("overwrite", {file("same", 1, 0, 99), equality("e", 1, 5),
                                                    equality("null", 1, 50, 1), equality("global", std::nullopt, 9)});
  EXPECT_THAT(shown(snapshot->files({}).files), ElementsAre("a e global", "b null", "c global", "d global", "same"));
  // A file that is rewritten needs also the deletes that the filter rules out.
  const Predicate filter = Predicate::all_of({Predicate::compares(kId, Comparison::kEqual, int64_t{1}),
                                              Predicate::compares(FieldId{2}, Comparison::kEqual, int64_t{1})});
  const FileListing listing = snapshot->files({.filter = filter});
  EXPECT_THAT(shown(listing.files), ElementsAre("a e global", "d global", "same"));
  EXPECT_EQ(listing.skipped, 2);
}

TEST_F(IcebergReading, AFileOfPositionsIsReadOnceAndCountsEachRowOnce) {
  const SnapshotPtr snapshot = commit("overwrite", {file("a", 1, 0, 9), file("b", 1, 0, 9), file("c", 1, 0, 9),
                                                    positions("p", {{"a", 1}, {"a", 1}, {"c", 2}, {"c", 3}})});
  const std::vector<FileSlice> files = snapshot->files({}).files;
  EXPECT_THAT(shown(files), ElementsAre("a p:1", "b", "c p:2"));
  EXPECT_EQ(log->read_deletes(files[0]).highest(), 1);
  EXPECT_EQ(log->read_deletes(files[2]).highest(), 3);
  EXPECT_EQ(store->count(StoreCall::kGet, "/t/p") - store->count(StoreCall::kGet, "/t/p."), 1);
}

TEST_F(IcebergReading, ChangesAreThoseOfFilesAndNotOfManifests) {
  const SnapshotPtr base = commit("append", {file("a", 1, 0, 9), file("b", 1, 10, 19)});
  list.pop_back();
  commit("replace", {file("a", 1, 0, 9)}, EntryStatus::kExisting);
  commit("delete", {equality("e", 1, 15)});
  const SnapshotPtr before_append = commit("delete", {positions("p", {{"a", 1}})});
  const SnapshotPtr newest = commit("append", {file("c", 1, 0, 9)});
  store->reset();
  log->changes_between(*before_append, *newest);
  EXPECT_EQ(store->count(), 2);

  const std::vector<CommittedChange> changes = log->changes_between(*base, *newest);
  ASSERT_EQ(changes.size(), 4U);
  EXPECT_TRUE(!changes[0].changes_rows && changes[0].added.empty() && changes[0].removed.empty());
  EXPECT_THAT(shown(changes[1].removed), ElementsAre("b"));
  EXPECT_THAT(shown(changes[1].added), ElementsAre("b e"));
  EXPECT_THAT(shown(changes[2].added), ElementsAre("a p:1"));
  EXPECT_NE(changes[3].added.at(0).base.statistics.find(kId), nullptr);

  const std::vector<CommittedChange> rollback = log->changes_between(*newest, *move_main(3));
  ASSERT_EQ(rollback.size(), 1U);
  EXPECT_THAT(shown(rollback[0].removed), ElementsAre("c", "a p:1"));
  EXPECT_THAT(shown(rollback[0].added), ElementsAre("a"));
}

TEST_F(IcebergReading, HistoryAndTimeTravelFollowTheLog) {
  for (const char* name : {"a", "b", "c"}) commit("append", {file(name, 1, 0, 9)});
  document.snapshot_log.erase(document.snapshot_log.begin() + 1);  // as in a fast-forward
  const SnapshotPtr newest = move_main(1);
  std::vector<std::string> history;
  for (const HistoryEntry& entry : log->history(*newest, std::nullopt))
    history.push_back(format_text("{} {}", static_cast<int64_t>(entry.version), entry.operation));
  EXPECT_THAT(history, ElementsAre("1 RESTORE", "3 append", "2 append", "1 append"));
  const auto at = [&](int64_t micros) { return log->at(Timestamp(std::chrono::microseconds(micros)))->version(); };
  EXPECT_THAT((std::vector{at(2999), at(3000), at(4000)}), ElementsAre(Version{1}, Version{3}, Version{1}));
  EXPECT_THAT([&] { at(999); }, fails_with(ErrorKind::kNotFound, "starts at 1970-01-01 00:00:00.001"));
}

}  // namespace
}  // namespace lakelet::iceberg
