#include "format/iceberg/face/face.h"

#include <algorithm>

#include "format/iceberg/adapt/properties.h"
#include "format/iceberg/face/design.h"
#include "format/iceberg/iceberg_snapshot.h"
#include "format/iceberg/metadata/describe.h"
#include "format/iceberg/metadata_folder.h"
#include "format/iceberg/write/atomic_step.h"
#include "format/iceberg/write/content_files.h"
#include "format/iceberg/write/reached_files.h"
#include "format/iceberg/write/refusal.h"
#include "format/iceberg/write/snapshot_writer.h"
#include "format/utf8.h"
#include "storage/location.h"

namespace lakelet::iceberg {
namespace {

constexpr std::string_view kFaceFolder = "/_lakelet/iceberg";
// Every commit writes the list of them again.
constexpr size_t kMostSnapshots = 100;

// A face's snapshots form one line.
std::unordered_set<int64_t> superseded_before(const Document& document, Timestamp cutoff) {
  std::unordered_set<int64_t> ids;
  for (size_t i = 1; i < document.snapshots.size(); ++i) {
    if (document.snapshots[i]->timestamp_ms <= to_millis(cutoff)) ids.insert(document.snapshots[i - 1]->id);
  }
  return ids;
}

void forget_snapshots(Document& document, const std::unordered_set<int64_t>& ids) {
  std::erase_if(document.snapshots, [&](const SnapshotRecordPtr& snapshot) { return ids.contains(snapshot->id); });
  cut_snapshot_log(document.snapshot_log, [&](int64_t id) { return ids.contains(id); });
}

FileEdit describe_files(Revision& revision, const Change& change, const std::string& user) {
  const Definition& definition = revision.definition();
  Definition measured = definition;
  measured.properties.erase(property::kMetricsMode);
  FileEdit edit{.summary = summarize(change, is_utf8(user) ? user : ""),
                .added = describe_data_files(measured, change.added),
                .seen_sequence_number = revision.document.last_sequence_number};
  std::vector<Deletion> deletions;
  for (const auto* files : {&change.added, &change.with_new_deletes}) {
    for (const FileSlice& file : *files) {
      if (file.pending_deletes && !file.pending_deletes->empty())
        deletions.push_back({file.base.path, file.partition, file.pending_deletes});
    }
  }
  for (const FileSlice& file : change.with_new_deletes) edit.with_new_deletes.insert(file.base.path);
  for (const FileSlice& file : change.removed) edit.removed.insert(file.base.path);
  const bool only_adds = edit.removed.empty() && edit.with_new_deletes.empty() && deletions.empty();
  edit.operation = only_adds ? "append" : "overwrite";
  for (ContentFile& file : write_deletions(revision.table.services(), definition, revision.files, deletions))
    edit.added.push_back(std::move(file));
  return edit;
}

class IcebergPublishing final : public Publishing {
 public:
  IcebergPublishing(std::shared_ptr<Table> table, std::string branch)
      : table_(std::move(table)), store_(*table_->services().store), branch_(std::move(branch)) {}

  std::string lineage(const Snapshot& snapshot) const override {
    if (branch_ != kMainBranch)
      fail(ErrorKind::kUnsupported, "a face shows the main branch. Name the table itself, or fast-forward it first");
    const TableState& state = *as_iceberg(snapshot).state();
    if (!state.read_only_reason.empty()) check_writable(*table_, state);
    return state.document->definition->uuid;
  }

  bool is_face(const TableMetadata& table) const override { return iceberg::is_face(*native_of(table).definition); }

  FaceDesign design(const TableMetadata* current, const TableMetadata& source, std::span<const SourceFile> files,
                    const Properties& properties) const override {
    return design_face(*table_, current, source, files, properties);
  }

  std::optional<std::string> misfit(const TableMetadata& face, const TableMetadata& source,
                                    std::span<const SourceFile> files) const override {
    return misfit_in_face(face, source, files);
  }

  bool commit(const SnapshotPtr& parent, Change change, bool starts_afresh, const std::string& user) override {
    if (change.positions.empty()) {
      correct_hint();
      return true;
    }
    NewFiles files(table_->services());
    const auto definition = change.metadata ? native_of(*change.metadata).definition : nullptr;
    Revision revision(*table_, files, parent ? as_iceberg(*parent).state() : nullptr, definition);
    Document& document = revision.document;
    if (definition) document.definition = definition;
    if (starts_afresh) {
      // Their manifests speak of fields by ids that now mean others.
      document.refs.clear();
      document.snapshots.clear();
      document.snapshot_log.clear();
      document.metadata_log.clear();
    }
    for (const auto& [id, position] : change.positions)
      revision.set_property(application_property(id), std::to_string(position));
    if (!change.added.empty() || !change.removed.empty() || !change.with_new_deletes.empty()) {
      try {
        const SnapshotRecordPtr head = document.head_of(kMainBranch);
        revision.move_branch(kMainBranch, add_snapshot(revision, describe_files(revision, change, user), head));
      } catch (const Error&) {
        files.remove_all();
        throw;
      }
    }
    if (document.snapshots.size() > kMostSnapshots) forget_snapshots(document, {document.snapshots.front()->id});
    return attempt(revision);
  }

  std::unordered_set<std::string> pinned_files(const Snapshot& newest, Timestamp cutoff) const override {
    const TableState& state = *as_iceberg(newest).state();
    std::unordered_set<std::string> paths;
    if (!is_at_home(state)) return paths;
    const ReachedFiles kept = ReachedFiles::kept_by(*table_, state, {}, superseded_before(*state.document, cutoff));
    for (const auto& [path, kind] : kept.files()) {
      if (kind == ReachedFiles::Kind::kData) paths.insert(path);
    }
    return paths;
  }

  void expire(Timestamp cutoff) override {
    const std::vector<ObjectInfo> present = store_.list(table_->location(), {.recursive = true});
    const StatePtr state = table_->refresh();
    if (!state || !is_at_home(*state)) return;
    const std::unordered_set<int64_t> expired = superseded_before(*state->document, cutoff);
    const ReachedFiles kept = ReachedFiles::kept_by(*table_, *state, {}, expired);
    std::vector<std::string> unneeded;
    for (const ObjectInfo& file : present) {
      const bool is_hidden = file_name_of(file.path).starts_with('.');
      if (!kept.contains(file.path) && !folder_version_of(file.path) && !is_hidden &&
          file.path != version_hint_path(table_->location()))
        unneeded.push_back(file.path);
    }
    if (unneeded.empty()) return;
    // A publish that is under way may have written some. It loses to this commit, and starts over.
    NewFiles files(table_->services());
    Revision revision(*table_, files, state, nullptr);
    forget_snapshots(revision.document, expired);
    if (attempt(revision)) store_.remove(unneeded);
  }

  void withdraw() override { store_.remove_folder(table_->location()); }

 private:
  // In a folder that was copied, the face names the original's files until it is published again.
  bool is_at_home(const TableState& state) const {
    return resolve_links(state.document->definition->location) == resolve_links(table_->location());
  }

  bool attempt(Revision& revision) {
    revision.log_parent();
    const std::unique_ptr<AtomicStep> step = folder_step(revision);
    PublishOutcome outcome = step->take();
    if (outcome == PublishOutcome::kUnknown) outcome = step->resolve();
    if (outcome == PublishOutcome::kLost) revision.files.remove_all();
    if (outcome != PublishOutcome::kCommitted) return false;
    remember_manifests(revision);
    step->tidy();
    correct_hint();
    return true;
  }

  // Some readers look no further than the hint, which a crash or a slower publish can leave behind.
  void correct_hint() {
    const std::string path = version_hint_path(table_->location());
    while (const StatePtr state = table_->refresh()) {
      const std::string version = std::to_string(state->folder_version.value_or(0));
      if (store_.get(path) == version) return;
      store_.put(path, version);
    }
  }

  std::shared_ptr<Table> table_;
  ObjectStore& store_;
  std::string branch_;
};

}  // namespace

std::string face_location(const std::string& source_location) { return source_location + std::string(kFaceFolder); }

bool is_face(const Definition& definition) {
  return definition.location.ends_with(kFaceFolder) && definition.property(face_property::kSource) != nullptr;
}

std::unique_ptr<Publishing> make_publishing(std::shared_ptr<Table> table, std::string branch) {
  return std::make_unique<IcebergPublishing>(std::move(table), std::move(branch));
}

}  // namespace lakelet::iceberg
