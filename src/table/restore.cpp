#include <tuple>
#include <unordered_set>
#include <utility>

#include "table/maintenance.h"
#include "table/past_files.h"
#include "table/positions.h"

namespace lakelet {
namespace {

// The files that are not in `others` with the very same rows. A log may have grown, so its name does not tell.
std::vector<FileSlice> difference(const std::vector<FileSlice>& files, const std::vector<FileSlice>& others) {
  std::unordered_set<std::string> identities;
  for (const FileSlice& file : others) {
    if (!file.pending_deletes && file.logs.empty()) identities.insert(file.identity());
  }
  std::vector<FileSlice> result;
  for (const FileSlice& file : files) {
    if (file.pending_deletes || !identities.contains(file.identity())) result.push_back(file);
  }
  return result;
}

auto definition_of(const TableMetadata& table) {
  return std::tie(table.schema, table.partition_specs, table.primary_key, table.ordering_field, table.clustering,
                  table.sort_order, table.write_mode, table.checks, table.comment, table.properties);
}

int64_t rows_of(const std::vector<FileSlice>& files) {
  int64_t rows = 0;
  for (const FileSlice& file : files) rows += file.live_rows().value_or(0);
  return rows;
}

}  // namespace

RestoreSummary restore(const Services& services, Transaction& transaction, const Snapshot& past,
                       const RestoreOptions& options) {
  transaction.begin_writing();
  const SnapshotPtr current = transaction.view();
  TableMetadata metadata = options.keeps_definition
                               ? *current->metadata()
                               : transaction.log()->adapt_restored(*current->metadata(), *past.metadata());
  const std::vector<FileSlice> wanted = past.files({}).files;
  const std::vector<FileSlice> present = current->files({}).files;
  std::vector<FileSlice> added = difference(wanted, present);
  std::vector<FileSlice> removed = difference(present, wanted);

  require_past_files(services, transaction, past, added, "restored to");

  RestoreSummary summary{.files_restored = std::ssize(added), .files_removed = std::ssize(removed)};
  const Properties parameters{{"version", std::to_string(static_cast<int64_t>(past.version()))}};
  const RowCounts taken{.deleted = rows_of(removed)};
  const RowCounts brought{.inserted = rows_of(added)};
  std::optional<Version> restored;
  if (transaction.log()->edits_history()) restored = past.version();
  if (!added.empty() || !removed.empty()) RestoreWatch(transaction).note_restore();
  // Each list of files is applied under the metadata that describes it.
  transaction.record_read(Predicate::always());
  transaction.apply(
      {.operation = Operation::kRestore, .parameters = parameters, .rows = taken, .removed = std::move(removed)});
  if (definition_of(metadata) != definition_of(*current->metadata())) {
    transaction.set_metadata(std::move(metadata), Operation::kRestore, parameters);
  }
  // A file belongs to its group for good, and readers take the newest.
  if (current->metadata()->layout.groups) {
    summary.to_copy = std::move(added);
    return summary;
  }
  transaction.apply({.operation = Operation::kRestore,
                     .parameters = parameters,
                     .rows = brought,
                     .added = std::move(added),
                     .restored = restored});
  return summary;
}

}  // namespace lakelet
