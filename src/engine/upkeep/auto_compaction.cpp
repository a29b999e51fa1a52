#include "engine/upkeep/auto_compaction.h"

#include "engine/commands/table_services.h"
#include "engine/names.h"
#include "engine/outcome.h"
#include "engine/upkeep/after_commit.h"
#include "table/auto_compaction.h"
#include "table/pending_files.h"
#include "table/upkeep_policy.h"

namespace lakelet::engine {
namespace {

using Plan = CompactionParts::Plan;
using Step = CompactionParts::Step;

AutoCompaction plan_round(TableLog& log, bool may_be_thorough) {
  const SnapshotPtr newest = log.latest();
  if (!newest || !policy_of(*newest->metadata()).compacts_after_commits) return {};
  const bool is_thorough = may_be_thorough && is_thorough_round(log.upkeep()->commit_count(*newest));
  return plan_auto_compaction(*newest->metadata(), newest->files({}).files, is_thorough);
}

std::vector<Plan> plans_left(TableLog& log) {
  std::vector<Plan> plans;
  if (log.table_services() == nullptr) return plans;
  for (const PlanSummary& plan : log.table_services()->plans(PlanKind::kCompaction, true))
    plans.push_back({.version = plan.version});
  return plans;
}

std::vector<Plan> schedule(TableLog& log, const AutoCompaction& round) {
  if (round.logged.empty() && round.rewritten.empty()) return {};
  std::vector<Plan> plans = plans_left(log);
  if (round.logged.empty()) return plans;
  if (const std::optional<Version> own = log.table_services()->schedule_compaction(round.logged))
    plans.insert(plans.begin(), {.version = *own, .is_own = true});  // so that no other's failure leaves it pending
  return plans;
}

void carry_out(const ServicedTable& table, const Plan& plan) {
  RewriteResult result;
  (plan.is_own ? run_own_plan : run_plan)(table, PlanKind::kCompaction, plan.version, result);
}

void add_files(const AutoCompaction::Files& files, Step& step) {
  for (const FileSlice& file : files) step.insert(key_of(file));
}

void rewrite(const ServicedTable& table, const Step& files) {
  if (files.empty()) return;
  RewriteRequest request;
  request.choice.only = [&](const FileSlice& file) { return files.contains(key_of(file)); };
  request.retries = false;
  rewrite_files(table.runner, table.log, table.label, request);
}

}  // namespace

void compact_at_once(QueryRunner& runner, const std::shared_ptr<TableLog>& log, const std::string& label) {
  const ServicedTable table{runner, log, label};
  const AutoCompaction round = plan_round(*log, true);
  for (const Plan& plan : schedule(*log, round)) carry_out(table, plan);
  Step all;
  for (const AutoCompaction::Files& files : round.rewritten) add_files(files, all);
  rewrite(table, all);
}

std::optional<std::string> compaction_warning(const std::string& label, const Error& error) {
  if (error.kind() == ErrorKind::kConflict || error.kind() == ErrorKind::kCancelled) return std::nullopt;
  return format_text("The commit stands, but table {} could not be compacted after it: {}", label, error.what());
}

void PartialCompaction::attempt(const std::function<void(const ServicedTable&)>& body) const {
  std::string label(table_);
  try {
    connection_.execute([&](QueryRunner& runner) {
      try {
        std::optional<TableName> name;
        runner.with_binder([&](duckdb::Binder&) { name = resolve_name(runner.context(), dialect::parse_name(label)); });
        if (!name) return Outcome{};
        const std::shared_ptr<TableLog> log = runner.workspace().open(*name)->log();
        label = runner.workspace().open(*name)->label();
        for (std::string& warning : refreshing_faces(runner, *name, [&] { body({runner, log, label}); }))
          warnings_.push_back(std::move(warning));
      } catch (const Error& error) {
        // The session would run it again.
        if (error.kind() != ErrorKind::kConflict) throw;
      }
      runner.workspace().end_transaction();
      return Outcome{};
    });
  } catch (const Error& error) {
    if (std::optional<std::string> warning = compaction_warning(label, error)) warnings_.push_back(std::move(*warning));
  }
}

CompactionParts PartialCompaction::plan(bool may_schedule) const {
  CompactionParts parts;
  attempt([&](const ServicedTable& table) {
    // To a pipeline, a rewrite that could have waited is lag.
    AutoCompaction round = plan_round(*table.log, false);
    if (may_schedule) parts.plans = schedule(*table.log, round);
    for (const AutoCompaction::Files& files : in_short_steps(std::move(round.rewritten)))
      add_files(files, parts.steps.emplace_back());
  });
  return parts;
}

std::vector<Plan> PartialCompaction::pending_plans() const {
  std::vector<Plan> plans;
  attempt([&](const ServicedTable& table) {
    const SnapshotPtr newest = table.log->table_services() != nullptr ? table.log->latest() : nullptr;
    if (newest && policy_of(*newest->metadata()).compacts_after_commits) plans = plans_left(*table.log);
  });
  return plans;
}

void PartialCompaction::run_step(const Step& step) const {
  attempt([&](const ServicedTable& table) { rewrite(table, step); });
}

void PartialCompaction::run_plan(const Plan& plan, const std::function<void()>& before_commit) const {
  attempt([&](ServicedTable table) {
    table.before_commit = before_commit;
    carry_out(table, plan);
  });
}

}  // namespace lakelet::engine
