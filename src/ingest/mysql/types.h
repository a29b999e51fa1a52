#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ingest/mysql/character_set.h"
#include "ingest/mysql/events.h"
#include "ingest/replication/values.h"

namespace lakelet::ingest::mysql {

// What the catalog adds to the log's own description of a column.
struct ColumnType {
  FieldType logged{};
  Type lake{};
  bool is_unsigned = false;
  size_t padded_bytes = 0;            // the log drops the zeros at the end of a BINARY
  std::vector<std::string> labels{};  // of an enum or a set
  std::shared_ptr<CharacterSet> character_set{};
};

// From COLUMN_TYPE of information_schema, such as "decimal(10,2) unsigned". nullopt for a type that is not known.
std::optional<ColumnType> parse_column_type(std::string_view declared);

// The expression by which a copy selects the column, so that it prints as read_image() gives it, with every digit.
std::string select_expression(const std::string& column, const ColumnType& type);

// False if the text is no value of the type. A date that the calendar lacks, such as 0000-00-00, is NULL.
bool append_value(std::string_view text, const Type& type, ColumnBuilder& column);

// One row of a rows event.
struct Image {
  std::vector<Cell> cells{};  // valid while the event and this image are
  std::vector<std::string> buffers{};
};
// `logged` is no longer than `types`, and agrees with it.
void read_image(ByteReader& in, const std::vector<LoggedColumn>& logged, const std::vector<ColumnType>& types,
                Image& image);

}  // namespace lakelet::ingest::mysql
