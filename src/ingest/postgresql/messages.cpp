#include "ingest/postgresql/messages.h"

#include <charconv>

#include "ingest/replication/byte_reader.h"

namespace lakelet::ingest::postgresql {
namespace {

using Kind = Message::Kind;

constexpr uint64_t kMicrosTo2000 = 946'684'800'000'000;

void parse_row(ByteReader& in, std::vector<Cell>& cells) {
  for (uint64_t count = in.big_endian(2); count > 0; --count) {
    switch (in.byte()) {
      case 'n':
        cells.emplace_back();
        break;
      case 'u':
        cells.push_back({.state = Cell::State::kUnchanged});
        break;
      case 't':
        cells.push_back(Cell::of(in.take(in.big_endian(4))));
        break;
      default:
        ByteReader::damaged("a value is of no known kind");
    }
  }
}

void parse_change(ByteReader& in, Kind kind, Message& message) {
  message.kind = kind;
  message.relation = in.big_endian(4);
  message.before.clear();
  message.after.clear();
  uint8_t tag = in.byte();
  if (kind != Kind::kInsert && (tag == 'K' || tag == 'O')) {
    parse_row(in, message.before);
    if (kind == Kind::kDelete) return;
    tag = in.byte();
  }
  if (tag != 'N' || kind == Kind::kDelete) ByteReader::damaged("a change lacks its row");
  parse_row(in, message.after);
  if (message.before.empty()) return;
  if (message.before.size() != message.after.size()) ByteReader::damaged("an update's rows differ in length");
  for (size_t column = 0; column < message.after.size(); ++column) {
    if (message.after[column].state == Cell::State::kUnchanged && message.before[column].state == Cell::State::kText) {
      message.after[column] = message.before[column];
    }
  }
}

void parse_relation(ByteReader& in, Message& message) {
  message.kind = Kind::kRelation;
  message.relation = in.big_endian(4);
  in.take_until_zero();  // schema
  in.take_until_zero();  // name
  in.take(1);            // replica identity
  message.columns.clear();
  for (uint64_t count = in.big_endian(2); count > 0; --count) {
    RelationColumn& column = message.columns.emplace_back();
    column.is_identity = (in.byte() & 1) != 0;
    column.name = in.take_until_zero();
    column.type = in.big_endian(4);
    column.modifier = static_cast<int32_t>(in.big_endian(4));
  }
}

void parse_output(ByteReader& in, Message& message) {
  switch (in.byte()) {
    case 'B':
      message.kind = Kind::kBegin;
      message.lsn = static_cast<int64_t>(in.big_endian(8));
      message.commit_micros = static_cast<int64_t>(in.big_endian(8) + kMicrosTo2000);
      message.transaction = in.big_endian(4);
      return;
    case 'C':
      message.kind = Kind::kCommit;
      in.take(1 + 8);  // flags, and the start of the record
      message.lsn = static_cast<int64_t>(in.big_endian(8));
      return;
    case 'R':
      return parse_relation(in, message);
    case 'I':
      return parse_change(in, Kind::kInsert, message);
    case 'U':
      return parse_change(in, Kind::kUpdate, message);
    case 'D':
      return parse_change(in, Kind::kDelete, message);
    case 'T': {
      message.kind = Kind::kTruncate;
      message.truncated.clear();
      uint64_t count = in.big_endian(4);
      for (in.take(1); count > 0; --count) message.truncated.push_back(in.big_endian(4));
      return;
    }
    case 'Y':  // a type's name
    case 'O':  // a transaction's origin
    case 'M':  // an application's message
      message.kind = Kind::kOther;
      return;
    default:
      ByteReader::damaged("it is of no known kind");
  }
}

// COPY TO writes no octal or hexadecimal escapes.
char unescape(char letter) {
  const size_t index = std::string_view("bfnrtv").find(letter);
  return index == std::string_view::npos ? letter : "\b\f\n\r\t\v"[index];
}

}  // namespace

void parse_message(std::string_view bytes, Message& message) {
  ByteReader in(bytes);
  const uint8_t tag = in.byte();
  if (tag == 'k') {
    message.kind = Kind::kKeepalive;
    message.lsn = static_cast<int64_t>(in.big_endian(8));
    in.take(8);  // the server's clock
    message.wants_reply = in.byte() != 0;
  } else if (tag == 'w') {
    in.take(8 + 8 + 8);  // two positions and the clock
    parse_output(in, message);
  } else {
    ByteReader::damaged("it is neither data nor a keepalive");
  }
}

std::string status_update(int64_t received, int64_t flushed, int64_t now_micros) {
  std::string bytes = "r";
  for (const int64_t number : {received, flushed, flushed, now_micros - static_cast<int64_t>(kMicrosTo2000)}) {
    for (int shift = 56; shift >= 0; shift -= 8) bytes += static_cast<char>(number >> shift);
  }
  return bytes + '\0';
}

void parse_copy_line(char* line, size_t size, std::vector<Cell>& cells) {
  if (size == 0 || line[size - 1] != '\n') ByteReader::damaged("a copied row does not end");
  cells.clear();
  const std::string_view text(line, size - 1);
  for (size_t start = 0; start <= text.size();) {
    const std::string_view field = text.substr(start, text.find('\t', start) - start);
    size_t length = field.find('\\');
    if (length == std::string_view::npos) {
      cells.push_back(Cell::of(field));
    } else if (field == "\\N") {
      cells.emplace_back();
    } else {
      for (size_t at = length; at < field.size(); ++at) {
        line[start + length++] = field[at] == '\\' && at + 1 < field.size() ? unescape(field[++at]) : field[at];
      }
      cells.push_back(Cell::of(field.substr(0, length)));
    }
    start += field.size() + 1;
  }
}

int64_t parse_lsn(std::string_view text) {
  uint32_t high = 0;
  uint32_t low = 0;
  const char* end = text.data() + text.size();
  const char* slash = std::from_chars(text.data(), end, high, 16).ptr;
  if (slash == end || *slash != '/' || std::from_chars(slash + 1, end, low, 16).ptr != end) {
    ByteReader::damaged("a position is malformed");
  }
  return static_cast<int64_t>((uint64_t{high} << 32) | low);
}

std::string format_lsn(int64_t lsn) { return format_text("{:X}/{:X}", lsn >> 32, lsn & 0xFFFFFFFF); }

}  // namespace lakelet::ingest::postgresql
