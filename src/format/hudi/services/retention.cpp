#include "format/hudi/services/retention.h"

#include <algorithm>

#include "format/hudi/services/plans.h"
#include "format/hudi/services/savepoints.h"

namespace lakelet::hudi {
namespace {

using GroupId = std::pair<std::string, std::string>;

// The newest commit up to which all had completed by the cutoff, or that has enough after it.
class EarliestRetained {
 public:
  EarliestRetained(const TableState& state, const CleanPolicy& policy) : config_(state.config()), policy_(policy) {
    const std::vector<Instant>& instants = state.timeline().instants();
    for (auto instant = instants.rbegin(); instant != instants.rend(); ++instant) {
      // A running write reads the version that it began on.
      if (instant->writes_data() && (instant->is_completed() || !is_plan(state, *instant))) take(*instant);
    }
    if (found_ || state.timeline().commits().empty()) return;
    state.archive().visit_back([&](const ArchivedInstant& archived) {
      const Instant& instant = archived.instant;
      if (instant.writes_data() && state.timeline().find_write(instant.time) == nullptr) take(instant);
      return !found_;
    });
  }

  const std::optional<Instant>& found() const { return found_; }

 private:
  void take(const Instant& write) {
    if (!write.is_completed() || !is_old(write)) {
      found_.reset();
    } else if (!found_) {
      found_ = write;
    }
  }

  bool is_old(const Instant& commit) {
    if (policy_.commits) return ++commits_ >= *policy_.commits;
    const std::optional<Timestamp> completed =
        to_timestamp(commit.completion_time.empty() ? commit.time : commit.completion_time, config_);
    return !policy_.cutoff || (completed && *completed <= *policy_.cutoff);
  }

  const TableConfig& config_;
  const CleanPolicy& policy_;
  int64_t commits_ = 0;
  std::optional<Instant> found_;
};

// A plan can be run long after its instant, and readers use the files that it replaces until then. Table version 6
// records no completion times, and archival soon takes such an instant away. So the age of what it wrote decides.
class LateInstants {
 public:
  LateInstants(const TableFolder& folder, const CleanPolicy& policy) : folder_(folder), cutoff_(policy.cutoff) {}

  bool has(const std::string& instant, const std::string& path_written) {
    constexpr std::chrono::hours kClockSkew{1};
    if (!cutoff_) return false;
    const auto [known, is_new] = is_late_.try_emplace(instant, false);
    if (is_new) {
      const std::optional<ObjectInfo> file = folder_.store().head(path_written);
      known->second = file && file->modified - kClockSkew > *cutoff_;
    }
    return known->second;
  }

 private:
  const TableFolder& folder_;
  std::optional<Timestamp> cutoff_;
  std::map<std::string, bool> is_late_;
};

// The instant of the oldest base file to keep, or an empty text if the group has no more than that.
std::string oldest_kept_base(const std::vector<GroupFile>& files, const VisibleInstants& visible, int64_t versions) {
  std::set<std::string, std::greater<>> instants;
  for (const GroupFile& file : files) {
    if (!file.log_version && visible.contains(file.instant)) instants.insert(file.instant);
  }
  return std::ssize(instants) < versions ? "" : *std::next(instants.begin(), versions - 1);
}

GroupSlice slice_at(const TableState& state, const std::vector<GroupFile>& files, const std::string& time) {
  return current_slice(files, state.config(), {state.timeline(), time},
                       [&](const std::string& instant) { return state.completion_time(instant); });
}

std::vector<const GroupFile*> superseded_by(const GroupSlice& slice, const std::vector<GroupFile>& files,
                                            const VisibleInstants& visible) {
  std::vector<const GroupFile*> superseded;
  for (const GroupFile& file : files) {
    if (slice.base != nullptr && file.instant < slice.base->instant && visible.contains(file.writer()) &&
        std::ranges::count(slice.logs, &file) == 0) {
      superseded.push_back(&file);
    }
  }
  return superseded;
}

// A savepoint lists the files of its version as it was then, and an earlier write or plan may have completed since.
std::set<const GroupFile*> in_versions(const TableState& state, const std::vector<GroupFile>& files,
                                       const std::vector<std::string>& times, std::string_view replaced_at) {
  std::set<const GroupFile*> needed;
  for (const std::string& time : times) {
    if (!replaced_at.empty() && replaced_at <= time) continue;
    const GroupSlice slice = slice_at(state, files, time);
    needed.insert(slice.base);
    needed.insert(slice.logs.begin(), slice.logs.end());
  }
  return needed;
}

}  // namespace

Expiry find_expired(const TableState& state, const StoredGroups& stored, const CleanPolicy& policy) {
  const Timeline& timeline = state.timeline();
  Expiry expiry{.earliest_retained = EarliestRetained(state, policy).found()};
  const std::string earliest = expiry.earliest_retained ? expiry.earliest_retained->time : "";
  const FilesByPartition saved = savepointed_files(state);
  const std::vector<std::string> savepoints = savepoint_times(timeline);

  LateInstants late(state.folder(), policy);
  std::map<GroupId, size_t> replaced_by;
  const auto note_replaced = [&](const Instant& instant, const CommitMetadata& commit) {
    for (const auto& [partition, groups] : commit.replaced_groups) {
      for (const std::string& group : groups) replaced_by.try_emplace({partition, group}, expiry.replaced.size());
    }
    expiry.replaced.emplace_back(instant, FilesByPartition{});
  };
  for (const Instant* commit : timeline.commits()) {
    if (commit->action == Action::kReplaceCommit && commit->time <= earliest)
      note_replaced(*commit, state.commit(*commit));
  }

  for (const auto& [partition, groups] : stored) {
    for (const auto& [group, files] : groups) {
      const auto replacer = replaced_by.find({partition, group});
      const bool is_planned = state.planned_groups().contains({partition, group});
      const std::set<const GroupFile*> of_savepoints = in_versions(
          state, files, savepoints, replacer != replaced_by.end() ? expiry.replaced[replacer->second].first.time : "");
      const auto expire = [&](const GroupFile& file) {
        if (holds(saved, partition, file.name) || of_savepoints.contains(&file)) return;
        if (replacer != replaced_by.end()) {
          auto& [instant, replaced] = expiry.replaced[replacer->second];
          replaced[partition].insert(file.name);
          if (late.has(instant.time, instant.path)) return;
        }
        if (is_planned) return;
        expiry.expired[partition].insert(file.name);
        expiry.expired[partition].insert(file.change_logs.begin(), file.change_logs.end());
      };
      for (const GroupFile& file : files) {
        if (timeline.is_committed(file.writer())) {
          if (replacer != replaced_by.end()) expire(file);
        } else if (timeline.find_write(file.writer()) == nullptr && !holds(saved, partition, file.name)) {
          expiry.orphans[partition].insert(file.name);
          expiry.orphans[partition].insert(file.change_logs.begin(), file.change_logs.end());
        }
      }
      if (replacer != replaced_by.end()) continue;
      const std::string time =
          policy.file_versions ? oldest_kept_base(files, {timeline, earliest}, *policy.file_versions) : earliest;
      const GroupSlice slice = slice_at(state, files, time);
      const std::vector<const GroupFile*> superseded = superseded_by(slice, files, {timeline, time});
      if (superseded.empty() || late.has(slice.base->instant, state.folder().path_in(partition, slice.base->name)))
        continue;
      for (const GroupFile* file : superseded) expire(*file);
    }
  }
  if (policy.file_versions) expiry.earliest_retained.reset();
  return expiry;
}

}  // namespace lakelet::hudi
