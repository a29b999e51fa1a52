#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <functional>

#include "ingest/mysql/packed_text.h"
#include "ingest/mysql/statements.h"
#include "ingest/mysql/types.h"
#include "ingest/postgresql/messages.h"
#include "ingest/postgresql/types.h"
#include "model/text.h"
#include "support/fails_with.h"

namespace lakelet::ingest {
namespace {

using namespace std::string_literals;

// Every cut and every changed byte must give a result or kCorrupt, and the shortest cuts the latter.
void expect_bounded(const std::string& bytes, const std::function<void(std::string)>& parse) {
  size_t refusals = 0;
  const auto attempt = [&](std::string damaged) {
    try {
      parse(std::move(damaged));
    } catch (const Error& error) {
      EXPECT_EQ(error.kind(), ErrorKind::kCorrupt) << error.what();
      ++refusals;
    }
  };
  for (size_t at = 0; at < bytes.size(); ++at) {
    attempt(bytes.substr(0, at));
    for (int value = 0; value < 256; ++value) attempt(std::string(bytes).replace(at, 1, 1, static_cast<char>(value)));
  }
  EXPECT_GT(refusals, 0);
}

TEST(Pgoutput, AnUnchangedKeyComesFromTheOldRow) {
  const std::string bytes = "w" + std::string(24, '\0') + "U\0\0\0\7K\0\2t\0\0\0\1knN\0\2uu"s;
  postgresql::Message message;
  parse_message(bytes, message);
  EXPECT_EQ(message.relation, 7);
  EXPECT_THAT(message.after, testing::ElementsAre(Cell::of("k"), Cell{.state = Cell::State::kUnchanged}));
  expect_bounded(bytes, [&](const std::string& damaged) { parse_message(damaged, message); });
}

TEST(Pgoutput, CopiedArraysAreBounded) {
  const Type type = postgresql::list_of(postgresql::list_of({.kind = TypeKind::kTimestamp}));
  const auto parse = [&](std::string line) {
    std::vector<Cell> cells;
    postgresql::parse_copy_line(line.data(), line.size(), cells);
    ColumnBuilder column(type);
    return postgresql::append_value(cells.back().text, type, column);
  };
  const std::string line = "a\\tb\t\\N\t[1:1][1:2]={{\"0044-03-15 01:02:03 BC\",NULL}}\n";
  EXPECT_TRUE(parse(line));
  EXPECT_FALSE(parse("{{{infinity}}}\n"));
  expect_bounded(line, parse);
}

TEST(Binlog, RowsAreBounded) {
  std::vector<mysql::ColumnType> types;
  for (const char* declared : {"decimal(4,2)", "time(2)", "enum('a','b')", "varchar(3)", "json"}) {
    types.push_back(*mysql::parse_column_type(declared));
  }
  const std::string columns = "\5\xf6\x13\xfe\x0f\xf5\x08\4\2\2\xf7\1\3\0\1"s;
  const std::string row = "\0\x7e\xcd\x7f\xff\xff\xff\2\2hi\x0d\0\1\0\x0c\0\x0b\0\1\0\5\7\0k"s;
  const auto parse = [&](const std::string& bytes) {
    std::vector<mysql::LoggedColumn> logged = mysql::parse_columns({.columns = bytes});
    logged.resize(std::min(logged.size(), types.size()));
    ByteReader in(bytes);
    in.take(columns.size());
    mysql::Image image;
    read_image(in, logged, types, image);
    std::vector<std::string> texts;
    for (const Cell& cell : image.cells) texts.emplace_back(cell.text);
    return texts;
  };
  EXPECT_THAT(parse(columns + row), testing::ElementsAre("-1.50", "-00:00:00.01", "b", "hi", R"({"k": 7})"));
  expect_bounded(columns + row, parse);
}

TEST(Binlog, ADocumentThatContainsItselfIsRefused) {
  std::string text;
  EXPECT_THROW(mysql::print_json("\2\1\0\7\0\2\0\0"s, text), Error);
}

// A small array whose items all lie at one place.
std::string array_of(const std::string& item, char count) {
  const size_t start = 4 + (3 * count);
  const size_t size = start + item.size();
  std::string bytes{count, 0, static_cast<char>(size), static_cast<char>(size >> 8)};
  for (char i = 0; i < count; ++i) bytes += {2, static_cast<char>(start), 0};
  return bytes + item;
}

TEST(Binlog, ADocumentHasOnlySoManyLevelsAndSoMuchText) {
  const auto print = [](int levels, char count) {
    std::string bytes = array_of("", 0);
    while (levels-- > 0) bytes = array_of(bytes, count);
    std::string text;
    mysql::print_json('\2' + bytes, text);
  };
  print(150, 1);
  EXPECT_THAT([&] { print(151, 1); }, fails_with(ErrorKind::kCorrupt, "nests too deeply"));
  EXPECT_THAT([&] { print(100, 2); }, fails_with(ErrorKind::kCorrupt, "much longer text"));
}

TEST(Binlog, CountsAndSizesHaveLimits) {
  EXPECT_THAT([] { mysql::parse_columns({.columns = "\xfc\1\x10" + std::string(5000, '\3')}); },
              fails_with(ErrorKind::kCorrupt, "count of columns"));
  const std::string body = "\2\3\xfc\xff\0\0"s + std::string(9, '\0') + "\1\0\0\x40"s + std::string(6, '\0');
  EXPECT_THAT([&] { mysql::unpack_transaction({.body = body}, [](const mysql::Event&) {}); },
              fails_with(ErrorKind::kCorrupt, "size is out of range"));
}

TEST(Binlog, EventsAreBounded) {
  const std::string query =
      "\0\0\0\0\2\1\0\0\0\x2e\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\1\0\0\7\0\4\x08\0\0\0\0\0d\0BEGIN"s;
  const mysql::Query parsed = parse_query(mysql::parse_event(query, false));
  EXPECT_EQ(parsed.text, "BEGIN");
  EXPECT_EQ(parsed.collation, 8);
  EXPECT_THROW(mysql::parse_event(query, true), Error);
  expect_bounded("\2\3\xfc\xff\0\0"s + query, [](const std::string& body) {
    mysql::unpack_transaction({.body = body}, [](const mysql::Event& event) {
      if (holds_rows(event.type)) parse_rows(event);
      if (event.type == mysql::EventType::kTableMap) parse_columns(parse_table_map(event));
      const mysql::Query inner = parse_query(event);
      mysql::classify(inner.text, inner.database);
    });
  });
}

TEST(Binlog, StatementsNameTheTablesThatTheyChange) {
  using Kind = mysql::Statement::Kind;
  const std::vector<std::tuple<std::string, Kind, std::string>> cases = {
      {"/* a */ truncate -- b\n `o`.`a``b`", Kind::kTruncate, "o.a`b"},
      {"ALTER TABLE t ADD a INT, ADD COLUMN b DECIMAL(3,1) NOT NULL DEFAULT -1.5", Kind::kAddColumns, "d.t a b=-1.5"},
      {"ALTER TABLE t ADD a INT NOT NULL", Kind::kRedefine, "d.t a"},
      {"ALTER TABLE t ADD a INT DEFAULT (rand())", Kind::kRedefine, "d.t"},
      {"ALTER TABLE t ADD a INT /*!50000 FIRST*/", Kind::kRedefine, "d.t"},
      {"ALTER TABLE t ADD KEY (a, b), DROP FOREIGN KEY f, COMMENT 'it\\'s, DROP a'", Kind::kOther, "d.t"},
      {"ALTER TABLE t RENAME TO o.u", Kind::kRedefine, "d.t o.u"},
      {"ALTER TABLE t EXCHANGE PARTITION p WITH TABLE u", Kind::kRedefine, "d.t d.u"},
      {"DROP TABLE IF EXISTS `t`,`u` /* generated by server */", Kind::kRedefine, "d.t d.u"},
      {"DROP DATABASE o", Kind::kRedefine, "o."},
      {"DROP INDEX i ON t", Kind::kOther, ""},
      {"REPLACE INTO sums SELECT 1 FROM t", Kind::kWrite, "d.sums"},
      {"ALTER TABLE `", Kind::kOther, "d."},
  };
  for (const auto& [text, kind, names] : cases) {
    const mysql::Statement statement = mysql::classify(text, "d");
    std::vector<std::string> found;
    for (const TableName& table : statement.tables) found.push_back(table.text());
    for (const auto& column : statement.added) found.push_back(column.name + (column.value ? "=" + *column.value : ""));
    EXPECT_EQ(statement.kind, kind) << text;
    EXPECT_EQ(join(found, " "), names) << text;
  }
}

TEST(Binlog, DeclaredSizesAreChecked) {
  for (const char* declared : {"binary(2000000000)", "binary(-1)", "decimal(2,3)", "decimal(0,0)"})
    EXPECT_FALSE(mysql::parse_column_type(declared)) << declared;
  EXPECT_EQ(mysql::parse_column_type("binary(255)")->padded_bytes, 255);
}

}  // namespace
}  // namespace lakelet::ingest
