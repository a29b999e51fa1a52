#include <gtest/gtest.h>

#include "codec/avro/container.h"
#include "format/delta/delta_fixture.h"
#include "format/hudi/log/log_file.h"
#include "format/hudi/timeline/instant_metadata.h"
#include "format/iceberg/manifest/manifest_reader.h"
#include "support/fails_with.h"
#include "support/memory_cap.h"

// The limits of docs/limits.md.
namespace lakelet {
namespace {

using enum ErrorKind;

// One record, whose last field is an array of 65 million items that take no bytes.
std::string endless_array(const std::string& schema, std::string_view fields_before) {
  avro::ContainerWriter file(schema, {}, avro::Codec::kNull);
  file.add_record().write_fixed(std::string(fields_before) + repeated("\x80\x80\x08", 1000) + '\0');
  return file.finish();
}

TEST(Limits, AManifestListHasNoSummariesOfNoBytes) {
  const MemoryCap cap(64);
  const std::string list = endless_array(R"({"type":"record","name":"r","fields":[
      {"name":"a","field-id":500,"type":"string"}, {"name":"b","field-id":501,"type":"long"},
      {"name":"c","field-id":502,"type":"int"},
      {"name":"d","field-id":507,"type":{"type":"array","items":{"type":"record","name":"q","fields":[]}}}]})",
                                         std::string(3, '\0'));
  EXPECT_THAT([&] { iceberg::decode_manifest_list(list, {}); }, fails_with(kCorrupt, "a field has a type"));
}

TEST(Limits, AHudiInstantCannotStandForAMuchLongerOne) {
  const MemoryCap cap(64);
  EXPECT_THAT([] { hudi::parse_commit(endless_array(R"({"type":"array","items":"null"})", "")); },
              fails_with(kCorrupt, "bytes as JSON"));
}

TEST(Limits, AHudiLogHasOnlySoManyTornBlocks) {
  const MemoryCap cap(64);
  MemoryStore store;
  const auto count_blocks = [&](size_t marks) {
    store.put("/log", repeated(hudi::kBlockMagic, marks));
    return hudi::find_blocks("/log", *store.open("/log", std::nullopt)).size();
  };
  EXPECT_EQ(count_blocks(10'000), 10'000);
  EXPECT_THAT([&] { count_blocks(1'000'000); }, fails_with(kCorrupt, "more than 10000 of its blocks"));
}

TEST(Limits, AHudiBlockHasAThousandHeaderEntries) {
  const auto number = [](size_t value, size_t bytes) {
    return std::string(bytes - 2, '\0') + static_cast<char>(value >> 8) + static_cast<char>(value);
  };
  const auto is_whole = [&](size_t entries) {
    const std::string body = number(1, 4) + number(0, 4) + number(entries, 4) + std::string((8 * entries) + 12, '\0');
    MemoryStore store;
    store.put("/log", std::string(hudi::kBlockMagic) + number(body.size() + 8, 8) + body + number(body.size() + 14, 8));
    return hudi::find_blocks("/log", *store.open("/log", std::nullopt)).at(0).is_whole;
  };
  EXPECT_TRUE(is_whole(1000));
  EXPECT_THAT([&] { is_whole(1001); }, fails_with(kCorrupt, "the header of its block"));
}

class DeltaLimits : public delta::DeltaFixture {};

TEST_F(DeltaLimits, NumbersAreNotTrusted) {
  const MemoryCap cap(64);
  const auto with_vector = [&](const std::string& size) {
    return add("a", R"(,"deletionVector":{"storageType":"p","pathOrInlineDv":")" + location +
                        R"(/v","offset":1,"cardinality":1,"sizeInBytes":)" + size + "}");
  };
  const auto read_deletes = [&] {
    const auto table = reopen();
    table->read_deletes(table->latest()->files({}).files.at(0));
  };
  memory->put(location + "/v", "short");
  put_commit(0, {kPlainProtocol, metadata_action(), with_vector("2147483647")});
  EXPECT_THAT(read_deletes, fails_with(kCorrupt, "is damaged"));
  put_commit(0, {kPlainProtocol, metadata_action(), with_vector("4294967297")});
  EXPECT_THAT(read_deletes, fails_with(kCorrupt, "4294967297 is out of range"));
  put_commit(0, {R"({"protocol":{"minReaderVersion":4294967297,"minWriterVersion":2}})", metadata_action()});
  EXPECT_THAT([&] { names(); }, fails_with(kCorrupt, "4294967297 is out of range"));

  put_commit(0,
             {R"({"commitInfo":{"inCommitTimestamp":9223372036854775807}})", protocol_action({}, {"inCommitTimestamp"}),
              metadata_action({field("id", "long")}, {{"delta.enableInCommitTimestamps", "true"}})});
  put_commit(INT64_MAX, {add("a")});
  EXPECT_EQ(log->latest()->version(), Version{0});
  EXPECT_GT(log->history(*log->latest(), 1).at(0).timestamp, environment->now());
}

class SchemaLimits : public TableFixture, public testing::WithParamInterface<std::pair<const char*, int>> {
 protected:
  SchemaLimits() : TableFixture(GetParam().first) {}

  TableMetadata nested(int structs) {
    Field field = column("a", TypeKind::kInt32);
    for (int level = 0; level < structs; ++level)
      field = column("a", Type{.kind = TypeKind::kStruct, .children = {field}});
    return {.schema = {{field}}};
  }
};

TEST_P(SchemaLimits, NoSchemaIsWrittenThatCannotBeRead) {
  EXPECT_THROW(log->adapt(nullptr, nested(GetParam().second + 1), false), Error);
  create(nested(GetParam().second));
  EXPECT_EQ(reopen()->latest()->metadata()->schema.fields.size(), 1);
}

INSTANTIATE_TEST_SUITE_P(Formats, SchemaLimits,
                         testing::Values(std::pair("delta", 340), std::pair("iceberg", 100), std::pair("hudi", 126)),
                         [](const auto& info) { return info.param.first; });

}  // namespace
}  // namespace lakelet
