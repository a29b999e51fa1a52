#include "engine/upkeep/maintain.h"

#include "engine/commands/rewrite.h"
#include "engine/errors.h"
#include "engine/index/building.h"
#include "engine/upkeep/after_commit.h"
#include "engine/upkeep/health.h"
#include "engine/upkeep/housekeeper.h"
#include "model/text.h"
#include "model/wording.h"
#include "table/health.h"

namespace lakelet::engine::procedures {
namespace {

using duckdb::Value;

class Maintenance {
 public:
  Maintenance(QueryRunner& runner, bool is_dry_run) : runner_(runner), is_dry_run_(is_dry_run) {}

  void run_on_catalog(const TableName& within) {
    std::vector<TableName> names;
    for (const std::string& space : runner_.workspace().catalog_of(within).namespaces()) {
      guarded(space, "list", "", [&] {
        for (const Relation& relation : runner_.workspace().relations_in({.space = space, .catalog = within.catalog})) {
          if (!relation.view) names.push_back(relation.name);
        }
      });
    }
    std::ranges::sort(names, {}, &TableName::to_string);
    for (const TableName& name : names) {
      bool is_maintained = false;
      guarded(name.to_string(), "open", "", [&] { is_maintained = asks_for_maintenance(name); });
      if (is_maintained) guarded(name.to_string(), "open", "", [&] { run_on_table(name); });
    }
    guarded("", "dropped", "", [&] {
      for (TableName name : runner_.workspace().catalog_of(within).purge_dropped(is_dry_run_)) {
        name.catalog = within.catalog;
        add(name.to_string(), "dropped", is_dry_run_ ? "due" : "done", "a dropped table past its retention", "");
      }
    });
  }

  void run_on_table(const TableName& name) {
    const Housekeeper table = housekeeper_of(runner_, *runner_.workspace().open(name));
    const std::shared_ptr<const TableMetadata> metadata = table.writable_latest()->metadata();
    const UpkeepPolicy policy = policy_of(*metadata);
    for (const Task task : kTasks) {
      // Before files are deleted, so that a face pins only what it must.
      if (task == Task::kOrphans && !is_dry_run_) publish(name);
      if (!policy.allows(task)) continue;
      const std::string statement = statement_for(task, name, *table.log, *metadata, policy);
      guarded(table.label, name_of(task), statement, [&] {
        const std::string reasons = reasons_for(table, policy, task);
        if (reasons.empty()) return;
        add(table.label, name_of(task), is_dry_run_ ? "due" : "done",
            is_dry_run_ ? reasons : carry_out(name, table, policy, task), statement);
      });
    }
  }

  // Whether it is due or not. A failure is thrown.
  void run_task(const TableName& name, Task task) {
    const Housekeeper table = housekeeper_of(runner_, *runner_.workspace().open(name));
    const std::shared_ptr<const TableMetadata> metadata = table.writable_latest()->metadata();
    const UpkeepPolicy policy = policy_of(*metadata);
    add(table.label, name_of(task), is_dry_run_ ? "due" : "done",
        is_dry_run_ ? reasons_for(table, policy, task) : carry_out(name, table, policy, task),
        statement_for(task, name, *table.log, *metadata, policy));
    if (!is_dry_run_) publish(name);
  }

  Rows rows() && { return std::move(rows_); }

 private:
  void add(const std::string& table, std::string_view task, const char* outcome, const std::string& detail,
           const std::string& statement) {
    const auto text = [](const std::string& words) { return words.empty() ? Value() : Value(words); };
    rows_.push_back({text(table), Value(std::string(task)), Value(outcome), text(detail), text(statement)});
  }

  // Once it is cancelled, it reports what it has done, and starts nothing more.
  void guarded(const std::string& table, std::string_view task, const std::string& statement,
               const std::function<void()>& step) {
    if (is_cancelled_) return;
    try {
      runner_.check_cancelled();
      calling_duckdb(step);
    } catch (const Error& error) {
      is_cancelled_ = error.kind() == ErrorKind::kCancelled;
      if (is_cancelled_ && rows_.empty()) throw;
      add(table, task,
          is_cancelled_                          ? "cancelled"
          : error.kind() == ErrorKind::kConflict ? "yielded"
                                                 : "failed",
          error.what(), statement);
    }
    runner_.workspace().end_transaction();
  }

  bool asks_for_maintenance(const TableName& name) const {
    try {
      return runner_.workspace().find(name) &&
             policy_of(*runner_.workspace().open(name)->view()->metadata()).is_maintained;
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kUnsupported) throw;
      return false;  // A table that Lakelet cannot read is another engine's.
    }
  }

  static std::string reasons_for(const Housekeeper& table, const UpkeepPolicy& policy, Task task) {
    std::vector<std::string> reasons;
    for (const Figure& figure : measure(table, *table.latest(), policy, task)) {
      const double value = figure.value.value_or(0);
      if (figure.is_due)
        reasons.push_back(format_text("{} is {:.{}f}", figure.name, value, value == std::floor(value) ? 0 : 2));
    }
    return join(reasons, ", ");
  }

  std::string carry_out(const TableName& name, const Housekeeper& table, const UpkeepPolicy& policy, Task task) const {
    runner_.workspace().end_transaction();
    if (task == Task::kPurge || task == Task::kCompact) {
      RewriteRequest request;
      request.choice = compaction_for(policy, task);
      const RewriteResult result = rewrite_files(runner_, table.log, table.label, request);
      return format_text("{} rewritten as {}", counted(result.files_read, "file"), result.files_written);
    }
    if (task == Task::kIndex) {
      const int64_t files = build_missing_indexes(runner_, runner_.workspace().open(name));
      return counted(files, "file") + " indexed";
    }
    if (task == Task::kCheckpoint) {
      const int64_t before = table.upkeep().backlog(*table.latest()).count;
      table.upkeep().shorten_backlog(*table.latest(), table.commit_step());
      const Backlog after = table.upkeep().backlog(*table.latest());
      return format_text("{} {}, from {}", after.count, after.unit, before);
    }
    return vacuum(table, vacuum_for(*table.latest()->metadata(), policy, task)).to_string();
  }

  void publish(const TableName& name) {
    if (is_cancelled_) return;
    for (const std::string& failure : refresh_faces(runner_, name))
      add(name.to_string(), "publish", "failed", failure, "");
  }

  QueryRunner& runner_;
  bool is_dry_run_;
  bool is_cancelled_ = false;
  Rows rows_;
};

}  // namespace

Rows maintain(const Invocation& call) {
  Maintenance maintenance(call.runner, call.arguments.boolean("dry_run").value_or(false));
  const std::optional<std::string> task = call.arguments.text("task");
  if (!call.arguments.text("table")) {
    if (task) fail(ErrorKind::kInvalid, "Argument task needs a table. Name one, or leave the task out");
    maintenance.run_on_catalog(call.name);
  } else if (task) {
    maintenance.run_task(call.name, parse_task(*task));
  } else {
    maintenance.run_on_table(call.name);
  }
  return std::move(maintenance).rows();
}

}  // namespace lakelet::engine::procedures
