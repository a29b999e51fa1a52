#include "format/hudi/write/instant_files.h"

#include <algorithm>

#include "model/parallel.h"
#include "storage/location.h"

namespace lakelet::hudi {
namespace {

const std::string& last_path(const FileSlice& slice) {
  return slice.logs.empty() ? slice.base.path : slice.logs.back().path;
}

}  // namespace

std::string InstantFiles::new_base_path(const std::string& partition, const std::string& group, bool group_exists) {
  std::unique_lock lock(mutex_);
  const int64_t number = files_named_++;
  lock.unlock();
  return mark(partition, format_text("{}_{}-0-{}_{}.parquet", group, number, run_, time_),
              group_exists ? "MERGE" : "CREATE");
}

const Instant* InstantFiles::plan_for(const FileSlice& slice) const {
  if (!state_ || state_->planned_groups().empty() || last_path(slice).empty()) return nullptr;
  const auto found = state_->planned_groups().find({folder_.partition_of(last_path(slice)), slice.group});
  return found == state_->planned_groups().end() ? nullptr : found->second;
}

bool InstantFiles::has_rivals() const {
  return state_ && std::ranges::any_of(state_->timeline().instants(), [&](const Instant& other) {
           return other.action <= Action::kReplaceCommit && !other.is_completed() && other.time != time_;
         });
}

std::string InstantFiles::new_log_path(const FileSlice& slice) {
  const GroupFile last = name_of_file(last_path(slice));
  std::string instant = time_;
  if (state_ && !state_->config().has_completion_times()) {
    const Instant* plan = plan_for(slice);
    instant = std::max(last.instant, plan != nullptr && plan->action == Action::kCompaction ? plan->time : "");
  }
  const int64_t version = (last.instant == instant ? last.log_version.value_or(0) : 0) + 1;
  std::unique_lock lock(mutex_);
  const std::string token = make_write_token(files_named_++, time_);
  lock.unlock();
  // No other instant writes to the file, so a rollback may delete it as it does a base file.
  return mark(folder_.partition_of(last_path(slice)),
              format_text(".{}_{}.log.{}_{}", last.group, instant, version, token), "CREATE");
}

std::string InstantFiles::new_change_log_path(const std::string& partition, const std::string& group) {
  std::unique_lock lock(mutex_);
  const std::string token = make_write_token(files_named_++, time_);
  lock.unlock();
  return mark(partition, format_text(".{}_{}.log.1_{}{}", group, time_, token, kChangeLogSuffix), "CREATE");
}

std::string InstantFiles::mark(const std::string& partition, const std::string& name, std::string_view kind) {
  const std::string marker = folder_.meta_path(
      format_text(".temp/{}/{}{}{}.marker.{}", time_, partition, partition.empty() ? "" : "/", name, kind));
  // An earlier attempt at a service may have left it, and an unsure write is worth a second try.
  if (folder_.store().put_unsynced(marker, "") == PutOutcome::kUnknown) folder_.store().put_unsynced(marker, "");
  const std::scoped_lock lock(mutex_);
  return *paths_.insert(folder_.path_in(partition, name)).first;
}

void InstantFiles::adopt_marked_files() {
  const std::string markers = folder_.meta_path(".temp/" + time_);
  const std::vector<ObjectInfo> listed = folder_.store().list(markers, {.recursive = true});
  const std::scoped_lock lock(mutex_);
  for (const ObjectInfo& marker : listed) {
    const std::string_view name = relative_to(markers, marker.path).value_or("");
    if (const size_t end = name.rfind(".marker."); end != std::string_view::npos)
      paths_.insert(child_of(folder_.location, name.substr(0, end)));
  }
}

std::set<std::string> InstantFiles::paths() const {
  const std::scoped_lock lock(mutex_);
  return paths_;
}

bool InstantFiles::keep_only(const GroupEdits& edits) {
  std::set<std::string> unnamed = paths();
  std::map<std::string, bool> is_known;
  for (const auto& [group, edit] : edits) {
    if (edit.base != nullptr) unnamed.erase(edit.base->path);
    if (edit.change_log != nullptr) unnamed.erase(edit.change_log->path);
    for (const DataFile* log : edit.logs) unnamed.erase(log->path);
    is_known[group.first] |= edit.before.has_value();
  }
  if (!unnamed.empty()) folder_.store().remove(std::vector(unnamed.begin(), unnamed.end()));
  std::vector<std::string> partitions;
  for (const auto& [partition, known] : is_known) {
    if (!known) partitions.push_back(partition);
  }
  for_each_in_parallel(partitions.size(), folder_.request_threads(), [&](size_t i) { make_partition(partitions[i]); });
  return !unnamed.empty();
}

void InstantFiles::make_partition(const std::string& partition) const {
  ObjectStore& store = folder_.store();
  const std::string path = folder_.path_in(partition, ".hoodie_partition_metadata");
  if (store.head(path) || store.head(path + ".parquet")) return;
  const std::string text = format_text("#partition metadata\ncommitTime={}\npartitionDepth={}\n", time_,
                                       partition.empty() ? 0 : std::ranges::count(partition, '/') + 1);
  if (store.put_if_absent(path, text) != PutOutcome::kUnknown ||
      store.put_if_absent(path, text) != PutOutcome::kUnknown)
    return;
  folder_.refuse(ErrorKind::kUnavailable, "the store did not confirm {}. Try again.", path);
}

bool InstantFiles::lacks_a_file() const {
  return std::ranges::any_of(paths(), [&](const std::string& path) { return !folder_.store().head(path); });
}

void InstantFiles::remove_files() {
  const std::set<std::string> all = paths();
  folder_.store().remove(std::vector(all.begin(), all.end()));
}

void InstantFiles::remove_markers() const {
  if (!paths().empty()) folder_.store().remove_folder(folder_.meta_path(".temp/" + time_));
}

}  // namespace lakelet::hudi
