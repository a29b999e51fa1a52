#include "format/hudi/timeline/archive.h"

#include <simdjson.h>

#include <algorithm>

namespace lakelet::hudi {
namespace {

template <typename Parsed>
Parsed parse_archived(const TableFolder& folder, const Instant& instant, Parsed (*parse)(std::string_view),
                      std::string_view bytes) {
  std::string cause;
  try {
    return bytes.empty() ? Parsed{} : parse(bytes);
  } catch (const simdjson::simdjson_error& error) {
    cause = error.what();
  } catch (const Error& error) {
    cause = error.what();
  }
  folder.refuse(ErrorKind::kCorrupt, "the instant {} in {} is damaged ({}). Restore the file from a backup.",
                instant.time, instant.path, cause);
}

}  // namespace

Archive::Archive(const TableFolder& folder, const TableConfig& config, const Archive* previous)
    : folder_(folder),
      config_(config),
      times_(previous != nullptr ? previous->times_ : std::make_shared<CompletionTimes>()) {}

// Archival merges the files of an archive, and deletes them a little later.
void Archive::with_parts(const std::function<void(const std::vector<ArchivePart>&)>& read) const {
  if (!config_.has_completion_times()) return read(list_archive_logs(folder_, config_));
  for (ArchiveManifest manifest = read_archive_manifest(folder_, config_);;) {
    try {
      return read(manifest.parts);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kNotFound && error.kind() != ErrorKind::kCorrupt) throw;
      const int64_t failed = manifest.version;
      manifest = read_archive_manifest(folder_, config_);
      if (manifest.version == failed) throw;
    }
  }
}

std::optional<std::string> Archive::completion_time(const std::string& time) {
  const std::scoped_lock lock(times_->mutex);
  if (!times_->by_time.contains(time)) {
    with_parts([&](const std::vector<ArchivePart>& parts) {
      for (const ArchivePart& part : parts) {
        if (time < part.first || time > part.last) continue;
        for (ArchivedInstant& row : read_archive_part(folder_, part, false))
          times_->by_time[row.instant.time] = std::move(row.instant.completion_time);
      }
    });
  }
  const std::string& completion = times_->by_time[time];
  return completion.empty() ? std::nullopt : std::optional(completion);
}

std::optional<std::string> Archive::first_completed_since(const std::string& time) const {
  std::optional<std::string> first;
  with_parts([&](const std::vector<ArchivePart>& parts) {
    bool has_late_ones = true;
    for (auto part = parts.rbegin(); part != parts.rend() && has_late_ones; ++part) {
      has_late_ones = false;
      for (const ArchivedInstant& row : read_archive_part(folder_, *part, false)) {
        if (row.instant.completion_time < time) continue;
        has_late_ones = true;
        if (row.instant.writes_data()) first = std::min(first.value_or(row.instant.time), row.instant.time);
      }
    }
  });
  return first;
}

// Files may overlap, so an instant waits until no unread file can hold a later one.
void Archive::visit_back(const std::function<bool(ArchivedInstant&)>& visit) const {
  using Key = std::pair<std::string, Action>;
  std::optional<Key> visited;
  with_parts([&](const std::vector<ArchivePart>& parts) {
    std::map<Key, ArchivedInstant, std::greater<>> waiting;
    for (size_t unread = parts.size(); unread-- > 0;) {
      const ArchivePart& part = parts[unread];
      std::string newest;
      for (ArchivedInstant& row :
           config_.has_completion_times() ? read_archive_part(folder_, part, true) : read_archive_log(folder_, part)) {
        Key key{row.instant.time, row.instant.action};
        if (row.instant.writes_data()) newest = std::max(newest, key.first);
        // An archival that was interrupted takes its instants again, and some have lost their plans by then.
        if (!visited || key < *visited) waiting.insert_or_assign(std::move(key), std::move(row));
      }
      // The name of a log does not tell its instants, but each log's commits follow those of the one before.
      const std::string floor = unread == 0 ? "" : config_.has_completion_times() ? parts[unread - 1].last : newest;
      if (unread > 0 && floor.empty()) continue;
      while (!waiting.empty() && waiting.begin()->first.first > floor) {
        auto next = waiting.extract(waiting.begin());
        visited = next.key();
        if (!visit(next.mapped())) return;
      }
    }
  });
}

std::optional<ArchivedInstant> Archive::find(const Instant& instant) const {
  std::optional<ArchivedInstant> found;
  visit_back([&](ArchivedInstant& archived) {
    if (archived.instant.time != instant.time || archived.instant.action != instant.action)
      return archived.instant.time >= instant.time;
    found = std::move(archived);
    return false;
  });
  return found;
}

std::vector<CommitMetadata> Archive::replace_commits(const std::string& after, const std::string& until) const {
  std::vector<CommitMetadata> commits;
  visit_back([&](const ArchivedInstant& archived) {
    const Instant& instant = archived.instant;
    if (instant.time <= after) return false;
    if (instant.time <= until && instant.action == Action::kReplaceCommit) commits.push_back(commit_of(archived));
    return true;
  });
  return commits;
}

CommitMetadata Archive::commit_of(const ArchivedInstant& archived) const {
  return parse_archived(folder_, archived.instant, parse_commit, archived.metadata);
}

CleanPlan Archive::clean_plan_of(const ArchivedInstant& archived) const {
  return parse_archived(folder_, archived.instant, parse_clean_plan, archived.plan);
}

}  // namespace lakelet::hudi
