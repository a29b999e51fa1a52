#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "format/hudi/files/file_group.h"
#include "format/hudi/hudi_snapshot.h"
#include "model/change.h"

namespace lakelet::hudi {

// What a change does to one file group. It points into the change.
struct GroupEdit {
  std::optional<FileSlice> before{};
  const DataFile* base = nullptr;  // the files that the commit wrote
  std::vector<const DataFile*> logs{};
  const DataFile* change_log = nullptr;
  bool ends = false;
};

// By partition path and group.
using GroupEdits = std::map<std::pair<std::string, std::string>, GroupEdit>;

// `written` are the paths that the commit named. Refuses a change that Hudi cannot express.
GroupEdits edits_of(const TableFolder& folder, const Change& change, const std::set<std::string>& written);

// The name of a file that a snapshot or a commit has.
GroupFile name_of_file(const std::string& path);

// Hudi's word for it.
std::string operation_of(const Change& change);

struct CommitContent {
  const Change& change;
  const GroupEdits& edits;
  Action action;  // as it was requested
  std::string operation;
  Properties extra_metadata;
  bool has_change_feed = false;
};

// The bytes of the completed instant's file.
std::string encode_commit(const TableConfig& config, const CommitContent& content);

}  // namespace lakelet::hudi
