#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ingest/source.h"

namespace lakelet::ingest {

struct TableName {
  std::string schema{};  // MySQL's database
  std::string name{};

  std::string text() const { return schema + "." + name; }
  bool operator==(const TableName&) const = default;
};

struct SourceColumn {
  std::string name{};
  Type type{};
  std::string definition{};  // if this changes, stored values may have changed with no trace in the log
  bool is_excluded = false;
  // Whether it is known what the rows from before it was added hold: this text, or NULL.
  bool has_known_start = false;
  std::optional<std::string> earlier_value{};
};

// A table as its database's catalog describes it at one moment.
struct SourceTable {
  virtual ~SourceTable() = default;

  // False if the text is no value of the column's type.
  virtual bool append(size_t column, std::string_view text, ColumnBuilder& values) const = 0;

  Shape shape() const;
  // What a copy stores beside its position, to tell later whether the log is enough to keep it equal.
  Position marks() const;
  // Whether the table is the one that left those marks, but for columns added since whose start is known.
  bool continues(const Position& marks) const;
  // Whether it starts with the columns of the shape that had this memo. Marks know nothing of those added since.
  bool extends(const std::string& memo) const;

  TableName name{};
  std::vector<SourceColumn> columns{};  // those of the log's rows, in their order
  std::vector<std::string> key{};
  std::string definition{};  // as a column's
  int64_t storage = 0;       // changes when the table is rewritten, where the log does not say so
  std::string obstacle{};    // why its changes cannot be followed, and what to do
};

using SourceTables = std::vector<std::shared_ptr<SourceTable>>;

// Whether SQL's cast reads a database's text of this type as append() does, so that it can be an earlier value.
bool is_cast_alike(const Type& type);

// Positive, and the same in every version of Lakelet.
int64_t fingerprint(std::string_view text, int64_t seed = 0);

}  // namespace lakelet::ingest
