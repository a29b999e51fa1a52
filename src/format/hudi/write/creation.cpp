#include "format/hudi/write/creation.h"

#include <algorithm>

#include "format/hudi/files/file_group.h"
#include "format/hudi/write/heartbeat.h"
#include "format/hudi/write/rollback.h"
#include "format/nested_tables.h"
#include "storage/location.h"

namespace lakelet::hudi {
namespace {

std::string marks_of(const TableFolder& folder) { return folder.meta_path(kCreationMarkName); }

// Beside its mark, which must stay until its files are surely gone.
std::string notice_for(const TableFolder& folder, const std::string& time) {
  return child_of(marks_of(folder), time + ".cleared");
}

void remove_timelines(LockedTimeline& locked) {
  const TableFolder& folder = locked.folder();
  std::vector<std::string> paths;
  for (const std::string_view home : {"", "timeline"}) {
    for (const ObjectInfo& entry : folder.store().list(folder.meta_path(home), {})) {
      const std::string_view name = file_name_of(entry.path);
      if (!entry.is_folder && is_instant_time(name.substr(0, name.find_first_of("._")))) paths.push_back(entry.path);
    }
  }
  locked.confirm_lock();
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

void check_not_cleared(const TableFolder& folder, const std::string& time) {
  ObjectStore& store = folder.store();
  if (store.head(child_of(marks_of(folder), time)) && !store.head(notice_for(folder, time))) return;
  folder.refuse(ErrorKind::kConflict,
                "another writer began to create it, and removed its files. Nothing was changed; run it again.");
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
  remove_timelines(locked);
  for (const std::string& other : others) {
    if (folder.store().put_if_absent(notice_for(folder, other), "") == PutOutcome::kUnknown)
      folder.refuse(ErrorKind::kUnavailable, "the store did not confirm a write to {}. Try again.", marks_of(folder));
  }
  if (!others.empty()) remove_files_of(folder, others, [&] { locked.confirm_lock(); });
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
  remove_timelines(locked);
  folder.store().remove_empty_folders(folder.meta_path("timeline"));
  folder.remove(child_of(marks_of(folder), time));
  folder.remove(notice_for(folder, time));
  locked.lock().leave_no_trace();
}

}  // namespace lakelet::hudi
