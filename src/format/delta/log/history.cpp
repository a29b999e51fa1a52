#include "format/delta/log/history.h"

#include <algorithm>
#include <numeric>
#include <ranges>

#include "format/delta/files/slices.h"
#include "format/delta/log/action_parser.h"
#include "format/delta/log/listing.h"
#include "format/delta/log/provenance.h"
#include "model/calendar.h"
#include "model/millis.h"

namespace lakelet::delta {
namespace {

int64_t count_of(const FileBlock& files, FileActionKind kind) {
  int64_t count = 0;
  for (size_t row = 0; row < files.size(); ++row) count += files[row].kind == kind ? 1 : 0;
  return count;
}

CommittedChange to_change(const TableState& from, int64_t version, Actions actions, SliceReader& reader) {
  const auto is_clustering = [](const DomainAction& action) { return action.domain == kClusteringDomain; };
  CommittedChange change{
      .version = Version{version},
      .changes_metadata = actions.metadata || actions.protocol || std::ranges::any_of(actions.domains, is_clustering),
      .changes_rows = false};
  for (TransactionAction& transaction : actions.transactions)
    change.applications.push_back(std::move(transaction.application));
  if (actions.info) describe_vacuum(*actions.info, from.metadata->rules.file_retention, change);
  const FileBlockPtr block = std::make_shared<FileBlock>(std::move(actions.files));
  for (size_t row = 0; row < block->size(); ++row) {
    const FileAction file = (*block)[row];
    if (file.kind == FileActionKind::kChangeData) continue;
    change.changes_rows = change.changes_rows || file.data_change;
    (file.kind == FileActionKind::kAdd ? change.added : change.removed).push_back(reader.read(block, row));
  }
  return change;
}

void check_descends(const TableState& from, const TableState& to) {
  const std::optional<ObjectInfo> anchor = from.folder->store().head(from.anchor.path);
  const bool is_same_table =
      anchor ? anchor->etag == from.anchor.etag : from.definition().metadata.id == to.definition().metadata.id;
  if (is_same_table && from.version <= to.version) return;
  from.folder->refuse(ErrorKind::kConflict,
                      "it was dropped or replaced after version {} was read. Run the statement again.", from.version);
}

}  // namespace

std::map<int64_t, int64_t> file_millis_of(const LogListing& listing, int64_t newest) {
  std::map<int64_t, int64_t> times;
  int64_t previous = INT64_MIN;
  for (const auto& [version, file] : listing.commits) {
    if (version > newest) break;
    previous = std::max(to_millis(file.modified), previous + 1);
    times.emplace_hint(times.end(), version, previous);
  }
  return times;
}

std::vector<HistoryEntry> read_history(const TableState& newest, std::optional<size_t> limit) {
  const std::map<int64_t, int64_t> times = file_millis_of(list_log(*newest.folder), newest.version);
  std::vector<int64_t> versions;
  for (auto at = times.rbegin(); at != times.rend() && versions.size() != limit; ++at) versions.push_back(at->first);

  const int64_t first_in_commit = newest.definition().first_in_commit_version().value_or(INT64_MAX);
  std::vector<HistoryEntry> history;
  read_commits(*newest.folder, versions, [&](int64_t version, const Actions& actions) {
    const CommitInfo info = actions.info.value_or(CommitInfo());
    const int64_t file_millis = times.at(version);
    HistoryEntry& entry = history.emplace_back(to_history_entry(info));
    entry.version = Version{version};
    entry.timestamp =
        from_millis(version >= first_in_commit ? info.in_commit_millis.value_or(file_millis) : file_millis);
    entry.files_added = count_of(actions.files, FileActionKind::kAdd);
    entry.files_removed = count_of(actions.files, FileActionKind::kRemove);
  });
  return history;
}

int64_t version_at(const TableState& newest, Timestamp time) {
  const TableFolder& folder = *newest.folder;
  const LogListing listing = list_log(folder);
  const std::map<int64_t, int64_t> file_times = file_millis_of(listing, newest.version);
  std::vector<int64_t> versions;
  for (const auto& [version, millis] : file_times) {
    if (version >= listing.oldest_version()) versions.push_back(version);
  }
  if (versions.empty())
    folder.refuse(ErrorKind::kNotFound, "its log has no commit times. Ask for a version by its number.");

  const int64_t first_in_commit = newest.definition().first_in_commit_version().value_or(INT64_MAX);
  const auto millis_of = [&](int64_t version) {
    const auto in_commit = version >= first_in_commit ? read_in_commit_millis(folder, version) : std::nullopt;
    return in_commit.value_or(file_times.at(version));
  };
  // Each of the two kinds of time rises, but a copied table's file times lie after its in-commit timestamps.
  const auto boundary = std::ranges::lower_bound(versions, first_in_commit);
  for (const auto& range : {std::span(boundary, versions.end()), std::span(versions.begin(), boundary)}) {
    const auto later = std::ranges::upper_bound(range, to_millis(time), {}, millis_of);
    if (later != range.begin()) return *std::prev(later);
  }
  folder.refuse(ErrorKind::kNotFound, "it has no version as of {} UTC. The oldest available is version {}, of {} UTC.",
                format_timestamp(time.time_since_epoch().count()), versions.front(),
                format_timestamp(from_millis(millis_of(versions.front())).time_since_epoch().count()));
}

std::optional<int64_t> read_in_commit_millis(const TableFolder& folder, int64_t version) {
  const std::string path = folder.commit_path(version);
  const std::optional<std::string> text = folder.store().get(path);
  if (!text) return std::nullopt;
  const std::optional<CommitInfo> info = parse_leading_info(folder, path, *text);
  return info ? info->in_commit_millis : std::nullopt;
}

std::vector<CommittedChange> read_changes(const TableState& from, const TableState& to) {
  check_descends(from, to);
  std::vector<int64_t> versions(static_cast<size_t>(to.version - from.version));
  std::iota(versions.begin(), versions.end(), from.version + 1);

  const TableFolder& folder = *from.folder;
  TableState state = from;
  std::optional<SliceReader> reader;
  std::vector<CommittedChange> changes;
  read_commits(folder, versions, [&](int64_t version, Actions actions) {
    if (actions.metadata || actions.protocol) {
      reader.reset();
      state = state.after({.protocol = actions.protocol, .metadata = actions.metadata}, version);
    }
    if (!reader) reader.emplace(folder, *state.metadata, StatsLayout::of_all(*state.metadata));
    changes.push_back(to_change(state, version, std::move(actions), *reader));
  });
  if (changes.size() != versions.size()) {
    folder.refuse(ErrorKind::kConflict,
                  "the commits after version {} have expired from its log. Run the statement again.", from.version);
  }
  return changes;
}

}  // namespace lakelet::delta
