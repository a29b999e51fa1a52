#include "engine/commands/commands.h"
#include "engine/commands/listings.h"
#include "engine/commands/procedures/hudi.h"
#include "engine/commands/procedures/procedures.h"
#include "engine/errors.h"
#include "engine/names.h"
#include "engine/upkeep/after_commit.h"
#include "engine/upkeep/check.h"
#include "engine/upkeep/maintain.h"
#include "engine/views/commands.h"
#include "engine/write/application.h"
#include "model/text.h"

namespace lakelet::engine {
namespace {

using duckdb::LogicalTypeId;
using enum ProcedureParameter::Kind;
using enum ProcedureParameter::Use;

struct ResultColumn {
  const char* name;
  LogicalTypeId type = LogicalTypeId::BIGINT;
};

// Parameters and columns are Spark's, in its order.
struct Procedure {
  std::string_view name;
  procedures::Rows (*run)(const procedures::Invocation&);
  std::vector<ProcedureParameter> parameters;
  std::vector<ResultColumn> columns;
};

const std::vector<Procedure>& all_procedures() {
  constexpr ProcedureParameter kTable{"table", kText, kRequired};
  constexpr LogicalTypeId kCount = LogicalTypeId::INTEGER;
  static const std::vector<ResultColumn> kMove{{"previous_snapshot_id"}, {"current_snapshot_id"}};
  static const std::vector<Procedure> kProcedures{
      {"add_files",
       procedures::add_files,
       {kTable,
        {"source_table", kText, kRequired},
        {"partition_filter", kTextMap},
        {"check_duplicate_files", kBoolean, kIgnored},
        {"parallelism", kInteger, kIgnored}},
       {{"added_files_count"}, {"changed_partition_count"}}},
      {"check_table",
       procedures::check_table,
       {kTable},
       {{"problem", LogicalTypeId::VARCHAR},
        {"path", LogicalTypeId::VARCHAR},
        {"detail", LogicalTypeId::VARCHAR},
        {"repair", LogicalTypeId::VARCHAR},
        {"statement", LogicalTypeId::VARCHAR}}},
      {"cherrypick_snapshot",
       procedures::cherrypick_snapshot,
       {kTable, {"snapshot_id", kInteger, kRequired}},
       {{"source_snapshot_id"}, {"current_snapshot_id"}}},
      {"discover",
       procedures::discover,
       {{"location", kText, kRequired}, {"dry_run", kBoolean}, {"convert", kText}, {"namespace", kText}},
       {{"name", LogicalTypeId::VARCHAR},
        {"format", LogicalTypeId::VARCHAR},
        {"status", LogicalTypeId::VARCHAR},
        {"location", LogicalTypeId::VARCHAR},
        {"detail", LogicalTypeId::VARCHAR}}},
      {"expire_snapshots",
       procedures::expire_snapshots,
       {kTable,
        {"older_than", kTime},
        {"retain_last", kInteger},
        {"max_concurrent_deletes", kInteger, kIgnored},
        {"stream_results", kBoolean, kIgnored},
        {"snapshot_ids", kIntegers},
        {"clean_expired_metadata", kBoolean, kIgnored}},
       {{"deleted_data_files_count"},
        {"deleted_position_delete_files_count"},
        {"deleted_equality_delete_files_count"},
        {"deleted_manifest_files_count"},
        {"deleted_manifest_lists_count"},
        {"deleted_statistics_files_count"}}},
      {"fast_forward",
       procedures::fast_forward,
       {kTable, {"branch", kText, kRequired}, {"to", kText, kRequired}},
       {{"branch_updated", LogicalTypeId::VARCHAR}, {"previous_ref"}, {"updated_ref"}}},
      {"publish",
       procedures::publish_table,
       {kTable, {"format", kText, kRequired}},
       {{"location", LogicalTypeId::VARCHAR}}},
      {"unpublish",
       procedures::unpublish_table,
       {kTable, {"format", kText, kRequired}},
       {{"location", LogicalTypeId::VARCHAR}}},
      {"maintain",
       procedures::maintain,
       {{"table", kText}, {"task", kText}, {"dry_run", kBoolean}},
       {{"table_name", LogicalTypeId::VARCHAR},
        {"task", LogicalTypeId::VARCHAR},
        {"outcome", LogicalTypeId::VARCHAR},
        {"detail", LogicalTypeId::VARCHAR},
        {"statement", LogicalTypeId::VARCHAR}}},
      {"refresh_views",
       procedures::refresh_views,
       {{"table", kText}, {"full", kBoolean}},
       {{"view_name", LogicalTypeId::VARCHAR},
        {"outcome", LogicalTypeId::VARCHAR},
        {"detail", LogicalTypeId::VARCHAR},
        {"version"},
        {"rows_inserted"},
        {"rows_deleted"}}},
      {"register_table",
       procedures::register_table,
       {kTable, {"metadata_file", kText, kRequired}},
       {{"current_snapshot_id"}, {"total_records_count"}, {"total_data_files_count"}}},
      {"remove_orphan_files",
       procedures::remove_orphan_files,
       {kTable,
        {"older_than", kTime},
        {"location", kText},
        {"dry_run", kBoolean},
        {"max_concurrent_deletes", kInteger, kIgnored},
        {"file_list_view", kText, kRefused},
        {"equal_schemes", kTextMap, kRefused},
        {"equal_authorities", kTextMap, kRefused},
        {"prefix_mismatch_mode", kText, kRefused},
        {"prefix_listing", kBoolean, kIgnored},
        {"stream_results", kBoolean, kIgnored},
        {"force", kBoolean}},
       {{"orphan_file_location", LogicalTypeId::VARCHAR}}},
      {"rewrite_data_files",
       procedures::rewrite_data_files,
       {kTable, {"strategy", kText}, {"sort_order", kText}, {"options", kTextMap}, {"where", kText}, {"branch", kText}},
       {{"rewritten_data_files_count", kCount},
        {"added_data_files_count", kCount},
        {"rewritten_bytes_count"},
        {"failed_data_files_count", kCount},
        {"removed_delete_files_count", kCount}}},
      {"rewrite_manifests",
       procedures::rewrite_manifests,
       {kTable, {"use_caching", kBoolean, kIgnored}, {"spec_id", kInteger, kRefused}, {"sort_by", kTexts, kRefused}},
       {{"rewritten_manifests_count", kCount}, {"added_manifests_count", kCount}}},
      {"rewrite_position_delete_files",
       procedures::rewrite_position_delete_files,
       {kTable, {"options", kTextMap}, {"where", kText, kRefused}},
       {{"rewritten_delete_files_count", kCount},
        {"added_delete_files_count", kCount},
        {"rewritten_bytes_count"},
        {"added_bytes_count"}}},
      {"rollback_to_snapshot", procedures::rollback_to_snapshot, {kTable, {"snapshot_id", kInteger, kRequired}}, kMove},
      {"rollback_to_timestamp", procedures::rollback_to_timestamp, {kTable, {"timestamp", kTime, kRequired}}, kMove},
      {"set_current_snapshot",
       procedures::set_current_snapshot,
       {kTable, {"snapshot_id", kInteger}, {"ref", kText}},
       kMove},
  };
  return kProcedures;
}

const std::vector<Procedure>& hudi_procedures() {
  constexpr ProcedureParameter kTable{"table", kText};
  constexpr ProcedureParameter kPath{"path", kText};
  constexpr ProcedureParameter kOptions{"options", kText};
  constexpr ProcedureParameter kLimit{"limit", kInteger};
  constexpr ProcedureParameter kShowsPartitions{"show_involved_partition", kBoolean};
  constexpr LogicalTypeId kCount = LogicalTypeId::INTEGER;
  constexpr LogicalTypeId kWord = LogicalTypeId::VARCHAR;
  constexpr LogicalTypeId kSuccess = LogicalTypeId::BOOLEAN;
  static const std::vector<ResultColumn> kCompactions{
      {"timestamp", kWord}, {"operation_size", kCount}, {"state", kWord}};
  static const std::vector<ResultColumn> kClusterings{
      {"timestamp", kWord}, {"input_group_size", kCount}, {"state", kWord}, {"involved_partitions", kWord}};
  static const std::vector<Procedure> kProcedures{
      {"archive_commits",
       procedures::archive_commits,
       {kTable,
        kPath,
        {"min_commits", kInteger},
        {"max_commits", kInteger},
        {"retain_commits", kInteger, kIgnored},
        {"enable_metadata", kBoolean, kIgnored}},
       {{"result", kCount}}},
      {"create_savepoint",
       procedures::create_savepoint,
       {kTable, {"commit_time", kInstant}, {"user", kText}, {"comments", kText}, kPath},
       {{"create_savepoint_result", kSuccess}}},
      {"delete_savepoint",
       procedures::delete_savepoint,
       {kTable, {"instant_time", kInstant}, kPath},
       {{"delete_savepoint_result", kSuccess}}},
      {"rollback_to_instant",
       procedures::rollback_to_instant,
       {kTable, {"instant_time", kInstant, kRequired}, kPath},
       {{"rollback_result", kSuccess}}},
      {"rollback_to_savepoint",
       procedures::rollback_to_savepoint,
       {kTable, {"instant_time", kInstant}, kPath},
       {{"rollback_savepoint_result", kSuccess}}},
      {"run_clean",
       procedures::run_clean,
       {kTable,
        {"schedule_in_line", kBoolean, kIgnored},
        {"clean_policy", kText},
        {"retain_commits", kInteger},
        {"hours_retained", kInteger},
        {"file_versions_retained", kInteger},
        {"trigger_strategy", kText, kIgnored},
        {"trigger_max_commits", kInteger, kIgnored},
        kOptions,
        kPath},
       {{"start_clean_time", kWord},
        {"time_taken_in_millis"},
        {"total_files_deleted", kCount},
        {"earliest_commit_to_retain", kWord},
        {"bootstrap_part_metadata", kWord},
        {"version", kCount}}},
      {"run_clustering",
       procedures::run_clustering,
       {kTable,
        kPath,
        {"predicate", kText},
        {"order", kText},
        kShowsPartitions,
        {"op", kText},
        {"order_strategy", kText},
        kOptions,
        {"instants", kInstant},
        {"selected_partitions", kText},
        {"partition_regex_pattern", kText, kRefused},
        kLimit},
       kClusterings},
      {"run_compaction",
       procedures::run_compaction,
       {{"op", kText}, kTable, kPath, {"timestamp", kInstant}, kOptions, {"instants", kInstant}, kLimit},
       kCompactions},
      {"show_clustering", procedures::show_clustering, {kTable, kPath, kLimit, kShowsPartitions}, kClusterings},
      {"show_commits",
       procedures::show_commits,
       {kTable, kLimit, kPath},
       {{"commit_time", kWord},
        {"state_transition_time", kWord},
        {"action", kWord},
        {"total_bytes_written"},
        {"total_files_added"},
        {"total_files_updated"},
        {"total_partitions_written"},
        {"total_records_written"},
        {"total_update_records_written"},
        {"total_errors"}}},
      {"show_compaction", procedures::show_compaction, {kTable, kPath, kLimit}, kCompactions},
      {"show_savepoints", procedures::show_savepoints, {kTable, kPath}, {{"savepoint_time", kWord}}},
  };
  return kProcedures;
}

const Procedure& procedure_named(const std::string& name) {
  std::vector<std::string> names;
  for (const std::vector<Procedure>* listed : {&all_procedures(), &hudi_procedures()}) {
    for (const Procedure& procedure : *listed) {
      if (procedure.name == name) return procedure;
      names.emplace_back(procedure.name);
    }
  }
  fail(ErrorKind::kNotFound, "There is no procedure {}. The procedures are {}", name, join(names, ", "));
}

// The session's current one if `catalog` is empty.
TableName catalog_named(QueryRunner& runner, const std::string& catalog) {
  std::optional<TableName> within;
  runner.with_binder([&](duckdb::Binder&) { within = resolve_new_name(runner.context(), {.catalog = catalog}); });
  if (!within) fail(ErrorKind::kNotFound, "There is no catalog {}. Leave it out, or ATTACH it", catalog);
  return {"", "", within->catalog};
}

// A name without a catalog is in the one that the CALL names.
TableName table_named(QueryRunner& runner, const std::string& text, const std::string& catalog) {
  const dialect::QualifiedName name = dialect::parse_name(text);
  std::optional<TableName> table;
  runner.with_binder([&](duckdb::Binder&) {
    if (catalog.empty()) {
      table = resolve_name(runner.context(), name);
      return;
    }
    const std::optional<TableName> within = resolve_new_name(runner.context(), {.catalog = catalog});
    if (!within) fail(ErrorKind::kNotFound, "There is no catalog {}. Leave it out, or ATTACH it", catalog);
    dialect::QualifiedName full = name;
    if (full.catalog.empty() && !format_of_location_schema(full.space)) full.catalog = catalog;
    table = resolve_name(runner.context(), full);
    if (table && !format_of_location_schema(table->space) && !equals_ignoring_case(table->catalog, within->catalog))
      fail(ErrorKind::kInvalid, "Table {} is not in catalog {}. Call the procedure in the table's own", text, catalog);
  });
  if (!table) fail(ErrorKind::kInvalid, "{} is not in the lake, and procedures are for the lake's tables", text);
  return *table;
}

TableName table_of(QueryRunner& runner, const Procedure& procedure, const Arguments& arguments,
                   const std::string& catalog) {
  const std::optional<std::string> table = arguments.text("table");
  const std::optional<std::string> path = arguments.text("path");
  if (std::ranges::count(procedure.parameters, "path", &ProcedureParameter::name) > 0 &&
      table.has_value() == path.has_value())
    fail(ErrorKind::kInvalid, "Give either table or path");
  if (path) return {std::string(dialect::kLocationSchemaSuffix), *path};
  return table ? table_named(runner, *table, catalog) : catalog_named(runner, catalog);
}

}  // namespace

Outcome call_procedure(QueryRunner& runner, const dialect::Call& call) {
  if (call.procedure == "set_position") return call_set_position(runner, call);
  if (call.procedure == "refresh_view") return call_refresh_view(runner, call);
  const Procedure& procedure = procedure_named(call.procedure);
  const std::string action = "CALL " + call.procedure;
  refuse_inside_transaction(runner, action);
  procedures::Rows rows;
  std::vector<std::string> warnings = in_context(action, [&] {
    const Arguments arguments(runner, call, procedure.parameters);
    const TableName name = table_of(runner, procedure, arguments, call.catalog);
    return refreshing_faces(runner, name,
                            [&] { rows = procedure.run({.runner = runner, .arguments = arguments, .name = name}); });
  });
  runner.workspace().end_transaction();
  runner.clear_interrupt();  // It is too late to cancel.

  duckdb::child_list_t<duckdb::LogicalType> columns;
  for (const ResultColumn& column : procedure.columns) columns.emplace_back(column.name, column.type);
  Listing listing(columns);
  for (std::vector<duckdb::Value> row : rows) {
    row.resize(columns.size());
    listing.add(row);
  }
  Outcome outcome = std::move(listing).show(runner);
  if (!warnings.empty()) outcome.effect = Effect{.action = action, .warnings = std::move(warnings)};
  return outcome;
}

}  // namespace lakelet::engine
