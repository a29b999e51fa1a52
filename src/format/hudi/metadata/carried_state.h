#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "format/hudi/table_state.h"

namespace lakelet::hudi {

// What Lakelet knows of a table beyond what Hudi does. Each of Lakelet's commits carries all of it, so it changes
// atomically. A copy in a file of its own outlasts the archival of those commits.
struct CarriedState {
  int64_t sequence = 0;   // counts its changes, since commits complete out of order; 0 where there is none
  std::string instant{};  // of the last change
  std::string definition{};
  ApplicationPositions positions{};

  std::string to_json() const;
  void add_to(Properties& extra_metadata) const;
};

CarriedState read_carried_state(const TableState& state, const std::string& newest);
std::string carried_state_path(const TableFolder& folder);

// hoodie.properties cannot change atomically with a commit. So the commit records the change and the file follows it.
// This gives the file's new properties, and adds the record to the commit's metadata.
Properties record_config_change(const Properties& before, Properties after, const std::string& instant,
                                Properties& extra_metadata);
// The state with the configuration that the table had at the instant `newest`.
TableStatePtr with_config_at(TableStatePtr state, const std::string& newest);

// In hoodie.properties: the last of those commits that it has followed.
inline constexpr const char* kConfigInstant = "lakelet.config.instant";

}  // namespace lakelet::hudi
