#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "format/hudi/metadata/table_config.h"
#include "format/hudi/timeline/archive_files.h"
#include "format/hudi/timeline/instant_metadata.h"

namespace lakelet::hudi {

// The archived timeline, as it is when it is asked. It reads only the files that a question needs. The folder and the
// configuration outlive it. Thread-safe.
class Archive {
 public:
  // Shares the completion times that `previous`, which may be nullptr, has read.
  Archive(const TableFolder& folder, const TableConfig& config, const Archive* previous = nullptr);

  // From table version 8. nullopt if it does not hold the instant.
  std::optional<std::string> completion_time(const std::string& time);
  // From table version 8: the oldest of its writes that completed at `time` or later.
  std::optional<std::string> first_completed_since(const std::string& time) const;
  // The completed instants, newest first and with no commit left out, for as long as `visit` gives true.
  void visit_back(const std::function<bool(ArchivedInstant&)>& visit) const;
  std::optional<ArchivedInstant> find(const Instant& instant) const;
  // The replace commits that were requested after `after`, up to and including `until`.
  std::vector<CommitMetadata> replace_commits(const std::string& after, const std::string& until) const;

  // Refuses, as TableFolder::read does, what they cannot parse.
  CommitMetadata commit_of(const ArchivedInstant& archived) const;
  CleanPlan clean_plan_of(const ArchivedInstant& archived) const;

 private:
  struct CompletionTimes {
    std::mutex mutex;
    std::map<std::string, std::string> by_time;  // empty for an instant that the archive lacks
  };

  void with_parts(const std::function<void(const std::vector<ArchivePart>&)>& read) const;

  const TableFolder& folder_;
  const TableConfig& config_;
  std::shared_ptr<CompletionTimes> times_;
};

}  // namespace lakelet::hudi
