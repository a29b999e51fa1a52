#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ingest/replication/source_table.h"

namespace lakelet::ingest::mysql {

// What a statement in the binary log means for the tables that are followed. Where it is in doubt, it is kRedefine.
struct Statement {
  enum class Kind : uint8_t {
    kOther,
    kBegin,
    kBeginXa,
    kEnd,
    kRollback,  // of logged rows, wholly or to a savepoint
    kTruncate,
    kAddColumns,  // at the end, and nothing else that changes rows
    kCreateIfAbsent,
    kRedefine,  // the tables may now hold anything
    kWrite,     // in place of its rows
  };

  struct AddedColumn {
    std::string name{};
    std::optional<std::string> value{};  // in existing rows
  };

  Kind kind = Kind::kOther;
  bool opens_transaction = false;   // or leaves it open, as CREATE TABLE ... SELECT and ROLLBACK TO do
  std::vector<TableName> tables{};  // an empty name stands for a whole database
  std::vector<AddedColumn> added{};
};

// `text` is UTF-8, and `database` the default one. Any text is accepted.
Statement classify(std::string_view text, std::string_view database);

}  // namespace lakelet::ingest::mysql
