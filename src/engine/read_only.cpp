#include "engine/read_only.h"

#include <duckdb/parser/statement/list.hpp>

#include "catalog/table_folders.h"
#include "model/error.h"
#include "model/text.h"
#include "storage/location.h"

namespace lakelet::engine {

void refuse_if_read_only(const Database& database, std::string_view what) {
  if (!database.is_read_only()) return;
  fail(ErrorKind::kInvalid, "{} is refused, since the lake was opened read-only. Open it without --read-only", what);
}

void refuse_call_if_read_only(const Database& database, const dialect::Call& call) {
  const bool is_dry = std::ranges::any_of(call.arguments, [](const dialect::Call::Argument& argument) {
    return argument.name == "dry_run" && equals_ignoring_case(argument.value.text, "true");
  });
  const bool only_reads = call.procedure.starts_with("show_") || call.procedure == "check_table";
  if (!is_dry && !only_reads) refuse_if_read_only(database, "CALL " + call.procedure);
}

void refuse_export_into_lake(const Database& database, const duckdb::SQLStatement& statement) {
  using duckdb::StatementType;
  if (!database.is_read_only()) return;
  if (statement.type == StatementType::EXPLAIN_STATEMENT)
    refuse_export_into_lake(database, *statement.Cast<duckdb::ExplainStatement>().stmt);
  if (statement.type == StatementType::PREPARE_STATEMENT)
    refuse_export_into_lake(database, *statement.Cast<duckdb::PrepareStatement>().statement);
  if (statement.type == StatementType::EXPORT_STATEMENT) refuse_if_read_only(database, "EXPORT");
  if (statement.type != StatementType::COPY_STATEMENT) return;
  const duckdb::CopyInfo& copy = *statement.Cast<duckdb::CopyStatement>().info;
  if (copy.is_from) return;
  if (copy.file_path.empty()) refuse_if_read_only(database, "COPY to a computed path");
  const std::string target = normalize_location(copy.file_path);
  // With OVERWRITE, it empties the folder that it writes to.
  if (locate_in(database.lake(), target) || locate_in(target, database.lake()))
    refuse_if_read_only(database, "COPY into the lake's folder");
}

}  // namespace lakelet::engine
