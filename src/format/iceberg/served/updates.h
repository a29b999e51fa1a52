#pragma once

#include <string>
#include <vector>

#include "format/iceberg/metadata/document.h"
#include "format/iceberg/metadata/json_parts.h"

// The requirements and updates of a CommitTableRequest, on a metadata document.
namespace lakelet::iceberg {

// Calls `read` with the parsed request. What would be damage in a stored file is here the client's mistake.
template <typename Read>
auto read_request(std::string_view text, const Read& read) {
  try {
    return read_json(text, read);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kCorrupt) throw;
    fail(ErrorKind::kInvalid, "The request is malformed: {}.", error.what());
  }
}

// `table` is nullptr if there is none. Throws kConflict.
void check_requirements(const Document* table, json::Value request);

// `document` has its new time already. For a new table its definition has only a UUID and a location. Gives the
// snapshots that were added.
std::vector<SnapshotRecordPtr> apply_updates(Document& document, json::Value request);

// Refuses what the specification forbids in a table's current schema, partition spec and sort order.
void check_definition(const Definition& definition);

}  // namespace lakelet::iceberg
