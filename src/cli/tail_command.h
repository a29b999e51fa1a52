#pragma once

#include "cli/command.h"

namespace lakelet::cli {

Command tail_command();

}  // namespace lakelet::cli
