#include "cli/maintain_command.h"

#include <unistd.h>

#include <chrono>

#include "cli/display_text.h"
#include "cli/interval.h"
#include "cli/lake_flags.h"
#include "cli/output.h"
#include "cli/signals.h"
#include "cli/watcher.h"
#include "model/error.h"

namespace lakelet::cli {
namespace {

using std::chrono::milliseconds;

constexpr std::string_view kExamples =
    R"text(With no TABLE it maintains the tables that Lakelet created, and those whose
property 'lakelet.maintain' is true. lake_health('t') shows what is due.

Examples:
  lakelet maintain --dry-run
  lakelet maintain sales.orders /data/written-by-spark
  lakelet maintain --lake s3://bucket/lake --watch --interval 15m

Exit status:
  0  done, or with --watch stopped by a signal
  1  a table failed in the last pass, or a single pass was stopped
  2  usage)text";

constexpr std::chrono::minutes kUsualInterval{5};

milliseconds interval_of(const Arguments& arguments) {
  const auto given = arguments.find("--interval");
  if (given == arguments.end()) return kUsualInterval;
  if (!arguments.contains("--watch")) throw UsageError("--interval needs --watch");
  return parse_interval(given->second);
}

class Maintainer {
 public:
  Maintainer(Session& session, const Arguments& arguments)
      : session_(session), watcher_(session), is_dry_run_(arguments.contains("--dry-run")) {
    for (auto [table, end] = arguments.equal_range("TABLE"); table != end; ++table) tables_.emplace_back(table->second);
    if (tables_.empty()) tables_.emplace_back();  // NULL, for the whole lake
  }

  struct Pass {
    size_t tasks = 0;
    bool has_failure = false;
  };

  Pass run_pass() {
    Pass pass;
    for (const Parameter& table : tables_) {
      if (is_stop_requested()) break;
      try {
        maintain(table, pass);
      } catch (const Error& error) {
        if (error.kind() == ErrorKind::kCancelled) break;
        report(format_text("Error: {}", error.what()));
        pass.has_failure = true;
      }
    }
    return pass;
  }

 private:
  void maintain(const Parameter& table, Pass& pass) {
    session_.set_parameter("name", table);
    const Watcher::Scope running(watcher_);
    Result result =
        session_.execute(is_dry_run_ ? "CALL system.maintain($name, dry_run => true)" : "CALL system.maintain($name)");
    watcher_.hide_progress();
    for (TextBatch batch; result.next(TextStyle::kPlain, batch);) {
      for (size_t row = 0; row < batch.rows; ++row) {
        const auto cell = [&](size_t column) { return batch.columns.at(column)[row].value_or(""); };
        const std::string_view outcome = cell(2);
        std::string line = format_text("{}: {} {}: {}", cell(0), cell(1), outcome, cell(3));
        ++pass.tasks;
        if (outcome == "failed") {
          report("Error: " + line);
          pass.has_failure = true;
          continue;
        }
        if (outcome == "due" && !cell(4).empty()) line += format_text(" ({})", cell(4));
        output_.write(escape_cell(line) + '\n');
        output_.flush();
      }
    }
  }

  Session& session_;
  Watcher watcher_;
  bool is_dry_run_;
  Output output_{STDOUT_FILENO};
  std::vector<Parameter> tables_;
};

ExitStatus run_maintain(const Arguments& arguments) {
  Options options = lake_options(arguments);
  options.dialect = SqlDialect::kDuckDb;
  const milliseconds interval = interval_of(arguments);
  catch_stop_signals();
  const Lake lake(options);
  Session session = lake.connect();
  Maintainer maintainer(session, arguments);
  Maintainer::Pass pass = maintainer.run_pass();
  if (!arguments.contains("--watch")) {
    if (is_stop_requested())
      fail(ErrorKind::kCancelled, "Stopped. What was finished stays; run it again for the rest.");
    if (pass.tasks == 0 && !pass.has_failure) report("Nothing is due.");
  }
  while (arguments.contains("--watch")) {
    wait_unless_stopped(interval);
    if (is_stop_requested()) break;
    const bool had_failure = pass.has_failure;
    pass = maintainer.run_pass();
    // A pass that was cut short may not have reached the table that fails.
    pass.has_failure = pass.has_failure || (had_failure && is_stop_requested());
  }
  return pass.has_failure ? ExitStatus::kFailed : ExitStatus::kDone;
}

}  // namespace

Command maintain_command() {
  std::vector<Flag> flags = lake_flags();
  flags.push_back({"--dry-run", "", "Say what is due, and change nothing"});
  flags.push_back({"--watch", "", "Go on, pass after pass, until a signal stops it"});
  flags.push_back({"--interval", "TIME", "The wait between passes, such as 30s, 5m (the default) or 1h"});
  flags.push_back({"TABLE", "NAME", "Only these tables, by name or location, whoever created them", true});
  return {.name = "maintain",
          .summary = "Compact, index, checkpoint and vacuum the tables that need it",
          .examples = std::string(kExamples),
          .flags = std::move(flags),
          .run = run_maintain};
}

}  // namespace lakelet::cli
