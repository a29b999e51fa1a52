#include "cli/check_command.h"

#include <unistd.h>

#include "cli/display_text.h"
#include "cli/lake_flags.h"
#include "cli/output.h"
#include "cli/signals.h"
#include "cli/watcher.h"
#include "model/error.h"
#include "model/wording.h"

namespace lakelet::cli {
namespace {

constexpr std::string_view kExamples =
    R"text(It reads all of each table's newest version, and changes nothing.
CALL system.check_table('t') gives the findings as rows.

Examples:
  lakelet check sales.orders
  lakelet check /data/written-by-spark s3://bucket/events

Exit status:
  0  nothing was found
  1  something was found, or a table could not be checked
  2  usage)text";

// Prints the findings, and gives their number.
size_t check(Session& session, Watcher& watcher, const std::string& table) {
  const Watcher::Scope running(watcher);
  session.set_parameter("name", table);
  Result result = session.execute("CALL system.check_table($name)");
  watcher.hide_progress();
  Output output(STDOUT_FILENO);
  const auto print = [&](const std::string& line) { output.write(escape_cell(line) + '\n'); };
  size_t findings = 0;
  for (TextBatch batch; result.next(TextStyle::kPlain, batch); findings += batch.rows) {
    for (size_t row = 0; row < batch.rows; ++row) {
      const auto cell = [&](size_t column) { return batch.columns.at(column)[row].value_or(""); };
      print(format_text("{}: {}{}{}", table, cell(0), cell(1).empty() ? "" : ": ", cell(1)));
      print(format_text("  {}", cell(2)));
      print(format_text("  Repair: {}{}", cell(3), cell(4).empty() ? "." : ":"));
      if (!cell(4).empty()) print(format_text("    {}", cell(4)));
    }
  }
  output.flush();
  return findings;
}

ExitStatus run_check(const Arguments& arguments) {
  if (!arguments.contains("TABLE")) throw UsageError("A table is needed, by its name or its location");
  Options options = lake_options(arguments);
  options.dialect = SqlDialect::kDuckDb;
  options.read_only = true;
  catch_stop_signals();
  Session session = Lake(options).connect();
  Watcher watcher(session);
  ExitStatus status = ExitStatus::kDone;
  for (auto [table, end] = arguments.equal_range("TABLE"); table != end; ++table) {
    if (is_stop_requested()) fail(ErrorKind::kCancelled, "Stopped before {} was checked.", table->second);
    try {
      const size_t findings = check(session, watcher, table->second);
      report(findings == 0 ? format_text("{}: sound", table->second)
                           : format_text("{}: {}", table->second, counted(findings, "finding")));
      if (findings > 0) status = ExitStatus::kFailed;
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::kCancelled) throw;
      report(format_text("Error: {}", error.what()));
      status = ExitStatus::kFailed;
    }
  }
  return status;
}

}  // namespace

Command check_command() {
  std::vector<Flag> flags = lake_flags();
  flags.push_back({"TABLE", "NAME", "The tables, by name or location", true});
  return {.name = "check",
          .summary = "Verify a table's files, row counts, deletes and keys, and say how to repair it",
          .examples = std::string(kExamples),
          .flags = std::move(flags),
          .run = run_check};
}

}  // namespace lakelet::cli
