#include "engine/commands/table_services.h"

#include "engine/errors.h"
#include "engine/scan/scan_plan.h"
#include "engine/write/table_write.h"
#include "model/file_groups.h"
#include "model/slice_bytes.h"
#include "table/alter.h"
#include "table/best_effort.h"

namespace lakelet::engine {
namespace {

size_t compact(const ServicedTable& table, const std::shared_ptr<Transaction>& transaction, RewritePlan& plan) {
  // Writers add logs to its groups meanwhile, which then follow the new base files.
  transaction->set_rescue("compaction", [log = table.log](Change& change, const SnapshotPtr& base) {
    const SnapshotPtr latest = log->latest();
    change.removed.clear();
    return latest == base ? nullptr : latest;
  });
  return TableWrite(table.runner, transaction, Operation::kOptimize)
      .compact(plan.groups.at(0), {.keeps_groups = true})
      .size();
}

size_t cluster(const ServicedTable& table, const std::shared_ptr<Transaction>& transaction, RewritePlan& plan) {
  const std::shared_ptr<const TableMetadata> metadata = transaction->base()->metadata();
  std::vector<RewriteGroup> groups;
  for (const std::vector<FileSlice>& slices : plan.groups) {
    check_can_cluster(table, *metadata, slices);
    groups.push_back({.files = slices, .order = order_of(*metadata, plan)});
  }
  size_t written = 0;
  const RewriteRequest request{.choice = {.target_file_bytes = plan.target_file_bytes}};
  for (const RewriteGroup& output : rewrite_groups(table.runner, transaction, groups, request))
    written += output.files.size();
  return written;
}

std::vector<FileSlice> slices_to_compact(const ServicedTable& table, const RewriteRequest& request) {
  Workspace& workspace = table.runner.workspace();
  SnapshotPtr latest = table.log->latest();
  if (!latest) return {};
  const Transaction now(workspace.database().services(), table.log, std::move(latest), table.label, workspace.user());
  std::vector<FileSlice> slices = in_context("Cannot optimize table " + table.label, [&] {
    return request.where ? files_that_might_match(table.runner, now, request.alias, *request.where)
                         : now.base()->files({}).files;
  });
  size_t files_left = request.most_files.value_or(SIZE_MAX);
  int64_t bytes_left = request.most_bytes.value_or(INT64_MAX);
  std::erase_if(slices, [&](const FileSlice& slice) {
    const CompactionOptions& choice = request.choice;
    const bool is_due = choice.only ? choice.only(slice) : std::ssize(slice.logs) >= choice.delete_files.value_or(1);
    if (slice.logs.empty() || !is_due || files_left == 0 || stored_bytes(slice) > bytes_left) return true;
    --files_left;
    bytes_left -= stored_bytes(slice);
    return false;
  });
  return slices;
}

}  // namespace

RowOrder order_of(const TableMetadata& table, const RewritePlan& plan) {
  std::vector<SortField> keys;
  // Spark's ascending order has NULL first.
  for (const std::string& column : plan.sort_columns)
    keys.push_back(alter::sort_field(table.schema, {column, Transform{}}, false, true));
  if (keys.empty()) return {};
  const RowOrder::Curve curve = plan.curve == "ZORDER"    ? RowOrder::Curve::kZOrder
                                : plan.curve == "HILBERT" ? RowOrder::Curve::kHilbert
                                                          : RowOrder::Curve::kNone;
  return make_row_order(table, curve, std::move(keys));
}

void check_can_cluster(const ServicedTable& table, const TableMetadata& metadata, std::span<const FileSlice> slices) {
  if (!metadata.layout.groups->are_buckets(slices)) return;
  fail(ErrorKind::kUnsupported, "Table {} has a bucket index, so its rows cannot move to other groups. Use OPTIMIZE",
       table.label);
}

void run_plan(const ServicedTable& table, PlanKind kind, Version plan, RewriteResult& result) {
  Workspace& workspace = table.runner.workspace();
  workspace.end_transaction();
  table.runner.check_cancelled();
  std::optional<PlanRun> run = table.services().begin_plan(plan, workspace.user());
  if (!run) return;
  const auto transaction = std::make_shared<Transaction>(workspace.database().services(), table.log, run->base,
                                                         table.label, workspace.user());
  transaction->begin_writing(std::move(run->committer));
  try {
    const size_t written = (kind == PlanKind::kCompaction ? compact : cluster)(table, transaction, run->plan);
    if (table.before_commit) table.before_commit();
    result.version = workspace.commit([&] { table.runner.check_cancelled(); });
    result.files_written += written;
  } catch (...) {
    workspace.end_transaction();
    throw;
  }
  workspace.end_transaction();
  for (const std::vector<FileSlice>& slices : run->plan.groups) {
    result.files_read += slices.size();
    for (const FileSlice& slice : slices) result.bytes_read += stored_bytes(slice);
  }
}

void run_own_plan(const ServicedTable& table, PlanKind kind, Version plan, RewriteResult& result) {
  try {
    run_plan(table, kind, plan, result);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kOutcomeUnknown) best_effort([&] { table.services().withdraw_plan(plan); });
    throw;
  }
}

RewriteResult run_table_services(const ServicedTable& table, const RewriteRequest& request) {
  RewriteResult result;
  // The compaction after a commit sees to its own plans, and packs small groups as they are.
  if (!request.retries) return result;
  for (const PlanKind kind : {PlanKind::kCompaction, PlanKind::kClustering}) {
    for (const PlanSummary& plan : table.services().plans(kind, true)) run_plan(table, kind, plan.version, result);
  }
  // A sort merges the logs as it reads them.
  if (!request.choice.order.empty()) return result;
  if (const std::optional<Version> plan = table.services().schedule_compaction(slices_to_compact(table, request)))
    run_own_plan(table, PlanKind::kCompaction, *plan, result);
  return result;
}

}  // namespace lakelet::engine
