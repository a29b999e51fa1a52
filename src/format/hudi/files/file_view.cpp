#include "format/hudi/files/file_view.h"

#include <algorithm>

#include "model/parallel.h"
#include "model/pruning.h"
#include "storage/location.h"

namespace lakelet::hudi {
namespace {

// It may have the base files' extension.
constexpr std::string_view kPartitionMark = ".hoodie_partition_metadata";

std::string below(const std::string& folder, std::string_view name) {
  if (name.empty()) return folder;
  return folder.empty() ? std::string(name) : child_of(folder, name);
}

// Lakelet's commits name all their files. Any other of such an instant is from a worker that was given up for dead.
bool is_disowned(const TableState& state, const std::string& newest, const GroupFile& file) {
  // Before table version 8, another engine's log has only the instant of its base file.
  const bool names_writer = !file.log_version || file.names_writer_in_token();
  if (file.recorded_bytes || !names_writer) return false;
  const Instant* writer = state.timeline().find_write(file.writer());
  return writer != nullptr && writer->is_completed() && writer->time <= newest && state.commit(*writer).is_lakelets();
}

}  // namespace

void check_readable(const TableFolder& folder, const GroupFile& file, const DataFile& data) {
  // A log that was cut short would pass for the torn one of a failed write.
  if (file.log_version && data.size_bytes < file.recorded_bytes.value_or(0)) {
    folder.refuse(ErrorKind::kCorrupt, "the file {} has {} bytes, and {} were committed. Restore it from a backup.",
                  data.path, data.size_bytes, *file.recorded_bytes);
  }
  if (!file.log_version && !file.name.ends_with(".parquet")) {
    folder.refuse(ErrorKind::kUnsupported,
                  "the base file {} is not Parquet, which is not supported. Read the table with Spark.", data.path);
  }
}

FileView::FileView(const TableStatePtr& state, const std::string& newest, std::shared_ptr<const TableMetadata> table,
                   FileView* earlier)
    : origin_(std::make_shared<SliceOrigin>()),
      state_(*state),
      table_(std::move(table)),
      paths_(state->folder(), state->config(), *table_) {
  origin_->state = state;
  origin_->newest = newest;
  record_commits();
  record_replacements_behind_savepoints();
  if (is_past_) record_later_cleans();
  if (earlier != nullptr && !is_past_) take_over(*earlier);
}

void FileView::take_over(FileView& earlier) {
  const Timeline& before = earlier.state_.timeline();
  const auto instants = commits_between({before, earlier.origin_->newest}, {state_.timeline(), origin_->newest});
  // Before table version 8 a slice has the logs of failed writes too, which these delete.
  const auto has_undone = [&](const Instant& instant) {
    return (instant.action == Action::kRollback || instant.action == Action::kRestore) &&
           std::ranges::count(before.instants(), instant) == 0;
  };
  const auto has_same_type = [&](const PartitionField& field) {
    return table_->schema.find(field.source)->type == earlier.table_->schema.find(field.source)->type;
  };
  if (!instants || std::ranges::any_of(state_.timeline().instants(), has_undone) ||
      state_.config().properties != earlier.state_.config().properties ||
      table_->partition_specs != earlier.table_->partition_specs ||
      !std::ranges::all_of(table_->current_spec().fields, has_same_type)) {
    return;
  }
  {
    const std::scoped_lock lock(earlier.mutex_);
    folders_ = earlier.folders_;
  }
  std::map<std::string, std::vector<const CommitMetadata*>> touching;
  for (const CommitMetadata* commit : state_.commits(*instants)) {
    for (const auto& [partition, files] : commit->written) touching[partition].push_back(commit);
    for (const auto& [partition, groups] : commit->replaced_groups) {
      if (!commit->written.contains(partition)) touching[partition].push_back(commit);
    }
  }
  for (const auto& [partition, commits] : touching) {
    const auto known = folders_.find(partition);
    if (known != folders_.end() && std::ranges::all_of(commits, &CommitMetadata::is_lakelets)) {
      known->second = carried_forward(partition, *known->second, commits);
    } else {
      folders_.erase(partition);
    }
    // The folders above a new one are listed again.
    for (std::string child = partition; !child.empty();) {
      const size_t slash = child.rfind('/');
      std::string parent = child.substr(0, slash == std::string::npos ? 0 : slash);
      const auto above = folders_.find(parent);
      if (above != folders_.end() && std::ranges::count(above->second->subfolders, child) == 0) folders_.erase(above);
      child = std::move(parent);
    }
  }
}

std::shared_ptr<const FileView::Folder> FileView::carried_forward(
    const std::string& path, const Folder& earlier, const std::vector<const CommitMetadata*>& commits) const {
  std::set<std::string> groups;
  std::vector<ObjectInfo> entries;
  for (const CommitMetadata* commit : commits) {
    if (const auto ended = commit->replaced_groups.find(path); ended != commit->replaced_groups.end())
      groups.insert(ended->second.begin(), ended->second.end());
    const auto written = commit->written.find(path);
    for (size_t i = 0; written != commit->written.end() && i < written->second.size(); ++i) {
      const WrittenFile& file = written->second[i];
      if (const std::optional<GroupFile> parsed = parse_file_name(file.name)) groups.insert(parsed->group);
      entries.push_back({.path = "/" + file.name, .size_bytes = file.size_bytes});
    }
  }
  auto folder = std::make_shared<Folder>(Folder{.subfolders = earlier.subfolders, .slices = {}});
  for (const FileSlice& slice : earlier.slices) {
    if (!groups.contains(slice.group)) {
      folder->slices.push_back(slice);
      continue;
    }
    if (!slice.base.path.empty()) entries.push_back({.path = slice.base.path, .size_bytes = slice.base.size_bytes});
    for (const DataFile& log : slice.logs) entries.push_back({.path = log.path, .size_bytes = log.size_bytes});
  }
  for (FileSlice& slice : slices_of(path, entries, &groups))
    folder->slices.insert(std::ranges::upper_bound(folder->slices, slice.group, {}, &FileSlice::group),
                          std::move(slice));
  return folder;
}

void FileView::record_commits() {
  std::vector<const Instant*> instants = state_.timeline().commits();
  is_past_ = !instants.empty() && instants.back()->time > origin_->newest;
  std::erase_if(instants,
                [&](const Instant* at) { return at->time > origin_->newest && at->action != Action::kReplaceCommit; });
  const std::vector<const CommitMetadata*> commits = state_.commits(instants);
  for (size_t i = 0; i < commits.size(); ++i) {
    const bool is_later = instants[i]->time > origin_->newest;
    for (const auto& [partition, groups] : commits[i]->replaced_groups) {
      Recorded& recorded = recorded_[partition];
      (is_later ? recorded.replaced_later : recorded.replaced).insert(groups.begin(), groups.end());
    }
    if (is_later) continue;
    for (const auto& [partition, files] : commits[i]->written) {
      std::map<std::string, int64_t>& sizes = recorded_[partition].sizes;
      for (const WrittenFile& file : files) {
        sizes[file.name] = file.size_bytes;
        if (commits[i]->is_lakelets() && file.rows && !file.name.starts_with('.'))
          recorded_[partition].rows[file.name] = *file.rows;
        // Its own commit may be archived, and without it the logs would pass for a whole group.
        if (!file.base_name.empty()) sizes.emplace(file.base_name, 0);
      }
    }
  }
}

// Replaced groups are cleaned before their commit is archived, except for the files that a savepoint keeps.
void FileView::record_replacements_behind_savepoints() {
  const std::vector<const Instant*> commits = state_.timeline().commits();
  if (commits.empty() || !state_.timeline().has_savepoint(commits[0]->time)) return;
  for (const CommitMetadata& commit : state_.archive().replace_commits(commits[0]->time, origin_->newest)) {
    for (const auto& [partition, groups] : commit.replaced_groups)
      recorded_[partition].replaced.insert(groups.begin(), groups.end());
  }
}

void FileView::record_later_cleans() {
  const std::string& version = origin_->newest;
  if (state_.timeline().has_savepoint(version)) return;
  for (const Instant& instant : state_.timeline().instants()) {
    if (instant.action != Action::kClean || instant.time < version) continue;
    const CleanPlan& plan = state_.clean_plan(instant);
    if (version < plan.earliest_retained) {
      state_.folder().refuse(ErrorKind::kNotFound,
                             "the files of version {} were cleaned. Choose version {} or a later one.", version,
                             plan.earliest_retained);
    }
    for (const auto& [partition, names] : plan.file_names) {
      std::vector<std::string>& cleaned = recorded_[partition].cleaned_later;
      cleaned.insert(cleaned.end(), names.begin(), names.end());
    }
  }
}

DataFile FileView::checked(const std::string& path, const GroupFile& file) const {
  const TableFolder& folder = state_.folder();
  DataFile data{.path = child_of(below(folder.location, path), file.name), .size_bytes = file.size_bytes.value_or(0)};
  if (!file.size_bytes && is_past_) {
    folder.refuse(ErrorKind::kNotFound, "version {} needs the file {}, which was cleaned or lost. Choose a later one.",
                  origin_->newest, data.path);
  }
  if (!file.size_bytes) {
    folder.refuse(ErrorKind::kCorrupt, "the file {}, or its folder's {}, is missing. Restore it from a backup.",
                  data.path, kPartitionMark);
  }
  check_readable(folder, file, data);
  return data;
}

// Files that the timeline knows and the folder lacks take part in the slicing, so that they are missed only if needed.
std::vector<FileSlice> FileView::slices_of(const std::string& path, const std::vector<ObjectInfo>& entries,
                                           const std::set<std::string>* only_groups) const {
  static const Recorded kNothing;
  const auto found = recorded_.find(path);
  const Recorded& recorded = found == recorded_.end() ? kNothing : found->second;

  std::map<std::string, std::vector<GroupFile>> groups;
  const auto place = [&](GroupFile file) -> GroupFile& {
    std::vector<GroupFile>& group = groups[file.group];
    const auto known = std::ranges::find(group, file.name, &GroupFile::name);
    return known != group.end() ? *known : group.emplace_back(std::move(file));
  };
  for (const ObjectInfo& entry : entries) {
    std::optional<GroupFile> file = entry.is_folder ? std::nullopt : parse_file_name(file_name_of(entry.path));
    if (!file) continue;
    file->size_bytes = entry.size_bytes;
    groups[file->group].push_back(*file);
  }
  for (const auto& [name, size] : recorded.sizes) {
    std::optional<GroupFile> file = parse_file_name(name);
    if (!file) {
      state_.folder().refuse(ErrorKind::kUnsupported,
                             "a commit names the file {}, which Hudi did not write. Read the table with Spark.",
                             below(path, name));
    }
    place(std::move(*file)).recorded_bytes = size;
  }
  for (auto& [id, files] : groups) {
    std::erase_if(files, [&](const GroupFile& file) { return is_disowned(state_, origin_->newest, file); });
  }
  for (const std::string& name : recorded.cleaned_later) {
    // A group of which nothing is left may have been replaced long before.
    std::optional<GroupFile> file = parse_file_name(name);
    if (file && (groups.contains(file->group) || recorded.replaced_later.contains(file->group)))
      place(std::move(*file));
  }

  const TableConfig& config = state_.config();
  std::vector<FileSlice> slices;
  for (const auto& [id, files] : groups) {
    if (recorded.replaced.contains(id) || (only_groups != nullptr && !only_groups->contains(id))) continue;
    const GroupSlice current = current_slice(files, config, {state_.timeline(), origin_->newest},
                                             [&](const std::string& time) { return state_.completion_time(time); });
    if (current.base == nullptr && current.logs.empty()) continue;
    FileSlice slice{.partition = slices.empty() ? paths_.partition_of(path) : slices.back().partition, .group = id};
    if (current.base != nullptr) {
      slice.base = checked(path, *current.base);
      if (const auto rows = recorded.rows.find(current.base->name); rows != recorded.rows.end())
        slice.base.row_count = rows->second;
    }
    for (const GroupFile* log : current.logs) slice.logs.push_back(checked(path, *log));
    if (!slice.logs.empty()) slice.native = origin_;
    slices.push_back(std::move(slice));
  }
  return slices;
}

const FileView::Folder& FileView::folder_at(const std::string& path) {
  {
    const std::scoped_lock lock(mutex_);
    if (const auto known = folders_.find(path); known != folders_.end()) return *known->second;
  }
  std::vector<ObjectInfo> entries = state_.folder().store().list(below(state_.folder().location, path), {});
  Folder folder;
  bool is_partition = false;
  bool is_other_table = false;
  for (const ObjectInfo& entry : entries) {
    const std::string_view name = file_name_of(entry.path);
    if (!entry.is_folder) {
      is_partition = is_partition || name.starts_with(kPartitionMark);
    } else if (name == ".hoodie") {
      is_other_table = !path.empty();
    } else if (!path.empty() || (name != "_lakelet" && name != "_delta_log")) {
      folder.subfolders.push_back(below(path, name));
    }
  }
  const bool is_whole_table = is_partition && path.empty() && state_.config().partition_fields.empty();
  if (is_other_table || is_whole_table) folder.subfolders.clear();
  if (is_other_table || !is_partition) entries.clear();
  folder.slices = slices_of(path, entries);
  const std::scoped_lock lock(mutex_);
  return *folders_.emplace(path, std::make_shared<Folder>(std::move(folder))).first->second;
}

bool FileView::are_listed(const std::vector<std::string>& paths) {
  const std::scoped_lock lock(mutex_);
  return std::ranges::all_of(paths, [&](const std::string& path) { return folders_.contains(path); });
}

FileListing FileView::files(const Predicate& filter) {
  const Pruner pruner(filter, *table_);
  FileListing listing;
  std::set<std::string> reached;
  for (std::vector<std::string> level{""}; !level.empty();) {
    std::vector<const Folder*> folders(level.size());
    for_each_in_parallel(level.size(), are_listed(level) ? 1 : state_.folder().request_threads(),
                         [&](size_t i) { folders[i] = &folder_at(level[i]); });
    reached.insert(level.begin(), level.end());
    level.clear();
    for (const Folder* folder : folders) {
      for (const FileSlice& slice : folder->slices) {
        if (pruner.evaluate(slice.partition) == Match::kNone) {
          ++listing.skipped;
        } else {
          listing.files.push_back(slice);
        }
      }
      for (const std::string& path : folder->subfolders) {
        if (paths_.might_match(filter, path)) {
          level.push_back(path);
        } else {
          ++listing.skipped;  // however many files it holds
        }
      }
    }
  }
  // This throws for a partition that should have files, and has no folder.
  for (const auto& [path, recorded] : recorded_) {
    if (!reached.contains(path) && paths_.might_match(filter, path)) slices_of(path, {});
  }
  return listing;
}

}  // namespace lakelet::hudi
