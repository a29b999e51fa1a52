#include <gtest/gtest.h>

#include "codec/avro/container.h"
#include "codec/avro/row_decoder.h"
#include "codec/compression.h"
#include "codec/parquet/file_schema.h"
#include "codec/puffin.h"
#include "codec/record_file.h"
#include "codec/text/text_file.h"
#include "codec/variant/encoding.h"
#include "model/format_text.h"
#include "support/fails_with.h"
#include "support/memory_cap.h"
#include "support/memory_store.h"

// The limits of docs/limits.md.
namespace lakelet {
namespace {

using namespace std::string_literals;
using enum ErrorKind;

TEST(Limits, TooMuchIsRefusedBeforeItIsDecompressedIntoMemory) {
  for (const Packing packing : {Packing::kGzip, Packing::kZstd}) {
    const std::string text = repeated("abcdefg", 150'000);
    const std::string piece = compress(packing, text);
    {
      const MemoryCap cap(200);
      std::string buffer;
      EXPECT_THAT([&] { decompress(packing, repeated(piece, 300), size_t{256} << 20, buffer); },
                  fails_with(kCorrupt, "more than 268435456 bytes"));
    }
    std::string buffer;
    EXPECT_TRUE(decompress(packing, repeated(piece, 70), avro::kMostBlockBytes, buffer) == repeated(text, 70));
  }
}

TEST(Limits, AnAvroSchemaCannotStandForAMuchLongerOne) {
  const MemoryCap cap(64);
  const std::string name(100'000, 'n');
  const std::string reused =
      R"({"type":"record","name":"r","fields":[{"name":"a","type":{"type":"record","name":"q","fields":[{"type":"int","name":")" +
      name + R"("}]}})" + repeated(R"(,{"name":"b","type":"q"})", 1000) + "]}";
  const std::string spaced = R"({"type":"record","name":"r","namespace":")" + name +
                             R"(","fields":[{"name":"a","type":"int"})" +
                             repeated(R"(,{"name":"b","type":{"type":"fixed","name":"f","size":1}})", 1000) + "]}";
  for (const std::string& text : {reused, spaced})
    EXPECT_THAT([&] { avro::Schema{text}; }, fails_with(kCorrupt, "names written out"));
  EXPECT_THAT([] { avro::Schema{repeated(R"({"type":)", 100'000) + R"("int")" + repeated("}", 100'000)}; },
              fails_with(kCorrupt, "too deep"));
}

TEST(Limits, AnAvroSchemaHasAMillionTypes) {
  const MemoryCap cap(128);
  std::string type = R"({"type":"fixed","name":"t0","size":1})";
  for (int level = 1; level <= 20; ++level) {
    type = format_text(
        R"({{"type":"record","name":"t{}","fields":[{{"name":"a","type":{}}},{{"name":"b","type":"t{}"}}]}})", level,
        type, level - 1);
  }
  // A long text may stand for as much.
  EXPECT_THAT([&] { avro::Schema{type + std::string(4 << 20, ' ')}; }, fails_with(kCorrupt, "1000000 types"));
}

TEST(Limits, AnAvroHeaderIsNotReadWithoutEnd) {
  MemoryStore store;
  store.put("/f", "Obj\1\2\2k\x80\x80\x80\x42" + std::string(size_t{67} << 20, 'v'));
  const MemoryCap cap(256);
  EXPECT_THAT([&] { open_record_file(store.open("/f", std::nullopt), FileEncoding::kAvro); },
              fails_with(kCorrupt, "header takes more than"));
}

TEST(Limits, AvroItemsOfNoBytesAreCountedOverTheRow) {
  const MemoryCap cap(64);
  const avro::Schema schema(
      R"({"type":"record","name":"r","fields":[{"name":"a","type":{"type":"array","items":"null"}}]})");
  avro::RowDecoder rows(schema.root(), {avro::field_of("", schema.root()).type.children}, false);
  const auto read = [&](size_t runs) {
    const std::string bytes = repeated("\x80\x80\x08", runs) + '\0';  // of 65,536 each
    avro::Decoder in(bytes);
    rows.add_row(in);
  };
  read(1);
  read(1);
  EXPECT_THAT([&] { read(1000); }, fails_with(kCorrupt, "65536 items that take no bytes"));
}

TEST(Limits, ADecimalOfAFilesOwnSchemaHasAtMost38Digits) {
  for (const char* size : {R"("precision":2147483647)", R"("precision":39)", R"("precision":5,"scale":-2147483648)"}) {
    const avro::Schema schema(
        R"({"type":"record","name":"r","fields":[{"name":"a","type":{"type":"bytes","logicalType":"decimal",)"s + size +
        "}}]}");
    const Schema wanted{avro::field_of("", schema.root()).type.children};
    EXPECT_THAT([&] { avro::RowDecoder(schema.root(), wanted); }, fails_with(kUnsupported, "no column can be"));
  }
}

TEST(Limits, AVectorsStatedLengthTakesNoMemory) {
  const MemoryCap cap(64);
  MemoryStore store;
  store.put("/f", "PFA1");
  const auto file = store.open("/f", INT64_MAX);
  EXPECT_THAT([&] { puffin::read_deletion_vector(*file, 4, INT32_MAX); }, fails_with(kCorrupt, "/f"));
  EXPECT_THAT([&] { puffin::read_deletion_vector(*file, 4, int64_t{1} << 62); }, fails_with(kCorrupt, "more than"));
}

TEST(Limits, AVariantNestsAThousandDeep) {
  std::string bytes(1, '\0');
  const auto wrap = [&] { variant::end_array(bytes, 0, std::array{variant::Member{}}); };
  for (int level = 0; level < variant::kDeepestNesting; ++level) wrap();
  check_nesting(variant::Value(bytes));
  wrap();
  EXPECT_THAT([&] { check_nesting(variant::Value(bytes)); }, fails_with(kCorrupt, "nested too deeply"));
}

TEST(Limits, ParquetRowsNest255Deep) {
  const auto make_schema = [](int levels) {
    Field field{.name = "a", .type = {TypeKind::kInt32}};
    while (--levels > 0) field.type = {.kind = TypeKind::kStruct, .children = {field}};
    parquet::make_file_schema({{field}}, {});
  };
  make_schema(255);
  EXPECT_THAT([&] { make_schema(256); }, fails_with(kUnsupported, "nested too deeply"));
}

size_t columns_of(const std::string& content) {
  MemoryStore store;
  store.put("/f", content);
  const text::Settings settings;
  const text::TextFile file({.open = [&] { return store.open("/f", std::nullopt); }, .check_cancelled = [] {}},
                            settings, {}, 10);
  return file.whole().names.size();
}

TEST(Limits, ALoadedRowHasOnlySoManyValues) {
  const MemoryCap cap(128);
  const std::string wide = "1" + std::string(4'000'000, ',') + "2\n";
  EXPECT_THAT([&] { columns_of(wide); }, fails_with(kInvalid, "line 1 has more than 100000 values"));
  EXPECT_THAT([&] { columns_of("a,b\n1,2\n" + wide + "3,4\n"); },
              fails_with(kInvalid, "line 3 has more than 100000 values"));
  // Only a wrong guess at the delimiter finds too many here.
  EXPECT_EQ(columns_of("a\tb\n1\tx" + std::string(200'000, ',') + "\n2\ty\n"), 2);
  EXPECT_THAT([] { columns_of(R"([{"a":)" + std::string(100'000, '[')); }, fails_with(kInvalid, "more than 100 deep"));
}

}  // namespace
}  // namespace lakelet
