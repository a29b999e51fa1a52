#pragma once

#include <span>
#include <vector>

#include "format/delta/log/actions.h"
#include "format/delta/log/listing.h"
#include "format/delta/metadata/table_definition.h"

namespace lakelet::delta {

// Whether the files are local, and so large that parquet::sparse::Reader saves time.
bool is_worth_sparse_reads(std::span<const DataFile> files);
// Whether that reader's error is one that the RowReader may not have, or can explain.
bool calls_for_row_reader(const Error& error);

// All of a checkpoint but the file actions that lie in Parquet files. Refuses one without a protocol and metadata.
Actions read_checkpoint_head(const TableFolder& folder, const Checkpoint& checkpoint);

// The Parquet files that hold the checkpoint's file actions.
std::vector<DataFile> file_action_sources(const Checkpoint& checkpoint, const Actions& head);

// `definition` is the checkpoint's own.
FileBlock read_checkpoint_adds(const TableFolder& folder, const std::vector<DataFile>& sources,
                               const TableDefinition& definition);

// The remove actions that still stand at `version`.
FileBlock read_tombstones(const TableFolder& folder, int64_t version);

// The head of the newest sound checkpoint for `version`, if there is one, and the commits after it.
struct OpenedSegment {
  LogSegment segment{};
  Actions head{};
};
OpenedSegment open_segment(const TableFolder& folder, const LogListing& listing, int64_t version);

}  // namespace lakelet::delta
