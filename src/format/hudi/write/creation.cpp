#include "format/hudi/write/creation.h"

#include <algorithm>

#include "format/hudi/files/file_group.h"
#include "format/hudi/write/heartbeat.h"
#include "format/hudi/write/rollback.h"
#include "format/nested_tables.h"
#include "model/parallel.h"
#include "storage/location.h"

namespace lakelet::hudi {
namespace {

std::string marks_of(const TableFolder& folder) { return folder.meta_path(kCreationMarkName); }

void remove_timelines(const TableFolder& folder) {
  std::vector<std::string> paths;
  for (const std::string_view home : {"", "timeline"}) {
    for (const ObjectInfo& entry : folder.store().list(folder.meta_path(home), {})) {
      const std::string_view name = file_name_of(entry.path);
      if (!entry.is_folder && is_instant_time(name.substr(0, name.find_first_of("._")))) paths.push_back(entry.path);
    }
  }
  folder.store().remove(paths);
}

// Readers would take them for the files of archived commits.
void refuse_files_of_another_table(const TableFolder& folder) {
  const NestedTables nested(folder.store(), folder.location);
  for (const ObjectInfo& entry : folder.store().list(folder.location, {.recursive = true})) {
    const std::string_view relative = relative_to(folder.location, entry.path).value_or("");
    if (!parse_file_name(file_name_of(entry.path)) || nested.hold(relative)) continue;
    folder.refuse(ErrorKind::kInvalid, "its folder holds files of another Hudi table, such as {}. Choose an empty one.",
                  entry.path);
  }
}

}  // namespace

TableConfig provisional_config() { return {.version = 9, .has_utc_timeline = true, .timeline_folder = "timeline"}; }

std::string mark_creation(LockedTimeline& locked) {
  const TableFolder& folder = locked.folder();
  if (folder.store().list(marks_of(folder), {}).empty()) refuse_files_of_another_table(folder);
  for (int attempt = 0; attempt < 10; ++attempt) {
    std::string time = locked.new_time();
    if (folder.store().put_if_absent(child_of(marks_of(folder), time), "") == PutOutcome::kWritten) return time;
  }
  folder.refuse(ErrorKind::kUnavailable, "the store did not confirm a write to {}. Try again.", marks_of(folder));
}

void check_files_remain(const TableFolder& folder, const GroupEdits& edits) {
  std::vector<const DataFile*> files;
  for (const auto& [group, edit] : edits) {
    if (edit.base != nullptr) files.push_back(edit.base);
    files.insert(files.end(), edit.logs.begin(), edit.logs.end());
  }
  for_each_in_parallel(files.size(), folder.request_threads(), [&](size_t i) {
    if (folder.store().head(files[i]->path)) return;
    folder.refuse(ErrorKind::kConflict,
                  "another writer began to create it, and removed its files. Nothing was changed; run it again.");
  });
}

void clear_other_creations(LockedTimeline& locked, const std::string& time) {
  const TableFolder& folder = locked.folder();
  std::vector<std::string> others;
  std::vector<std::string> alive;
  for (const ObjectInfo& mark : folder.store().list(marks_of(folder), {})) {
    const std::string other(file_name_of(mark.path));
    if (other == time || !is_instant_time(other)) continue;
    others.push_back(other);
    if (is_abandoned(folder, {.time = other, .path = mark.path})) {
      remove_heartbeat(folder, other);
    } else {
      alive.push_back(other);
    }
  }
  remove_timelines(folder);
  if (!others.empty()) remove_files_of(folder, others);
  // They will lose. What they write until they learn it is a pending write's.
  for (const std::string& other : alive) locked.request(Action::kCommit, other);
  locked.refresh();
}

void end_creation(const TableFolder& folder) { folder.store().remove_folder(marks_of(folder)); }

void withdraw_creation(LockedTimeline& locked, const std::string& time) {
  const TableFolder& folder = locked.folder();
  if (locked.snapshot()) {
    remove_pending(folder, locked.config(), {.time = time}, State::kRequested);
    return;
  }
  remove_timelines(folder);
  folder.store().remove_empty_folders(folder.meta_path("timeline"));
  folder.remove(child_of(marks_of(folder), time));
  locked.lock().leave_no_trace();
}

}  // namespace lakelet::hudi
