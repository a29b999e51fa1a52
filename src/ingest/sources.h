#pragma once

#include <memory>

#include "ingest/source.h"
#include "lakelet/lakelet.h"

namespace lakelet::ingest {

// By the address's scheme. It only checks the options, and does not connect. A source that starts at its end notes that
// place in `start`, for the sources that follow it before a table has a position.
std::unique_ptr<Source> open_source(const Lake& lake, const SourceOptions& options, Position& start);

}  // namespace lakelet::ingest
