#pragma once

#include <memory>

#include "ingest/source.h"

namespace lakelet::ingest::kafka {

std::unique_ptr<Source> open_source(const SourceOptions& options);

}  // namespace lakelet::ingest::kafka
