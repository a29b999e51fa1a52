#pragma once

#include "cli/command.h"

namespace lakelet::cli {

Command load_command();

}  // namespace lakelet::cli
