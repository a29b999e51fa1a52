#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "format/table_format.h"

// The side of Iceberg's REST protocol that a server takes: its clients write the files, and describe each commit.
// Requests are the protocol's JSON. One that is malformed throws kInvalid, and one that is out of date kConflict.
namespace lakelet::iceberg {

struct ServedMetadata {
  std::string file{};  // empty while a creation is staged
  std::string json{};
};

// nullopt if there is no Iceberg table. With `only_references` it lists the snapshots that branches and tags point to.
std::optional<ServedMetadata> load_metadata(TableLog& log, bool only_references = false);

// What a CreateTableRequest would make, at `location` as the metadata is to spell it.
ServedMetadata stage_creation(Environment& environment, std::string_view request, const std::string& location);
// The CommitTableRequest that creates just that.
std::string creation_of(const ServedMetadata& staged);

struct RequestedCommit {
  TableLog& log;
  std::string request;  // a CommitTableRequest
};

// Commits all or none. After a lost race it checks the requirements again. No file outside a table's location is read
// or written, but the caller must have approved of each `set-location`.
std::vector<ServedMetadata> commit_requests(const Services& services, std::span<const RequestedCommit> commits);

}  // namespace lakelet::iceberg
