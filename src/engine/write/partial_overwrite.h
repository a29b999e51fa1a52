#pragma once

#include "engine/write/row_statements.h"

namespace lakelet::engine {

// Whether an overwrite replaces only the partitions that it writes.
bool overwrites_by_partition(QueryRunner& runner, const TableMetadata& table);

// Runs an INSERT that has PARTITION or REPLACE WHERE, or that overwrites only the partitions which it writes. nullopt
// for any other, which is left as it is.
std::optional<Outcome> insert_into_part(QueryRunner& runner, const TableName& name, duckdb::InsertStatement& insert,
                                        const dialect::Passthrough& forms, const std::optional<Explain>& explain);

}  // namespace lakelet::engine
