#pragma once

#include "engine/access/guard.h"
#include "engine/scan/scan_plan.h"

namespace lakelet::engine::access {

// Refuses a scan of a materialised view if the version that it reads may hold what is kept from the user in a source.
void require_open_sources(Guard& guard, const ScanPlan& plan);

}  // namespace lakelet::engine::access
