#include "format/iceberg/upkeep/upkeep.h"

#include <algorithm>

#include "format/iceberg/adapt/properties.h"
#include "format/iceberg/iceberg_snapshot.h"
#include "format/iceberg/write/archive.h"
#include "format/iceberg/write/manifest_merging.h"
#include "format/iceberg/write/refusal.h"
#include "model/millis.h"
#include "model/wording.h"

namespace lakelet::iceberg {
namespace {

// Far enough for never, and near enough for microseconds.
constexpr int64_t kLongestAgeMs = int64_t{1000} * 365 * 24 * 3600 * 1000;

// See write/erasure.h.
Change erasure_step(history::Edit edit) {
  return {.operation = Operation::kReorganize, .history_edit = std::move(edit)};
}

int64_t count_older(const std::vector<SnapshotRecordPtr>& snapshots, Timestamp time) {
  return std::ranges::count_if(
      snapshots, [&](const SnapshotRecordPtr& snapshot) { return snapshot->timestamp_ms < to_millis(time); });
}

class IcebergUpkeep final : public TableUpkeep {
 public:
  explicit IcebergUpkeep(std::shared_ptr<Table> table) : table_(std::move(table)) {}

  int64_t commit_count(const Snapshot& snapshot) const override {
    const Document& document = as_iceberg(snapshot).document();
    return document.definition->format_version > 1 ? document.last_sequence_number : std::ssize(document.snapshots);
  }

  Backlog backlog(const Snapshot& newest) override {
    const IcebergSnapshot& snapshot = as_iceberg(newest);
    const Definition& definition = *snapshot.document().definition;
    ManifestList small = *snapshot.manifest_list();
    std::erase_if(small, [&](const ManifestFile& listed) {
      return !listed.may_have_live_files() || listed.length > target_manifest_bytes(definition) / 8;
    });
    Backlog backlog{.unit = "small manifests that can be merged"};
    for (const auto& group : plan_packing(definition, small)) backlog.count += std::ssize(group);
    return backlog;
  }

  void shorten_backlog(const Snapshot& /*newest*/, const Commit& commit) override {
    commit({.operation = Operation::kEditHistory, .history_edit = history::RewriteManifests{}});
  }

  std::vector<NamedVersion> named_versions(const Snapshot& newest) override {
    const Document& document = as_iceberg(newest).document();
    const std::optional<int64_t> usual_age = integer_of(document.definition->properties, property::kReferenceAge);
    std::vector<NamedVersion> named;
    for (const auto& [name, reference] : document.refs) {
      if (name == kMainBranch) continue;
      named.push_back(
          {.name = name, .kind = reference.is_tag ? "tag" : "branch", .version = Version{reference.snapshot_id}});
      const std::optional<int64_t> age = reference.max_ref_age_ms ? reference.max_ref_age_ms : usual_age;
      const SnapshotRecordPtr head = document.head_of(name);
      if (head && age >= 0 && age < kLongestAgeMs)
        named.back().expires = from_millis(head->timestamp_ms) + duration_from_millis(*age);
    }
    return named;
  }

  HistoryPoint seal(HistoryPoint purged, const Commit& commit) override {
    // Equality deletes that touch no file any more still hold values.
    commit({.operation = Operation::kEditHistory, .history_edit = history::RewriteDeletes{}});
    const Version sealed = commit(erasure_step(history::RewriteManifests{}));
    const SnapshotRecordPtr record = table_->find_snapshot(*newest_state(), static_cast<int64_t>(sealed));
    return record ? HistoryPoint{sealed, from_millis(record->timestamp_ms)} : purged;
  }

  std::optional<std::string> retire_history(HistoryPoint sealed, const Commit& commit) override {
    StatePtr state = newest_state();
    const int64_t older = count_older(state->document->snapshots, sealed.time) +
                          count_older(read_archives(*table_, *state).snapshots, sealed.time);
    if (older > 0) return name_keepers(*state->document, sealed.time, older);
    commit(erasure_step(history::ExpireVersions{}));
    state = newest_state();
    for (const MetadataLogEntryPtr& entry : state->document->metadata_log) {
      const DocumentPtr earlier = table_->read_document(*state, entry->file);
      if (earlier && count_older(earlier->snapshots, sealed.time) > 0)
        return format_text("its catalog keeps earlier metadata files, such as {}", entry->file);
    }
    return std::nullopt;
  }

 private:
  StatePtr newest_state() const {
    StatePtr state = table_->refresh();
    if (!state) refuse(*table_, ErrorKind::kNotFound, "there is no table there. Check the location.");
    return state;
  }

  static std::string name_keepers(const Document& document, Timestamp sealed, int64_t older) {
    for (const auto& [name, reference] : document.refs) {
      const SnapshotRecordPtr head = document.head_of(name);
      if (head && head->timestamp_ms < to_millis(sealed))
        return format_text("{} '{}' keeps the metadata of snapshot {}", reference.is_tag ? "tag" : "branch", name,
                           head->id);
    }
    return "the retention of its branches keeps " + counted(older, "earlier snapshot");
  }

  std::shared_ptr<Table> table_;
};

}  // namespace

std::unique_ptr<TableUpkeep> make_upkeep(std::shared_ptr<Table> table) {
  return std::make_unique<IcebergUpkeep>(std::move(table));
}

}  // namespace lakelet::iceberg
