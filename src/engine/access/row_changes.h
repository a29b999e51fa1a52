#pragma once

#include "engine/access/guard.h"
#include "engine/dialect/statement.h"
#include "engine/write/change_query.h"

// What a governed session may do to a table's rows.
namespace lakelet::engine::access {

// Before the statement is planned.
void admit_write(Guard& guard, const TableName& name, const duckdb::SQLStatement& statement,
                 const dialect::Passthrough& forms);

// Once it is known what it assigns. It also makes the change fit for a user who sees only part of the table. `schema`
// is the table's after the statement.
void admit_change(Guard& guard, Workspace& workspace, const TableName& name, const Schema& schema, ChangeQuery& change);

}  // namespace lakelet::engine::access
