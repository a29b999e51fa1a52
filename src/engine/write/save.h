#pragma once

#include <duckdb/parser/statement/merge_into_statement.hpp>
#include <string_view>

#include "engine/outcome.h"
#include "engine/query_runner.h"
#include "lakelet/writing.h"

namespace lakelet::engine {

// The table that `text` spells, which need not exist.
TableName table_to_save(QueryRunner& runner, std::string_view text);

bool table_exists(Workspace& workspace, const TableName& name);

// Appends, overwrites or upserts the query's rows, by their columns' names, and creates the table if there is none.
Outcome save(QueryRunner& runner, const TableName& name, const dialect::Sql& query, const WriteOptions& options);

// The MERGE that upserts `rows`, which have `columns`, into a table without a key of its own.
duckdb::unique_ptr<duckdb::MergeIntoStatement> upsert_by_key(const TableMetadata& table, ast::Table target,
                                                             ast::Query rows,
                                                             const duckdb::vector<std::string>& columns,
                                                             const std::vector<std::string>& key);

}  // namespace lakelet::engine
