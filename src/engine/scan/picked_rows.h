#pragma once

#include "engine/scan/column_file.h"

namespace lakelet::engine {

// As open_column_file() and then select_rows(), to keep `positions`. Where they are few and far between in a local
// Parquet file, it decodes their values alone, and not the pages around them.
std::unique_ptr<ColumnFile> open_rows_at(duckdb::ClientContext& context, ObjectStore& store, const DataFile& file,
                                         const TableMetadata& table, std::shared_ptr<const PositionSet> positions);

}  // namespace lakelet::engine
