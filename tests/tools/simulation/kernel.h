#pragma once

#include <memory>

#include "simulation/scheduler.h"
#include "storage/local/system_calls.h"

// The local store's system calls, on the simulated disk.
namespace lakelet::simulation {

std::shared_ptr<SystemCalls> open_kernel();

// Ends the locks of a process that has died, or with nullptr those of all.
void close_files_of(const Process* process);

}  // namespace lakelet::simulation
