#include "cli/ingest_command.h"

#include <unistd.h>

#include <algorithm>
#include <thread>

#include "cli/flag_values.h"
#include "cli/ingest_config.h"
#include "cli/lake_flags.h"
#include "cli/output.h"
#include "cli/signals.h"
#include "ingest/address.h"
#include "ingest/pipeline.h"
#include "ingest/sql_text.h"
#include "model/error.h"

namespace lakelet::cli {
namespace {

using ingest::PipelineOptions;

constexpr std::string_view kExamples = R"text(Examples:
  lakelet ingest kafka://localhost:9092/orders --into orders --key id
  lakelet ingest 'postgresql://app@db/shop?table=public.users' --into users --using iceberg
  lakelet ingest mysql://app@db/shop --into shop          # every table, into a namespace
  lakelet ingest s3://bucket/arrivals --into events --once
  lakelet ingest --config pipelines.toml

Exit status:
  0  caught up under --once, or else stopped by a signal
  1  a pipeline failed, or was stopped before it caught up
  2  usage)text";

constexpr std::chrono::seconds kOnceRetriesFor{30};
// A batch is held about four times: as it fills, as it is written, and in the statement that writes it.
constexpr double kBatchShare = 1.0 / 8;

std::vector<Flag> pipeline_flags() {
  return {
      {"SOURCE", "URI", "A folder, or an s3://, abfss://, az://, kafka://, postgresql:// or mysql:// address"},
      {"--into", "TABLE", "The table to keep current; for a whole database, the namespace"},
      {"--using", "FORMAT", "The format of a new table", false, {"delta", "iceberg", "hudi"}},
      {"--key", "COLUMNS", "Upsert by these columns (default: the source's key, or the table's)", true},
      {"--exclude", "COLUMNS", "Leave these columns out, each as column or table.column", true},
      {"--partition-by", "COLUMNS", "The partitioning of a new table, such as 'day(ts), region'", true},
      {"--property", "KEY=VALUE", "A property of a new table, such as write_mode=copy_on_write; may be repeated", true},
      {"--option", "KEY=VALUE", "A setting of the source, as in its address; may be repeated", true},
      {"--interval", "TIME", "The time between commits (default: 400ms, or 1s in an object store)"},
      {"--once", "", "Catch up with the source, and exit"},
      {"--snapshot-only", "", "Copy a database's tables, and exit"},
      {"--resnapshot", "", "Forget the position, and replace the table's rows with the source's"},
      {"--dead-letter", "TABLE", "Set malformed messages aside in this table, rather than stop"},
      {"--scd2", "", "Keep every version of a row, with valid_from and valid_to"},
      {"--snapshot-by", "PERIOD", "Tag the last commit of each period, such as 'day(event_time)'"},
      {"--position-name", "NAME", "Store the position under this name, in place of the source's"},
      {"--retry-for", "TIME", "Give up on a source that is down after this time (default: never; with --once, 30s)"},
      {"--verbose", "", "Print a line for each commit"},
  };
}

std::string value_of(const Arguments& arguments, std::string_view flag) {
  const auto given = arguments.find(flag);
  return given != arguments.end() ? given->second : "";
}

// Split at the commas outside parentheses.
std::vector<std::string> list_of(const Arguments& arguments, std::string_view flag) {
  std::vector<std::string> items;
  for (auto [given, end] = arguments.equal_range(flag); given != end; ++given) {
    const auto refusal = [&] { return UsageError(format_text("{} needs a list such as a,b", flag)); };
    std::string item;
    int depth = 0;
    for (const char letter : given->second + ',') {
      depth += letter == '(' ? 1 : letter == ')' ? -1 : 0;
      if (letter != ',' || depth > 0) {
        if (letter != ' ' || !item.empty()) item += letter;
        continue;
      }
      item.erase(item.find_last_not_of(' ') + 1);
      if (item.empty()) throw refusal();
      items.push_back(std::exchange(item, {}));
    }
    if (!item.empty()) throw refusal();
  }
  return items;
}

ingest::SourceOptions source_options(const Arguments& arguments) {
  std::vector<std::string> settings;
  for (auto [given, end] = arguments.equal_range("--option"); given != end; ++given) settings.push_back(given->second);
  return {.address = ingest::parse_address(value_of(arguments, "SOURCE"), settings),
          .key = list_of(arguments, "--key"),
          .excluded = list_of(arguments, "--exclude"),
          .keeps_history = arguments.contains("--scd2"),
          .once = arguments.contains("--once"),
          .snapshot_only = arguments.contains("--snapshot-only"),
          .resnapshot = arguments.contains("--resnapshot")};
}

PipelineOptions pipeline_options(const Arguments& arguments, const Options& lake) {
  if (value_of(arguments, "SOURCE").empty() || value_of(arguments, "--into").empty())
    throw UsageError("A pipeline needs a SOURCE and --into TABLE");
  PipelineOptions options{.source = source_options(arguments),
                          .into = value_of(arguments, "--into"),
                          .dead_letters = value_of(arguments, "--dead-letter"),
                          .position_name = value_of(arguments, "--position-name"),
                          .format = to_lower(value_of(arguments, "--using")),
                          .partition_by = list_of(arguments, "--partition-by"),
                          .properties = pairs_of(arguments, "--property"),
                          .reports_each_commit = arguments.contains("--verbose")};
  ingest::SourceOptions& source = options.source;
  if (!options.format.empty() && !ingest::has_name({"delta", "iceberg", "hudi"}, options.format))
    throw UsageError(format_text("--using needs delta, iceberg or hudi, not '{}'", options.format));
  const std::string table = ingest::table_text(options.into);
  if (!options.dead_letters.empty() && equals_ignoring_case(ingest::table_text(options.dead_letters), table))
    throw UsageError("--dead-letter needs a table of its own");
  source.destination_id = ingest::destination_id(lake, options.into);
  if (arguments.contains("--interval")) options.interval = parse_time("--interval", value_of(arguments, "--interval"));
  if (source.once || source.snapshot_only) options.retry_for = kOnceRetriesFor;
  if (arguments.contains("--retry-for"))
    options.retry_for = parse_time("--retry-for", value_of(arguments, "--retry-for"));
  if (arguments.contains("--snapshot-by")) {
    source.period_column = options.periods.emplace(value_of(arguments, "--snapshot-by")).column();
    source.time_columns.push_back(source.period_column);
  }
  for (const std::string& transform : options.partition_by)
    source.time_columns.push_back(ingest::time_column_of(transform));
  return options;
}

struct Pipeline {
  std::string name;
  PipelineOptions options;
};

std::vector<Pipeline> pipelines_of(const Arguments& arguments, const Options& lake) {
  std::vector<NamedPipeline> given{{value_of(arguments, "--into"), arguments}};
  if (arguments.contains("--config") && !arguments.contains("SOURCE"))
    given = read_pipelines(value_of(arguments, "--config"), pipeline_flags());
  if (const std::vector<std::string> chosen = list_of(arguments, "--pipeline"); !chosen.empty()) {
    std::erase_if(given, [&](const NamedPipeline& each) { return std::ranges::count(chosen, each.name) == 0; });
    if (given.size() < chosen.size()) throw UsageError("--pipeline names one that the configuration lacks");
  }
  std::vector<Pipeline> pipelines;
  for (auto& [name, own] : given) {
    // The command line's flags serve the pipelines that do not have them.
    Arguments merged = own;
    for (const auto& argument : arguments) {
      if (!own.contains(argument.first)) merged.insert(argument);
    }
    const auto complaint = [&](const std::exception& error) {
      return UsageError(arguments.contains("SOURCE") || name.empty()
                            ? error.what()
                            : format_text("Pipeline {}: {}", name, error.what()));
    };
    try {
      pipelines.push_back({name, pipeline_options(merged, lake)});
    } catch (const std::runtime_error& error) {
      throw complaint(error);
    }
    size_t& batch_bytes = pipelines.back().options.batch_bytes;
    const double all =
        lake.memory_limit ? parse_size("--memory-limit", *lake.memory_limit) * kBatchShare : 2.0 * batch_bytes;
    batch_bytes = std::min(batch_bytes, static_cast<size_t>(all) / given.size());
  }
  return pipelines;
}

ExitStatus run_one(const Lake& lake, const Pipeline& pipeline, const Arguments& arguments, bool is_alone) {
  const auto say = [&](const std::string& line) { report(format_text("{}: {}", pipeline.name, line)); };
  try {
    const PipelineOptions& options = pipeline.options;
    if (arguments.contains("--drop")) {
      say(ingest::drop_pipeline(lake, options));
    } else if (arguments.contains("--status")) {
      Output output(STDOUT_FILENO);
      output.write(join(ingest::pipeline_status(lake, options), "\n") + "\n");
      output.flush();
    } else if (!ingest::run_pipeline(lake, options, {.say = say, .is_stopped = is_stop_requested}) &&
               (options.source.once || options.source.snapshot_only)) {
      fail(ErrorKind::kCancelled, "Stopped before it caught up. What was committed stays; run it again for the rest");
    }
    return ExitStatus::kDone;
  } catch (const std::exception& error) {
    report(format_text("Error: {}{}", is_alone ? "" : format_text("Pipeline {}: ", pipeline.name), error.what()));
    const auto* own = dynamic_cast<const Error*>(&error);
    return own != nullptr ? exit_status(own->kind()) : ExitStatus::kFailed;
  }
}

ExitStatus run_ingest(const Arguments& arguments) {
  Options options = lake_options(arguments);
  options.dialect = SqlDialect::kDuckDb;
  if (options.read_only && !arguments.contains("--status")) throw UsageError("A pipeline cannot run under --read-only");
  if (arguments.contains("--drop") && arguments.contains("--status"))
    throw UsageError("Give --drop or --status, not both");
  const std::vector<Pipeline> pipelines = pipelines_of(arguments, options);
  catch_stop_signals();
  const Lake lake(options);
  // One that fails does not stop the others.
  std::vector<ExitStatus> statuses(pipelines.size());
  std::vector<std::thread> threads;
  for (size_t i = 0; i < pipelines.size(); ++i)
    threads.emplace_back([&, i] { statuses[i] = run_one(lake, pipelines[i], arguments, pipelines.size() == 1); });
  for (std::thread& thread : threads) thread.join();
  return *std::ranges::max_element(statuses);
}

}  // namespace

Command ingest_command() {
  std::vector<Flag> flags = pipeline_flags();
  flags.push_back({"--status", "", "Show the position, what is unread and what the source retains, and exit"});
  flags.push_back(
      {"--drop", "", "Remove what the source keeps for the pipeline, such as a replication slot, and exit"});
  flags.push_back({"--pipeline", "NAMES", "Only these pipelines of --config", true});
  for (Flag& flag : lake_flags()) {
    if (flag.name == "--config") flag.help = "The configuration; without SOURCE, its [pipelines.NAME] all run";
    flags.push_back(std::move(flag));
  }
  return {.name = "ingest",
          .summary = "Keep a table current with Kafka, PostgreSQL, MySQL or a folder, exactly once",
          .examples = std::string(kExamples),
          .flags = std::move(flags),
          .run = run_ingest};
}

}  // namespace lakelet::cli
