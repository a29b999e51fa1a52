#pragma once

#include "format/hudi/timeline/timeline.h"

namespace lakelet::hudi {

// As list_timeline(), and with one request if a remote timeline is still `known`.
Timeline relist_timeline(const TableFolder& folder, const TableConfig& config, const Timeline& known);

}  // namespace lakelet::hudi
