#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "lakelet/error.h"
#include "table/housekeeper.h"

// The part of checking a table that decodes no data file.
namespace lakelet {

struct Damage {
  std::string problem{};  // one of the words in docs/maintenance.md
  // The file at fault, or those among which it is.
  std::set<std::string> paths{};
  std::string detail{};
};

// Those of the slices' files that are missing, listed twice or of another size, and the deletes that do not hold.
std::vector<Damage> check_stored_files(const Housekeeper& table, const std::vector<FileSlice>& files);

// The index files that fail their checksums. One that is missing is no damage.
std::vector<std::string> damaged_indexes(const Housekeeper& table, const TableMetadata& metadata,
                                         const std::vector<FileSlice>& files);

struct WholeVersion {
  Version version{};
  size_t later_versions = 0;
};

// The newest of the last 100 versions that has files, all in place and none of them among `damaged`.
std::optional<WholeVersion> last_whole_version(const Housekeeper& table, const Snapshot& newest,
                                               std::set<std::string> damaged);

}  // namespace lakelet
