#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "ingest/replication/byte_reader.h"
#include "ingest/replication/source_table.h"

// The events of version 4 of the binary log, as MySQL 5.7 and later write them. Damage throws kCorrupt.
namespace lakelet::ingest::mysql {

enum class EventType : uint8_t {
  kUnknown = 0,
  kQuery = 2,
  kRotate = 4,
  kFormatDescription = 15,
  kXid = 16,
  kExecuteLoadQuery = 18,
  kTableMap = 19,
  kWriteRowsV1 = 23,
  kUpdateRowsV1 = 24,
  kDeleteRowsV1 = 25,
  kIncident = 26,
  kHeartbeat = 27,
  kWriteRows = 30,
  kUpdateRows = 31,
  kDeleteRows = 32,
  kGtid = 33,
  kAnonymousGtid = 34,
  kXaPrepare = 38,
  kPartialUpdateRows = 39,
  kTransactionPayload = 40,
  kHeartbeatV2 = 41,
  kTaggedGtid = 42,
};

struct Event {
  EventType type{};
  uint32_t seconds = 0;  // from 1970
  uint32_t end = 0;      // the low bits of its end's offset in the file, or 0 if it has no place there
  std::string_view body{};
};

Event parse_event(std::string_view bytes, bool has_checksum);
// Whether the events after this format description end in a checksum.
bool announces_checksums(const Event& event);
// Of a GTID event, in microseconds from 1970.
int64_t commit_micros(const Event& event);
// Gives the events of a compressed transaction in turn, holding one at a time.
void unpack_transaction(const Event& event, const std::function<void(const Event&)>& handle);

struct Rotation {
  std::string_view file{};
  uint64_t offset = 0;
};
Rotation parse_rotation(const Event& event);

struct Query {
  std::string_view database{};
  std::string_view text{};
  uint16_t collation = 0;  // the client's, or 0
  bool has_changed_catalog = false;
};
Query parse_query(const Event& event);

enum class FieldType : uint8_t {
  kOldDecimal = 0,
  kTiny = 1,
  kShort = 2,
  kLong = 3,
  kFloat = 4,
  kDouble = 5,
  kOldTimestamp = 7,
  kLongLong = 8,
  kInt24 = 9,
  kDate = 10,
  kOldTime = 11,
  kOldDatetime = 12,
  kYear = 13,
  kVarchar = 15,
  kBit = 16,
  kTimestamp = 17,
  kDatetime = 18,
  kTime = 19,
  kVector = 242,
  kJson = 245,
  kDecimal = 246,
  kEnum = 247,
  kSet = 248,
  kBlob = 252,
  kString = 254,
  kGeometry = 255,
};

struct LoggedColumn {
  FieldType type{};
  // A decimal's digits, a time's fractional digits, a string's most bytes, the bytes of a blob's length, or the bytes
  // of an enum, a set or bits.
  uint32_t size = 0;
  uint32_t scale = 0;
};

struct TableMap {
  uint64_t id = 0;
  TableName name{};
  std::string_view columns{};  // for parse_columns()
};
TableMap parse_table_map(const Event& event);
std::vector<LoggedColumn> parse_columns(const TableMap& map);

struct Rows {
  enum class Kind : uint8_t { kInsert, kUpdate, kDelete };

  Kind kind{};
  uint64_t table_id = 0;
  uint64_t column_count = 0;
  bool is_whole = true;       // every image has every column, in full
  std::string_view images{};  // for an update, each old one and then its new one
};
bool holds_rows(EventType type);
Rows parse_rows(const Event& event);

inline bool bit_at(std::string_view bits, size_t index) { return ((bits[index / 8] >> (index % 8)) & 1) != 0; }

// A place in the log as one rising number: the file's, as in "binlog.000042", and then the offset.
inline constexpr int kOffsetBits = 40;
int64_t position_of(std::string_view file, uint64_t offset);
inline int64_t file_of(int64_t position) { return position >> kOffsetBits; }
inline int64_t offset_of(int64_t position) { return position & ((int64_t{1} << kOffsetBits) - 1); }

}  // namespace lakelet::ingest::mysql
