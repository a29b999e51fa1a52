#include "format/hudi/write/commit_content.h"

#include <algorithm>

#include "format/hudi/write/timeline_schemas.h"
#include "format/json_writer.h"
#include "format/utf8.h"
#include "storage/location.h"

namespace lakelet::hudi {
namespace {

const std::string& first_path(const FileSlice& slice) {
  return slice.base.path.empty() ? slice.logs.at(0).path : slice.base.path;
}

std::string name_in(const std::string& path) { return std::string(file_name_of(path)); }

void write_statistics(JsonWriter& out, const CommitContent& content, const GroupEdits::value_type& group,
                      const DataFile& file) {
  const Change& change = content.change;
  const auto& [partition, id] = group.first;
  const GroupEdit& edit = group.second;
  const bool is_log = &file != edit.base;
  const auto counted = change.rows_by_file.find(file.path);
  RowCounts rows = counted != change.rows_by_file.end() ? counted->second : RowCounts{};
  if (counted == change.rows_by_file.end() && !edit.before) rows.inserted = file.row_count.value_or(0);
  // Hudi's change feed reads a new group as inserts only if its numbers say so.
  if (content.has_change_feed && !is_log && !edit.before) rows = {.inserted = file.row_count.value_or(0)};
  const auto relative = [&](const std::string& path) {
    return (partition.empty() ? "" : partition + "/") + name_in(path);
  };
  const std::string base_before = edit.before ? name_in(edit.before->base.path) : "";

  out.begin_object().key("fileId").string(id).key("partitionPath").string(partition);
  out.key("path").string(relative(file.path)).key("prevCommit");
  if (is_log && edit.base != nullptr) {
    out.string(name_of_file(edit.base->path).instant);
  } else {
    out.string(edit.before ? name_of_file(first_path(*edit.before)).instant : "null");
  }
  out.key("numWrites").number(is_log ? rows.inserted + rows.updated : file.row_count.value_or(0));
  out.key("numInserts").number(rows.inserted).key("numUpdateWrites").number(rows.updated);
  out.key("numDeletes").number(rows.deleted).key("totalWriteErrors").number(0);
  out.key("totalWriteBytes").number(file.size_bytes).key("fileSizeInBytes").number(file.size_bytes);
  if (is_log) {
    out.key("logVersion").number(name_of_file(file.path).log_version.value_or(1)).key("logOffset").number(0);
    out.key("baseFile").string(edit.base != nullptr ? name_in(edit.base->path) : base_before);
    out.key("logFiles").begin_array();
    // Its change feed takes the slice that the log follows from here.
    for (size_t i = 0; content.has_change_feed && edit.base == nullptr && edit.before && i < edit.before->logs.size();
         ++i)
      out.string(name_in(edit.before->logs[i].path));
    out.string(name_in(file.path)).end_array();
  } else if (const DataFile* log = edit.change_log) {
    out.key("cdcStats").begin_object().key(relative(log->path)).number(log->size_bytes).end_object();
  }
  out.end_object();
}

// A map from partitions to lists, of what `write_items` writes for the groups that `has_items`.
void write_by_partition(JsonWriter& out, const GroupEdits& edits, bool (*has_items)(const GroupEdit&),
                        const std::function<void(const GroupEdits::value_type&)>& write_items) {
  const std::string* open = nullptr;
  out.begin_object();
  for (const auto& group : edits) {
    if (!has_items(group.second)) continue;
    const std::string& partition = group.first.first;
    if (open == nullptr || *open != partition) {
      if (open != nullptr) out.end_array();
      out.key(partition).begin_array();
      open = &partition;
    }
    write_items(group);
  }
  if (open != nullptr) out.end_array();
  out.end_object();
}

}  // namespace

GroupFile name_of_file(const std::string& path) {
  std::optional<GroupFile> file = parse_file_name(file_name_of(path));
  if (!file) fail(ErrorKind::kUnsupported, "A Hudi table cannot take the file {}, which has no name of Hudi's.", path);
  return std::move(*file);
}

GroupEdits edits_of(const TableFolder& folder, const Change& change, const std::set<std::string>& written) {
  const auto refuse = [&](const FileSlice& slice) {
    folder.refuse(ErrorKind::kUnsupported,
                  "it cannot take the file {} as it is, since only a new file changes a file group. Copy its rows.",
                  first_path(slice));
  };
  if (!change.with_new_deletes.empty()) refuse(change.with_new_deletes.front());
  GroupEdits edits;
  const auto edit_of = [&](const FileSlice& slice) -> GroupEdit& {
    return edits[{folder.partition_of(first_path(slice)), name_of_file(first_path(slice)).group}];
  };
  for (const FileSlice& slice : change.removed) edit_of(slice) = {.before = slice, .ends = true};
  for (const auto* slices : {&change.added, &change.with_new_logs}) {
    for (const FileSlice& slice : *slices) {
      GroupEdit& edit = edit_of(slice);
      if (slice.pending_deletes || edit.base != nullptr || !edit.logs.empty()) refuse(slice);
      edit.ends = false;
      FileSlice stored = slice;
      std::erase_if(stored.logs, [&](const DataFile& log) { return written.contains(log.path); });
      for (const DataFile& log : slice.logs) {
        if (written.contains(log.path)) edit.logs.push_back(&log);
      }
      if (written.contains(slice.base.path)) {
        if (!stored.logs.empty()) refuse(slice);
        edit.base = &slice.base;
      } else if (slices == &change.with_new_logs) {
        edit.before = std::move(stored);
      } else if (stored.identity() != edit.before.value_or(FileSlice{}).identity()) {
        refuse(slice);
      }
    }
  }
  return edits;
}

std::string operation_of(const Change& change) {
  if (!change.changes_rows && !change.metadata) return "CLUSTER";
  switch (change.operation) {
    case Operation::kReplace:
    case Operation::kTruncate:
    case Operation::kRestore:
      return "INSERT_OVERWRITE_TABLE";
    case Operation::kOverwrite:
      return "INSERT_OVERWRITE";
    case Operation::kDelete:
      return "DELETE";
    case Operation::kAlter:
      return "ALTER_SCHEMA";
    case Operation::kCreate:
      return "BULK_INSERT";
    case Operation::kAppend:
      return change.rows.updated + change.rows.deleted == 0 ? "INSERT" : "UPSERT";
    default:
      return "UPSERT";
  }
}

std::string encode_commit(const TableConfig& config, const CommitContent& content) {
  const bool replaces = content.action == Action::kReplaceCommit || content.action == Action::kClustering;
  JsonWriter out;
  write_by_partition(
      out.begin_object().key("partitionToWriteStats"), content.edits,
      [](const GroupEdit& edit) { return edit.base != nullptr || !edit.logs.empty(); },
      [&](const GroupEdits::value_type& group) {
        if (group.second.base != nullptr) write_statistics(out, content, group, *group.second.base);
        for (const DataFile* log : group.second.logs) write_statistics(out, content, group, *log);
      });
  out.key("compacted").boolean(content.action == Action::kCompaction);
  out.key("extraMetadata").string_map(content.extra_metadata).key("operationType").string(content.operation);
  if (replaces) {
    write_by_partition(
        out.key("partitionToReplaceFileIds"), content.edits, [](const GroupEdit& edit) { return edit.ends; },
        [&](const GroupEdits::value_type& group) { out.string(group.first.second); });
  }
  if (config.has_completion_times()) out.key("version").number(1);
  std::string text = out.end_object().take();
  if (!is_utf8(text))
    fail(ErrorKind::kInvalid, "A name, a partition or a parameter of the commit is not UTF-8. Correct it.");
  return config.has_completion_times() ? to_avro(replaces ? replace_commit_schema() : commit_schema(), text) : text;
}

}  // namespace lakelet::hudi
