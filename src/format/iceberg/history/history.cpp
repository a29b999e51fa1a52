#include "format/iceberg/history/history.h"

#include <algorithm>
#include <unordered_set>

#include "format/iceberg/history/lineage.h"
#include "format/iceberg/write/summary.h"
#include "model/calendar.h"
#include "model/error.h"
#include "model/millis.h"

namespace lakelet::iceberg {
namespace {

std::string to_text(Timestamp time) { return format_timestamp(time.time_since_epoch().count()) + " UTC"; }

HistoryEntry describe_commit(const SnapshotRecord& record, int64_t timestamp_ms) {
  HistoryEntry entry{.version = Version{record.id}, .timestamp = from_millis(timestamp_ms)};
  describe_summary(record, entry);
  return entry;
}

HistoryEntry describe_rollback(const SnapshotLogEntry& change) {
  return {
      .version = Version{change.snapshot_id}, .timestamp = from_millis(change.timestamp_ms), .operation = "RESTORE"};
}

class HistoryReader {
 public:
  HistoryReader(const IcebergSnapshot& newest, std::optional<size_t> limit)
      : lineage_(newest.table(), *newest.state()), limit_(limit.value_or(SIZE_MAX)) {}

  // False if the log does not hold `newest`.
  bool follow_log(const SnapshotRecord& newest) {
    size_t age = 0;
    while (lineage_.log_entry(age) && lineage_.log_entry(age)->snapshot_id != newest.id) ++age;
    if (!lineage_.log_entry(age)) return false;
    for (; entries_.size() < limit_; ++age) {
      const std::optional<SnapshotLogEntry> change = lineage_.log_entry(age);
      const SnapshotRecordPtr record = change ? lineage_.find(change->snapshot_id) : nullptr;
      if (!record) break;
      const std::optional<SnapshotLogEntry> before = lineage_.log_entry(age + 1);
      if (before && record->parent_id == before->snapshot_id && record->timestamp_ms >= before->timestamp_ms) {
        add(*record, change->timestamp_ms);
        continue;
      }
      const std::unordered_set<int64_t> earlier = logged_before(age, record->timestamp_ms);
      if (earlier.contains(record->id)) {
        entries_.push_back(describe_rollback(*change));
      } else {
        // A fast-forward, or a transaction of Spark's, logs only the last of its snapshots.
        add(*record, change->timestamp_ms);
        follow_parents(record, age);
      }
    }
    return true;
  }

  void follow_ancestors(const SnapshotRecordPtr& newest) {
    add(*newest, newest->timestamp_ms);
    follow_parents(newest, std::nullopt);
  }

  std::vector<HistoryEntry> take() {
    entries_.resize(std::min(entries_.size(), limit_));
    return std::move(entries_);
  }

 private:
  void add(const SnapshotRecord& record, int64_t timestamp_ms) {
    shown_.insert(record.id);
    entries_.push_back(describe_commit(record, timestamp_ms));
  }

  // The snapshots of the log's entries that are older than `age`, back to a time.
  std::unordered_set<int64_t> logged_before(size_t age, int64_t since_ms) {
    std::unordered_set<int64_t> ids;
    while (const std::optional<SnapshotLogEntry> change = lineage_.log_entry(++age)) {
      ids.insert(change->snapshot_id);
      if (change->timestamp_ms < since_ms) break;
    }
    return ids;
  }

  // Up to the first that the log has before `age`.
  void follow_parents(SnapshotRecordPtr record, std::optional<size_t> age) {
    while (entries_.size() < limit_) {
      record = lineage_.find(record->parent_id);
      if (!record || shown_.contains(record->id)) return;
      if (age && logged_before(*age, record->timestamp_ms).contains(record->id)) return;
      add(*record, record->timestamp_ms);
    }
  }

  Lineage lineage_;
  size_t limit_;
  std::unordered_set<int64_t> shown_;
  std::vector<HistoryEntry> entries_;
};

}  // namespace

std::vector<HistoryEntry> read_history(const IcebergSnapshot& newest, const std::string& branch,
                                       std::optional<size_t> limit) {
  if (!newest.record()) return {};
  HistoryReader reader(newest, limit);
  if (branch != kMainBranch || !reader.follow_log(*newest.record())) reader.follow_ancestors(newest.record());
  return reader.take();
}

SnapshotRecordPtr snapshot_at(Table& table, const TableState& state, const std::string& branch, Timestamp time) {
  Lineage lineage(table, state);
  std::optional<Timestamp> earliest;
  if (branch == kMainBranch) {
    for (size_t age = 0; const std::optional<SnapshotLogEntry> change = lineage.log_entry(age); ++age) {
      SnapshotRecordPtr record = lineage.find(change->snapshot_id);
      if (from_millis(change->timestamp_ms) <= time) {
        if (record) return record;
        break;
      }
      if (record) earliest = from_millis(change->timestamp_ms);
    }
  } else {
    std::unordered_set<int64_t> seen;
    SnapshotRecordPtr record = state.document->head_of(branch);
    for (; record && seen.insert(record->id).second; record = lineage.find(record->parent_id)) {
      earliest = from_millis(record->timestamp_ms);
      if (earliest <= time) return record;
    }
  }
  fail(ErrorKind::kNotFound, "The Iceberg table at {} has no snapshot as of {}. {}", table.location(), to_text(time),
       earliest ? "Its history starts at " + to_text(*earliest) + "." : "Its snapshot log is empty.");
}

}  // namespace lakelet::iceberg
