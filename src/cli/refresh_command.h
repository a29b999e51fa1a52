#pragma once

#include "cli/command.h"

namespace lakelet::cli {

Command refresh_command();

}  // namespace lakelet::cli
