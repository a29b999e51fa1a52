#pragma once

#include "engine/dialect/cursor.h"
#include "engine/dialect/statement.h"

namespace lakelet::dialect {

// Each takes a whole statement, from its first word.
CreateTable take_create_table(Cursor& cursor);
CreateView take_create_view(Cursor& cursor);
CreateTable take_create_materialized_view(Cursor& cursor);
Call take_refresh(Cursor& cursor);

}  // namespace lakelet::dialect
