#include "format/delta/log/provenance.h"

#include <initializer_list>

#include "format/delta/metadata/properties.h"
#include "format/delta/metadata/table_definition.h"
#include "format/json_writer.h"
#include "model/millis.h"

namespace lakelet::delta {
namespace {

constexpr const char* kVacuumStart = "VACUUM START";
constexpr const char* kVacuumEnd = "VACUUM END";
constexpr const char* kSpecifiedRetention = "specifiedRetentionMillis";
constexpr const char* kDefaultRetention = "defaultRetentionMillis";

std::optional<std::string> schema_change_name(const Schema& before, const Schema& after) {
  bool adds = false;
  bool renames = false;
  bool drops = false;
  for_each_field(after, [&](const Field& field, const FieldPath&, bool) {
    const Field* old = before.find(field.id);
    adds = adds || old == nullptr;
    renames = renames || (old != nullptr && old->name != field.name);
  });
  for_each_field(before, [&](const Field& field, const FieldPath&, bool) { drops = drops || !after.find(field.id); });
  if (drops) return "DROP COLUMNS";
  if (renames) return "RENAME COLUMN";
  return adds ? std::optional("ADD COLUMNS") : std::nullopt;
}

std::string alteration_name(const TableMetadata& before, const TableMetadata& after) {
  if (auto name = schema_change_name(before.schema, after.schema)) return std::move(*name);
  if (after.checks.size() != before.checks.size()) {
    return after.checks.size() > before.checks.size() ? "ADD CONSTRAINT" : "DROP CONSTRAINT";
  }
  if (after.clustering != before.clustering) return "CLUSTER BY";
  if (after.schema != before.schema && definition_of(after).mapping() == definition_of(before).mapping())
    return "CHANGE COLUMN";
  return after.properties.size() < before.properties.size() ? "UNSET TBLPROPERTIES" : "SET TBLPROPERTIES";
}

std::string operation_name(const Change& change, const TableMetadata* before, const TableMetadata& after) {
  const std::string as_select = change.added.empty() ? "" : " AS SELECT";
  switch (change.operation) {
    case Operation::kCreate:
    case Operation::kReplace:
      return (before == nullptr ? "CREATE TABLE" : "CREATE OR REPLACE TABLE") + as_select;
    case Operation::kAlter:
      return before == nullptr ? "CREATE TABLE" + as_select : alteration_name(*before, after);
    case Operation::kVacuumStart:
      return kVacuumStart;
    case Operation::kVacuumEnd:
      return kVacuumEnd;
    default:
      return statement_name(change);
  }
}

std::string millis_text(std::chrono::microseconds duration) {
  return std::to_string(std::chrono::floor<std::chrono::milliseconds>(duration).count());
}

Properties parameters_of(const Change& change, const TableMetadata& table) {
  Properties parameters = change.parameters;
  const Operation operation = change.operation;
  const bool is_write = operation == Operation::kAppend || operation == Operation::kOverwrite;
  if (is_write) parameters.emplace("mode", operation == Operation::kAppend ? "Append" : "Overwrite");
  if (is_write || operation == Operation::kCreate || operation == Operation::kReplace) {
    parameters.emplace("partitionBy", JsonWriter().strings(definition_of(table).metadata.partition_columns).take());
  }
  if (operation == Operation::kVacuumEnd) parameters.emplace("status", "COMPLETED");
  if (operation == Operation::kVacuumStart) parameters[kDefaultRetention] = millis_text(table.rules.file_retention);
  if (change.vacuum_retention) parameters[kSpecifiedRetention] = millis_text(*change.vacuum_retention);
  return parameters;
}

int64_t bytes_of(const std::vector<FileSlice>& files) {
  int64_t bytes = 0;
  for (const FileSlice& file : files) bytes += file.base.size_bytes;
  return bytes;
}

Properties metrics_of(const Change& change) {
  Properties metrics;
  const auto set = [&](std::initializer_list<std::pair<const char*, int64_t>> values) {
    for (const auto& [name, value] : values) metrics[name] = std::to_string(value);
  };
  const RowCounts& rows = change.rows;
  const int64_t added = std::ssize(change.added);
  const int64_t removed = std::ssize(change.removed);
  const int64_t added_bytes = bytes_of(change.added);
  const int64_t removed_bytes = bytes_of(change.removed);
  const int64_t vectors = std::ssize(change.with_new_deletes);
  const int64_t change_files = std::ssize(change.change_files);
  switch (change.operation) {
    case Operation::kReplace:
    case Operation::kOverwrite:
      set({{"numRemovedFiles", removed}, {"numRemovedBytes", removed_bytes}, {"numDeletedRows", rows.deleted}});
      [[fallthrough]];
    case Operation::kCreate:
    case Operation::kConvert:
    case Operation::kClone:
    case Operation::kPublish:
    case Operation::kAppend:
      set({{"numFiles", added}, {"numOutputRows", rows.inserted}, {"numOutputBytes", added_bytes}});
      break;
    case Operation::kUpdate:
    case Operation::kDelete:
    case Operation::kTruncate:
      set({{"numCopiedRows", rows.copied},
           {"numDeletionVectorsAdded", vectors},
           {"numAddedChangeFiles", change_files}});
      change.operation == Operation::kUpdate ? set({{"numUpdatedRows", rows.updated}})
                                             : set({{"numDeletedRows", rows.deleted}});
      [[fallthrough]];
    case Operation::kOptimize:
    case Operation::kReorganize:
      set({{"numAddedFiles", added}, {"numRemovedFiles", removed}});
      set({{"numAddedBytes", added_bytes}, {"numRemovedBytes", removed_bytes}});
      break;
    case Operation::kMerge:
    case Operation::kEditHistory:
    case Operation::kTransaction:
      set({{"numTargetRowsInserted", rows.inserted}, {"numTargetRowsUpdated", rows.updated}});
      set({{"numTargetRowsDeleted", rows.deleted}, {"numTargetRowsCopied", rows.copied}});
      set({{"numTargetFilesAdded", added}, {"numTargetFilesRemoved", removed}});
      set({{"numTargetBytesAdded", added_bytes}, {"numTargetBytesRemoved", removed_bytes}});
      set({{"numTargetDeletionVectorsAdded", vectors}, {"numTargetChangeFilesAdded", change_files}});
      set({{"numOutputRows", rows.inserted + rows.updated + rows.copied}});
      break;
    case Operation::kRestore:
      set({{"numRestoredFiles", added}, {"numRemovedFiles", removed}});
      set({{"restoredFilesSize", added_bytes}, {"removedFilesSize", removed_bytes}});
      break;
    case Operation::kAlter:
    case Operation::kVacuumStart:
    case Operation::kVacuumEnd:
      break;
  }
  return metrics;
}

std::optional<int64_t> first_metric(const Properties& metrics, std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (const auto value = integer_of(metrics, name)) return value;
  }
  return std::nullopt;
}

}  // namespace

CommitInfo describe_change(const Change& change, const TableMetadata* before, const TableMetadata& after) {
  const bool has_read = !change.reads.predicates.empty() || !change.reads.keys.empty();
  CommitInfo info{.operation = operation_name(change, before, after),
                  .parameters = parameters_of(change, after),
                  .isolation_level = change.changes_rows ? "Serializable" : "SnapshotIsolation",
                  .is_blind_append = !has_read && change.removed.empty() && change.with_new_deletes.empty(),
                  .metrics = metrics_of(change),
                  .engine = "Lakelet/" LAKELET_VERSION};
  if (after.rules.row_lineage) info.tags["delta.rowTracking.preserved"] = "true";
  return info;
}

HistoryEntry to_history_entry(const CommitInfo& info) {
  // Spark's names come first, and then those of delta-rs.
  const Properties& metrics = info.metrics;
  return {.operation = info.operation,
          .user = info.user,
          .engine = info.engine,
          .rows_inserted = first_metric(
              metrics, {"numTargetRowsInserted", "numOutputRows", "num_target_rows_inserted", "num_added_rows"}),
          .rows_updated = first_metric(
              metrics, {"numTargetRowsUpdated", "numUpdatedRows", "num_target_rows_updated", "num_updated_rows"}),
          .rows_deleted = first_metric(
              metrics, {"numTargetRowsDeleted", "numDeletedRows", "num_target_rows_deleted", "num_deleted_rows"}),
          .parameters = info.parameters,
          .metrics = metrics};
}

void describe_vacuum(const CommitInfo& info, std::chrono::microseconds table_retention, CommittedChange& change) {
  change.ends_vacuum = info.operation == kVacuumEnd;
  if (info.operation != kVacuumStart) return;
  const std::optional<int64_t> millis = first_metric(info.parameters, {kSpecifiedRetention, kDefaultRetention});
  change.vacuum_retention = millis ? duration_from_millis(*millis) : table_retention;
}

}  // namespace lakelet::delta
