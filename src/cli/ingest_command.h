#pragma once

#include "cli/command.h"

namespace lakelet::cli {

Command ingest_command();

}  // namespace lakelet::cli
