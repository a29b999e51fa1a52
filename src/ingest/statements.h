#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "lakelet/lakelet.h"

// The statements that apply changes, in the session's transaction.
namespace lakelet::ingest {

// The columns of a query of changes beside the table's own.
inline constexpr const char* kIsDeleted = "lakelet_is_deleted";
inline constexpr const char* kArrival = "lakelet_arrival";       // from 0, in the source's order
inline constexpr const char* kChangedAt = "lakelet_changed_at";  // in microseconds; only add_versions() needs it

struct Changes {
  std::string table;  // as SQL spells it
  std::string query;  // its columns have the table's types
  std::vector<std::string> columns;
  std::vector<std::string> key;
  bool has_deletes = false;
};

void append(Session& session, const Changes& changes);
// There is at most one change for each key.
void merge(Session& session, const Changes& changes);
// For a table with an ordering field, which decides among a key's rows. A delete precedes its key's other changes.
void upsert(Session& session, const Changes& changes);
// Without a key: a delete takes away one row that equals it.
void add_and_remove(Session& session, const Changes& changes);

// Type 2: ends the current version of each key that changes, and adds the new ones.
void add_versions(Session& session, const Changes& changes);
// Ends the current versions that meet a condition on `t`.
void end_versions(Session& session, const std::string& table, int64_t micros, const std::string& condition = "true");

}  // namespace lakelet::ingest
