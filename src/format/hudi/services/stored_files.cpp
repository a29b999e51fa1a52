#include "format/hudi/services/stored_files.h"

#include <algorithm>

#include "format/nested_tables.h"
#include "storage/location.h"

namespace lakelet::hudi {
StoredGroups list_stored_groups(const TableFolder& folder) {
  StoredGroups stored;
  std::set<std::string> partitions;
  std::vector<std::pair<std::string, GroupFile>> change_logs;
  for (const ObjectInfo& object : folder.store().list(folder.location, {.recursive = true})) {
    const std::string_view relative = relative_to(folder.location, object.path).value_or("");
    if (relative.starts_with(".hoodie/") || relative.starts_with("_lakelet/")) continue;
    const std::string_view name = file_name_of(object.path);
    if (name.starts_with(".hoodie_partition_metadata")) partitions.insert(folder.partition_of(object.path));
    if (std::optional<GroupFile> log = parse_change_log_name(name))
      change_logs.emplace_back(folder.partition_of(object.path), std::move(*log));
    std::optional<GroupFile> file = parse_file_name(name);
    if (!file) continue;
    file->size_bytes = object.size_bytes;
    stored[folder.partition_of(object.path)][file->group].push_back(*file);
  }
  for (const auto& [partition, log] : change_logs) {
    for (GroupFile& file : stored[partition][log.group]) {
      if (!file.log_version && file.instant == log.instant) file.change_logs.push_back(log.name);
    }
  }
  const NestedTables nested(folder.store(), folder.location);
  std::erase_if(stored, [&](const auto& partition) {
    return !partitions.contains(partition.first) || (!partition.first.empty() && nested.hold(partition.first + "/"));
  });
  return stored;
}

std::string partition_folder(const TableFolder& folder, const std::string& partition) {
  if (format_text("/{}/", partition).find("/../") != std::string::npos)
    folder.refuse(ErrorKind::kCorrupt, "its timeline names the partition '{}', which leads out of it.", partition);
  return partition.empty() ? folder.location : child_of(folder.location, partition);
}

std::string partition_path_of(const TableFolder& folder, const FileSlice& slice) {
  return folder.partition_of(slice.base.path.empty() ? slice.logs.at(0).path : slice.base.path);
}

void add_files_of(const TableFolder& folder, const FileSlice& slice, FilesByPartition& files) {
  std::set<std::string>& names = files[partition_path_of(folder, slice)];
  if (!slice.base.path.empty()) names.emplace(file_name_of(slice.base.path));
  for (const DataFile& log : slice.logs) names.emplace(file_name_of(log.path));
}

bool holds(const FilesByPartition& files, const std::string& partition, const std::string& name) {
  const auto found = files.find(partition);
  return found != files.end() && found->second.contains(name);
}

void remove_files(const TableFolder& folder, const std::vector<std::string>& paths) {
  if (is_remote(folder.location)) return folder.store().remove(paths);
  std::vector<std::string> with_checksums;
  for (const std::string& path : paths) {
    with_checksums.push_back(format_text("{}/.{}.crc", parent_of(path), file_name_of(path)));
    with_checksums.push_back(path);
  }
  folder.store().remove(with_checksums);
}

}  // namespace lakelet::hudi
