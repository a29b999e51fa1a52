#pragma once

#include <duckdb/main/client_context.hpp>
#include <span>

#include "model/file_slice.h"

namespace lakelet::engine {

// Frees the footers and pages that DuckDB keeps of files that are leaving their table. It would otherwise keep them
// until the memory limit is reached. They can still be read.
void forget_files(duckdb::ClientContext& context, std::span<const FileSlice> removed, std::span<const FileSlice> added);

}  // namespace lakelet::engine
