#include "engine/dialect/housekeeping.h"

#include <algorithm>

#include "engine/dialect/definitions.h"
#include "engine/dialect/names.h"
#include "engine/dialect/respell.h"
#include "model/format_text.h"
#include "model/text.h"

namespace lakelet::dialect {
namespace {

// In lower case. An empty `setting` means that Lakelet always behaves as `only` says.
struct SparkSetting {
  std::string_view key;
  std::string_view setting;
  std::string_view only{};
};

constexpr SparkSetting kSettings[] = {
    {"spark.sql.sources.partitionoverwritemode", "partition_overwrite_mode"},
    {"spark.sql.session.timezone", "TimeZone"},
    {"spark.sql.sources.default", "default_table_format"},
    {"spark.databricks.delta.schema.automerge.enabled", "merge_schema"},
    {"spark.databricks.delta.write.txnappid", "application_id"},
    {"spark.databricks.delta.write.txnversion", "application_version"},
    {"spark.sql.ansi.enabled", "", "true"},
    {"spark.sql.casesensitive", "", "false"},
    {"spark.sql.storeassignmentpolicy", "", "ansi"},
};

// Keys that start so change how Spark runs a statement, and never its rows.
constexpr std::string_view kTuning[] = {
    "spark.sql.shuffle.",       "spark.sql.adaptive.",
    "spark.sql.autobroadcast",  "spark.sql.broadcasttimeout",
    "spark.sql.files.max",      "spark.sql.cbo.",
    "spark.sql.codegen.",       "spark.sql.optimizer.dynamicpartitionpruning.",
    "spark.sql.join.",          "spark.sql.crossjoin.",
    "spark.executor.",          "spark.driver.",
    "spark.dynamicallocation.", "spark.default.parallelism",
    "spark.app.name",           "spark.databricks.delta.optimize",
    "spark.databricks.io.",     "spark.databricks.delta.autocompact.",
    "hive.exec.dynamic.",       "hive.exec.max.",
    "hoodie.upsert.shuffle.",   "hoodie.insert.shuffle.",
};

Passthrough statement_of(std::string text) { return {.sql = {.text = std::move(text)}}; }

// A value is the rest of the statement, in quotes or not.
Passthrough take_spark_setting(Cursor& cursor) {
  const bool resets = cursor.take().is("RESET");
  const Cursor start = cursor;
  while (!cursor.at_end() && !cursor.peek().text.starts_with('=')) cursor.take();
  std::string key = to_lower(cursor.text().substr(start.offset(), cursor.previous_end() - start.offset()));
  std::erase(key, '`');
  if (!resets) cursor.expect("=");
  const Cursor first = cursor;
  cursor.take_rest();
  if (!resets && first.at_end()) first.expected("a value");
  std::string value(resets ? "" : cursor.text().substr(first.offset(), cursor.previous_end() - first.offset()));
  if (first.at("<string>") && first.peek(1).kind == TokenKind::kEnd) value = unquote(first.peek());

  if (std::ranges::any_of(kTuning, [&](std::string_view prefix) { return key.starts_with(prefix); })) return {};
  const auto* known = std::ranges::find(kSettings, key, &SparkSetting::key);
  if (known == std::end(kSettings)) {
    start.fail(format_text("The setting {} is not supported: leave it out, or use a table property", key),
               ErrorKind::kUnsupported);
  }
  if (!known->setting.empty()) {
    return statement_of(resets ? format_text("RESET {}", known->setting)
                               : format_text("SET {} = {}", known->setting, quote(value, '\'')));
  }
  if (resets || equals_ignoring_case(value, known->only)) return {};
  first.fail(format_text("The setting {} is supported only as {}", key, known->only), ErrorKind::kUnsupported);
}

// The table must exist, as in Spark.
Passthrough take_check_of_table(Cursor& cursor) {
  const Cursor start = cursor;
  take_table_name(cursor);
  Edits edits;
  edits.insert(start.offset(), "SET VARIABLE \"\x1f\" = (SELECT 1 FROM ");
  edits.insert(cursor.previous_end(), " LIMIT 0)");
  Passthrough check{.sql = respell(cursor.since(start), std::move(edits))};
  cursor.take_rest();
  return check;
}

Passthrough take_cache(Cursor& cursor) {
  const Cursor start = cursor;
  cursor.expect("CACHE [LAZY] TABLE");
  Cursor ahead = cursor;
  take_table_name(ahead);
  Edits edits;
  if (const Cursor options = ahead; ahead.accept("OPTIONS")) {
    ahead.skip();
    edits.replace(options, ahead, "");
  }
  if (!ahead.at("AS|SELECT|WITH|(")) return take_check_of_table(cursor);
  edits.replace(start, cursor, "CREATE TEMP TABLE");
  if (!ahead.at("AS")) edits.insert(ahead.offset(), "AS ");
  cursor.take_rest();
  return {.sql = respell(cursor.since(start), std::move(edits))};
}

// A namespace is a name and no more, so its comment and properties are not kept.
std::optional<Passthrough> accept_described_database(Cursor& cursor) {
  Cursor ahead = cursor;
  ahead.expect("CREATE DATABASE|SCHEMA|NAMESPACE");
  ahead.accept("IF NOT EXISTS");
  if (!ahead.at("<name>")) return std::nullopt;
  ahead.dotted_name("a namespace");
  if (!ahead.at("COMMENT|LOCATION|WITH")) return std::nullopt;
  Passthrough create = respell_statement(ahead.since(cursor));
  for (Properties properties; !ahead.at_end();) {
    if (ahead.at("LOCATION"))
      ahead.fail("A database's LOCATION is not supported: use --lake, or give each table one", ErrorKind::kUnsupported);
    if (ahead.accept("COMMENT")) {
      ahead.string("the comment");
    } else {
      ahead.expect("WITH DBPROPERTIES|PROPERTIES");
      take_properties(ahead, properties);
    }
  }
  cursor = ahead;
  return create;
}

}  // namespace

std::optional<Passthrough> accept_housekeeping(Cursor& cursor) {
  if (cursor.at("SET|RESET SPARK|HIVE|HOODIE|MAPRED|MAPREDUCE .") ||
      (cursor.at("SET|RESET <name>") && cursor.peek(1).text.starts_with("`spark."))) {
    return take_spark_setting(cursor);
  }
  if (cursor.at("CREATE DATABASE|SCHEMA|NAMESPACE")) return accept_described_database(cursor);
  if (cursor.at("CACHE [LAZY] TABLE")) return take_cache(cursor);
  if (cursor.accept("REFRESH TABLE") || cursor.accept("ANALYZE TABLE") || cursor.accept("[MSCK] REPAIR TABLE"))
    return take_check_of_table(cursor);
  if (!cursor.accept("UNCACHE TABLE") && !cursor.accept("CLEAR CACHE")) return std::nullopt;
  cursor.take_rest();
  return Passthrough{};
}

}  // namespace lakelet::dialect
