#include "format/delta/log/feed.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "format/delta/delta_snapshot.h"
#include "format/delta/files/slices.h"
#include "format/delta/files/values.h"
#include "format/delta/log/action_parser.h"
#include "format/delta/log/history.h"
#include "format/delta/log/listing.h"
#include "model/millis.h"

namespace lakelet::delta {
namespace {

// A commit's time is raised past that of the one before, so it takes some earlier ones to tell it.
constexpr int64_t kCommitsBeforeStart = 500;
// Fewer commits are read sooner than a checkpoint.
constexpr int64_t kFewCommits = 20;

std::vector<int64_t> versions_from(int64_t first, int64_t last) {
  std::vector<int64_t> versions(static_cast<size_t>(last - first + 1));
  std::iota(versions.begin(), versions.end(), first);
  return versions;
}

// Whether no file outlasts a change of the columns' stored names.
bool replaces_table(const Actions& actions) {
  if (!actions.metadata || !actions.info) return false;
  const std::string& operation = actions.info->operation;
  return operation == "WRITE" || operation == "REMOVE COLUMN MAPPING" ||
         operation.find("REPLACE TABLE") != std::string::npos;
}

// As around a restore that undoes a replacement.
bool shares_no_stored_column(const TableMetadata& before, const TableMetadata& after) {
  return std::ranges::none_of(before.schema.fields, [&](const Field& field) {
    return std::ranges::count(after.schema.fields, field.stored_name, &Field::stored_name) > 0;
  });
}

// The file actions of one commit.
class CommitFiles {
 public:
  CommitFiles(TableFolderPtr folder, int64_t version, FileBlock actions)
      : folder_(std::move(folder)), version_(version), block_(std::make_shared<FileBlock>(std::move(actions))) {}

  void add_stored(FeedCommit& commit) const {
    for (size_t row = 0; row < block_->size(); ++row) {
      if ((*block_)[row].kind == FileActionKind::kChangeData) commit.stored.push_back({slice_at(row, *commit.after)});
    }
  }

  void add_changed(FeedCommit& commit) {
    std::map<std::string, FileChange> by_path;
    for (size_t row = 0; row < block_->size(); ++row) {
      const FileAction action = (*block_)[row];
      if (action.kind == FileActionKind::kChangeData || !action.data_change) continue;
      const bool is_added = action.kind == FileActionKind::kAdd;
      FileSlice file = is_added ? slice_at(row, *commit.after) : removed_at(row, commit.before.get());
      FileChange& change = by_path[file.base.path];
      (is_added ? change.after : change.before) = std::move(file);
    }
    for (auto& [path, change] : by_path) commit.files.push_back(std::move(change));
  }

 private:
  FileSlice slice_at(size_t row, const TableMetadata& table) const {
    const FileAction action = (*block_)[row];
    FileSlice slice{.base = {.row_count = parse_row_count(action.stats)},
                    .partition = parse_partition(*folder_, table, action.partition_values)};
    SliceReader::read_files(*folder_, block_, row, slice);
    return slice;
  }

  // A remove need not repeat what the file's add said.
  FileSlice removed_at(size_t row, const TableMetadata* table) {
    if (table == nullptr) refuse_expired();
    const FileAction action = (*block_)[row];
    const bool lacks_partition = action.partition_values.empty() && !table->current_spec().fields.empty();
    const bool lacks_row_ids = table->rules.row_lineage && !action.extras.base_row_id;
    if (action.size_bytes > 0 && !lacks_partition && !lacks_row_ids) return slice_at(row, *table);
    if (earlier_.empty()) {
      const std::optional<TableState> state = load_state(folder_, version_ - 1);
      if (!state) refuse_expired();
      for (FileSlice& file : list_files(*folder_, *state->metadata, state->files, {}).files)
        earlier_[file.base.path] = file;
    }
    const auto found = earlier_.find(folder_->resolve(action.path));
    if (found != earlier_.end()) return found->second;
    folder_->refuse(ErrorKind::kUnsupported, "version {} removes the file {}, which it did not have. Start after it.",
                    version_, action.path);
  }

  [[noreturn]] void refuse_expired() const {
    folder_->refuse(ErrorKind::kNotFound,
                    "the changes of version {} need the one before it, which has expired from the log. Start later.",
                    version_);
  }

  TableFolderPtr folder_;
  int64_t version_;
  FileBlockPtr block_;
  std::map<std::string, FileSlice> earlier_;
};

class DeltaHistory final : public FeedHistory {
 public:
  DeltaHistory(const TableState& newest, int64_t start) : newest_(newest), folder_(*newest.folder) {
    const std::map<int64_t, int64_t> times =
        file_millis_of(list_log(folder_, std::max<int64_t>(start - kCommitsBeforeStart, 0)), newest.version);
    int64_t first = newest.version + 1;
    while (first > start && times.contains(first - 1)) --first;
    for (int64_t version = first; version <= newest.version; ++version) {
      entries.push_back({.position = {Version{version}, newest.definition().metadata.id},
                         .time = Timestamp(std::chrono::milliseconds(times.at(version)))});
    }
    starts_at_creation = first == 0;
    use_in_commit_times();
  }

  void read(size_t first, size_t end, bool uses_stored_changes,
            const std::function<void(FeedCommit)>& consume) override {
    if (first == end) return;
    int64_t expected = version_of(first);
    std::optional<TableState> state = state_before(expected);
    read_commits(folder_, versions_from(expected, version_of(end - 1)), [&](int64_t version, Actions actions) {
      if (version != expected) refuse_missing(expected);
      ++expected;
      FeedCommit commit{.before = state ? state->metadata : nullptr};
      if (!state) {
        state = load_state(newest_.folder, version);
        if (!state) refuse_missing(version);
        if (!actions.metadata) commit.before = state->metadata;
      } else if (actions.metadata || actions.protocol) {
        state = state->after({.protocol = actions.protocol, .metadata = actions.metadata}, version);
      }
      commit.after = state->metadata;
      if (replaces_table(actions) ||
          (actions.metadata && commit.before && shares_no_stored_column(*commit.before, *commit.after)))
        commit.descent = ColumnDescent::kByName;
      CommitFiles files(newest_.folder, version, std::move(actions.files));
      if (uses_stored_changes) files.add_stored(commit);
      if (commit.stored.empty()) files.add_changed(commit);
      commit.is_literal = uses_stored_changes && commit.after->rules.writes_change_files;
      if (!commit.before) commit.before = commit.after;
      consume(std::move(commit));
    });
    if (expected <= version_of(end - 1)) refuse_missing(expected);
  }

 private:
  int64_t version_of(size_t entry) const { return static_cast<int64_t>(entries[entry].position.version); }

  [[noreturn]] void refuse_missing(int64_t version) const {
    folder_.refuse(ErrorKind::kNotFound, "version {} has expired from the log. Start at a later one.", version);
  }

  void use_in_commit_times() {
    const int64_t first = newest_.definition().first_in_commit_version().value_or(INT64_MAX);
    std::vector<std::string> paths;
    for (size_t i = 0; i < entries.size(); ++i) {
      if (version_of(i) >= first) paths.push_back(folder_.commit_path(version_of(i)));
    }
    fetch_each(folder_, paths, [&](size_t i, const std::optional<std::string>& text) {
      const std::optional<CommitInfo> info = text ? parse_leading_info(folder_, paths[i], *text) : std::nullopt;
      if (info && info->in_commit_millis)
        entries[entries.size() - paths.size() + i].time = from_millis(*info->in_commit_millis);
    });
  }

  // Only its metadata counts. nullopt if it has expired.
  std::optional<TableState> state_before(int64_t version) const {
    if (version == 0) return TableState(newest_.folder);
    bool may_differ = newest_.version - version >= kFewCommits;
    if (!may_differ) {
      read_commits(folder_, versions_from(version, newest_.version), [&](int64_t, const Actions& actions) {
        may_differ = may_differ || actions.metadata || actions.protocol;
      });
    }
    try {
      return may_differ ? load_state(newest_.folder, version - 1) : newest_;
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kNotFound) throw;
      return std::nullopt;
    }
  }

  TableState newest_;
  const TableFolder& folder_;
};

int64_t version_before(const TableState& newest, Timestamp time) {
  try {
    return version_at(newest, time - std::chrono::microseconds(1));
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kNotFound) throw;
    return 0;
  }
}

class DeltaFeed final : public ChangeFeed {
 public:
  std::unique_ptr<FeedHistory> history(const SnapshotPtr& newest, const FeedStart& start) const override {
    const TableState& state = state_of(*newest);
    const int64_t first =
        start.time ? version_before(state, *start.time) : static_cast<int64_t>(start.version.value_or(Version{0}));
    // With the commit before it, which is where a reader of these stands.
    return std::make_unique<DeltaHistory>(state,
                                          std::max<int64_t>(std::clamp<int64_t>(first, 0, state.version) - 1, 0));
  }
};

}  // namespace

ChangeFeed& change_feed() {
  static DeltaFeed feed;
  return feed;
}

}  // namespace lakelet::delta
