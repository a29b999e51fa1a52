#pragma once

#include <memory>

#include "ingest/source.h"
#include "lakelet/lakelet.h"

namespace lakelet::ingest {

// By the address's scheme. It only checks the options, and does not connect.
std::unique_ptr<Source> open_source(const Lake& lake, const SourceOptions& options);

}  // namespace lakelet::ingest
