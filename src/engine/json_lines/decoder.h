#pragma once

#include <duckdb/common/types/column/column_data_collection.hpp>
#include <memory>
#include <span>
#include <vector>

#include "engine/json_lines/writing.h"

namespace lakelet::engine {

struct DecodedLines {
  // A column for each of the table's, and then for each a BOOLEAN that says whether the line had it.
  std::unique_ptr<duckdb::ColumnDataCollection> rows{};
  std::vector<size_t> given{};  // by column, how many lines had it
};

// The rows of the parts in which every line fits the schema, in order. The others get their refusal.
DecodedLines decode_lines(duckdb::ClientContext& context, const Schema& schema, std::span<JsonLines* const> parts);

}  // namespace lakelet::engine
