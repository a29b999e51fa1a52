#pragma once

#include <memory>
#include <optional>
#include <string>

#include "engine/database.h"
#include "storage/remote/presumptions.h"

// Opening a remote table takes several round trips, of which each needs the answer before it. So the disk cache keeps
// the store's answers, and a later process opens the table from those. It then has what a process has that opened the
// table long ago, and refreshes it in the same way.
namespace lakelet::engine {

struct OpenedTable {
  std::shared_ptr<TableLog> log{};  // one of its own, so that no other statement meets a replayed answer
  SnapshotPtr snapshot{};
};

// Reads the metadata that any scan of the snapshot would begin with.
void prepare_for_scans(const Snapshot& snapshot);

// These give nullopt if the lake has no disk cache, or if anything goes wrong.
std::optional<OpenedTable> open_and_record(Database& database, const TableLog& table);
// The log must be dropped unless the presumptions hold, which are about the Parquet files among its metadata.
std::optional<OpenedTable> open_as_recorded(Database& database, const std::string& location,
                                            const std::shared_ptr<remote::Presumptions>& presumptions);
void forget_recording(Database& database, const std::string& location);

}  // namespace lakelet::engine
