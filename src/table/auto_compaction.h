#pragma once

#include <cstdint>
#include <vector>

#include "model/table_metadata.h"

// The little compaction that follows a commit. docs/maintenance.md has the rules.
namespace lakelet {

// Whether the files are worth listing after the commit that brings TableUpkeep::commit_count() to this.
bool is_compaction_round(int64_t commit_count);

// Whether a round at this count takes files with fewer deleted rows too. It is rare, so many commits share its cost.
bool is_thorough_round(int64_t commit_count);

// Usually empty.
struct AutoCompaction {
  using Files = std::vector<FileSlice>;

  Files logged{};                  // each is to take in its logs, which writers may add to meanwhile
  std::vector<Files> rewritten{};  // each is of one partition, and is lost to a writer that changes it
};

AutoCompaction plan_auto_compaction(const TableMetadata& table, std::vector<FileSlice> files, bool is_thorough);

// The same rewrites in pieces that are each soon done. A few files of a merge may be left for a later one.
std::vector<AutoCompaction::Files> in_short_steps(std::vector<AutoCompaction::Files> rewritten);

}  // namespace lakelet
