#pragma once

#include <memory>

#include "ingest/source.h"
#include "lakelet/lakelet.h"

namespace lakelet::ingest {

// The files of a folder or a bucket prefix, each once.
std::unique_ptr<Source> open_folder_source(const Lake& lake, const SourceOptions& options);

}  // namespace lakelet::ingest
