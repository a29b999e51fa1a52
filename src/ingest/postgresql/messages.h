#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "ingest/replication/values.h"

// The messages of streaming replication, of version 1 of pgoutput's protocol, and of COPY's text format. Damage throws
// kCorrupt.
namespace lakelet::ingest::postgresql {

struct RelationColumn {
  std::string name{};
  uint32_t type = 0;
  int32_t modifier = 0;
  bool is_identity = false;  // old rows carry it
};

// Its cells point into the bytes that it was parsed from.
struct Message {
  enum class Kind : uint8_t { kKeepalive, kBegin, kCommit, kRelation, kInsert, kUpdate, kDelete, kTruncate, kOther };

  Kind kind = Kind::kOther;
  // For kKeepalive, how far the server has sent; for kBegin, where the commit's record starts; for kCommit, its end.
  int64_t lsn = 0;
  bool wants_reply = false;
  int64_t commit_micros = 0;  // from 1970
  uint32_t transaction = 0;
  uint32_t relation = 0;
  std::vector<RelationColumn> columns{};
  std::vector<Cell> before{};  // empty if an update kept the identity
  std::vector<Cell> after{};
  std::vector<uint32_t> truncated{};
};

// Sets the fields that its kind has. `message` is reused for its memory.
void parse_message(std::string_view bytes, Message& message);

// The server may discard its log up to `flushed`.
std::string status_update(int64_t received, int64_t flushed, int64_t now_micros);

// The cells point into `line`, whose escapes are undone in place.
void parse_copy_line(char* line, size_t size, std::vector<Cell>& cells);

// As in "16/B374D848".
int64_t parse_lsn(std::string_view text);
std::string format_lsn(int64_t lsn);

}  // namespace lakelet::ingest::postgresql
