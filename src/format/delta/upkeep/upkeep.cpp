#include "format/delta/upkeep/upkeep.h"

#include <algorithm>
#include <set>

#include "format/delta/checkpoint/writer.h"
#include "format/delta/log/listing.h"
#include "format/delta/metadata/properties.h"
#include "format/tag_file.h"

namespace lakelet::delta {
namespace {

class DeltaUpkeep final : public TableUpkeep {
 public:
  explicit DeltaUpkeep(std::shared_ptr<OpenTable> table) : table_(std::move(table)), folder_(*table_->folder) {}

  int64_t commit_count(const Snapshot& snapshot) const override { return state_of(snapshot).version; }

  Backlog backlog(const Snapshot& newest) override {
    const int64_t version = state_of(newest).version;
    const std::vector<LogSegment> segments = list_recent_log(folder_, version).segments_of(version);
    return {segments.empty() ? 0 : std::ssize(segments.front().tail), "commits since the last checkpoint"};
  }

  void shorten_backlog(const Snapshot& newest, const Commit& /*commit*/) override {
    check_writable(folder_, *newest.metadata());
    table_->keeper.checkpoint(state_of(newest));
  }

  std::optional<std::string> retire_history(HistoryPoint sealed, const Commit& commit) override {
    const auto purged = static_cast<int64_t>(sealed.version);
    SnapshotPtr newest = latest();
    if (state_of(*newest).version < purged) return std::nullopt;
    if (std::optional<std::string> obstacle = claim_history_before(state_of(*newest), purged)) return obstacle;
    // The purge's own commit goes too, and other engines need a commit at or after the oldest checkpoint.
    if (state_of(*newest).version == purged) {
      commit({.operation = Operation::kReorganize});
      newest = latest();
    }
    const int64_t oldest = list_log(folder_).oldest_version().value_or(0);
    const std::set versions{std::max(purged, oldest), std::max(purged + 1, oldest), state_of(*newest).version};
    // Tombstones hold paths, and so partition values.
    const bool replaces_checkpoints = !newest->metadata()->current_spec().fields.empty();
    std::set<std::string> written;
    for (const int64_t version : versions) {
      written.insert(write_checkpoint(state_of(*table_->snapshots.at(version)),
                                      {.forgets_through = sealed.time, .replaces = replaces_checkpoints}));
    }

    const LogListing listing = list_log(folder_);
    for (const int64_t version : versions) {
      const auto checkpoint = std::ranges::find_if(listing.checkpoints, [&](const Checkpoint& listed) {
        return listed.version == version && written.contains(listed.parts.front().path);
      });
      if (checkpoint == listing.checkpoints.end() || !is_sound(folder_, *checkpoint))
        return format_text("the checkpoint of version {} could not be written", version);
    }
    remove_commits_before(folder_, listing, purged + 1);
    std::vector<std::string> retired = other_files_before(listing, purged);
    for (const Checkpoint& checkpoint : listing.checkpoints) {
      if (!replaces_checkpoints || checkpoint.version < purged || checkpoint.version > *versions.rbegin()) continue;
      for (const ObjectInfo& part : checkpoint.parts) {
        if (!written.contains(part.path)) retired.push_back(part.path);
      }
    }
    folder_.store().remove(retired);
    remove_unused_sidecars(folder_, list_log(folder_), purged);
    return std::nullopt;
  }

 private:
  SnapshotPtr latest() const {
    SnapshotPtr newest = table_->snapshots.latest();
    if (!newest) folder_.refuse(ErrorKind::kNotFound, "there is no table here. Check the location.");
    return newest;
  }

  // Unless it gives an obstacle, no earlier version can be tagged from now on.
  std::optional<std::string> claim_history_before(const TableState& newest, int64_t version) const {
    if (!flag_of(newest.metadata->properties, property::kLogCleanup, true))
      return format_text("the property '{}' keeps the log", property::kLogCleanup);
    if (is_history_protected(newest, version))
      return format_text("the property '{}' keeps the log", property::kCheckpointProtection);
    std::optional<std::string> obstacle;
    edit_tags(folder_.services, folder_.location, [&](TagFile& file) {
      obstacle.reset();
      if (const Tag* tag = file.oldest(); tag != nullptr && tag->version < Version{version}) {
        obstacle = format_text("tag '{}' keeps the log from version {}", tag->name, static_cast<int64_t>(tag->version));
      } else {
        file.history_start = std::max(file.history_start.value_or(Version{}), Version{version});
      }
    });
    return obstacle;
  }

  std::shared_ptr<OpenTable> table_;
  const TableFolder& folder_;
};

}  // namespace

std::unique_ptr<TableUpkeep> make_upkeep(std::shared_ptr<OpenTable> table) {
  return std::make_unique<DeltaUpkeep>(std::move(table));
}

}  // namespace lakelet::delta
