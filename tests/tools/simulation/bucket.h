#pragma once

#include <memory>

#include "storage/object_store.h"

namespace lakelet::simulation {

// A client of the one simulated bucket. Its failures are those that remain after a real client's retries.
std::shared_ptr<ObjectStore> open_bucket();

}  // namespace lakelet::simulation
