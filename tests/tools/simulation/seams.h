#pragma once

#include "lakelet/lakelet.h"

namespace lakelet::simulation {

// The whole product, on the simulated disk or bucket. It has not yet touched either.
Session open_simulated_lake(bool is_on_disk);

}  // namespace lakelet::simulation
