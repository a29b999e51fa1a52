#pragma once

#include "cli/command.h"

namespace lakelet::cli {

// Its `run` replaces the process with lakelet-server, which has the libraries that would slow every other command.
Command serve_command();

}  // namespace lakelet::cli
