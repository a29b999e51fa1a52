#include "ingest/mysql/events.h"

#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <memory>

#include "ingest/replication/values.h"
#include "model/calendar.h"

namespace lakelet::ingest::mysql {
namespace {

constexpr size_t kHeaderBytes = 19;
constexpr size_t kSizeOffset = 9;
constexpr size_t kChecksumBytes = 4;
constexpr uint64_t kMostEventBytes = uint64_t{1} << 30;  // the limit of max_allowed_packet
constexpr uint64_t kMostColumns = 4096;

uint64_t packed_integer(ByteReader& in) {
  const uint8_t first = in.byte();
  if (first < 251) return first;
  if (first == 251 || first == 255) ByteReader::damaged("a length is malformed");
  return in.little_endian(first == 252 ? 2 : first == 253 ? 3 : 8);
}

uint64_t column_count(ByteReader& in) {
  const uint64_t count = packed_integer(in);
  if (count == 0 || count > kMostColumns) ByteReader::damaged("a count of columns is out of range");
  return count;
}

std::string_view short_name(ByteReader& in) {
  const std::string_view name = in.take(in.byte());
  in.take(1);
  return name;
}

// Each is a code and a value whose size follows from the code, so the first unknown one hides the rest.
void read_status_variables(ByteReader in, Query& query) {
  constexpr uint8_t kTooManyDatabases = 254;
  while (!in.at_end()) {
    switch (in.byte()) {
      case 16:  // explicit_defaults_for_timestamp
        in.take(1);
        break;
      case 7:  // lc_time_names
      case 8:  // the database's collation
        in.take(2);
        break;
      case 13:  // microseconds
        in.take(3);
        break;
      case 0:  // flags
      case 3:  // auto-increment
        in.take(4);
        break;
      case 1:  // the SQL mode
      case 9:  // the tables of an UPDATE
        in.take(8);
        break;
      case 4:
        query.collation = in.little_endian(2);
        in.take(2 + 2);  // the connection's and the server's
        break;
      case 11:  // the invoker's name and host
        in.take(in.byte());
        [[fallthrough]];
      case 5:  // the time zone
      case 6:  // the catalog
        in.take(in.byte());
        break;
      case 12:
        for (uint8_t count = in.byte(); count > 0 && count != kTooManyDatabases; --count) in.take_until_zero();
        break;
      case 17:  // the XID of atomic DDL
        query.has_changed_catalog = true;
        return;
      default:
        return;
    }
  }
}

LoggedColumn parse_column(FieldType type, ByteReader& metadata) {
  LoggedColumn column{.type = type};
  switch (type) {
    case FieldType::kFloat:
    case FieldType::kDouble:
    case FieldType::kTimestamp:
    case FieldType::kDatetime:
    case FieldType::kTime:
    case FieldType::kVector:
    case FieldType::kJson:
    case FieldType::kBlob:
    case FieldType::kGeometry:
      column.size = metadata.byte();
      break;
    case FieldType::kVarchar:
      column.size = metadata.little_endian(2);
      break;
    case FieldType::kBit:
      column.size = metadata.byte() == 0 ? 0 : 1;
      column.size += metadata.byte();
      break;
    case FieldType::kDecimal:
      column.size = metadata.byte();
      column.scale = metadata.byte();
      break;
    case FieldType::kString: {
      // Also for enums and sets. Two bits of the real type's byte hold, inverted, the top of the length.
      const uint8_t real = metadata.byte();
      column.type = static_cast<FieldType>(real | 0x30);
      column.size = metadata.byte() | (((real & 0x30U) ^ 0x30U) << 4);
      break;
    }
    default:
      break;
  }
  return column;
}

// Takes whole events off the front.
void handle_events(std::string& bytes, const std::function<void(const Event&)>& handle) {
  std::string_view rest = bytes;
  while (rest.size() >= kHeaderBytes) {
    const uint64_t size = ByteReader(rest.substr(kSizeOffset)).little_endian(4);
    if (size < kHeaderBytes || size > kMostEventBytes) ByteReader::damaged("an event's size is out of range");
    if (size > rest.size()) break;
    const Event event = parse_event(rest.substr(0, size), false);
    if (event.type == EventType::kTransactionPayload) ByteReader::damaged("a transaction holds another");
    handle(event);
    rest.remove_prefix(size);
  }
  bytes.erase(0, bytes.size() - rest.size());
}

}  // namespace

Event parse_event(std::string_view bytes, bool has_checksum) {
  ByteReader in(bytes);
  Event event;
  event.seconds = in.little_endian(4);
  event.type = static_cast<EventType>(in.byte());
  in.take(4);  // the server's id
  if (in.little_endian(4) != bytes.size()) ByteReader::damaged("an event is not of its stated size");
  event.end = in.little_endian(4);
  in.take(2);  // flags
  event.body = in.rest();
  if (!has_checksum || event.type == EventType::kFormatDescription) return event;
  event.body = in.take(event.body.size() - kChecksumBytes);
  if (in.little_endian(4) != crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size() - kChecksumBytes)) {
    ByteReader::damaged("an event's checksum is wrong");
  }
  return event;
}

bool announces_checksums(const Event& event) {
  ByteReader in(event.body);
  in.take(event.body.size() - kChecksumBytes - 1);
  return in.byte() == 1;
}

int64_t commit_micros(const Event& event) {
  // After the flags, the GTID and the logical clock. The top bit says that the first server's time follows.
  constexpr size_t kStart = 1 + 16 + 8 + 1 + 16;
  if (event.type == EventType::kTaggedGtid || event.body.size() < kStart + 7) return event.seconds * kMicrosPerSecond;
  return static_cast<int64_t>(ByteReader(event.body.substr(kStart)).little_endian(7) & ((uint64_t{1} << 55) - 1));
}

void unpack_transaction(const Event& event, const std::function<void(const Event&)>& handle) {
  constexpr uint64_t kCompressionField = 2;
  ByteReader in(event.body);
  bool is_compressed = true;
  while (const uint64_t field = packed_integer(in)) {
    ByteReader value(in.take(packed_integer(in)));
    if (field == kCompressionField) is_compressed = packed_integer(value) == 0;
  }
  std::string bytes(is_compressed ? "" : in.rest());
  handle_events(bytes, handle);
  const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(), &ZSTD_freeDCtx);
  ZSTD_inBuffer input{.src = in.rest().data(), .size = in.rest().size(), .pos = 0};
  std::string piece(ZSTD_DStreamOutSize(), '\0');
  for (bool has_more = is_compressed; has_more;) {
    ZSTD_outBuffer output{.dst = piece.data(), .size = piece.size(), .pos = 0};
    if (ZSTD_isError(ZSTD_decompressStream(context.get(), &output, &input)) != 0) {
      ByteReader::damaged("a transaction cannot be decompressed");
    }
    bytes.append(piece, 0, output.pos);
    handle_events(bytes, handle);
    has_more = input.pos < input.size || output.pos == output.size;
  }
  if (!bytes.empty()) ByteReader::damaged("a compressed transaction ends within an event");
}

Rotation parse_rotation(const Event& event) {
  ByteReader in(event.body);
  const uint64_t offset = in.little_endian(8);
  return {.file = in.rest(), .offset = offset};
}

Query parse_query(const Event& event) {
  ByteReader in(event.body);
  in.take(4 + 4);  // the thread, and the time taken
  const uint8_t database_bytes = in.byte();
  in.take(2);  // the error code
  const uint64_t variable_bytes = in.little_endian(2);
  if (event.type == EventType::kExecuteLoadQuery) in.take(4 + 4 + 4 + 1);  // where the file's name stands
  Query query;
  read_status_variables(ByteReader(in.take(variable_bytes)), query);
  query.database = in.take(database_bytes);
  in.take(1);
  query.text = in.rest();
  return query;
}

TableMap parse_table_map(const Event& event) {
  ByteReader in(event.body);
  TableMap map{.id = in.little_endian(6)};
  in.take(2);  // flags
  map.name.schema = short_name(in);
  map.name.name = short_name(in);
  map.columns = in.rest();
  return map;
}

std::vector<LoggedColumn> parse_columns(const TableMap& map) {
  ByteReader in(map.columns);
  const std::string_view types = in.take(column_count(in));
  ByteReader metadata(in.take(packed_integer(in)));
  std::vector<LoggedColumn> columns;
  for (const char type : types) columns.push_back(parse_column(static_cast<FieldType>(type), metadata));
  return columns;
}

bool holds_rows(EventType type) {
  return (type >= EventType::kWriteRowsV1 && type <= EventType::kDeleteRowsV1) ||
         (type >= EventType::kWriteRows && type <= EventType::kDeleteRows) || type == EventType::kPartialUpdateRows;
}

Rows parse_rows(const Event& event) {
  const EventType type = event.type;
  ByteReader in(event.body);
  Rows rows{.kind = Rows::Kind::kUpdate, .table_id = in.little_endian(6)};
  if (type == EventType::kWriteRows || type == EventType::kWriteRowsV1) rows.kind = Rows::Kind::kInsert;
  if (type == EventType::kDeleteRows || type == EventType::kDeleteRowsV1) rows.kind = Rows::Kind::kDelete;
  in.take(2);  // flags
  // The length of the extra data counts itself.
  if (type >= EventType::kWriteRows) in.take(in.little_endian(2) - 2);
  rows.column_count = column_count(in);
  rows.is_whole = type != EventType::kPartialUpdateRows;
  for (int image = 0; image < (rows.kind == Rows::Kind::kUpdate ? 2 : 1); ++image) {
    const std::string_view present = in.take((rows.column_count + 7) / 8);
    for (size_t column = 0; column < rows.column_count; ++column) rows.is_whole &= bit_at(present, column);
  }
  rows.images = in.rest();
  return rows;
}

int64_t position_of(std::string_view file, uint64_t offset) {
  const std::optional<uint64_t> number = parse_number<uint64_t>(file.substr(file.rfind('.') + 1));
  if (!number || (*number >> (63 - kOffsetBits)) != 0 || (offset >> kOffsetBits) != 0) {
    ByteReader::damaged("a file's number or offset is out of range");
  }
  return static_cast<int64_t>((*number << kOffsetBits) | offset);
}

}  // namespace lakelet::ingest::mysql
