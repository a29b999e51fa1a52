#include "format/hudi/feed/feed.h"

#include <algorithm>
#include <map>

#include "format/hudi/feed/change_logs.h"
#include "format/hudi/feed/group_history.h"
#include "format/hudi/keys/record_keys.h"
#include "format/hudi/past_versions.h"
#include "model/text.h"

namespace lakelet::hudi {
namespace {

using Moment = GroupHistory::Moment;

// A commit need not record the schema, so the start comes with some of those before it.
constexpr size_t kCommitsBeforeStart = 10;

// The first write that is pending and may change rows. Without completion times, it will come before all later ones.
std::optional<std::string> oldest_pending_write(const TableState& state) {
  if (state.config().has_completion_times()) return std::nullopt;
  for (const Instant& instant : state.timeline().instants()) {
    if (instant.action > Action::kReplaceCommit || instant.is_completed()) continue;
    const auto is_its_own = [&](const auto& planned) { return planned.second == &instant; };
    if (std::ranges::none_of(state.planned_groups(), is_its_own)) return instant.time;
  }
  return std::nullopt;
}

bool renames_one_column(const Schema& before, const Schema& after) {
  if (before.fields.size() != after.fields.size()) return false;
  size_t renamed = 0;
  for (size_t i = 0; i < before.fields.size(); ++i) {
    if (to_string(before.fields[i].type) != to_string(after.fields[i].type)) return false;
    renamed += before.fields[i].name != after.fields[i].name ? 1 : 0;
  }
  return renamed == 1;
}

class HudiHistory final : public FeedHistory {
 public:
  HudiHistory(const HudiSnapshot& newest, const FeedStart& start) : state_(newest.state()), newest_(newest.newest()) {
    std::string first;
    if (start.time) first = to_instant_time(*start.time, state_->config());
    if (start.version > Version{0}) first = std::to_string(static_cast<int64_t>(*start.version));
    reach_back_to(first);
    commits_ = state_->timeline().commits();
    std::erase_if(commits_, [&](const Instant* commit) { return commit->time > newest_; });
    std::ranges::stable_sort(commits_, {}, [](const Instant* commit) { return commit->order_of_completion(); });
    const std::optional<std::string> pending = oldest_pending_write(*state_);
    for (const Instant* commit : commits_) {
      entries.push_back({.position = {version_of(commit->time)},
                         .time = to_timestamp(commit->time, state_->config()).value_or(Timestamp{}),
                         .is_settled = !pending || commit->time < *pending});
    }
  }

  void read(size_t first, size_t end, bool uses_stored_changes,
            const std::function<void(FeedCommit)>& consume) override {
    if (first == end) return;
    groups_.emplace(state_);
    std::optional<Moment> before;
    if (first > 0) before = moment_after(first - 1, nullptr);
    for (size_t i = first; i < end; ++i) {
      const Moment after = moment_after(i, before ? &*before : nullptr, i + 1 == end);
      if (!before) before = {after.definition, origin_before(*commits_[i], after)};
      consume(read_commit(*commits_[i], *before, after, uses_stored_changes));
      before = after;
    }
  }

 private:
  // Takes in the archived commits from `first` on, and those that were requested before it and completed after.
  void reach_back_to(std::string first) {
    if (state_->config().has_completion_times() && !first.empty())
      first = std::min(first, state_->archive().first_completed_since(first).value_or(first));
    const std::vector<const Instant*> active = state_->timeline().commits();
    const auto is_earlier = [&](const Instant* commit) {
      return commit->time < first && !state_->timeline().has_savepoint(commit->time);
    };
    if (std::ranges::any_of(active, is_earlier)) return;
    size_t earlier = 0;
    starts_at_creation = true;
    state_ = with_archived(state_, [&](const Instant& commit) {
      starts_at_creation = commit.time >= first || earlier++ < kCommitsBeforeStart;
      return starts_at_creation;
    });
  }

  std::shared_ptr<SliceOrigin> origin_before(const Instant& commit, const Moment& after) const {
    auto origin = std::make_shared<SliceOrigin>(*after.origin);
    origin->completed_before = commit.order_of_completion();
    return origin;
  }

  Moment moment_after(size_t entry, const Moment* before, bool is_last = false) {
    const Instant& instant = *commits_[entry];
    const CommitMetadata& commit = state_->commit(instant);
    Moment moment;
    const bool has_schema = commit.schema.find('{') != std::string::npos && !commit.only_moves_rows();
    const bool may_differ = is_last || (has_schema && commit.schema != schema_) ||
                            instant.action == Action::kReplaceCommit || commit.operation == "ALTER_SCHEMA";
    if (before == nullptr || may_differ) {
      std::string newest;
      for (size_t i = 0; i <= entry; ++i) newest = std::max(newest, commits_[i]->time);
      moment.definition = std::make_shared<HudiSnapshot>(state_, newest, before ? before->definition.get() : nullptr);
    } else {
      moment.definition = before->definition;
    }
    if (has_schema) schema_ = commit.schema;
    auto origin = std::make_shared<SliceOrigin>();
    origin->state = moment.definition->state();
    origin->newest = newest_;
    origin->completed_before = instant.order_of_completion() + '\1';
    moment.origin = std::move(origin);
    return moment;
  }

  FeedCommit read_commit(const Instant& instant, const Moment& before, const Moment& after, bool uses_stored_changes) {
    const CommitMetadata& stored = state_->commit(instant);
    FeedCommit commit{.before = before.definition->metadata(), .after = after.definition->metadata()};
    if (stored.only_moves_rows()) return commit;
    if (stored.operation == "ALTER_SCHEMA" && renames_one_column(commit.before->schema, commit.after->schema)) {
      commit.descent = ColumnDescent::kByPosition;
      return commit;
    }
    commit.is_literal = uses_stored_changes && !stored.replaced_groups.empty() &&
                        change_log_mode(after.definition->state()->config()).has_value();
    for (const auto& [partition, ended] : stored.replaced_groups) {
      for (const std::string& group : ended) {
        if (groups_->has_ended(before, partition, group)) continue;
        commit.files.push_back({.before = groups_->slice_at(before, partition, group)});
        if (!commit.files.back().before) refuse_cleaned(instant, group);
      }
    }
    for (const auto& [partition, files] : stored.written) {
      std::map<std::string, std::vector<const WrittenFile*>> by_group;
      for (const WrittenFile& file : files) by_group[name_of(partition, file).group].push_back(&file);
      for (const auto& [group, written] : by_group) {
        if (groups_->has_ended(after, partition, group)) continue;
        FileChange change;
        if (uses_stored_changes && add_stored(partition, written, after, commit, change)) continue;
        change.before = groups_->slice_at(before, partition, group);
        change.after = groups_->slice_at(after, partition, group);
        change.has_separate_logs = groups_->has_separate_logs(partition, group);
        if (!change.before && written.front()->follows_base) refuse_cleaned(instant, group);
        commit.files.push_back(std::move(change));
      }
    }
    return commit;
  }

  // True if the group's change logs have its rows. If they have only its keys, those go to `change`.
  bool add_stored(const std::string& partition, const std::vector<const WrittenFile*>& written, const Moment& after,
                  FeedCommit& commit, FileChange& change) const {
    const TableFolder& folder = state_->folder();
    std::vector<DataFile> logs;
    for (const auto& [name, size] : written.front()->change_logs)
      logs.push_back({.path = folder.path_in(partition, name), .size_bytes = size});
    if (logs.empty() || written.size() > 1) return false;
    change.keys = read_changed_keys(folder.store(), logs);
    if (change.keys) {
      const TableConfig& config = after.definition->state()->config();
      if (equals_ignoring_case(config.property("hoodie.populate.meta.fields"), "false")) change.keys.reset();
      return false;
    }
    const PartitionPaths paths(folder, after.definition->state()->config(), *commit.after);
    std::ranges::move(images_in(logs, paths.partition_of(partition)), std::back_inserter(commit.stored));
    return true;
  }

  GroupFile name_of(const std::string& partition, const WrittenFile& file) const {
    if (std::optional<GroupFile> parsed = parse_file_name(file.name)) return std::move(*parsed);
    state_->folder().refuse(ErrorKind::kUnsupported,
                            "a commit names the file {}, which Hudi did not write. Read the table with Spark.",
                            state_->folder().path_in(partition, file.name));
  }

  [[noreturn]] void refuse_cleaned(const Instant& instant, const std::string& group) const {
    state_->folder().refuse(ErrorKind::kNotFound,
                            "the changes of version {} need files of the group {} that were cleaned. Start later.",
                            instant.time, group);
  }

  TableStatePtr state_;
  std::string newest_;
  std::vector<const Instant*> commits_;  // one for each entry
  std::optional<GroupHistory> groups_;
  std::string_view schema_;  // the last that a commit recorded
};

class HudiFeed final : public ChangeFeed {
 public:
  explicit HudiFeed(const TableFolder& folder) : folder_(folder) {}

  std::unique_ptr<FeedHistory> history(const SnapshotPtr& newest, const FeedStart& start) const override {
    return std::make_unique<HudiHistory>(as_hudi(folder_, *newest), start);
  }

  std::vector<std::string_view> split_key(const Schema& columns, std::string_view key) const override {
    return parts_of_key(columns.fields, key);
  }

 private:
  const TableFolder& folder_;
};

}  // namespace

std::unique_ptr<ChangeFeed> make_change_feed(const TableFolder& folder) { return std::make_unique<HudiFeed>(folder); }

}  // namespace lakelet::hudi
