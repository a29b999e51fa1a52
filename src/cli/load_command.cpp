#include "cli/load_command.h"

#include <unistd.h>

#include <algorithm>

#include "cli/display_text.h"
#include "cli/lake_flags.h"
#include "cli/output.h"
#include "cli/row_format.h"
#include "cli/signals.h"
#include "cli/watcher.h"
#include "codec/text/cell.h"
#include "engine/load/load.h"
#include "lakelet/load.h"
#include "model/format_text.h"
#include "model/text.h"

namespace lakelet::cli {
namespace {

constexpr std::string_view kExamples =
    R"text(Takes CSV, TSV, JSON, JSON Lines, Parquet, ORC and Avro, also with gzip or zstd, and makes one commit. How a
file is written is detected. Where that is ambiguous, or a value does not fit, the load fails and names the option.

Examples:
  lakelet load orders orders.csv
  lakelet load events 's3://bucket/events/*.json.gz' --using iceberg
  lakelet load orders changes.csv --mode upsert --key id --rejects bad.csv
  curl -s https://example.com/rows.jsonl | lakelet load rows -
  lakelet load photos photos/ --binary)text";

std::string flag_of(const LoadSetting& setting) {
  std::string flag = "--" + setting.name;
  std::ranges::replace(flag, '_', '-');
  return flag;
}

std::vector<std::string> values_of(const Arguments& arguments, std::string_view flag) {
  std::vector<std::string> values;
  for (auto [entry, end] = arguments.equal_range(flag); entry != end; ++entry) values.push_back(entry->second);
  return values;
}

// At the commas outside brackets, as in "region, bucket(16, id)".
std::vector<std::string> columns_of(const Arguments& arguments, std::string_view flag) {
  std::vector<std::string> columns;
  for (const std::string& list : values_of(arguments, flag)) {
    int depth = 0;
    columns.emplace_back();
    for (const char letter : list) {
      depth += letter == '(' ? 1 : letter == ')' ? -1 : 0;
      if (letter == ',' && depth == 0) {
        columns.emplace_back();
      } else {
        columns.back() += letter;
      }
    }
  }
  for (std::string& column : columns) column = std::string(text::trimmed(column));
  return columns;
}

SaveMode mode_named(const std::string& name) {
  if (name == "append") return SaveMode::kAppend;
  if (name == "overwrite") return SaveMode::kOverwrite;
  if (name == "upsert") return SaveMode::kUpsert;
  throw UsageError(format_text("--mode needs append, overwrite or upsert, not '{}'", name));
}

LoadOptions options_of(const Arguments& arguments) {
  LoadOptions options{.write = {.key = columns_of(arguments, "--key"),
                                .partition_by = columns_of(arguments, "--partition-by"),
                                .properties = pairs_of(arguments, "--property")}};
  for (const std::string& name : values_of(arguments, "--mode")) options.write.mode = mode_named(name);
  for (const std::string& name : values_of(arguments, "--using")) options.write.format = name;
  for (const LoadSetting& setting : load_settings()) {
    const std::vector<std::string> values = values_of(arguments, flag_of(setting));
    if (!values.empty()) options.settings[setting.name] = setting.value_name.empty() ? "true" : join(values, "\n");
  }
  try {
    engine::load::check_settings(options.settings);
  } catch (const Error& error) {
    throw UsageError(error.what());
  }
  return options;
}

std::string schema_of(const LoadResult& result) {
  size_t width = 0;
  for (const Column& column : result.columns) width = std::max(width, column.name.size());
  std::string text = format_text("Created table {}:\n", result.effect.table);
  for (const Column& column : result.columns)
    text += format_text("  {:{}}  {}\n", escape_cell(column.name), width, escape_cell(column.type));
  return text;
}

ExitStatus run_load(const Arguments& arguments) {
  if (!arguments.contains("TABLE")) throw UsageError("A table and a file are needed");
  std::vector<std::string> files = values_of(arguments, "FILE");
  if (files.empty() && isatty(STDIN_FILENO) == 1) throw UsageError("A file is needed, or - for standard input");
  if (files.empty()) files.emplace_back("-");
  const LoadOptions options = options_of(arguments);
  const Options lake = lake_options(arguments);
  catch_stop_signals();
  Session session = Lake(lake).connect();
  Watcher watcher(session);
  LoadResult result;
  {
    const Watcher::Scope running(watcher);
    result = load(session, arguments.find("TABLE")->second, files, options);
  }
  for (const std::string& note : result.notes) report("Note: " + note);
  for (const std::string& warning : result.effect.warnings) report("Warning: " + warning);
  try {
    Output output(STDOUT_FILENO);
    output.write((result.created_table ? schema_of(result) : "") + summarize(result.effect) + '\n');
    output.flush();
  } catch (const Error& error) {
    report(format_text("Warning: {} The load stands ({}).", error.what(), summarize(result.effect)));
  }
  return ExitStatus::kDone;
}

}  // namespace

Command load_command() {
  std::vector<Flag> flags = lake_flags();
  flags.push_back({"--using", "FORMAT", "The format of a new table", false, {"delta", "iceberg", "hudi"}});
  flags.push_back(
      {"--mode", "MODE", "append (the default), overwrite or upsert", false, {"append", "overwrite", "upsert"}});
  flags.push_back({"--key", "COLS", "What an upsert matches by, and a new table's primary key", true});
  flags.push_back({"--partition-by", "COLS", "A new table's partitioning, as in 'region, day(ts)'", true});
  flags.push_back({"--property", "KEY=VALUE", "A property of a new table", true});
  for (const LoadSetting& setting : load_settings()) {
    const bool repeats = setting.name == "null" || setting.value_name == "COLS" || setting.value_name == "TYPES";
    flags.push_back({flag_of(setting), setting.value_name, setting.help, repeats});
  }
  flags.push_back({"TABLE", "TABLE", "The table, which is created if need be"});
  flags.push_back({"FILE", "FILE", "Files, folders, globs or URIs; - for standard input", true});
  return {.name = "load",
          .summary = "Load files into a table",
          .examples = std::string(kExamples),
          .flags = std::move(flags),
          .run = run_load};
}

}  // namespace lakelet::cli
