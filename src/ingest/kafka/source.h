#pragma once

#include <memory>

#include "ingest/source.h"
#include "lakelet/lakelet.h"

namespace lakelet::ingest::kafka {

std::unique_ptr<Source> open_source(const Lake& lake, const SourceOptions& options, Position& start);

}  // namespace lakelet::ingest::kafka
