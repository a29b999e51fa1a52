#include <unordered_set>

#include "engine/commands/rewrite.h"
#include "engine/dialect/dialects.h"
#include "engine/distributed/job_driver.h"
#include "engine/errors.h"
#include "engine/scan/scan_plan.h"
#include "format/table_services.h"
#include "table/pending_files.h"

namespace lakelet::engine::distributed {
namespace {

// Each group ends in one small file, so it should fill a few.
constexpr int64_t kFewestFilesOfGroup = 4;

class OptimizeDriver final : public JobDriver {
 public:
  OptimizeDriver(Connection& connection, std::string_view text, const TaskSizes& sizes)
      : JobDriver(connection), sizes_(sizes) {
    effect.action = "OPTIMIZE";
    run_once(connection, [&](QueryRunner& runner) {
      const dialect::Statement statement = dialect::parse(text, runner.workspace().database().dialect());
      const auto* optimize = std::get_if<dialect::Optimize>(&statement.form);
      if (optimize == nullptr || optimize->purges_deletes)
        fail(ErrorKind::kInvalid, "Workers carry out only OPTIMIZE. Run any other statement in a session");
      begin(runner, table_named(runner, optimize->table), Operation::kOptimize);
      in_context("Cannot optimize table " + effect.table, [&] { choose_groups(runner, *optimize); });
      if (!groups_.empty()) open(runner);
    });
  }

 private:
  // What one task did. Files go by key_of.
  struct Rewrite {
    std::vector<std::string> read{};
    std::vector<std::string> written{};
    int64_t rows = 0;
  };

  bool takes_parts() const override { return false; }

  void choose_groups(QueryRunner& runner, const dialect::Optimize& optimize) {
    const TableMetadata& table = job.pin.table;
    std::vector<FileSlice> files =
        optimize.where ? files_that_might_match(runner, *transaction, job.pin.name.name, *optimize.where)
                       : transaction->base()->files({}).files;
    if (optimize.where) where_ = optimize.where->text;
    if (TableServices* services = transaction->log()->table_services())
      files = services->without_planned(std::move(files));
    CompactionOptions choice{.order = row_order_of(table, optimize), .is_full = optimize.is_full};
    // Rows are sorted group by group, so only groups without an order shrink to keep the workers busy.
    if (choice.order.empty() && clustering_order(table).empty()) {
      Task all;
      count_files(files, all);
      const int64_t share = all.size_bytes / static_cast<int64_t>(std::clamp<size_t>(sizes_.tasks, 1, INT32_MAX));
      const int64_t least =
          std::min(table.layout.target_file_bytes, INT64_MAX / kFewestFilesOfGroup) * kFewestFilesOfGroup;
      choice.group_bytes = std::min(group_bytes_of(table, choice), std::max(share, least));
    }
    const SortedRuns runs(*runner.workspace().database().services().store, job.pin.location, table);
    groups_ = plan_compaction(table, std::move(files), choice, runs);
  }

  std::vector<Task> plan_tasks(QueryRunner& /*runner*/) override {
    std::vector<int64_t> bytes;
    for (const RewriteGroup& group : groups_) bytes.push_back(group.size_bytes());
    std::vector<Task> packed;
    size_t taken = 0;
    for (const size_t end : cut_into_tasks(bytes, sizes_)) {
      JobTask task{.where = where_};
      for (; taken < end; ++taken) task.groups.push_back(std::move(groups_[taken]));
      packed.push_back(hand_out(std::move(task)));
    }
    return packed;
  }

  void prepare_commit(QueryRunner& /*runner*/, Edit& edit) override {
    edit.changes_rows = false;
    for (const auto& [number, report] : finished_tasks) {
      Rewrite& rewrite = rewrites_.emplace_back(Rewrite{.read = report.removed, .rows = report.rows.copied});
      for (const FileSlice& file : report.added) rewrite.written.push_back(key_of(file));
    }
    describe();
    transaction->set_rescue("tasks",
                            [this](Change& change, const SnapshotPtr& base) { return drop_lost(change, base); });
  }

  // Maintenance yields to writers: the tasks whose files they have changed leave the commit.
  SnapshotPtr drop_lost(Change& change, const SnapshotPtr& base) {
    TableLog& log = *transaction->log();
    SnapshotPtr latest = log.latest();
    if (!latest) return nullptr;
    std::unordered_set<std::string> changed;
    for (const CommittedChange& winner : log.changes_between(*base, *latest)) {
      for (const FileSlice& file : winner.removed) changed.insert(key_of(file));
    }
    std::unordered_set<std::string> dropped;
    std::erase_if(rewrites_, [&](const Rewrite& rewrite) {
      if (std::ranges::none_of(rewrite.read, [&](const std::string& key) { return changed.contains(key); }))
        return false;
      dropped.insert(rewrite.read.begin(), rewrite.read.end());
      dropped.insert(rewrite.written.begin(), rewrite.written.end());
      files_left_ += rewrite.read.size();
      change.rows.copied -= rewrite.rows;
      return true;
    });
    describe();
    if (dropped.empty() || rewrites_.empty()) return nullptr;
    for (auto* files : {&change.added, &change.removed})
      std::erase_if(*files, [&](const FileSlice& file) { return dropped.contains(key_of(file)); });
    transaction->committer().expect(change.operation);
    return latest;
  }

  bool survives_conflict() override { return rewrites_.empty(); }

  void describe() {
    RewriteResult result{.files_left = files_left_};
    for (const Rewrite& rewrite : rewrites_) {
      result.files_read += rewrite.read.size();
      result.files_written += rewrite.written.size();
    }
    effect.detail = to_string(result, false);
  }

  TaskSizes sizes_;
  std::optional<std::string> where_;
  std::vector<RewriteGroup> groups_;
  std::vector<Rewrite> rewrites_;  // that the commit has
  size_t files_left_ = 0;
};

}  // namespace

std::unique_ptr<Driver> drive_optimize(Connection& connection, std::string_view statement, const TaskSizes& sizes) {
  return std::make_unique<OptimizeDriver>(connection, statement, sizes);
}

}  // namespace lakelet::engine::distributed
