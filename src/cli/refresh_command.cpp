#include "cli/refresh_command.h"

#include <unistd.h>

#include <set>

#include "cli/display_text.h"
#include "cli/interval.h"
#include "cli/lake_flags.h"
#include "cli/output.h"
#include "cli/signals.h"
#include "cli/watcher.h"
#include "model/error.h"

namespace lakelet::cli {
namespace {

constexpr std::string_view kExamples =
    R"text(Each view is refreshed after the views that it reads, in a commit of its own.

Examples:
  lakelet refresh
  lakelet refresh marts.city_population
  lakelet refresh --lake s3://bucket/lake --watch --interval 10s

Exit status:
  0  done, or with --watch stopped by a signal
  1  a view failed in the last pass, or a single pass was stopped
  2  usage)text";

class Refresher {
 public:
  Refresher(Session& session, const Arguments& arguments)
      : session_(session),
        watcher_(session),
        is_full_(arguments.contains("--full")),
        is_watching_(arguments.contains("--watch")) {
    for (auto [view, end] = arguments.equal_range("VIEW"); view != end; ++view) views_.emplace_back(view->second);
    if (views_.empty()) views_.emplace_back();  // NULL, for the whole lake
  }

  // A pass that is cut short leaves the verdict as it was.
  void run_pass() {
    std::set<std::string> failures;
    for (const Parameter& view : views_) {
      try {
        refresh(view, failures);
      } catch (const Error& error) {
        if (error.kind() == ErrorKind::kCancelled) return;
        note_failure(error.what(), failures);
      }
    }
    failures_ = std::move(failures);
    is_full_ = false;
  }

  bool has_failed() const { return !failures_.empty(); }

 private:
  void refresh(const Parameter& view, std::set<std::string>& failures) {
    session_.set_parameter("name", view);
    session_.set_parameter("is_full", is_full_);
    const Watcher::Scope running(watcher_);
    Result result = session_.execute("CALL system.refresh_views($name, $is_full)");
    watcher_.hide_progress();
    for (TextBatch batch; result.next(TextStyle::kPlain, batch);) {
      for (size_t row = 0; row < batch.rows; ++row) {
        const auto cell = [&](size_t column) { return batch.columns.at(column)[row].value_or(""); };
        const std::string line = format_text("{}: {}", cell(0), cell(2));
        if (cell(1) == "failed") {
          note_failure(line, failures);
        } else if (cell(1) != "current") {
          output_.write(escape_cell(format_text("{} ({} inserted, {} deleted)", line, cell(4), cell(5))) + '\n');
        } else if (!is_watching_) {
          output_.write(escape_cell(line) + '\n');
        }
      }
    }
    output_.flush();
  }

  // One that lasts is reported once, and not in every pass.
  void note_failure(const std::string& message, std::set<std::string>& failures) const {
    if (failures.insert(message).second && !failures_.contains(message)) report("Error: " + message);
  }

  Session& session_;
  Watcher watcher_;
  bool is_full_;
  bool is_watching_;
  Output output_{STDOUT_FILENO};
  std::vector<Parameter> views_;
  std::set<std::string> failures_;
};

ExitStatus run_refresh(const Arguments& arguments) {
  Options options = lake_options(arguments);
  options.dialect = SqlDialect::kDuckDb;
  const bool watches = arguments.contains("--watch");
  const auto given = arguments.find("--interval");
  if (given != arguments.end() && !watches) throw UsageError("--interval needs --watch");
  const std::chrono::milliseconds interval = parse_interval(given != arguments.end() ? given->second : "1s");
  catch_stop_signals();
  const Lake lake(options);
  Session session = lake.connect();
  Refresher refresher(session, arguments);
  do {
    refresher.run_pass();
    if (watches) wait_unless_stopped(interval);
  } while (watches && !is_stop_requested());
  if (!watches && is_stop_requested())
    fail(ErrorKind::kCancelled, "Stopped. What was finished stays; run it again for the rest.");
  return refresher.has_failed() ? ExitStatus::kFailed : ExitStatus::kDone;
}

}  // namespace

Command refresh_command() {
  std::vector<Flag> flags = lake_flags();
  flags.push_back({"--watch", "", "Go on, pass after pass, until a signal stops it"});
  flags.push_back({"--interval", "TIME", "The wait between passes, such as 200ms, 1s (the default) or 5m"});
  flags.push_back({"--full", "", "Recompute the views in the first pass, whatever has changed"});
  flags.push_back({"VIEW", "NAME", "Only these views, and those that they read", true});
  return {.name = "refresh",
          .summary = "Bring materialised views up to date with their sources",
          .examples = std::string(kExamples),
          .flags = std::move(flags),
          .run = run_refresh};
}

}  // namespace lakelet::cli
