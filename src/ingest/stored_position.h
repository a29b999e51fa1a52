#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "ingest/source.h"
#include "model/change.h"

namespace lakelet::ingest {

// What a table holds of one pipeline's. Each number is the position of an application whose id is
// "lakelet.ingest.v1:<identity>:<part>"; the pipeline's own parts start with '#'.
struct StoredPosition {
  // Throws if a newer Lakelet has written the pipeline's.
  static StoredPosition read(const ApplicationPositions& positions, const std::string& identity);
  static std::string id_of_commits(const std::string& identity);

  // What turns `before` into this.
  ApplicationPositions changes_from(const StoredPosition& before, const std::string& identity) const;

  Position source{};
  // Every commit raises it, so of two copies of a pipeline that start from one state only one can commit.
  int64_t commits = 0;
  std::optional<int64_t> period{};
  int64_t unfinished_load = 0;
};

}  // namespace lakelet::ingest
