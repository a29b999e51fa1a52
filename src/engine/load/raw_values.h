#pragma once

#include <duckdb/common/types/data_chunk.hpp>

// DuckDB's decoders round the values of a few types. A load decodes those raw, as the types below or as
// zoned_nanoseconds_type(), at any depth, and converts them itself.
namespace lakelet::engine::load {

duckdb::LogicalType raw_int96_type();
duckdb::LogicalType raw_nanosecond_time_type();
// Of more than 38 digits.
duckdb::LogicalType raw_decimal_type(uint32_t scale);

// With times in microseconds, and those decimals as text.
duckdb::LogicalType plain_type(const duckdb::LogicalType& raw);

// Gives `rows` the columns of `raw` in their plain types. A column that would lose a digit has its times as text
// instead, so that each row's can be kept, rounded or refused.
void make_plain(duckdb::DataChunk& raw, duckdb::DataChunk& rows);

}  // namespace lakelet::engine::load
