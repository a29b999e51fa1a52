#pragma once

#include <duckdb/common/arrow/arrow.hpp>
#include <duckdb/common/arrow/arrow_wrapper.hpp>
#include <duckdb/common/types/vector.hpp>

namespace lakelet::engine {

// Texts with 32-bit offsets, and 128-bit decimals that DuckDB holds in fewer bits, for which its own converter makes a
// call for each value. `out` is flat, and has its validity already. Texts point into `array`, so `out` keeps `owner`.
// False for any other layout.
bool read_common_layout(const ArrowSchema& schema, const ArrowArray& array,
                        const duckdb::shared_ptr<duckdb::ArrowArrayWrapper>& owner, duckdb::Vector& out);

[[noreturn]] void refuse_long_number(const ArrowSchema& schema, const duckdb::LogicalType& type);

}  // namespace lakelet::engine
