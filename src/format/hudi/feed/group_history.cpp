#include "format/hudi/feed/group_history.h"

#include <algorithm>

#include "storage/location.h"

namespace lakelet::hudi {

// Files that the timeline knows and the folder lacks take part in the slicing, so that their loss is noticed.
GroupHistory::GroupHistory(TableStatePtr state) : state_(std::move(state)) {
  const std::vector<const Instant*> instants = state_->timeline().commits();
  const std::vector<const CommitMetadata*> commits = state_->commits(instants);
  for (size_t i = 0; i < commits.size(); ++i) {
    for (const auto& [partition, files] : commits[i]->written) {
      for (const WrittenFile& written : files) {
        if (GroupFile* file = record(partition, written.name)) file->recorded_bytes = written.size_bytes;
        record(partition, written.base_name);
      }
    }
    for (const auto& [partition, groups] : commits[i]->replaced_groups) {
      for (const std::string& group : groups) folders_[partition].groups[group].ended_by.push_back(instants[i]->time);
    }
  }
  for (const Instant& instant : state_->timeline().instants()) {
    if (instant.action != Action::kClean) continue;
    for (const auto& [partition, names] : state_->clean_plan(instant).file_names) {
      for (const std::string& name : names) record(partition, name);
    }
  }
}

GroupFile* GroupHistory::record(const std::string& partition, const std::string& name) {
  const std::optional<GroupFile> file = parse_file_name(name);
  return file ? &folders_[partition].groups[file->group].recorded.try_emplace(name, *file).first->second : nullptr;
}

const GroupHistory::Group& GroupHistory::group_at(const std::string& partition, const std::string& group) {
  Folder& folder = folders_[partition];
  if (!std::exchange(folder.is_listed, true)) {
    const std::string& location = state_->folder().location;
    for (const ObjectInfo& entry :
         state_->folder().store().list(partition.empty() ? location : child_of(location, partition), {})) {
      GroupFile* file = entry.is_folder ? nullptr : record(partition, std::string(file_name_of(entry.path)));
      if (file != nullptr) file->size_bytes = entry.size_bytes;
    }
    for (auto& [id, listed] : folder.groups) {
      for (auto& [name, file] : std::exchange(listed.recorded, {})) listed.files.push_back(std::move(file));
    }
  }
  return folder.groups[group];
}

DataFile GroupHistory::checked(const std::string& partition, const GroupFile& file) const {
  const TableFolder& folder = state_->folder();
  DataFile data{.path = folder.path_in(partition, file.name), .size_bytes = file.size_bytes.value_or(0)};
  if (!file.size_bytes) {
    folder.refuse(ErrorKind::kNotFound, "these changes need the file {}, which was cleaned or lost. Start later.",
                  data.path);
  }
  check_readable(folder, file, data);
  return data;
}

bool GroupHistory::has_ended(const Moment& moment, const std::string& partition, const std::string& group) {
  return std::ranges::any_of(group_at(partition, group).ended_by,
                             [&](const std::string& time) { return moment.origin->visible().contains(time); });
}

std::optional<FileSlice> GroupHistory::slice_at(const Moment& moment, const std::string& partition,
                                                const std::string& group) {
  if (has_ended(moment, partition, group)) return std::nullopt;
  const TableConfig& config = moment.definition->state()->config();
  const GroupSlice current = current_slice(group_at(partition, group).files, config, moment.origin->visible(),
                                           [&](const std::string& time) { return state_->completion_time(time); });
  if (current.base == nullptr && current.logs.empty()) return std::nullopt;
  const PartitionPaths paths(state_->folder(), config, *moment.definition->metadata());
  FileSlice slice{.partition = paths.partition_of(partition), .group = group};
  if (current.base != nullptr) slice.base = checked(partition, *current.base);
  for (const GroupFile* log : current.logs) slice.logs.push_back(checked(partition, *log));
  if (!slice.logs.empty()) slice.native = moment.origin;
  return slice;
}

bool GroupHistory::has_separate_logs(const std::string& partition, const std::string& group) {
  const auto is_separate = [](const GroupFile& file) { return !file.log_version || file.names_writer_in_token(); };
  return state_->config().has_completion_times() || std::ranges::all_of(group_at(partition, group).files, is_separate);
}

}  // namespace lakelet::hudi
