#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "codec/parquet/encoder.h"
#include "codec/parquet/sparse/reader.h"
#include "codec/parquet_fields.h"
#include "model/column_builder.h"
#include "support/memory_store.h"

namespace lakelet::parquet::sparse {
namespace {

Schema action_schema() {
  const Field map = field(5, "map", TypeKind::kMap,
                          {required(field(6, "key", TypeKind::kString)), field(7, "value", TypeKind::kString)});
  return {{field(
      1, "action", TypeKind::kStruct,
      {field(2, "text", TypeKind::kString), field(3, "number", TypeKind::kInt64), field(4, "flag", TypeKind::kBoolean),
       map, field(8, "list", TypeKind::kList, {field(9, "element", TypeKind::kInt32)})})}};
}

// Rows come in stretches of equal ones, of lengths from 1 to 300.
void append_row(ColumnBuilder& action, int64_t row) {
  const int64_t seed = row / 300 % 2 == 0 ? row : row / (row / 600 % 2 == 0 ? 300 : 20);
  if (seed % 11 == 0) return action.append_null();
  if (seed % 5 != 0) action.child("text").append_string(std::string(seed % 90, 'x') + std::to_string(seed));
  if (seed % 7 != 0) action.child("number").append_int(-seed * 1'000'000'007);
  if (seed % 13 != 0) action.child("flag").append_bool(seed % 3 == 0);
  ColumnBuilder& map = action.child("map");
  for (int64_t entry = 1; entry < seed % 4; ++entry) {
    map.child(0).append_string("k" + std::to_string(entry));
    seed % 9 == 0 ? map.child(1).append_null() : map.child(1).append_string(std::to_string(seed % 50));
  }
  if (seed % 4 != 0) map.end_list();
  for (int64_t entry = 0; entry < seed % 3; ++entry) action.child("list").child(0).append_int(entry - seed);
  action.child("list").end_list();
  action.end_struct();
}

std::string spell(const Type& type, const ColumnView& column, size_t row) {
  if (!column.is_valid(row)) return "NULL";
  if (type.kind == TypeKind::kString) return std::string(column.value<StringRef>(row).view());
  if (type.kind == TypeKind::kBoolean) return std::to_string(column.value<uint8_t>(row));
  if (!type.is_nested()) return std::to_string(std::get<int64_t>(scalar_at(column, type, row)));
  const ListEntry rows = type.kind == TypeKind::kStruct ? ListEntry{row, 1} : column.value<ListEntry>(row);
  std::string text = "(";
  for (size_t at = rows.offset; at < rows.offset + rows.length; ++at) {
    for (size_t i = 0; i < type.children.size(); ++i)
      text += spell(type.children[i].type, column.children[i], at) + ",";
  }
  return text + ")";
}

class SparseReader : public testing::Test {
 protected:
  void write(const std::vector<int64_t>& groups, Compression compression = Compression::kSnappy) {
    written_.clear();
    const auto file_schema = make_file_schema(schema_, {.compression = compression});
    RowGroupEncoder encoder(file_schema);
    store_.remove(std::vector<std::string>{"/file"});
    FileWriter file(file_schema, store_, "/file");
    for (const int64_t rows : groups) {
      BatchBuilder builder(schema_);
      for (int64_t row = 0; row < rows; ++row) {
        append_row(builder.column(0), std::ssize(written_) + row);
        builder.end_row();
      }
      const RowBatch batch = builder.batch();
      for (size_t row = 0; row < batch.rows; ++row)
        written_.push_back(spell(schema_.fields[0].type, batch.columns[0], row));
      encoder.append(batch);
      file.append(encoder.finish());
    }
    file.finish();
  }

  std::vector<std::string> read(const Schema& wanted, const std::vector<RowRange>& ranges) {
    std::vector<std::string> rows;
    batch_rows_ = 0;
    Reader(store_.open("/file", std::nullopt))
        .read(wanted, ranges, [&](const RowBatch& batch, std::span<const int64_t> repeats) {
          batch_rows_ += batch.rows;
          for (size_t row = 0; row < batch.rows; ++row)
            rows.insert(rows.end(), repeats[row], spell(wanted.fields[0].type, batch.columns[0], row));
        });
    return rows;
  }

  void expect_written(const std::vector<RowRange>& ranges) {
    std::vector<std::string> expected;
    for (const auto [first, count] : ranges)
      expected.insert(expected.end(), written_.begin() + first, written_.begin() + first + count);
    EXPECT_EQ(read(schema_, ranges), expected);
  }

  MemoryStore store_;
  Schema schema_ = action_schema();
  std::vector<std::string> written_;
  size_t batch_rows_ = 0;
};

TEST_F(SparseReader, ReadsAllRowsInEachCodec) {
  for (const Compression codec : {Compression::kNone, Compression::kSnappy, Compression::kZstd, Compression::kGzip}) {
    write({2500, 1, 700}, codec);
    expect_written({{0, 3201}});
  }
}

TEST_F(SparseReader, SkipsRowsPagesAndGroups) {
  write({45'000, 10, 3000});
  expect_written({});
  expect_written({{48'009, 1}});
  expect_written({{1, 1}, {2, 3}, {350, 100}, {44'990, 25}, {47'000, 1}});
  std::vector<RowRange> scattered;
  for (int64_t first = 0; first < 48'000; first += 97) scattered.push_back({first, 1 + (first % 5)});
  expect_written(scattered);
}

TEST_F(SparseReader, GivesEqualRowsOnce) {
  write({600});
  const Schema number{{field(1, "action", TypeKind::kStruct, {field(3, "number", TypeKind::kInt64)})}};
  EXPECT_EQ(read({{field(1, "absent", TypeKind::kString)}}, {{0, 600}}), std::vector<std::string>(600, "NULL"));
  EXPECT_EQ(batch_rows_, 1);

  BatchBuilder builder(schema_ = number);
  for (int row = 0; row < 5000; ++row) builder.end_row();
  const auto file_schema = make_file_schema(schema_, {});
  RowGroupEncoder encoder(file_schema);
  encoder.append(builder.batch());
  FileWriter file(file_schema, store_, "/nulls");
  file.append(encoder.finish());
  file.finish();
  store_.put("/file", store_.get("/nulls").value());
  EXPECT_EQ(read(number, {{0, 5000}}), std::vector<std::string>(5000, "NULL"));
  EXPECT_EQ(batch_rows_, 1);
}

TEST_F(SparseReader, RefusesWhatItWouldHaveToConvertOrGuess) {
  write({10});
  const auto read_child = [&](const std::string& name, TypeKind kind) {
    read({{field(1, "action", TypeKind::kStruct, {field(2, name, kind)})}}, {{0, 10}});
  };
  expect_error(ErrorKind::kUnsupported, "type", [&] { read_child("number", TypeKind::kInt32); });
  expect_error(ErrorKind::kUnsupported, "type", [&] { read_child("list", TypeKind::kString); });
  expect_error(ErrorKind::kUnsupported, "name", [&] { read_child("Text", TypeKind::kString); });
}

TEST_F(SparseReader, AnyChangedByteGivesRowsOrAnErrorOfDamage) {
  write({12, 8}, Compression::kNone);
  const std::string sound = store_.get("/file").value();
  int refusals = 0;
  for (size_t at = 0; at < sound.size(); ++at) {
    for (const int flipped : {0x01, 0x14, 0xff}) {
      std::string bytes = sound;
      bytes[at] = static_cast<char>(bytes[at] ^ flipped);
      store_.put("/file", bytes);
      try {
        EXPECT_EQ(read(schema_, {{1, 6}, {9, 11}}).size(), 17);
      } catch (const Error& error) {
        ++refusals;
        EXPECT_TRUE(error.kind() == ErrorKind::kCorrupt || error.kind() == ErrorKind::kUnsupported) << error.what();
      }
    }
  }
  EXPECT_GT(refusals, 100);
}

// A zero ends a Thrift struct.
TEST_F(SparseReader, AFooterThatEndsEarlyIsNotThatOfAnEmptyFile) {
  write({12, 8}, Compression::kNone);
  const std::string sound = store_.get("/file").value();
  for (size_t at = 0; at < sound.size(); ++at) {
    std::string bytes = sound;
    bytes[at] = '\0';
    store_.put("/file", bytes);
    try {
      EXPECT_EQ(Reader(store_.open("/file", std::nullopt)).rows(), 20) << at;
    } catch (const Error& error) {
      EXPECT_TRUE(error.kind() == ErrorKind::kCorrupt || error.kind() == ErrorKind::kUnsupported) << error.what();
    }
  }
}

}  // namespace
}  // namespace lakelet::parquet::sparse
