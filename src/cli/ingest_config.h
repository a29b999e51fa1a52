#pragma once

#include <span>
#include <string>
#include <vector>

#include "cli/command.h"

namespace lakelet::cli {

struct NamedPipeline {
  std::string name;
  Arguments arguments;
};

// The [pipelines.NAME] sections of a configuration, as the flags that their keys stand for, with each ${VARIABLE}
// replaced. Throws UsageError, which never quotes a value.
std::vector<NamedPipeline> read_pipelines(const std::string& file, std::span<const Flag> flags);

}  // namespace lakelet::cli
