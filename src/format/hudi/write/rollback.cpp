#include "format/hudi/write/rollback.h"

#include <algorithm>
#include <map>
#include <set>

#include "format/hudi/files/file_group.h"
#include "format/hudi/log/log_file.h"
#include "format/hudi/write/heartbeat.h"
#include "format/hudi/write/timeline_schemas.h"
#include "format/json_reader.h"
#include "format/json_writer.h"
#include "format/nested_tables.h"
#include "storage/location.h"

namespace lakelet::hudi {
namespace {

using PathsByPartition = std::map<std::string, std::vector<std::string>>;

// Before table version 8, only its blocks tell which write a log of Hudi's belongs to.
bool has_blocks_of(const TableFolder& folder, const ObjectInfo& log, const std::string& time) {
  size_t own = 0;
  size_t others = 0;
  for (const StoredBlock& block : find_blocks(log.path, *folder.store().open(log.path, log.size_bytes))) {
    if (block.is_whole || !block.instant().empty()) ++(block.instant() == time ? own : others);
  }
  if (own > 0 && others > 0) {
    folder.refuse(ErrorKind::kUnsupported,
                  "the write {} appended to the log {}, which holds others too. Roll it back with Spark.", time,
                  log.path);
  }
  return own > 0;
}

// Markers need not outlive a power cut, so the files are found by their names.
PathsByPartition find_files(const TableFolder& folder, const std::vector<std::string>& times,
                            const std::function<bool(const ObjectInfo&)>& claims_log) {
  const NestedTables nested(folder.store(), folder.location);
  PathsByPartition found;
  for (const ObjectInfo& entry : folder.store().list(folder.location, {.recursive = true})) {
    const std::string_view relative = relative_to(folder.location, entry.path).value_or("");
    if (relative.starts_with(".hoodie/") || relative.starts_with("_lakelet/")) continue;
    if (const std::optional<GroupFile> changes = parse_change_log_name(file_name_of(entry.path))) {
      if (std::ranges::count(times, changes->instant) > 0 && !nested.hold(relative))
        found[folder.partition_of(entry.path)].push_back(entry.path);
    }
    const std::optional<GroupFile> file = parse_file_name(file_name_of(entry.path));
    if (!file) continue;
    const std::string writer = file->writer();
    const bool is_written = std::ranges::count(times, writer) > 0 ||
                            (claims_log && file->log_version && !file->names_writer_in_token() && claims_log(entry));
    if (is_written && !nested.hold(relative)) found[folder.partition_of(entry.path)].push_back(entry.path);
  }
  return found;
}

PathsByPartition files_of(const LockedTimeline& locked, const Instant& write) {
  const TableFolder& folder = locked.folder();
  if (locked.config().has_completion_times() || !locked.config().is_merge_on_read)
    return find_files(folder, {write.time}, nullptr);
  std::set<std::string> of_others;
  for (const Instant* commit : locked.timeline().commits()) {
    if (commit->time >= write.time) continue;
    for (const auto& [partition, files] : locked.state().commit(*commit).written) {
      for (const WrittenFile& file : files) of_others.insert(format_text("{} {}", file.name, file.size_bytes));
    }
  }
  PathsByPartition found = find_files(folder, {write.time}, [&](const ObjectInfo& log) {
    return !of_others.contains(format_text("{} {}", file_name_of(log.path), log.size_bytes)) &&
           has_blocks_of(folder, log, write.time);
  });
  // Logs that are named for a compaction were written by others.
  if (write.action == Action::kCompaction || write.action == Action::kCommit) {
    for (auto& [partition, paths] : found)
      std::erase_if(paths, [](const std::string& path) { return file_name_of(path).starts_with('.'); });
  }
  return found;
}

std::vector<std::string> remove_files(const TableFolder& folder, const PathsByPartition& files) {
  std::vector<std::string> paths;
  std::vector<std::string> checksums;
  for (const auto& [partition, listed] : files) {
    for (const std::string& path : listed) {
      paths.push_back(path);
      if (!is_remote(path)) checksums.push_back(folder.path_in(partition, format_text(".{}.crc", file_name_of(path))));
    }
  }
  folder.store().remove(checksums);
  folder.store().remove(paths);
  return paths;
}

void write_target(JsonWriter& json, const Instant& write) {
  json.begin_object().key("commitTime").string(write.time).key("action").string(name_of(write.action)).end_object();
}

std::string plan_of(const Instant& write, const PathsByPartition& files) {
  JsonWriter json;
  write_target(json.begin_object().key("instantToRollback"), write);
  json.key("RollbackRequests").begin_array();
  for (const auto& [partition, paths] : files) {
    json.begin_object().key("partitionPath").string(partition).key("fileId").string("");
    json.key("latestBaseInstant").string("").key("filesToBeDeleted").strings(paths);
    json.key("logBlocksToBeDeleted").raw("{}").end_object();
  }
  return to_avro(rollback_plan_schema(), json.end_array().key("version").number(1).end_object().take());
}

std::string metadata_of(const Instant& rollback, const Instant& write, const PathsByPartition& files) {
  JsonWriter json;
  json.begin_object().key("startRollbackTime").string(rollback.time).key("timeTakenInMillis").number(0);
  json.key("commitsRollback").begin_array().string(write.time).end_array().key("partitionMetadata").begin_object();
  int64_t count = 0;
  for (const auto& [partition, paths] : files) {
    json.key(partition).begin_object().key("partitionPath").string(partition).key("successDeleteFiles").strings(paths);
    json.key("rollbackLogFiles").raw("{}").key("logFilesFromFailedCommit").raw("{}").end_object();
    count += std::ssize(paths);
  }
  json.end_object().key("totalFilesDeleted").number(count).key("version").number(1);
  write_target(json.key("instantsRollback").begin_array(), write);
  return to_avro(rollback_schema(), json.end_array().end_object().take());
}

bool is_planned(const LockedTimeline& locked, const Instant& write) {
  if (write.action > Action::kReplaceCommit) return true;
  if (write.action != Action::kReplaceCommit || !locked.snapshot()) return false;
  return std::ranges::any_of(locked.state().planned_groups(),
                             [&](const auto& group) { return group.second->time == write.time; });
}

// On an object store no heartbeat can have expired so soon, which saves the others' waiting for a request about each.
bool is_surely_alive(const LockedTimeline& locked, const Instant& write) {
  const std::optional<Timestamp> requested = to_timestamp(write.time, locked.config());
  return write.writes_data() && is_remote(locked.folder().location) && requested &&
         std::chrono::abs(locked.folder().services.environment->now() - *requested) < std::chrono::minutes(2);
}

void carry_out(LockedTimeline& locked, Instant rollback, const Instant& write, const PathsByPartition& files,
               bool keeps_plan) {
  rollback = locked.start(std::move(rollback));
  if (write.is_completed()) {
    // It must stay on the timeline while it has files, or they could pass for an archived commit's.
    locked.folder().store().put_if_absent(
        pending_path(locked.folder(), locked.config(), write.time, write.action, State::kInflight), "");
    locked.remove(write, State::kCompleted);
  }
  locked.confirm_lock();
  remove_files(locked.folder(), files);
  locked.folder().store().remove_folder(locked.folder().meta_path(".temp/" + write.time));
  locked.remove(write, keeps_plan ? State::kInflight : State::kRequested);
  locked.complete(rollback, metadata_of(rollback, write, files));
}

}  // namespace

std::string target_of(const TableFolder& folder, const Instant& rollback) {
  std::string time;
  if (rollback.plan_path.empty()) return time;
  folder.read(rollback.plan_path, [&](const std::string& bytes) {
    if (bytes.empty()) return;
    simdjson::dom::parser parser;
    if (const auto target = json::find(parser.parse(to_json(bytes)).value(), "instantToRollback"))
      time = json::find_text(*target, "commitTime").value_or("");
  });
  return time;
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): a reference into the timeline would not outlast its refresh
void roll_back(LockedTimeline& locked, Instant write, bool keeps_plan) {
  const PathsByPartition files = files_of(locked, write);
  const std::string time = locked.new_time();
  {
    const Heartbeat heartbeat(locked.folder(), time);
    carry_out(locked, locked.request(Action::kRollback, time, plan_of(write, files)), write, files, keeps_plan);
  }
  remove_heartbeat(locked.folder(), write.time);
  locked.refresh();
}

std::vector<std::string> remove_files_of(const TableFolder& folder, const std::vector<std::string>& times,
                                         const std::function<void()>& confirm) {
  const PathsByPartition files = find_files(folder, times, nullptr);
  confirm();
  std::vector<std::string> paths = remove_files(folder, files);
  for (const std::string& time : times) folder.store().remove_folder(folder.meta_path(".temp/" + time));
  return paths;
}

// A live writer marks each file before it makes it, and removes the markers only after it has completed.
bool has_failed(const LockedTimeline& locked, const Instant& write) {
  const TableFolder& folder = locked.folder();
  if (is_abandoned(folder, write)) return true;
  const auto is_unmarked = [&] { return folder.store().list(folder.meta_path(".temp/" + write.time), {}).empty(); };
  if (has_heartbeat(folder, write.time) || !is_unmarked() || files_of(locked, write).empty() || !is_unmarked())
    return false;
  const Timeline now = list_timeline(folder, locked.config());
  const Instant* still = now.find_write(write.time);
  return still != nullptr && !still->is_completed();
}

std::vector<std::string> roll_back_failed_writes(LockedTimeline& locked) {
  const TableFolder& folder = locked.folder();
  std::vector<Instant> pending;
  for (const Instant& instant : locked.timeline().instants()) {
    if (instant.is_completed()) continue;
    // Its rollbacks are its own to finish.
    if (instant.action == Action::kRestore) return {};
    if (is_surely_alive(locked, instant)) continue;
    if (instant.writes_data() || instant.action == Action::kRollback) pending.push_back(instant);
  }
  std::vector<std::string> times;
  std::set<std::string> taken;
  for (const Instant& rollback : pending) {
    if (rollback.action != Action::kRollback) continue;
    const std::string target = target_of(folder, rollback);
    taken.insert(target);
    if (!is_abandoned(folder, rollback)) continue;
    const Instant* found = locked.timeline().find_write(target);
    if (found == nullptr || found->is_completed() || found->state == State::kRequested) {
      // Nothing is left of what it had to undo, or it never began.
      locked.remove(rollback);
      taken.erase(target);
    } else {
      carry_out(locked, rollback, *found, files_of(locked, *found), is_planned(locked, *found));
      remove_heartbeat(folder, target);
      times.push_back(target);
    }
    remove_heartbeat(folder, rollback.time);
    locked.refresh();
  }
  for (const Instant& write : pending) {
    if (!write.writes_data() || taken.contains(write.time) || is_planned(locked, write)) continue;
    try {
      if (!has_failed(locked, write)) continue;
      roll_back(locked, write);
      times.push_back(write.time);
    } catch (const Error& error) {
      // While it is pending, readers skip what it wrote.
      if (error.kind() != ErrorKind::kUnsupported) throw;
    }
  }
  return times;
}

}  // namespace lakelet::hudi
