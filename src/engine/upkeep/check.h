#pragma once

#include "engine/commands/procedures/procedures.h"

namespace lakelet::engine::procedures {

// Reads all of the table's newest version, and changes nothing. A row tells of each finding: the problem, its file if
// there is just one, a detail, how to repair it, and a statement for that if there is one.
Rows check_table(const Invocation& call);

}  // namespace lakelet::engine::procedures
