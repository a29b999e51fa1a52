#pragma once

#include "engine/ast.h"
#include "engine/changes/changed_rows.h"

namespace lakelet::engine {

// The table's columns, `_change_type`, `_commit_version` and `_commit_timestamp`, in the order of the commits. With
// `is_net`, only what tells the end of the range from its start.
ast::Query feed_query(const ChangedRows& rows, bool is_net);

// The table's columns and a weight of 1 or -1, in any order, and with copied rows on both sides.
ast::Query weighted_query(const ChangedRows& rows, const std::string& weight_name);

// Whether it has no key, and its rows have ids by which updates can be told.
bool pairs_by_lineage(const TableMetadata& table);

}  // namespace lakelet::engine
