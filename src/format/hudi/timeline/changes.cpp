#include "format/hudi/timeline/changes.h"

#include <algorithm>
#include <map>
#include <set>

#include "format/hudi/metadata/definition.h"
#include "format/hudi/write/provenance.h"

namespace lakelet::hudi {
namespace {

using Group = std::pair<std::string, std::string>;

bool is_defined_alike(const HudiSnapshot& from, const HudiSnapshot& to) {
  if (from.metadata() == to.metadata()) return true;
  const StoredForm& before = stored_form_of(*from.metadata());
  const StoredForm& after = stored_form_of(*to.metadata());
  return from.metadata()->schema == to.metadata()->schema && before.definition == after.definition &&
         has_same_settings(before.config, after.config);
}

// The first and the last of the commits that touch each group.
std::map<Group, std::pair<size_t, size_t>> spans_of(const std::vector<const CommitMetadata*>& commits) {
  std::map<Group, std::pair<size_t, size_t>> spans;
  for (size_t i = 0; i < commits.size(); ++i) {
    const auto touch = [&](const std::string& partition, const std::string& group) {
      spans.try_emplace({partition, group}, i, i).first->second.second = i;
    };
    for (const auto& [partition, files] : commits[i]->written) {
      for (const WrittenFile& file : files) {
        if (const std::optional<GroupFile> parsed = parse_file_name(file.name)) touch(partition, parsed->group);
      }
    }
    for (const auto& [partition, groups] : commits[i]->replaced_groups) {
      for (const std::string& group : groups) touch(partition, group);
    }
  }
  return spans;
}

}  // namespace

bool has_same_settings(const TableConfig& left, const TableConfig& right) {
  const auto settings = [](Properties properties) {
    std::erase_if(properties, [](const auto& entry) {
      const std::string& key = entry.first;
      return key.starts_with("hoodie.table.metadata.") || key == "hoodie.table.index.defs.path" ||
             key == kConfigInstant;
    });
    return properties;
  };
  return left.properties == right.properties || settings(left.properties) == settings(right.properties);
}

bool has_same_content(const HudiSnapshot& from, const HudiSnapshot& to) {
  if (&from == &to) return true;
  const auto commits = commits_between(from.visible(), to.visible());
  return commits && commits->empty() && is_defined_alike(from, to);
}

std::vector<CommittedChange> changes_between(const HudiSnapshot& from, const HudiSnapshot& to) {
  const TableFolder& folder = to.state()->folder();
  const auto instants = commits_between(from.visible(), to.visible());
  if (!instants) {
    folder.refuse(
        ErrorKind::kConflict,
        "its timeline no longer leads from version {} to {}: commits were archived or undone, or the table was "
        "dropped and made again. Nothing was changed; run it again.",
        static_cast<int64_t>(from.version()), static_cast<int64_t>(to.version()));
  }
  const std::vector<const CommitMetadata*> commits = to.state()->commits(*instants);
  const auto spans = spans_of(commits);
  std::vector<size_t> reach(commits.size());
  std::set<std::string> partitions;
  for (const auto& [group, span] : spans) {
    reach[span.first] = std::max(reach[span.first], span.second);
    partitions.insert(group.first);
  }

  std::vector<CommittedChange> changes;
  std::vector<size_t> change_of(commits.size());
  for (size_t i = 0, joined_until = 0; i < commits.size(); ++i) {
    if (i == 0 || i > joined_until) changes.push_back({.changes_rows = false});
    joined_until = std::max(joined_until, reach[i]);
    change_of[i] = changes.size() - 1;
    CommittedChange& change = changes.back();
    change.version = version_of((*instants)[i]->time);
    change.changes_rows = change.changes_rows || !commits[i]->only_moves_rows();
    for (const std::string_view id : applications_of(*commits[i])) change.applications.emplace_back(id);
  }
  const auto collect = [&](const HudiSnapshot& snapshot, std::vector<FileSlice> CommittedChange::* side) {
    for (const std::string& partition : partitions) {
      for (FileSlice& slice : snapshot.slices_in(partition)) {
        if (const auto span = spans.find({partition, slice.group}); span != spans.end())
          (changes[change_of[span->second.first]].*side).push_back(std::move(slice));
      }
    }
  };
  try {
    collect(from, &CommittedChange::removed);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kCorrupt && error.kind() != ErrorKind::kNotFound) throw;
    folder.refuse(ErrorKind::kConflict,
                  "files of version {} were cleaned meanwhile. Nothing was changed; run it again.",
                  static_cast<int64_t>(from.version()));
  }
  collect(to, &CommittedChange::added);

  if (is_defined_alike(from, to)) return changes;
  if (changes.empty()) changes.push_back({.version = to.version(), .changes_rows = false});
  // The commit that made the change is the one that the new state names, if it is Lakelet's.
  const auto maker = std::ranges::find(changes, version_of(to.carried().instant), &CommittedChange::version);
  (maker != changes.end() ? *maker : changes.back()).changes_metadata = true;
  return changes;
}

}  // namespace lakelet::hudi
