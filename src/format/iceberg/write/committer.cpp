#include <algorithm>

#include "format/iceberg/adapt/properties.h"
#include "format/iceberg/metadata/describe.h"
#include "format/iceberg/metadata/name_mapping.h"
#include "format/iceberg/write/archive.h"
#include "format/iceberg/write/atomic_step.h"
#include "format/iceberg/write/content_files.h"
#include "format/iceberg/write/entry_points.h"
#include "format/iceberg/write/expiry.h"
#include "format/iceberg/write/history_edits.h"
#include "format/iceberg/write/refusal.h"
#include "format/iceberg/write/snapshot_writer.h"
#include "format/utf8.h"

namespace lakelet::iceberg {
namespace {

// How far the clocks of a table's writers and of its store may differ.
constexpr int64_t kClockSkewMs = 3'600'000;

std::string operation_of(const Change& change, const FileEdit& edit) {
  if (!change.changes_rows) return "replace";
  const bool adds_deletes = edit.added.size() > change.added.size();
  if (edit.removed.empty() && !adds_deletes && change.operation != Operation::kOverwrite) return "append";
  return change.added.empty() ? "delete" : "overwrite";
}

class IcebergCommitter final : public Committer {
 public:
  IcebergCommitter(std::shared_ptr<Table> table, std::string branch, const SnapshotPtr& base, const std::string& user)
      : table_(std::move(table)),
        environment_(*table_->services().environment),
        branch_(std::move(branch)),
        base_(base ? as_iceberg(*base).state() : nullptr),
        user_(is_utf8(user) ? user : ""),
        started_ms_(to_millis(environment_.now())),
        files_(table_->services()) {
    if (base_) check_writable(*table_, *base_);
  }

  // After a lost attempt, it means that the next one has another change.
  void expect(Operation /*operation*/) override { writer_.reset(); }

  std::string new_file_path(const TableMetadata& table, const Partition& partition, FileRole /*role*/) override {
    return new_data_path(environment_, *native_of(table).definition, partition, ".parquet");
  }

  PublishResult publish(const SnapshotPtr& parent, const Change& change) override {
    const CommitPart part{*this, parent, change};
    return publish_together({&part, 1});
  }

  bool publishes_with(const Committer& other) const override {
    const auto* peer = dynamic_cast<const IcebergCommitter*>(&other);
    const auto& authority = table_->home().authority;
    return peer != nullptr && authority && peer->table_->home().authority && authority->commits_together() &&
           authority->identity() == peer->table_->home().authority->identity();
  }

  PublishResult publish_together(std::span<const CommitPart> parts) override {
    step_.reset();
    peers_.clear();
    std::vector<Revision*> revisions;
    for (const CommitPart& part : parts) {
      IcebergCommitter& peer = *peers_.emplace_back(&dynamic_cast<IcebergCommitter&>(part.committer));
      if (!peer.prepare(part.parent ? as_iceberg(*part.parent).state() : nullptr, part.change))
        return {PublishOutcome::kLost};
      if (peer.revision_->has_changes) revisions.push_back(&*peer.revision_);
    }
    if (revisions.empty()) return conclude(PublishOutcome::kCommitted);
    step_ = table_->home().authority ? catalog_step(revisions) : folder_step(*revision_);
    return conclude(step_->take());
  }

  PublishResult resolve() override { return conclude(step_ ? step_->resolve() : PublishOutcome::kLost); }

  void tidy(Version /*committed*/) override {
    if (step_) step_->tidy();
    std::vector<std::string> archives;
    for (const std::string& path : revision_->old_archives) archives.push_back(revision_->parent->paths.resolve(path));
    if (!archives.empty()) table_->services().store->remove(archives);
  }

  void abandon() override { files_.remove_all(); }

 private:
  PublishResult conclude(PublishOutcome outcome) {
    if (outcome != PublishOutcome::kCommitted) return {outcome};
    for (IcebergCommitter* peer : peers_) {
      remember_manifests(*peer->revision_);
      if (peer->revision_->expired) delete_expired_files(*peer->revision_);
    }
    const SnapshotRecordPtr head = revision_->document.head_of(branch_);
    return {outcome, head ? Version{head->id} : kNoSnapshot, revision_->report};
  }

  // False if `parent` is out of date.
  bool prepare(const StatePtr& parent, const Change& change) {
    // Only the files of an ordinary change serve another attempt.
    writer_ ? files_.remove_last_attempt() : files_.remove_all();
    if (parent) check_writable(*table_, *parent);
    try {
      revise(revision_.emplace(*table_, files_, parent,
                               change.metadata ? native_of(*change.metadata).definition : nullptr),
             change);
    } catch (const Error& error) {
      // What it needed may have expired since.
      if (error.kind() != ErrorKind::kNotFound || is_same_state(table_->refresh().get(), parent.get())) throw;
      return false;
    }
    if (!revision_->has_changes) return true;
    trim_snapshots(*revision_);
    revision_->log_parent();
    return true;
  }

  void revise(Revision& revision, const Change& change) {
    const Properties summary = summarize(change, user_);
    if (change.history_edit) return edit_history(revision, branch_, change, summary);
    if (change.vacuum_retention) return announce_vacuum(revision, *change.vacuum_retention, summary);
    if (base_) check_against_base(*revision.parent->document, change);

    for (const auto& [id, position] : change.positions)
      revision.set_property(application_property(id), std::to_string(position));
    if (change.imports_files && revision.definition().property(kNameMappingProperty) == nullptr) {
      revision.set_property(kNameMappingProperty,
                            to_json(extend_name_mapping({}, revision.definition().current_schema().schema)));
    }
    if (change.restored && change.restored != kNoSnapshot)
      return revision.move_branch(branch_, listed_snapshot(revision, *change.restored, summary));
    if (change.added.empty() && change.removed.empty() && change.with_new_deletes.empty() && change.positions.empty())
      return;

    if (!writer_) writer_.emplace(environment_, describe_files(revision.definition(), change, summary));
    const SnapshotRecordPtr head = revision.document.head_of(branch_);
    revision.move_branch(branch_, writer_->add_to(revision, head, revision.definition().current_schema_id)->id);
  }

  // A catalog that cannot assert properties still refuses every writer once main has moved.
  void announce_vacuum(Revision& revision, std::chrono::microseconds retention, const Properties& summary) const {
    const int64_t cutoff =
        std::max(to_millis(environment_.now() - retention), vacuumed_before_ms(revision.definition()));
    revision.set_property(property::kVacuum, format_text("{} {}", cutoff, environment_.random_uuid()));
    if (!table_->home().authority) return;
    const SnapshotRecordPtr head = revision.document.head_of(kMainBranch);
    revision.move_branch(kMainBranch, add_snapshot(revision, {.operation = "replace", .summary = summary}, head));
  }

  // What no snapshot of the branch tells.
  void check_against_base(const Document& parent, const Change& change) const {
    const auto lose = [&](std::string_view what) {
      refuse(*table_, ErrorKind::kConflict, "during this write, another {}. Nothing was changed; run it again.", what);
    };
    const Definition& before = *base_->document->definition;
    const Definition& now = *parent.definition;
    if (!defines_same_table(before, now)) lose("writer changed its schema or properties");
    if (const auto branch = parent.refs.find(branch_);
        branch != parent.refs.end() ? branch->second.is_tag : base_->document->refs.contains(branch_)) {
      lose("writer dropped the branch " + branch_);
    }
    if (change.restored || text_of(before.properties, property::kVacuum) == text_of(now.properties, property::kVacuum))
      return;
    const bool has_files = !change.added.empty() || files_.has_lasting_files();
    if (change.imports_files || (has_files && vacuumed_before_ms(now) + kClockSkewMs >= started_ms_))
      lose("writer started a VACUUM that may delete files of this write");
  }

  FileEdit describe_files(const Definition& definition, const Change& change, const Properties& summary) {
    FileEdit edit{.summary = summary,
                  .added = describe_data_files(definition, change.added),
                  .seen_sequence_number = base_ ? base_->document->last_sequence_number : 0};
    const auto path_of = [&](const FileSlice& file) {
      const NativeFile* native = native_of(file);
      return native != nullptr ? native->data.entry->file.path : stored_path(definition, file.base.path);
    };
    // A change that followed a rewrite has seen deletes that are newer than its base.
    for (const auto* files : {&change.with_new_deletes, &change.removed}) {
      for (const FileSlice& file : *files) {
        const NativeFile* native = native_of(file);
        if (native == nullptr) continue;
        for (const EntryRef& deletes : native->position_deletes)
          edit.seen_sequence_number = std::max(edit.seen_sequence_number, deletes.entry->sequence_number);
      }
    }
    std::vector<Deletion> deletions;
    const auto add_deletion = [&](const FileSlice& file) {
      if (file.pending_deletes && !file.pending_deletes->empty())
        deletions.push_back({path_of(file), file.partition, file.pending_deletes});
    };
    for (const FileSlice& file : change.added) {
      // Under a new sequence number, its older deletes would no longer apply.
      if (native_of(file) != nullptr) {
        refuse(*table_, ErrorKind::kUnsupported,
               "its rows cannot be changed after a RESTORE in the same transaction. Commit the RESTORE first.");
      }
      add_deletion(file);
    }
    for (const FileSlice& file : change.with_new_deletes) {
      add_deletion(file);
      edit.with_new_deletes.insert(path_of(file));
    }
    for (const FileSlice& file : change.removed) {
      edit.removed.insert(path_of(file));
      if (const NativeFile* native = native_of(file)) edit.likely_manifests.insert(native->data.manifest->listed.path);
    }
    std::ranges::move(write_deletions(table_->services(), definition, files_, deletions),
                      std::back_inserter(edit.added));
    edit.operation = operation_of(change, edit);
    return edit;
  }

  std::shared_ptr<Table> table_;
  Environment& environment_;
  std::string branch_;
  StatePtr base_;
  std::string user_;
  int64_t started_ms_;
  NewFiles files_;
  std::optional<SnapshotWriter> writer_;
  std::optional<Revision> revision_;
  // Only the first committer of a commit has these.
  std::vector<IcebergCommitter*> peers_;
  std::unique_ptr<AtomicStep> step_;
};

}  // namespace

std::unique_ptr<Committer> begin(std::shared_ptr<Table> table, const std::string& branch, const SnapshotPtr& base,
                                 const std::string& user) {
  if (table->home().kind == Home::Kind::kFile && !base)
    refuse(*table, ErrorKind::kInvalid, "a table cannot be created as a metadata file. Name a folder.");
  return std::make_unique<IcebergCommitter>(std::move(table), branch, base, user);
}

}  // namespace lakelet::iceberg
