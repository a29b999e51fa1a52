#pragma once

#include <string>

#include "format/hudi/timeline/instant_metadata.h"
#include "model/change.h"

// What Lakelet's commits say of themselves in their extraMetadata.
namespace lakelet::hudi {

inline constexpr std::string_view kParameterPrefix = "lakelet.parameter.";

Properties describe_change(const Change& change, const std::string& user);
// Leaves the entry of another engine's commit as it is.
void add_provenance(const CommitMetadata& commit, HistoryEntry& entry);
// Those whose positions the commit set.
std::vector<std::string_view> applications_of(const CommitMetadata& commit);

}  // namespace lakelet::hudi
