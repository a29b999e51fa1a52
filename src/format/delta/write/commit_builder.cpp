#include "format/delta/write/commit_builder.h"

#include <algorithm>
#include <set>

#include "format/delta/face/face.h"
#include "format/delta/files/slices.h"
#include "format/delta/files/values.h"
#include "format/delta/log/history.h"
#include "format/delta/log/provenance.h"
#include "format/delta/metadata/properties.h"
#include "format/delta/stats/bounds.h"
#include "format/json_reader.h"
#include "model/format_text.h"

namespace lakelet::delta {
namespace {

constexpr const char* kRowTrackingDomain = "delta.rowTracking";

int64_t highest_row_id(const TableState& state) {
  const std::string configuration(text_of(*state.domains, kRowTrackingDomain));
  if (configuration.empty()) return -1;
  simdjson::dom::parser parser;
  int64_t highest = 0;
  if (parser.parse(configuration)["rowIdHighWaterMark"].get(highest) != simdjson::SUCCESS) {
    state.folder->refuse(ErrorKind::kCorrupt, "its highest row id is damaged. Restore the log from a copy.");
  }
  return highest;
}

class CommitBuilder {
 public:
  CommitBuilder(const TableState& parent, const Change& change, const PendingVectors& vectors)
      : folder_(*parent.folder),
        parent_(parent),
        change_(change),
        vectors_(vectors),
        table_(change.metadata ? *change.metadata : *parent.metadata),
        definition_(definition_of(table_)),
        layout_(StatsLayout::of_indexed(table_)),
        now_(folder_.now_millis()),
        first_row_id_(definition_.assigns_row_ids() ? highest_row_id(parent) + 1 : 0),
        next_row_id_(first_row_id_) {}

  Actions build() {
    if (change_.imports_files) check_importable();
    add_info();
    if (change_.metadata) add_definition();
    for (const auto& [id, position] : change_.positions) actions_.transactions.push_back({id, position, now_});
    for (const FileSlice& file : change_.removed) remove(file);
    for (const FileSlice& file : change_.with_new_deletes) {
      remove(file);
      add(file);
    }
    for (const FileSlice& file : change_.added) add(file);
    for (const FileSlice& file : change_.change_files) add_change_file(file);
    if (table_.rules.row_lineage && parent_.metadata && !parent_.metadata->rules.row_lineage) backfill_row_ids();
    if (next_row_id_ > first_row_id_) {
      actions_.domains.push_back({kRowTrackingDomain, format_text(R"({{"rowIdHighWaterMark":{}}})", next_row_id_ - 1)});
    }
    return std::move(actions_);
  }

 private:
  int64_t version() const { return parent_.version + 1; }
  bool parent_has_in_commit_timestamps() const {
    return parent_.metadata && parent_.definition().first_in_commit_version();
  }

  // Such files have neither physical names nor ids, and would read as NULLs.
  void check_importable() const {
    if (definition_.mapping() == ColumnMapping::kNone || change_.operation == Operation::kConvert) return;
    folder_.refuse(ErrorKind::kUnsupported,
                   "it has column mapping, which files from elsewhere lack. Copy their rows in with INSERT.");
  }

  void add_info() {
    CommitInfo& info = actions_.info.emplace(describe_change(change_, parent_.metadata.get(), table_));
    info.timestamp_millis = now_;
    if (parent_.metadata) info.read_version = parent_.version;
    if (!definition_.first_in_commit_version()) return;
    const auto previous =
        parent_has_in_commit_timestamps() ? read_in_commit_millis(folder_, parent_.version) : std::nullopt;
    in_commit_millis_ = std::max(now_, previous.value_or(to_millis(parent_.anchor.modified)) + 1);
    info.in_commit_millis = in_commit_millis_;
  }

  void add_definition() {
    const TableDefinition* before = parent_.metadata ? &parent_.definition() : nullptr;
    MetadataAction metadata = definition_.metadata;
    if (before != nullptr && definition_.first_in_commit_version() && !parent_has_in_commit_timestamps()) {
      metadata.configuration[property::kInCommitSinceVersion] = std::to_string(version());
      metadata.configuration[property::kInCommitSinceMillis] = std::to_string(in_commit_millis_);
    }
    if (before == nullptr || before->protocol != definition_.protocol) actions_.protocol = definition_.protocol;
    // Even unchanged, it tells concurrent writers that the table was replaced under them.
    actions_.metadata = std::move(metadata);
    if (definition_.clustering != (before != nullptr ? before->clustering : "")) {
      actions_.domains.push_back({kClusteringDomain, definition_.clustering});
    }
  }

  void remove(const FileSlice& file) {
    std::optional<FileAction> action = action_of(file);
    if (!action)
      folder_.refuse(ErrorKind::kInternal, "the removed file {} is not one of its snapshot.", file.base.path);
    action->kind = FileActionKind::kRemove;
    action->data_change = change_.changes_rows;
    action->time_millis = now_;
    if (!action->extras.vector || change_.operation == Operation::kPublish) action->stats = {};
    actions_.files.append(*action);
  }

  void add(const FileSlice& file) {
    if (const std::optional<FileAction> logged = action_of(file)) {
      add(*logged, file);
      return;
    }
    const std::string path = folder_.to_logged_path(file.base.path);
    const std::string partition_values = format_partition(folder_, table_, file.partition);
    const std::string stats = stats_of(file.base);
    add({.path = path,
         .partition_values = partition_values,
         .size_bytes = file.base.size_bytes,
         .time_millis = now_,
         .stats = stats},
        file);
  }

  void add(FileAction action, const FileSlice& file) {
    action.data_change = change_.changes_rows;
    if (file.pending_deletes && change_.operation == Operation::kPublish) action.extras.vector.reset();
    if (file.pending_deletes && !file.pending_deletes->empty()) {
      if (table_.write_mode != WriteMode::kMergeOnRead) {
        folder_.refuse(ErrorKind::kInvalid,
                       "deletion vectors are turned off. Change the write mode in a transaction of its own.");
      }
      action.extras.vector = vectors_.descriptor_of(file);
    }
    append_add(action);
  }

  void append_add(FileAction action) {
    // Readers would ignore the vector, and bring its rows back.
    if (action.extras.vector && !definition_.protocol.supports(feature::kDeletionVectors)) {
      folder_.refuse(ErrorKind::kUnsupported,
                     "{} has a deletion vector, and that feature was dropped. Set 'delta.feature.{}' to 'supported'.",
                     action.path, feature::kDeletionVectors);
    }
    const bool needs_row_ids = definition_.assigns_row_ids() && !action.extras.base_row_id;
    std::string stats;
    if (action.extras.vector || needs_row_ids) {
      const int64_t rows = row_count_of(action);
      stats = amend_stats(action.stats, rows, action.extras.vector.has_value());
      action.stats = stats;
      if (needs_row_ids) action.extras.base_row_id = std::exchange(next_row_id_, next_row_id_ + rows);
    }
    if (definition_.assigns_row_ids() && !action.extras.default_row_commit_version) {
      action.extras.default_row_commit_version = version();
    }
    actions_.files.append(action);
  }

  void add_change_file(const FileSlice& file) {
    actions_.files.append({.kind = FileActionKind::kChangeData,
                           .data_change = false,
                           .path = folder_.to_logged_path(file.base.path),
                           .partition_values = format_partition(folder_, table_, file.partition),
                           .size_bytes = file.base.size_bytes});
  }

  // Row tracking may be turned on only once every file has row ids.
  void backfill_row_ids() {
    std::set<std::string_view> changed;
    for (size_t row = 0; row < actions_.files.size(); ++row) changed.insert(actions_.files[row].path);
    parent_.files.for_each([&](FileAction file) {
      if ((file.extras.base_row_id && file.extras.default_row_commit_version) || changed.contains(file.path)) return;
      if (!changed.empty()) {
        folder_.refuse(ErrorKind::kUnsupported,
                       "existing rows need row ids. Turn row tracking on in a transaction of its own.");
      }
      file.data_change = false;
      append_add(file);
    });
  }

  int64_t row_count_of(const FileAction& action) const {
    if (const std::optional<int64_t> rows = parse_row_count(action.stats)) return *rows;
    return folder_.services.parquet_reader->row_count(
        {.path = folder_.resolve(action.path), .size_bytes = action.size_bytes});
  }

  std::string stats_of(const DataFile& file) const {
    StoredStats stats = store_statistics(table_, layout_, file);
    if (definition_.protocol.supports(feature::kDeletionVectors)) stats.tight_bounds = true;
    return format_stats(layout_, stats);
  }

  const TableFolder& folder_;
  const TableState& parent_;
  const Change& change_;
  const PendingVectors& vectors_;
  const TableMetadata& table_;
  const TableDefinition& definition_;
  StatsLayout layout_;
  int64_t now_;
  int64_t first_row_id_;
  int64_t next_row_id_;
  int64_t in_commit_millis_ = 0;
  Actions actions_;
};

}  // namespace

void PendingVectors::write(const Change& change) {
  const std::string_view subfolder = change.operation == Operation::kPublish ? kFaceFolder : "";
  VectorFile* file = nullptr;
  decltype(descriptors_) written;
  for (const auto* slices : {&change.added, &change.with_new_deletes}) {
    for (const FileSlice& slice : *slices) {
      const auto& positions = slice.pending_deletes;
      if (!positions || positions->empty() || descriptors_.contains(positions)) continue;
      if (file == nullptr) file = &files_.emplace_back(folder_, subfolder);
      written.emplace(positions, file->add(*positions));
    }
  }
  if (file != nullptr) file->write();
  descriptors_.merge(written);
}

void PendingVectors::remove_files() {
  std::vector<std::string> paths;
  for (const VectorFile& file : files_) paths.push_back(file.path());
  descriptors_.clear();
  files_.clear();
  if (!paths.empty()) folder_.store().remove(paths);
}

Actions build_commit(const TableState& parent, const Change& change, const PendingVectors& vectors) {
  if (!change.metadata && !parent.metadata) parent.folder->refuse(ErrorKind::kInternal, "a new table needs metadata.");
  return CommitBuilder(parent, change, vectors).build();
}

}  // namespace lakelet::delta
