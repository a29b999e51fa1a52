#pragma once

#include "engine/access/guard.h"
#include "engine/dialect/statement.h"
#include "engine/outcome.h"
#include "engine/query_runner.h"

// The statements that a governed session may run. What is not listed here is refused, before anything is bound.
namespace lakelet::engine::access {

// As soon as it is recognised, and as soon as DuckDB has parsed it.
void admit(Guard& guard, const dialect::Statement& statement);
void admit_parsed(Guard& guard, const duckdb::SQLStatement& statement);
// Where it turns out not to be for the lake's tables.
void admit_to_duckdb(Guard& guard, const duckdb::SQLStatement& statement);
// CREATE and DROP of what DuckDB parses.
void admit_catalog_change(Guard& guard, QueryRunner& runner, const duckdb::SQLStatement& statement);
void admit_create_table(Guard& guard, Workspace& workspace, const TableName& name, const dialect::CreateTable& create,
                        bool is_explained);
void admit_create_view(Guard& guard, Workspace& workspace, const TableName& name, const dialect::CreateView& create);
// Of a view or a namespace, once it is certain that this statement made it.
void note_created(Workspace& workspace, const TableName& name);
void admit_rename(Guard& guard, const TableName& from, const TableName& to);
void admit_alter(Guard& guard, Workspace& workspace, const TableName& name, const dialect::AlterTable& alter);

}  // namespace lakelet::engine::access
