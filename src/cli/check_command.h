#pragma once

#include "cli/command.h"

namespace lakelet::cli {

Command check_command();

}  // namespace lakelet::cli
