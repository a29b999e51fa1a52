#include "format/iceberg/history/feed.h"

#include <algorithm>
#include <map>

#include "format/iceberg/history/changes.h"
#include "format/iceberg/history/history.h"
#include "format/iceberg/history/lineage.h"
#include "model/error.h"

namespace lakelet::iceberg {
namespace {

constexpr size_t kFirstLook = 4;

// Whether the history, newest first, goes back past the start, and past the commit to which a rollback returned.
bool reaches(const std::vector<HistoryEntry>& history, const FeedStart& start) {
  if (start.time) return history.back().timestamp < *start.time;
  const auto found = std::find_if(history.rbegin(), history.rend(),
                                  [&](const HistoryEntry& entry) { return entry.version == start.version; });
  return found != history.rend() && found != history.rbegin() && found->operation != "RESTORE";
}

std::vector<FileChange> paired(CommittedChange change) {
  std::map<std::string, FileChange> by_path;
  std::vector<FileChange> files;
  for (auto [slices, side] : {std::pair(&change.removed, &FileChange::before), {&change.added, &FileChange::after}}) {
    for (FileSlice& file : *slices) {
      FileChange& known = by_path[file.base.path];
      // A table can hold one file twice.
      (known.*side ? files.emplace_back() : known).*side = std::move(file);
    }
  }
  for (auto& [path, file] : by_path) files.push_back(std::move(file));
  return files;
}

class IcebergHistory final : public FeedHistory {
 public:
  IcebergHistory(SnapshotPtr newest, const std::string& branch, const FeedStart& start)
      : held_(std::move(newest)), newest_(as_iceberg(*held_)), lineage_(newest_.table(), *newest_.state()) {
    std::vector<HistoryEntry> history;
    for (size_t limit = start.version || start.time ? kFirstLook : SIZE_MAX;; limit *= 8) {
      history = read_history(newest_, branch, limit);
      starts_at_creation = history.size() < limit;
      if (starts_at_creation || reaches(history, start)) break;
    }
    for (auto entry = history.rbegin(); entry != history.rend(); ++entry) {
      const std::string mark = std::to_string(entry->timestamp.time_since_epoch().count());
      entries.push_back({.position = {entry->version, mark}, .time = entry->timestamp});
      operations_.push_back(std::move(entry->operation));
    }
    starts_at_creation = starts_at_creation && (entries.empty() || !record_of(0)->parent_id);
  }

  void read(size_t first, size_t end, bool /*uses_stored_changes*/,
            const std::function<void(FeedCommit)>& consume) override {
    for (size_t i = first; i < end; ++i) {
      const SnapshotRecordPtr record = record_of(i);
      const SnapshotRecordPtr earlier = i > 0 ? record_of(i - 1) : lineage_.find(record->parent_id);
      const bool follows_parent = i == 0 || record->parent_id == earlier->id;
      FeedCommit commit{.before = i > 0 ? metadata_after(i - 1) : metadata_of(earlier ? *earlier : *record),
                        .after = metadata_after(i)};
      if (replaces_table(i)) commit.descent = ColumnDescent::kByName;
      if (auto appended = follows_parent ? appended_by(*record) : std::nullopt) {
        commit.files = paired(std::move(*appended));
      } else if (!follows_parent || record->operation != "replace") {
        if (!earlier && record->parent_id) refuse_expired(*record);
        commit.files = paired(read_file_difference(newest_, earlier, record));
      }
      consume(std::move(commit));
    }
  }

 private:
  SnapshotRecordPtr record_of(size_t entry) {
    return lineage_.find(static_cast<int64_t>(entries[entry].position.version));
  }

  bool is_rollback(size_t entry) const { return operations_[entry] == "RESTORE"; }

  bool replaces_table(size_t entry) {
    if (operations_[entry].find("REPLACE TABLE") != std::string::npos) return true;
    // Spark gives no parent to the snapshot that replaces a table.
    const SnapshotRecordPtr record = record_of(entry);
    const SnapshotRecordPtr earlier = entry > 0 && !record->parent_id ? record_of(entry - 1) : nullptr;
    return earlier && record->sequence_number >= earlier->sequence_number &&
           record->timestamp_ms >= earlier->timestamp_ms;
  }

  // A rollback may keep the schema or take it back too, and only what follows tells which.
  std::shared_ptr<const TableMetadata> metadata_after(size_t entry) {
    if (!is_rollback(entry)) return metadata_of(*record_of(entry));
    if (entry + 1 == entries.size()) return newest_.metadata();
    return metadata_of(*record_of(is_rollback(entry + 1) || replaces_table(entry + 1) ? entry : entry + 1));
  }

  // It needs no parent, but relies on the manifests to name the snapshot, which the summary's count confirms.
  std::optional<CommittedChange> appended_by(const SnapshotRecord& record) const {
    if (record.operation != "append" || record.manifest_list.empty()) return std::nullopt;
    CommittedChange change = read_appended_files(newest_, record);
    const Properties summary = record.summary();
    const auto count = summary.find("added-data-files");
    if (count != summary.end() && count->second != std::to_string(change.added.size())) return std::nullopt;
    return change;
  }

  std::shared_ptr<const TableMetadata> metadata_of(const SnapshotRecord& record) const {
    const auto& definition = newest_.document().definition;
    return newest_.table().described(definition, record.schema_id.value_or(definition->current_schema_id));
  }

  [[noreturn]] void refuse_expired(const SnapshotRecord& record) const {
    fail(ErrorKind::kNotFound,
         "The changes of snapshot {} of the Iceberg table at {} need its parent, which has expired. Start later.",
         record.id, newest_.table().location());
  }

  SnapshotPtr held_;
  const IcebergSnapshot& newest_;
  Lineage lineage_;
  std::vector<std::string> operations_;  // for each entry
};

class IcebergFeed final : public ChangeFeed {
 public:
  explicit IcebergFeed(std::string branch) : branch_(std::move(branch)) {}

  std::unique_ptr<FeedHistory> history(const SnapshotPtr& newest, const FeedStart& start) const override {
    return std::make_unique<IcebergHistory>(newest, branch_, start);
  }

 private:
  std::string branch_;
};

}  // namespace

std::unique_ptr<ChangeFeed> make_change_feed(std::string branch) {
  return std::make_unique<IcebergFeed>(std::move(branch));
}

}  // namespace lakelet::iceberg
