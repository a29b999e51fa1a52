#pragma once

#include <memory>

#include "engine/result/arrow_batches.h"
#include "engine/result/chunk_source.h"

namespace lakelet::engine {

// Fills `stream`, which then owns the batches and their source.
void export_arrow_stream(std::unique_ptr<ChunkSource> source, std::unique_ptr<ArrowBatches> batches,
                         ArrowArrayStream* stream);

}  // namespace lakelet::engine
