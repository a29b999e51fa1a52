#include <gtest/gtest.h>

#include "codec/avro/container.h"
#include "codec/compression.h"
#include "codec/puffin.h"
#include "codec/record_file.h"
#include "model/column_builder.h"
#include "support/fails_with.h"
#include "support/memory_store.h"

namespace lakelet::avro {
namespace {

using namespace std::string_literals;

void expect_error(const std::function<void()>& body, const std::string& text, ErrorKind kind = ErrorKind::kCorrupt) {
  EXPECT_THAT(body, fails_with(kind, text));
}

// Whether it ends without an error. Damage must never be taken for a fault in Lakelet.
bool survives(const std::function<void()>& body) {
  try {
    body();
    return true;
  } catch (const Error& error) {
    EXPECT_TRUE(error.kind() == ErrorKind::kCorrupt || error.kind() == ErrorKind::kUnsupported) << error.what();
    return false;
  }
}

std::string longs(std::initializer_list<int64_t> values) {
  std::string bytes;
  for (const int64_t value : values) Encoder(bytes).write_long(value);
  return bytes;
}

TEST(AvroSchema, ResolvesNamesAndKeepsIds) {
  const Schema schema(R"({"type": "record", "name": "r", "namespace": "n", "fields": [
      {"name": "a", "field-id": 1,
       "type": {"type": "fixed", "name": "d", "size": 3, "logicalType": "decimal", "precision": 6, "scale": 2}},
      {"name": "b", "field-id": "2", "type": ["null", "d"]},
      {"name": "c", "type": {"type": "map", "values": ["n.d", "null"], "key-id": 3, "value-id": 4}},
      {"name": "e", "type": {"type": "array", "logicalType": "map", "items": {"type": "record", "name": "o.kv",
       "fields": [{"name": "key", "type": "float", "field-id": 5}, {"name": "value", "type": "n.d"}]}}},
      {"name": "f", "type": {"type": "array", "element-id": 7, "items":
       {"type": {"type": "long", "logicalType": "timestamp-micros", "adjust-to-utc": true}}}}]})");
  const Node& root = schema.root();
  const Node& decimal = *root.find(1)->type;
  EXPECT_EQ(std::tie(decimal.name, decimal.size, decimal.precision, decimal.scale), std::make_tuple("n.d", 3U, 6, 2));
  EXPECT_EQ(&root.find(2)->type->non_null(), &decimal);
  EXPECT_EQ(&root.find("c")->type->find(4)->type->non_null(), &decimal);
  EXPECT_EQ(root.find("c")->type->map_members()->at(0).id, 3);
  EXPECT_EQ(root.find("e")->type->map_members()->at(0).id, 5);
  EXPECT_EQ(root.find("e")->type->members[0].type->encoded_bytes, 7U);
  EXPECT_EQ(root.find("f")->type->map_members(), nullptr);
  EXPECT_TRUE(root.find("f")->type->find(7)->type->adjust_to_utc);
  EXPECT_EQ(root.find(7), nullptr);
}

TEST(AvroSchema, RefusesWhatIsMalformedOrUnbounded) {
  std::string deep = R"("int")";
  for (size_t i = 0; i < Schema::kMostDepth; ++i) deep = R"({"type": "array", "items": )" + deep + "}";
  std::string doubling = R"({"type": "record", "name": "r", "fields": []})";
  for (std::string inner = "r"; inner.size() < 30; inner += "r") {
    doubling = R"({"type": "record", "name": "r)" + inner + R"(", "fields": [{"name": "a", "type": )" + doubling +
               R"(}, {"name": "b", "type": ")" + inner + R"("}]})";
  }
  const std::pair<std::string, std::string> cases[] = {
      {"{", "not valid JSON"},
      {"3", "not a type"},
      {R"("record")", "unknown type"},
      {R"({"type": "array"})", "items"},
      {R"({"type": "fixed", "name": "f", "size": -1})", "size"},
      {R"({"type": "array", "items": "int", "element-id": 4294967296})", "element-id"},
      {R"([["int"]])", "inside a union"},
      {deep, "256 deep"},
      {doubling, "names written out"}};
  for (const auto& bad : cases) expect_error([&] { Schema{bad.first}; }, bad.second);
  expect_error([] { Schema{std::string_view()}; }, "is missing");
  expect_error([] { Schema{R"({"type": "record", "name": "r", "fields": [{"name": "a", "type": ["null", "r"]}]})"}; },
               "contains itself", ErrorKind::kUnsupported);
}

TEST(AvroSchema, SanitizesNames) {
  EXPECT_EQ(sanitize_name("_a1"), "_a1");
  EXPECT_EQ(sanitize_name("9a.b c"), "_9a_x2Eb_x20c");
  EXPECT_EQ(sanitize_name("é😀"), "_xE9_xD83D_xDE00");
}

TEST(AvroEncoding, MatchesTheSpecificationAndChecksBounds) {
  EXPECT_EQ(longs({0, -1, 1, -64, 64}), "\x00\x01\x02\x7f\x80\x01"s);
  for (const int64_t value : {INT64_MIN, INT64_MAX}) EXPECT_EQ(Decoder(longs({value})).read_long(), value);
  expect_error([] { Decoder("\x80").read_long(); }, "no end");
  expect_error([] { Decoder(std::string(10, '\x80') + "\x01").read_long(); }, "no end");
  expect_error([] { Decoder(longs({int64_t{1} << 31})).read_int(); }, "32 bits");
  expect_error([] { Decoder("\x02").read_boolean(); }, "boolean");
  expect_error([] { Decoder("1234567").read_double(); }, "past the end");
  for (const int64_t bad : {int64_t{-1}, int64_t{2}, INT64_MAX}) {
    expect_error([&] { Decoder(longs({bad, 0})).read_bytes(); }, "past the end");
    expect_error([&] { Decoder(longs({bad})).read_index(2); }, "no such choice");
  }
  for (const int64_t bad : {INT64_MIN, INT64_MAX})
    expect_error([&] { Decoder(longs({bad, 0})).read_item_count(); }, "past the end");
}

TEST(AvroEncoding, ReadsAndSkipsItemsInSeveralBlocks) {
  const std::string bytes = longs({-2, 3, 7, 700, 1, 9, 0, 42});
  Decoder in(bytes);
  Decoder skipper = in;
  std::vector<int64_t> items;
  in.read_items([&] { items.push_back(in.read_long()); });
  EXPECT_EQ(items, (std::vector<int64_t>{7, 700, 9}));
  skipper.skip(Schema(R"({"type": "array", "items": "long"})").root());
  EXPECT_EQ(skipper.read_long(), 42);

  const std::string endless = longs({INT64_MAX, 0});
  EXPECT_TRUE(survives([&] { Decoder(endless).skip(Schema(R"({"type": "array", "items": "null"})").root()); }));
  expect_error([&] { Decoder(endless).skip(Schema(R"({"type": "array", "items": "double"})").root()); }, "past");
}

TEST(Compression, RoundTripsWithinItsLimitAndNoticesACut) {
  for (const Packing packing : {Packing::kDeflate, Packing::kGzip, Packing::kSnappy, Packing::kZstd}) {
    std::string buffer;
    EXPECT_EQ(decompress(packing, compress(packing, ""), 0, buffer), "");
    const std::string text(1 << 20, 'x');
    const std::string stored = compress(packing, text);
    expect_error([&] { decompress(packing, stored, text.size() - 1, buffer); }, "more than");
    EXPECT_TRUE(decompress(packing, stored, text.size(), buffer) == text);
    for (const size_t size : {size_t{0}, stored.size() / 2, stored.size() - 1})
      expect_error([&] { decompress(packing, stored.substr(0, size), text.size(), buffer); }, "damaged");
  }
  EXPECT_TRUE(is_gzip(gzip("a")));
  EXPECT_EQ(gunzip(gzip("a") + gzip("b")), "ab");
}

class AvroFile : public testing::Test {
 protected:
  static std::string file_of(Codec codec, int64_t rows) {
    ContainerWriter writer(R"({"type":"record","name":"r","fields":[{"name":"n","field-id":1,"type":"long"},
        {"name":"s","field-id":2,"type":["null",{"type":"array","items":"string"}]}]})",
                           {{"key", "value"}}, codec);
    for (int64_t row = 0; row < rows; ++row) {
      Encoder out = writer.add_record();
      out.write_long(row);
      if (!out.write_presence(row % 2 == 0)) continue;
      out.begin_items(1);
      out.write_bytes("some text");
      out.end_items();
    }
    return writer.finish();
  }

  std::unique_ptr<RecordFile> open(const std::string& bytes, int64_t rows) {
    store_.put("/f", bytes);
    return open_record_file(store_, {.path = "/f", .row_count = rows, .encoding = FileEncoding::kAvro});
  }

  void read_all(const std::string& bytes, int64_t rows) {
    const auto file = open(bytes, rows);
    const Type texts{.kind = TypeKind::kList, .children = {{.name = "element", .type = {TypeKind::kString}}}};
    for (size_t part = 0; part < file->parts(); ++part) {
      const auto cursor = file->read(part, {{{.name = "s", .type = texts, .stored_id = 2}}});
      while (cursor->next()) continue;
    }
  }

  MemoryStore store_;
};

TEST_F(AvroFile, HasBlocksThatDecodeAlone) {
  const std::string bytes = file_of(Codec::kZstandard, 20'000);
  const ContainerReader reader(bytes);
  EXPECT_EQ(reader.header().metadata, (Metadata{{"key", "value"}}));
  EXPECT_EQ(reader.records(), 20'000);
  ASSERT_GT(reader.blocks().size(), 2U);
  std::string buffer;
  EXPECT_EQ(Decoder(decompress(reader.blocks()[1], Codec::kZstandard, buffer)).read_long(), reader.blocks()[0].records);
  expect_error([&] { reader.read_records([](Decoder& in) { in.read_fixed(1); }); }, "more than its records");
  EXPECT_EQ(open(file_of(Codec::kDeflate, 0), 0)->parts(), 0U);
}

TEST_F(AvroFile, MatchesByIdAloneWhereItHasIds) {
  const auto file = open(file_of(Codec::kNull, 3), 3);
  const Field renamed{.name = "s", .type = {TypeKind::kInt64}, .stored_id = 1};
  const Field added{
      .name = "n", .type = {TypeKind::kInt64}, .stored_id = 3, .mapped_names = {"n"}, .initial_default = int64_t{7}};
  const Field without_id{.name = "N", .type = {TypeKind::kInt64}};
  EXPECT_TRUE(file->has_ids() && file->has(renamed));
  EXPECT_FALSE(file->has(added));
  const auto cursor = file->read(0, {{renamed, added, without_id}});
  const RowBatch batch = cursor->next()->batch;
  std::vector<int64_t> last_row;
  for (const ColumnView& column : batch.columns) last_row.push_back(column.value<int64_t>(2));
  EXPECT_EQ(last_row, (std::vector<int64_t>{2, 7, 2}));
  EXPECT_EQ(file->read(0, {})->next()->batch.rows, 3U);
  expect_error([&] { open_record_file(store_, {.path = "/none", .encoding = FileEncoding::kAvro}); }, "",
               ErrorKind::kNotFound);
}

TEST_F(AvroFile, NoticesEveryCutAndSurvivesEveryFlip) {
  for (const Codec codec : {Codec::kNull, Codec::kDeflate, Codec::kSnappy, Codec::kZstandard}) {
    const std::string bytes = file_of(codec, 9);
    const size_t header_bytes = parse_header(bytes)->size_bytes;
    read_all(bytes, 9);
    for (size_t i = 0; i < bytes.size(); ++i) {
      EXPECT_FALSE(survives([&] { read_all(bytes.substr(0, i), 9); })) << i;
      EXPECT_EQ(survives([&] { ContainerReader{bytes.substr(0, i)}; }), i == header_bytes) << i;
      for (const int mask : {0x01, 0x80, 0xFF}) {
        std::string damaged = bytes;
        damaged[i] = static_cast<char>(damaged[i] ^ mask);
        const bool is_read = survives([&] { read_all(damaged, 9); });
        // Only Snappy's blocks have a checksum.
        if (codec == Codec::kSnappy && i >= header_bytes && mask == 0xFF) EXPECT_FALSE(is_read) << i;
      }
    }
  }
}

TEST(Puffin, ListsItsBlobsAndNoticesDamage) {
  PositionSet positions;
  for (const int64_t position : {int64_t{3}, int64_t{1} << 40}) positions.add(position);
  puffin::Writer writer;
  const std::vector<puffin::Blob> blobs = {
      writer.add({.type = "x", .fields = {1, 2}, .compression_codec = "zstd"}, "ab"),
      writer.add_deletion_vector("/a \"b\".parquet", positions)};
  const std::string bytes = writer.finish();
  EXPECT_TRUE(bytes.starts_with("PFA1ab") && bytes.ends_with("\0\0\0\0PFA1"s));
  EXPECT_EQ(bytes.substr(10, 4), "\xD1\xD3\x39\x64");
  EXPECT_EQ(blobs[1].properties.at("cardinality"), "2");

  MemoryStore store;
  const auto open = [&](const std::string& content) {
    store.put("/f", content);
    return store.open("/f", std::nullopt);
  };
  EXPECT_TRUE(puffin::read_footer(*open(bytes)).blobs == blobs);
  const int64_t length = blobs[1].length;
  EXPECT_EQ(puffin::read_deletion_vector(*open(bytes), 6, length).serialize(), positions.serialize());
  expect_error([&] { puffin::read_deletion_vector(*open(bytes), 6, INT64_MAX); }, "outside");
  for (int64_t i = 0; i < std::ssize(bytes); ++i) {
    EXPECT_FALSE(survives([&] { puffin::read_footer(*open(bytes.substr(0, i))); })) << i;
    std::string damaged = bytes;
    damaged[i] ^= 0x41;
    survives([&] { puffin::read_footer(*open(damaged)); });
    EXPECT_EQ(survives([&] { puffin::read_deletion_vector(*open(damaged), 6, length); }), i < 6 || i >= 6 + length);
  }
}

}  // namespace
}  // namespace lakelet::avro
