#include "ingest/mysql/packed_text.h"
#include "ingest/mysql/statements.h"
#include "ingest/mysql/types.h"
#include "ingest/postgresql/messages.h"
#include "ingest/postgresql/types.h"
#include "targets.h"

namespace lakelet::fuzz {
namespace {

using namespace ingest;

void read_as_each_type(const std::vector<Cell>& cells) {
  // bool, bytea, bigint, double, date, time, timestamptz, numeric and uuid
  for (const uint32_t oid : {16, 17, 20, 701, 1082, 1083, 1184, 1700, 2950}) {
    const Type single = postgresql::lake_type(oid, oid == 1700 ? (20 << 16) + 8 : -1);
    for (const Type& type : {single, postgresql::list_of(single)}) {
      for (const Cell& cell : cells) {
        ColumnBuilder column(type);
        postgresql::append_value(cell.text, type, column);
      }
    }
  }
}

// The columns' declarations up to a line end, parted by semicolons; then their description and a row, as logged.
void read_row(std::string_view bytes) {
  const size_t line_end = bytes.find('\n');
  if (line_end == std::string_view::npos) return;
  std::vector<mysql::ColumnType> types;
  for (const auto declared : std::views::split(bytes.substr(0, line_end), ';')) {
    const std::optional<mysql::ColumnType> type = mysql::parse_column_type({declared.begin(), declared.end()});
    if (!type) return;
    types.push_back(*type);
  }
  ByteReader in(bytes.substr(line_end + 1));
  const std::vector<mysql::LoggedColumn> logged = mysql::parse_columns({.columns = in.take(uint8_t(in.take(1)[0]))});
  if (!std::ranges::equal(logged, types, {}, &mysql::LoggedColumn::type, &mysql::ColumnType::logged)) return;
  mysql::Image image;
  read_image(in, logged, types, image);
  for (size_t i = 0; i < image.cells.size(); ++i) {
    ColumnBuilder column(types[i].lake);
    mysql::append_value(image.cells[i].text, types[i].lake, column);
  }
}

void read_event(const mysql::Event& event) {
  using enum mysql::EventType;
  if (holds_rows(event.type)) parse_rows(event);
  if (event.type == kTableMap) parse_columns(parse_table_map(event));
  if (event.type == kRotate) parse_rotation(event);
  if (event.type == kGtid) commit_micros(event);
  if (event.type == kFormatDescription) announces_checksums(event);
  if (event.type == kQuery) {
    const mysql::Query query = parse_query(event);
    mysql::classify(query.text, query.database);
  }
}

}  // namespace

// A line of COPY starts with "c".
void pgoutput_message(std::string_view bytes) {
  postgresql::Message message;
  std::string line(bytes);
  if (line.starts_with('c')) {
    postgresql::parse_copy_line(&line[1], line.size() - 1, message.after);
  } else {
    parse_message(bytes, message);
  }
  read_as_each_type(message.after);
}

// A row starts with "r", and text with "t" and its character set's name on a line.
void binlog_event(std::string_view bytes) {
  if (bytes.starts_with('t')) {
    mysql::CharacterSet characters(bytes.substr(1, bytes.find('\n') - 1), [](std::string_view) { return "?"; });
    std::string buffer;
    return static_cast<void>(characters.to_utf8(bytes.substr(bytes.find('\n') + 1), buffer));
  }
  if (bytes.starts_with('r')) return read_row(bytes.substr(1));
  const mysql::Event event = mysql::parse_event(bytes, false);
  if (event.type == mysql::EventType::kTransactionPayload) return unpack_transaction(event, read_event);
  read_event(event);
}

}  // namespace lakelet::fuzz
