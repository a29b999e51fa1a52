#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "format/delta/log/listing.h"
#include "format/delta/log/table_state.h"
#include "model/change.h"

namespace lakelet::delta {

// The modification time of each commit up to `newest`, raised where needed to pass that of the one before.
std::map<int64_t, int64_t> file_millis_of(const LogListing& listing, int64_t newest);

std::vector<HistoryEntry> read_history(const TableState& newest, std::optional<size_t> limit);

// The newest version up to `newest` that was committed at or before `time`.
int64_t version_at(const TableState& newest, Timestamp time);

// The in-commit timestamp of a version, if its commit file is there and has one.
std::optional<int64_t> read_in_commit_millis(const TableFolder& folder, int64_t version);

std::vector<CommittedChange> read_changes(const TableState& from, const TableState& to);

}  // namespace lakelet::delta
