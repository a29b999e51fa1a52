#include "engine/commands/procedures/hudi.h"

#include <charconv>

#include "format/split.h"
#include "format/tag_file.h"
#include "model/error.h"
#include "model/text.h"
#include "model/wording.h"

namespace lakelet::engine::procedures {
namespace {

using duckdb::Value;

// Spark's defaults.
constexpr int64_t kShownCommits = 10;
constexpr int64_t kRetainedCommits = 10;
constexpr int64_t kRetainedHours = 24;
constexpr int64_t kRetainedFileVersions = 3;
constexpr int64_t kFewestActiveCommits = 20;
constexpr int64_t kMostActiveCommits = 30;
constexpr int64_t kCleanMetadataVersion = 2;

constexpr int64_t kHoursOfACentury = 876'600;

Rows succeeded() { return {{Value::BOOLEAN(true)}}; }

std::optional<Version> instant_in(const Invocation& call, std::string_view argument) {
  const std::vector<Version> instants = instants_in(call, argument);
  if (instants.size() > 1) fail(ErrorKind::kInvalid, "Argument {} takes one instant", argument);
  return instants.empty() ? std::nullopt : std::optional(instants.front());
}

Version newest_savepoint(const ServicedTable& table) {
  const std::vector<Version> savepoints = table.services().savepoints();
  if (savepoints.empty())
    fail(ErrorKind::kNotFound, "Table {} has no savepoint. CALL create_savepoint makes one", table.label);
  return savepoints.back();
}

// Unless the call says how much to keep, that is the table's retention, as in VACUUM.
CleanPolicy clean_policy(const Invocation& call) {
  Properties settings = hudi_options(call);
  ProcedureOptions options(settings);
  const auto count = [&](std::string_view argument, const std::string& key, int64_t least) {
    std::optional<int64_t> given = count_in(call, argument, least);
    if (!given) given = options.integer("hoodie.clean." + key, least);
    return given ? given : options.integer("hoodie.cleaner." + key, least);
  };
  const std::optional<int64_t> commits = count("retain_commits", "commits.retained", 1);
  const std::optional<int64_t> hours = count("hours_retained", "hours.retained", 0);
  const std::optional<int64_t> versions = count("file_versions_retained", "fileversions.retained", 1);
  const std::string name = to_lower(
      call.arguments.text("clean_policy")
          .value_or(
              settings[settings.contains("hoodie.clean.policy") ? "hoodie.clean.policy" : "hoodie.cleaner.policy"]));
  const Timestamp now = call.services().environment->now();
  if (name == "keep_latest_commits" || (name.empty() && commits))
    return {.commits = commits.value_or(kRetainedCommits)};
  if (name == "keep_latest_by_hours" || (name.empty() && hours))
    return {.cutoff = now - std::chrono::hours(std::min(hours.value_or(kRetainedHours), kHoursOfACentury))};
  if (name == "keep_latest_file_versions" || (name.empty() && versions))
    return {.file_versions = versions.value_or(kRetainedFileVersions)};
  if (name.empty()) return {.cutoff = now - call.table()->base()->metadata()->rules.file_retention};
  fail(ErrorKind::kInvalid,
       "There is no clean_policy '{}'. Use KEEP_LATEST_COMMITS, KEEP_LATEST_BY_HOURS or KEEP_LATEST_FILE_VERSIONS",
       name);
}

}  // namespace

ServicedTable serviced_table(const Invocation& call) {
  const std::shared_ptr<Transaction> table = call.table();
  if (table->log()->table_services() == nullptr) {
    fail(ErrorKind::kUnsupported,
         "Table {} is {} table, and this procedure is for Hudi tables. Use OPTIMIZE, VACUUM, RESTORE or DESCRIBE "
         "HISTORY",
         table->label(), with_article(table->log()->format_name()));
  }
  return {.runner = call.runner, .log = table->log(), .label = table->label()};
}

Properties hudi_options(const Invocation& call) {
  Properties options;
  std::string key;
  for (const std::string& part : split(call.arguments.text("options").value_or(""), ',')) {
    const size_t equals = part.find('=');
    if (equals == std::string::npos && !key.empty()) {
      options[key] += "," + part;
      continue;
    }
    if (equals == std::string::npos || !part.starts_with("hoodie."))
      fail(ErrorKind::kInvalid, "'{}' is no option of Hudi's. Write options => 'hoodie.key=value,...'", part);
    key = part.substr(0, part.find_last_not_of(' ', equals - 1) + 1);
    options[key] = part.substr(std::min(part.find_first_not_of(' ', equals + 1), part.size()));
  }
  return options;
}

std::vector<Version> instants_in(const Invocation& call, std::string_view argument) {
  std::vector<Version> instants;
  for (const std::string& text : split(call.arguments.text(argument).value_or(""), ',')) {
    int64_t number = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (error != std::errc() || end != text.data() + text.size() || number < 0)
      fail(ErrorKind::kInvalid, "'{}' in argument {} is no instant. CALL show_commits lists them", text, argument);
    instants.push_back(Version{number});
  }
  return instants;
}

std::optional<int64_t> count_in(const Invocation& call, std::string_view argument, int64_t least) {
  const std::optional<int64_t> count = call.arguments.integer(argument);
  if (count && *count < least)
    fail(ErrorKind::kInvalid, "Argument {} must be at least {}, and is {}", argument, least, *count);
  return count;
}

Value text_of(Version instant) { return {std::to_string(static_cast<int64_t>(instant))}; }

Rows run_clean(const Invocation& call) {
  const ServicedTable table = serviced_table(call);
  const std::optional<CleanReport> report = table.services().clean(clean_policy(call));
  if (!report) return {};
  return {{text_of(report->version), Value::BIGINT(report->milliseconds), Value::BIGINT(report->files_deleted),
           Value(report->earliest_retained), Value("{}"), Value::BIGINT(kCleanMetadataVersion)}};
}

Rows archive_commits(const Invocation& call) {
  const ServicedTable table = serviced_table(call);
  const int64_t fewest = count_in(call, "min_commits", 1).value_or(kFewestActiveCommits);
  const int64_t most = count_in(call, "max_commits", 1).value_or(std::max(kMostActiveCommits, fewest));
  if (most < fewest)
    fail(ErrorKind::kInvalid, "Argument max_commits must be at least min_commits, which is {}", fewest);
  table.services().archive(fewest, most);
  return {{Value::BIGINT(0)}};  // Spark's word for success
}

Rows create_savepoint(const Invocation& call) {
  const ServicedTable table = serviced_table(call);
  table.services().create_savepoint(instant_in(call, "commit_time").value_or(call.table()->base()->version()),
                                    call.arguments.text("user").value_or(call.runner.workspace().user()),
                                    call.arguments.text("comments").value_or(""));
  return succeeded();
}

Rows show_savepoints(const Invocation& call) {
  Rows rows;
  for (const Version savepoint : serviced_table(call).services().savepoints())
    rows.insert(rows.begin(), std::vector{text_of(savepoint)});
  return rows;
}

Rows delete_savepoint(const Invocation& call) {
  const ServicedTable table = serviced_table(call);
  std::vector<Version> chosen = instants_in(call, "instant_time");
  if (chosen.empty()) chosen = {newest_savepoint(table)};
  const std::vector<Version> savepoints = table.services().savepoints();
  const TagFile tags = read_tags(*call.services().store, table.log->location());
  for (const Version instant : chosen) {
    if (std::ranges::count(savepoints, instant) == 0) {
      fail(ErrorKind::kNotFound, "Table {} has no savepoint at {}. CALL show_savepoints lists them", table.label,
           static_cast<int64_t>(instant));
    }
    if (const auto tag = std::ranges::find(tags.tags, instant, &Tag::version); tag != tags.tags.end()) {
      fail(ErrorKind::kInvalid, "The tag '{}' of table {} needs the savepoint at {}. Drop the tag", tag->name,
           table.label, static_cast<int64_t>(instant));
    }
  }
  for (const Version instant : chosen) table.services().delete_savepoint(instant);
  return succeeded();
}

Rows rollback_to_savepoint(const Invocation& call) {
  const ServicedTable table = serviced_table(call);
  const std::optional<Version> chosen = instant_in(call, "instant_time");
  table.services().roll_back_to_savepoint(chosen ? *chosen : newest_savepoint(table));
  return succeeded();
}

Rows rollback_to_instant(const Invocation& call) {
  const ServicedTable table = serviced_table(call);
  const std::optional<Version> instant = instant_in(call, "instant_time");
  if (!instant) fail(ErrorKind::kInvalid, "Argument instant_time is empty. Give the instant to roll back");
  table.services().roll_back(*instant);
  return succeeded();
}

Rows show_commits(const Invocation& call) {
  Rows rows;
  const int64_t limit = count_in(call, "limit", 0).value_or(kShownCommits);
  for (const CommitSummary& commit : serviced_table(call).services().commits(limit)) {
    rows.push_back(
        {text_of(commit.version), commit.completed.empty() ? Value() : Value(commit.completed), Value(commit.action)});
    for (const int64_t count : {commit.bytes_written, commit.files_added, commit.files_updated, commit.partitions,
                                commit.rows_written, commit.rows_updated, commit.errors}) {
      rows.back().push_back(Value::BIGINT(count));
    }
  }
  return rows;
}

}  // namespace lakelet::engine::procedures
