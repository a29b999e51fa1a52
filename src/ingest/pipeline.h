#pragma once

#include <functional>
#include <string>
#include <vector>

#include "ingest/pipeline_options.h"
#include "lakelet/lakelet.h"

// No line and no error from here holds a secret of the source's address.
namespace lakelet::ingest {

struct PipelineHooks {
  std::function<void(const std::string& line)> say;  // called from several threads
  std::function<bool()> is_stopped;
};

// Moves the source's changes into its tables, exactly once, and retries what may pass. True if the source came to an
// end, and false if it was stopped.
bool run_pipeline(const Lake& lake, const PipelineOptions& options, const PipelineHooks& hooks);

// A line for each table, with its position and how far the source is ahead.
std::vector<std::string> pipeline_status(const Lake& lake, const PipelineOptions& options);

// Removes what the source keeps for the pipeline, and says what that was. The tables stay.
std::string drop_pipeline(const Lake& lake, const PipelineOptions& options);

// For SourceOptions::destination_id.
std::string destination_id(const Options& lake, const std::string& into);

}  // namespace lakelet::ingest
