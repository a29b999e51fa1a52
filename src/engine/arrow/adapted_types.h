#pragma once

#include <functional>
#include <string>

struct ArrowArrayStream;

namespace lakelet::engine {

// Whether a column's timestamps without a zone stay in nanoseconds. If it is empty, all do.
using KeepsNanoseconds = std::function<bool(const std::string& column)>;

// Wraps a stream that has types which DuckDB refuses or rounds. Half floats and 256-bit decimals become the types that
// DuckDB has, and nanoseconds become microseconds, or fail the stream if digits would be lost. No other column is
// copied.
void adapt_types(ArrowArrayStream& stream, const KeepsNanoseconds& keeps_nanoseconds);

}  // namespace lakelet::engine
