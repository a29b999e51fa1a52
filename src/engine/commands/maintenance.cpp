#include "table/maintenance.h"

#include "engine/commands/commands.h"
#include "engine/commands/listings.h"
#include "engine/commands/restore.h"
#include "engine/commands/rewrite.h"
#include "engine/errors.h"
#include "engine/time_travel.h"
#include "engine/upkeep/after_commit.h"
#include "engine/upkeep/housekeeper.h"
#include "model/format_text.h"
#include "model/wording.h"
#include "table/erasure.h"

namespace lakelet::engine {

std::string to_string(const RewriteResult& result, bool purges) {
  if (result.files_read == 0 && result.files_left == 0) return purges ? "nothing to purge" : "nothing to compact";
  std::string rewritten = format_text("{} rewritten as {}", counted(result.files_read, "file"), result.files_written);
  if (result.files_left == 0) return rewritten;
  return format_text("{}; {} left, which other writers kept changing", rewritten, counted(result.files_left, "file"));
}

Outcome restore_table(QueryRunner& runner, const TableName& name, const dialect::Restore& restore) {
  Workspace& workspace = runner.workspace();
  const std::shared_ptr<Transaction> table = workspace.open(name);
  const duckdb::Value when = runner.first_row(runner.parse_as_column(restore.as_of.value)).value().at(0);
  SnapshotPtr past;
  runner.with_binder(
      [&](duckdb::Binder&) { past = source_as_of(runner.context(), *table, restore.as_of.is_time, when).snapshot; });
  const RestoreSummary summary = restore_version(runner, table, *past);
  return done("RESTORE", table->label(),
              format_text("back to version {}: {} restored, {} removed", static_cast<int64_t>(past->version()),
                          counted(summary.files_restored, "file"), summary.files_removed));
}

Outcome optimize_table(QueryRunner& runner, const TableName& name, const dialect::Optimize& optimize) {
  const bool purges = optimize.purges_deletes;
  const char* action = purges ? "REORG" : "OPTIMIZE";
  refuse_inside_transaction(runner, action);
  Workspace& workspace = runner.workspace();
  const std::shared_ptr<TableLog> log = workspace.open(name)->log();
  const std::string label = workspace.open(name)->label();
  RewriteRequest request{
      .where = optimize.where, .alias = name.name, .choice = {.is_full = optimize.is_full}, .purges = purges};
  request.choice.order = in_context("Cannot optimize table " + label,
                                    [&] { return row_order_of(*workspace.open(name)->base()->metadata(), optimize); });
  RewriteResult result = rewrite_files(runner, log, label, request);
  if (purges && result.files_left > 0) {
    fail(ErrorKind::kConflict, "Other writers kept changing {} of table {} with deleted rows. Run REORG again",
         counted(result.files_left, "file"), label);
  }
  // A file of deletes may outlive the last data file that it touched.
  if (purges && log->edits_history()) {
    const Version before = log->latest()->version();
    const Version after = edit_table_history(runner, name, history::RewriteDeletes{}).version;
    if (after != before) result.version = after;
    workspace.end_transaction();
  }
  Outcome outcome = done(action, label, to_string(result, purges));
  if (result.version) outcome.effect->version = static_cast<int64_t>(*result.version);
  if (purges) record_purge(housekeeper_of(runner, *workspace.open(name)));
  if (result.version) outcome.effect->warnings = refresh_faces(runner, name);
  return outcome;
}

}  // namespace lakelet::engine
