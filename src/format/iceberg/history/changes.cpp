#include "format/iceberg/history/changes.h"

#include <algorithm>
#include <unordered_set>

#include "format/iceberg/adapt/properties.h"
#include "format/iceberg/history/lineage.h"
#include "format/iceberg/scan/listing.h"
#include "format/iceberg/write/summary.h"
#include "model/error.h"

namespace lakelet::iceberg {
namespace {

void add_primitive_fields(const std::vector<Field>& fields, std::vector<FieldId>& ids) {
  for (const Field& field : fields) {
    if (!field.type.is_nested()) ids.push_back(field.id);
    if (field.type.kind == TypeKind::kStruct) add_primitive_fields(field.type.children, ids);
  }
}

// A file that comes back with another sequence number has other deletes.
std::string key_of(const EntryRef& file) {
  return file.entry->file.identity() + ' ' + std::to_string(file.entry->sequence_number);
}

std::unordered_set<std::string> keys_of(const std::vector<EntryRef>& files) {
  std::unordered_set<std::string> keys;
  for (const EntryRef& file : files) keys.insert(key_of(file));
  return keys;
}

bool holds_deletes(const ManifestFile& manifest) { return manifest.holds_deletes; }

class ChangeReader {
 public:
  explicit ChangeReader(const IcebergSnapshot& table)
      : table_(table.table()), state_(*table.state()), metadata_(table.metadata()) {}

  // The files are described with the metadata of `from`, which is what the conflict check has.
  ChangeReader(const IcebergSnapshot& from, const IcebergSnapshot& to)
      : table_(to.table()), state_(*to.state()), metadata_(from.metadata()) {
    add_primitive_fields(metadata_->schema.fields, fields_);
  }

  // Reads only the manifests to which the snapshot added files. No deletes can touch those yet.
  CommittedChange read_append(const SnapshotRecord& record) {
    std::vector<EntryRef> added =
        live_entries(table_, state_, *table_.manifest_list(state_, record), [&](const ManifestFile& manifest) {
          return manifest.added_snapshot_id == record.id && manifest.added_files != 0 && !manifest.holds_deletes;
        });
    std::erase_if(added, [&](const EntryRef& file) {
      return file.entry->status != EntryStatus::kAdded || file.entry->snapshot_id != record.id;
    });
    return {.added = slices(added, index({}), fields_)};
  }

  // Reads only the manifests that one has and the other has not, unless deletes have changed.
  CommittedChange read_difference(const SnapshotRecordPtr& earlier, const SnapshotRecordPtr& later) {
    const ManifestListPtr before = list_of(earlier);
    const ManifestListPtr after = list_of(later);
    std::vector<EntryRef> gone = entries_only_in(*before, *after);
    std::vector<EntryRef> come = entries_only_in(*after, *before);
    const std::unordered_set<std::string> gone_keys = keys_of(gone);
    const std::unordered_set<std::string> come_keys = keys_of(come);
    std::erase_if(gone, [&](const EntryRef& file) { return come_keys.contains(key_of(file)); });
    std::erase_if(come, [&](const EntryRef& file) { return gone_keys.contains(key_of(file)); });
    if (gone.empty() && come.empty()) return {};

    std::vector<EntryRef> changed_deletes;
    for (std::vector<EntryRef>* files : {&gone, &come}) {
      const auto is_delete = [](const EntryRef& file) { return file.entry->file.content != Content::kData; };
      std::ranges::copy_if(*files, std::back_inserter(changed_deletes), is_delete);
      std::erase_if(*files, is_delete);
    }
    const DeleteIndex old_deletes = index(live_entries(table_, state_, *before, holds_deletes));
    const DeleteIndex new_deletes = index(live_entries(table_, state_, *after, holds_deletes));
    CommittedChange change{.added = slices(come, new_deletes, fields_), .removed = slices(gone, old_deletes, {})};

    const std::vector<EntryRef> touched = files_touched_by(std::move(changed_deletes), *after, keys_of(come));
    std::vector<FileSlice> as_they_were = slices(touched, old_deletes, {});
    std::vector<FileSlice> as_they_are = slices(touched, new_deletes, fields_);
    for (size_t i = 0; i < touched.size(); ++i) {
      if (as_they_were[i].identity() == as_they_are[i].identity()) continue;
      change.removed.push_back(std::move(as_they_were[i]));
      change.added.push_back(std::move(as_they_are[i]));
    }
    return change;
  }

 private:
  ManifestListPtr list_of(const SnapshotRecordPtr& record) {
    return record ? table_.manifest_list(state_, *record) : std::make_shared<ManifestList>();
  }

  DeleteIndex index(std::vector<EntryRef> deletes) const { return {state_, *metadata_, std::move(deletes)}; }

  std::vector<FileSlice> slices(const std::vector<EntryRef>& files, const DeleteIndex& deletes,
                                std::span<const FieldId> statistics) {
    return make_slices(table_, state_, *metadata_, files, deletes, statistics);
  }

  std::vector<EntryRef> entries_only_in(const ManifestList& list, const ManifestList& other) {
    std::unordered_set<std::string_view> shared;
    for (const ManifestFile& manifest : other) shared.insert(manifest.path);
    return live_entries(table_, state_, list,
                        [&](const ManifestFile& manifest) { return !shared.contains(manifest.path); });
  }

  std::vector<EntryRef> files_touched_by(std::vector<EntryRef> deletes, const ManifestList& list,
                                         const std::unordered_set<std::string>& except) {
    if (deletes.empty()) return {};
    const DeleteIndex changed = index(std::move(deletes));
    std::vector<EntryRef> files = live_entries(table_, state_, list, std::not_fn(holds_deletes));
    std::erase_if(files, [&](const EntryRef& file) {
      return (changed.position_deletes(*file.entry).empty() && changed.equality_deletes(*file.entry).empty()) ||
             except.contains(key_of(file));
    });
    return files;
  }

  Table& table_;
  const TableState& state_;
  std::shared_ptr<const TableMetadata> metadata_;
  std::vector<FieldId> fields_;
};

// The snapshots after `from` up to `to`, oldest first. nullopt if they are not known to be a line of descent.
std::optional<std::vector<SnapshotRecordPtr>> descent(const SnapshotRecordPtr& from, const IcebergSnapshot& to) {
  const std::optional<int64_t> start = from ? std::optional(from->id) : std::nullopt;
  if (!to.record()) return from ? std::nullopt : std::optional(std::vector<SnapshotRecordPtr>());
  std::vector<SnapshotRecordPtr> line;
  if (to.record()->id == start) return line;
  std::optional<Lineage> lineage;
  std::unordered_set<int64_t> seen;
  for (line.push_back(to.record()); line.back()->parent_id != start;) {
    if (!lineage) lineage.emplace(to.table(), *to.state());
    if (from && line.back()->sequence_number < from->sequence_number) return std::nullopt;
    SnapshotRecordPtr parent = lineage->find(line.back()->parent_id);
    if (!parent || !seen.insert(parent->id).second) return std::nullopt;
    line.push_back(std::move(parent));
  }
  std::ranges::reverse(line);
  return line;
}

std::vector<CommittedChange> read_file_changes(const IcebergSnapshot& from, const IcebergSnapshot& to) {
  ChangeReader reader(from, to);
  const auto line = descent(from.record(), to);
  if (!line) {
    CommittedChange change = reader.read_difference(from.record(), to.record());
    change.version = to.version();
    return {std::move(change)};
  }
  std::vector<CommittedChange> changes;
  SnapshotRecordPtr parent = from.record();
  for (const SnapshotRecordPtr& record : *line) {
    const bool is_append = record->operation == "append" && !record->manifest_list.empty();
    CommittedChange& change =
        changes.emplace_back(is_append ? reader.read_append(*record) : reader.read_difference(parent, record));
    change.version = Version{record->id};
    change.changes_rows = record->operation != "replace";
    if (auto application = application_of(*record)) change.applications.push_back(std::move(*application));
    parent = record;
  }
  return changes;
}

// What no snapshot of the branch tells: a new definition, and positions that were recorded on other branches or by
// snapshots that are gone.
void add_unlogged_changes(const Definition& before, const Definition& after, Version newest,
                          std::vector<CommittedChange>& changes) {
  const auto first = [&]() -> CommittedChange& {
    return changes.empty() ? changes.emplace_back(CommittedChange{.version = newest, .changes_rows = false})
                           : changes.front();
  };
  if (!defines_same_table(before, after)) first().changes_metadata = true;
  for (const auto& [key, position] : after.properties) {
    if (!key.starts_with(property::kApplicationPrefix) || text_of(before.properties, key) == position) continue;
    const std::string id = key.substr(std::string_view(property::kApplicationPrefix).size());
    const auto tells = [&](const CommittedChange& change) { return std::ranges::count(change.applications, id) > 0; };
    if (std::ranges::none_of(changes, tells)) first().applications.push_back(id);
  }
}

}  // namespace

CommittedChange read_appended_files(const IcebergSnapshot& table, const SnapshotRecord& record) {
  return ChangeReader(table).read_append(record);
}

CommittedChange read_file_difference(const IcebergSnapshot& table, const SnapshotRecordPtr& earlier,
                                     const SnapshotRecordPtr& later) {
  return ChangeReader(table).read_difference(earlier, later);
}

std::vector<CommittedChange> read_changes(const IcebergSnapshot& from, const IcebergSnapshot& to) {
  const Definition& before = *from.document().definition;
  const Definition& after = *to.document().definition;
  // An upgrade gives a UUID to a table of version 1 that had none.
  if (!before.uuid.empty() && before.uuid != after.uuid) {
    fail(ErrorKind::kConflict, "The table at {} was dropped and made again. Nothing was changed; run it again.",
         to.table().location());
  }
  std::vector<CommittedChange> changes;
  try {
    changes = read_file_changes(from, to);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kNotFound) throw;
    fail(ErrorKind::kConflict, "What other writers did to the table at {} can no longer be told. {}",
         to.table().location(), error.what());
  }
  add_unlogged_changes(before, after, to.version(), changes);
  return changes;
}

}  // namespace lakelet::iceberg
