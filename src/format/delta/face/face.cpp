#include "format/delta/face/face.h"

#include <algorithm>

#include "format/delta/checkpoint/log_keeper.h"
#include "format/delta/checkpoint/reader.h"
#include "format/delta/checkpoint/writer.h"
#include "format/delta/face/design.h"
#include "format/delta/files/vectors.h"
#include "format/delta/metadata/properties.h"
#include "format/delta/write/committer.h"
#include "storage/location.h"

namespace lakelet::delta {
namespace {

// It is written before the face's log, and outlasts it, so that the log is never taken for the table.
std::string marker_path(const std::string& location) { return child_of(child_of(location, kFaceFolder), "face.json"); }

bool has_positions(const FileSlice& file) { return file.pending_deletes && !file.pending_deletes->empty(); }

// Visits the files of the newest version, and of those that were the newest after `cutoff`.
void for_each_retained(const TableState& newest, Timestamp cutoff,
                       const std::function<void(const FileAction&)>& visit) {
  newest.files.for_each(visit);
  if (cutoff == Timestamp::max()) return;
  const FileBlock tombstones = read_tombstones(*newest.folder, newest.version);
  for (size_t row = 0; row < tombstones.size(); ++row) {
    if (tombstones[row].time_millis > to_millis(cutoff)) visit(tombstones[row]);
  }
}

class DeltaPublishing final : public Publishing {
 public:
  explicit DeltaPublishing(std::shared_ptr<OpenTable> table) : table_(std::move(table)), folder_(*table_->folder) {}

  std::string lineage(const Snapshot& snapshot) const override { return state_of(snapshot).definition().metadata.id; }
  bool is_face(const TableMetadata& table) const override { return delta::is_face(table); }

  FaceDesign design(const TableMetadata* current, const TableMetadata& source, std::span<const SourceFile> files,
                    const Properties& properties) const override {
    return design_face(folder_, current, source, files, properties);
  }

  std::optional<std::string> misfit(const TableMetadata& face, const TableMetadata& source,
                                    std::span<const SourceFile> files) const override {
    return misfit_in_face(face, source, files);
  }

  bool commit(const SnapshotPtr& parent, Change change, bool starts_afresh, const std::string& user) override {
    if (!may_hold_face(folder_.store(), folder_.location))
      folder_.store().put(marker_path(folder_.location), "{\"version\":1}\n");
    if (change.positions.empty()) return true;
    allow_vectors(change.metadata ? *change.metadata : *parent->metadata(), change);
    if (starts_afresh) {
      // A commit names a file at most once with each vector, and a second add replaces the first.
      std::unordered_set<std::string_view> plain;
      for (const FileSlice& file : change.added) {
        if (!has_positions(file)) plain.insert(file.base.path);
      }
      change.removed = parent->files({}).files;
      std::erase_if(change.removed,
                    [&](const FileSlice& file) { return !file.has_deletes() && plain.contains(file.base.path); });
    }
    return attempt(parent, change, user);
  }

  std::unordered_set<std::string> pinned_files(const Snapshot& newest, Timestamp cutoff) const override {
    std::unordered_set<std::string> paths;
    for_each_retained(state_of(newest), cutoff,
                      [&](const FileAction& file) { paths.insert(folder_.resolve(file.path)); });
    return paths;
  }

  void expire(Timestamp cutoff) override {
    std::vector<std::string> vectors = list_vectors();
    const SnapshotPtr newest = table_->snapshots.latest();
    if (!newest || !is_face(*newest->metadata())) return;
    std::unordered_set<std::string> needed;
    for_each_retained(state_of(*newest), cutoff, [&](const FileAction& file) {
      if (file.extras.vector) needed.insert(vector_path(folder_, *file.extras.vector));
    });
    std::erase_if(vectors, [&](const std::string& path) { return needed.contains(path); });
    // A publish that is under way may have written one. It loses to this commit, and starts over.
    if (!vectors.empty() && attempt(newest, {.operation = Operation::kPublish, .changes_rows = false}, ""))
      folder_.store().remove(vectors);

    std::optional<int64_t> oldest_kept;
    for (const auto& [version, file] : list_log(folder_).commits) {
      if (file.modified > cutoff) break;
      oldest_kept = version;
    }
    if (oldest_kept) start_log_at(state_of(*table_->snapshots.at(*oldest_kept)));
  }

  void withdraw() override {
    folder_.store().remove_folder(folder_.log_folder());
    folder_.store().remove(list_vectors());
  }

 private:
  void start_log_at(const TableState& state) const {
    const LogListing listing = list_log(folder_);
    std::vector<std::string> older;
    for (const Checkpoint& checkpoint : listing.checkpoints) {
      if (checkpoint.version < state.version) older.push_back(checkpoint.parts.front().path);
    }
    if (older.empty() && listing.commits.lower_bound(state.version) == listing.commits.begin()) return;
    write_checkpoint(state);
    if (std::ranges::count(list_log(folder_, state.version).checkpoints, state.version, &Checkpoint::version) == 0)
      return;
    remove_commits_before(folder_, listing, state.version);
    folder_.store().remove(older);
  }

  std::vector<std::string> list_vectors() const {
    std::vector<std::string> paths;
    for (ObjectInfo& file : folder_.store().list(child_of(folder_.location, kFaceFolder), {})) {
      if (file.path.ends_with(".bin")) paths.push_back(std::move(file.path));
    }
    return paths;
  }

  // Only once they are needed, since not every reader has them.
  void allow_vectors(const TableMetadata& table, Change& change) const {
    if (table.write_mode == WriteMode::kMergeOnRead) return;
    if (std::ranges::none_of(change.added, has_positions) &&
        std::ranges::none_of(change.with_new_deletes, has_positions))
      return;
    TableDefinition definition = definition_of(table);
    definition.protocol.add(feature::kDeletionVectors);
    definition.metadata.configuration[property::kDeletionVectors] = "true";
    change.metadata = std::make_shared<TableMetadata>(to_table_metadata(folder_, std::move(definition)));
  }

  bool attempt(const SnapshotPtr& parent, const Change& change, const std::string& user) {
    const std::unique_ptr<Committer> committer = make_committer(table_, user);
    PublishResult result = committer->publish(parent, change);
    if (result.outcome == PublishOutcome::kUnknown) result = committer->resolve();
    try {
      if (result.outcome == PublishOutcome::kLost) committer->abandon();
      if (result.outcome == PublishOutcome::kCommitted) committer->tidy(result.version);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a later publish or vacuum does it
    }
    return result.outcome == PublishOutcome::kCommitted;
  }

  std::shared_ptr<OpenTable> table_;
  const TableFolder& folder_;
};

}  // namespace

bool may_hold_face(ObjectStore& store, const std::string& location) {
  return store.head(marker_path(location)).has_value();
}

bool is_face(const TableMetadata& table) {
  return std::ranges::count(definition_of(table).protocol.writer_features, kFaceFeature) > 0;
}

std::unique_ptr<Publishing> make_publishing(std::shared_ptr<OpenTable> table) {
  return std::make_unique<DeltaPublishing>(std::move(table));
}

}  // namespace lakelet::delta
