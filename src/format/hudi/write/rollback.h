#pragma once

#include "format/hudi/write/locked_timeline.h"

namespace lakelet::hudi {

// Deletes what a write wrote, and records that as a rollback instant. With `keeps_plan`, a compaction or
// clustering goes back to being requested; otherwise the instant leaves the timeline. Refreshes `locked`.
void roll_back(LockedTimeline& locked, Instant write, bool keeps_plan = false);

// The time of the write that a rollback undoes, or empty if it has no plan.
std::string target_of(const TableFolder& folder, const Instant& rollback);

// Deletes the data files and the markers of these instants, and gives the files' paths. `confirm` follows the search.
std::vector<std::string> remove_files_of(
    const TableFolder& folder, const std::vector<std::string>& times, const std::function<void()>& confirm = [] {});

// As is_abandoned(), which it can sometimes tell sooner from the write's files.
bool has_failed(const LockedTimeline& locked, const Instant& write);

// Finishes interrupted rollbacks, and rolls back each abandoned write that is no planned service. Gives their times.
// Refreshes `locked` if there were any.
std::vector<std::string> roll_back_failed_writes(LockedTimeline& locked);

}  // namespace lakelet::hudi
