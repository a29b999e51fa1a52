#include "engine/changes/follower.h"

#include "engine/changes/feed_query.h"
#include "engine/changes/table_changes.h"
#include "engine/names.h"
#include "engine/outcome.h"
#include "engine/query_runner.h"
#include "model/error.h"

namespace lakelet::engine {
namespace {

constexpr size_t kMostCommitsInBatch = 256;

std::shared_ptr<Transaction> open_table(QueryRunner& runner, const std::string& table) {
  if (is_location(table)) return runner.workspace().open_location(table, "");
  std::optional<TableName> name;
  runner.with_binder([&](duckdb::Binder&) { name = resolve_name(runner.context(), dialect::parse_name(table)); });
  if (!name) fail(ErrorKind::kInvalid, "{} is not a table of the lake", table);
  return runner.workspace().open(*name);
}

// Commits that cannot be read together, as around a change of types, may yet be read apart.
ChangedRows readable_start_of(duckdb::ClientContext& context, const Transaction& table, FeedRange& range) {
  for (;; range.end = range.first + ((range.end - range.first) / 2)) {
    try {
      return {context, table, range, true};
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kUnsupported || range.end - range.first == 1) throw;
    }
  }
}

std::optional<FeedPosition> position_before(const Transaction& table, const FeedStart& start) {
  // The version that is to come next, where they are numbered in a row.
  if (start.version > Version{0} && start.version == Version{static_cast<int64_t>(table.base()->version()) + 1}) {
    if (const std::optional<FeedEntry> last = last_settled_commit(table, true)) return last->position;
  }
  const FeedRange range = range_between(table, start, {});
  if (range.first == 0) return range.history->starts_at_creation ? std::optional(FeedPosition{}) : std::nullopt;
  const FeedEntry& before = range.history->entries[range.first - 1];
  return before.is_settled ? std::optional(before.position) : std::nullopt;
}

}  // namespace

Follower::Follower(Connection& connection, std::string table) : connection_(connection), table_(std::move(table)) {
  connection_.execute([&](QueryRunner& runner) {
    const std::shared_ptr<Transaction> opened = open_table(runner, table_);
    label_ = opened->label();
    location_ = opened->log()->location();
    store_ = runner.workspace().database().services().store;
    return Outcome{};
  });
}

std::optional<FeedPosition> Follower::start_at(const std::string& bound) {
  connection_.execute([&](QueryRunner& runner) {
    const Timestamp now = runner.workspace().database().services().environment->now();
    const std::shared_ptr<Transaction> table = open_table(runner, table_);
    runner.with_binder([&](duckdb::Binder&) { start_ = feed_bound(runner.context(), *table, bound); });
    if (!start_.time || *start_.time <= now) position_ = position_before(*table, start_);
    return Outcome{};
  });
  return position_;
}

FeedPosition Follower::start_after_last_commit() {
  connection_.execute([&](QueryRunner& runner) {
    const std::optional<FeedEntry> last = last_settled_commit(*open_table(runner, table_), false);
    if (!last) fail(ErrorKind::kNotFound, "The history of table {} has no commit to start after", label_);
    position_ = last->position;
    return Outcome{};
  });
  return *position_;
}

std::optional<Follower::Batch> Follower::next() {
  std::vector<FeedEntry> commits;
  std::vector<std::string> key;
  SnapshotPtr exhausted;
  Result rows = connection_.execute([&](QueryRunner& runner) -> Outcome {
    const std::shared_ptr<Transaction> table = open_table(runner, table_);
    exhausted = table->base();
    if (exhausted == exhausted_) return {};
    FeedRange range = position_ ? range_after(*table, *position_) : range_between(*table, start_, {});
    const std::vector<FeedEntry>& entries = range.history->entries;
    while (!range.empty() && !entries[range.end - 1].is_settled) --range.end;
    if (range.empty()) return {};
    const size_t settled_end = std::exchange(range.end, std::min(range.end, range.first + kMostCommitsInBatch));
    range.is_open = false;
    const ChangedRows changed = readable_start_of(runner.context(), *table, range);
    if (range.end < settled_end) exhausted.reset();
    commits = changed.commits();
    key.clear();
    for (const FieldId id : changed.table().primary_key) key.push_back(changed.table().schema.path_of(id).front());
    return {.rows = runner.run(ast::statement(feed_query(changed, false)), true)};
  });
  exhausted_ = exhausted;
  if (commits.empty()) return std::nullopt;
  position_ = commits.back().position;
  return Batch{std::move(commits), std::move(key), exhausted != nullptr, std::move(rows)};
}

}  // namespace lakelet::engine
