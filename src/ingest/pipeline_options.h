#pragma once

#include <chrono>
#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ingest/period.h"
#include "ingest/source_options.h"

namespace lakelet::ingest {

// The columns that --scd2 adds. A version holds from the first, up to but not at the second.
inline constexpr std::string_view kValidFrom = "valid_from";
inline constexpr std::string_view kValidTo = "valid_to";

struct PipelineOptions {
  SourceOptions source{};
  std::string into{};
  std::string dead_letters{};
  std::string position_name{};  // in place of the source's identity
  std::optional<Periods> periods{};

  // For a table that the pipeline creates.
  std::string format{};
  std::vector<std::string> partition_by{};
  std::map<std::string, std::string> properties{};

  std::optional<std::chrono::milliseconds> interval{};  // between commits; by default it depends on the tables
  // Rows beyond this are written before their time. As many again may be on their way into the table.
  size_t batch_bytes = size_t{128} << 20;
  // How long it may fail without committing anything; absent for no end.
  std::optional<std::chrono::milliseconds> retry_for{};
  bool reports_each_commit = false;
  bool stops_after_restore = true;
};

}  // namespace lakelet::ingest
