#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "format/hudi/hudi_snapshot.h"

// The versions before a snapshot, whether their instants are active or archived.
namespace lakelet::hudi {

// `state` with archived instants, back to the first commit that `wants` refuses. Before that it hears of each clean.
TableStatePtr with_archived(const TableStatePtr& state, const std::function<bool(const Instant& commit)>& wants,
                            const std::function<void(const CleanPlan&)>& note_clean = {});

// These throw kNotFound, naming what there is.
HudiSnapshotPtr snapshot_at(const HudiSnapshotPtr& newest, const std::string& time);
HudiSnapshotPtr snapshot_at(const HudiSnapshotPtr& newest, Timestamp time);

// Newest first. Of the archived commits it has those that the cleaner retains.
std::vector<HistoryEntry> whole_history(const HudiSnapshot& newest, std::optional<size_t> limit);

}  // namespace lakelet::hudi
