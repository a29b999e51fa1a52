#pragma once

#include <string>

#include "format/hudi/write/locked_timeline.h"

// A table exists once its hoodie.properties does, which is written after its first commit. Until then each writer that
// wants to create it has a mark in `.hoodie`, and nothing on a timeline.
namespace lakelet::hudi {

// For the lock and the times of a table whose configuration is not known yet.
TableConfig provisional_config();

// Gives the creating instant's time. There is no table.
std::string mark_creation(LockedTimeline& locked);
// Under the lock. A rival may have cleared this creator's files away, and then failed to create the table.
void check_not_cleared(const TableFolder& folder, const std::string& time);
// Before the first commit of the instant `time`: clears away what other creators, dead or alive, have written.
void clear_other_creations(LockedTimeline& locked, const std::string& time);
// After hoodie.properties was written.
void end_creation(const TableFolder& folder);
// After the instant's files were deleted. The table may exist by now.
void withdraw_creation(LockedTimeline& locked, const std::string& time);

}  // namespace lakelet::hudi
