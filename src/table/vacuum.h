#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "table/housekeeper.h"

namespace lakelet {

// Commits one edit on whatever is newest. A format that edits no history has only tags. The result's report has
// the columns of Spark's procedure. ExpireVersions also deletes the files that only the expired versions reached, and
// is the first half of vacuum().
PublishResult edit_history(const Services& services, const std::shared_ptr<TableLog>& log, const std::string& label,
                           const std::string& user, history::Edit edit,
                           const std::function<void()>& check_cancelled = {});

// Where running distributed jobs keep files, in their table. A vacuum takes what a driver that died left there.
inline constexpr std::string_view kJobsFolder = "_lakelet/jobs";

inline constexpr std::chrono::days kShortestSafeRetention{7};

// A vacuum deletes for at most this long after it announced itself, and then announces itself again. So one that never
// ended is known to be over.
inline constexpr std::chrono::hours kVacuumLease{1};

struct VacuumOptions {
  std::optional<std::chrono::microseconds> retention{};  // the table's own by default
  bool dry_run = false;
  bool force = false;  // allows a retention under 7 days
  // Expires no version, and deletes only files that none holds.
  bool only_orphans = false;
  bool spares_orphans = false;
  std::optional<Timestamp> older_than{};  // in place of a retention
};

struct VacuumReport {
  std::vector<ObjectInfo> files{};
  int64_t orphan_files = 0;  // those of a dry run that no version held
  int64_t orphan_bytes = 0;
  bool follows_purge = false;
  std::vector<std::string> unerased{};  // what still keeps rows that a purge took out, each as a clause

  std::string to_string() const;
};

// Deletes the files that no retained version needs, with their indexes. It announces itself in a commit before it
// deletes, so a running writer whose files it may take gets a conflict and never commits a missing file.
// It spares what tags and published faces need, and the tables that lie inside this one.
VacuumReport vacuum(const Housekeeper& table, const VacuumOptions& options);
// The same, giving only the files.
std::vector<ObjectInfo> vacuum(const Services& services, const std::shared_ptr<TableLog>& log, const std::string& label,
                               const std::string& user, const VacuumOptions& options,
                               const std::function<void()>& check_cancelled = {});

}  // namespace lakelet
