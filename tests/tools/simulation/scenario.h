#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "lakelet/lakelet.h"

namespace lakelet::simulation {

// Each 20 seeds in a row have every kind of table, on the disk and in the bucket.
bool is_on_disk(uint64_t seed);
std::string describe_seed(uint64_t seed);

// Returns only if all went right. It takes its processes from `spare_sessions` while there are any.
// With `stop_step` one client writes and maintains the table, and the only fault is that the machine stops there.
void run_scenario(uint64_t seed, std::optional<int64_t> stop_step, std::vector<Session>& spare_sessions);

}  // namespace lakelet::simulation
