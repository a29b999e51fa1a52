#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "format/hudi/timeline/timeline.h"

namespace lakelet::hudi {

// A base file, "group_token_instant.parquet", or a log, ".group_instant.log.version_token".
struct GroupFile {
  std::string name{};
  std::string group{};
  std::string instant{};
  std::optional<int64_t> log_version{};
  std::string write_token{};

  std::optional<int64_t> size_bytes{};      // nullopt if the folder lacks it
  std::optional<int64_t> recorded_bytes{};  // set if a commit in the active timeline names it

  std::vector<std::string> change_logs{};  // the names of a base file's, where they were looked for

  // Before table version 8 a log is named for its slice. So Lakelet spells the instant that writes it in its token.
  bool names_writer_in_token() const;
  // The instant that wrote it, as far as its name tells.
  std::string writer() const;
};

// The token of an instant's file. Hudi reads each of its three parts as an int.
std::string make_write_token(int64_t file_number, const std::string& instant);

// nullopt for any other file, which includes those of the change feed.
std::optional<GroupFile> parse_file_name(std::string_view name);

inline constexpr std::string_view kChangeLogSuffix = ".cdc";
// A CDC log is named as a log with that suffix, for the instant of the base file that it belongs to.
std::optional<GroupFile> parse_change_log_name(std::string_view name);

struct GroupSlice {
  const GroupFile* base = nullptr;
  std::vector<const GroupFile*> logs{};  // in the order of merging
};

// The files of one group that hold its rows in a snapshot. `completion_time` is asked of committed instants.
GroupSlice current_slice(const std::vector<GroupFile>& files, const TableConfig& config, const VisibleInstants& visible,
                         const std::function<std::string(const std::string&)>& completion_time);

}  // namespace lakelet::hudi
