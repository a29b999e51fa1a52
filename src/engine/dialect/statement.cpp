#include "engine/dialect/statement.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <format>

#include "engine/dialect/alter.h"
#include "engine/dialect/call.h"
#include "engine/dialect/convert.h"
#include "engine/dialect/create.h"
#include "engine/dialect/cursor.h"
#include "engine/dialect/definitions.h"
#include "engine/dialect/dialects.h"
#include "engine/dialect/extent.h"
#include "engine/dialect/housekeeping.h"
#include "engine/dialect/indexes.h"
#include "engine/dialect/insert.h"
#include "engine/dialect/names.h"
#include "engine/dialect/optimize.h"
#include "engine/dialect/respell.h"
#include "engine/dialect/table_reference.h"

namespace lakelet::dialect {
namespace {

using Form = decltype(Statement::form);

constexpr std::string_view kTruncatedPartition = "TRUNCATE ... PARTITION is not supported: use DELETE ... WHERE";
constexpr std::string_view kAccess =
    "Users, grants and policies belong to lakelet serve: send this to a server, by itself";

constexpr Refusal kRefusedStatements[] = {
    {"DESCRIBE|DESC [TABLE] EXTENDED|FORMATTED <name>",
     "DESCRIBE EXTENDED is not supported: use DESCRIBE and DESCRIBE DETAIL"},
    {"CREATE [OR] [REPLACE] GLOBAL TEMP|TEMPORARY VIEW",
     "GLOBAL TEMPORARY VIEW is not supported: use a TEMPORARY VIEW"},
    {"CREATE [OR] [REPLACE] TEMP|TEMPORARY VIEW <name> USING",
     "A view USING a source is not supported: write AS FROM read_parquet('path'), or read_csv"},
    {"CREATE [OR] [REPLACE] [TEMP|TEMPORARY] FUNCTION <name> AS <string>",
     "A function in a Java class is not supported: use CREATE MACRO"},
    {"ADD JAR|FILE|ARCHIVE", "ADD JAR and ADD FILE are not supported: use CREATE MACRO for a function"},
    {"LOAD DATA [LOCAL] INPATH", "LOAD DATA is not supported: use COPY t FROM 'path', or INSERT ... SELECT"},
    {"SHOW TABLE EXTENDED", "SHOW TABLE EXTENDED is not supported: use DESCRIBE DETAIL"},
    {"FSCK REPAIR TABLE", "FSCK REPAIR TABLE is not supported: use RESTORE"},
    {"GENERATE <name> FOR TABLE", "GENERATE is not supported: use CALL publish('t', 'iceberg')"},
    {"TRUNCATE TABLE <name> PARTITION (", kTruncatedPartition},
    {"TRUNCATE TABLE <name> . <name> PARTITION (", kTruncatedPartition},
    {"TRUNCATE TABLE <name> . <name> . <name> PARTITION (", kTruncatedPartition},
    {"FROM <name> INSERT INTO|OVERWRITE", "FROM ... INSERT is not supported: write each INSERT with its own FROM"},
    {"INSERT OVERWRITE [LOCAL] DIRECTORY <string>", "INSERT OVERWRITE DIRECTORY is not supported: use COPY ... TO"},
    {"CREATE [OR] [REPLACE] RECURSIVE VIEW", "CREATE RECURSIVE VIEW is not supported: use WITH RECURSIVE in the query"},
    {"CREATE|DROP USER|ROLE|TOKEN|POLICY", kAccess},
    {"CREATE OR REPLACE POLICY", kAccess},
    {"GRANT|REVOKE", kAccess},
};

Restore take_restore(Cursor& cursor) {
  cursor.expect("RESTORE [TABLE]");
  Restore restore{.table = take_table_name_or_path(cursor)};
  cursor.accept("TO");
  const std::optional<TimeTravel> travel = accept_time_travel(cursor);
  if (!travel) cursor.expected("VERSION AS OF or TIMESTAMP AS OF");
  restore.as_of.is_time = travel == TimeTravel::kByTime;
  restore.as_of.value = respell(take_expression(cursor, restore.as_of.is_time ? "a time" : "a version"));
  return restore;
}

std::chrono::microseconds take_retention(Cursor& cursor) {
  constexpr double kMostHours = 24.0 * 365 * 1000;
  const Cursor start = cursor;
  if (cursor.peek().kind != TokenKind::kNumber) cursor.expected("a number of hours or days, zero or more");
  std::string digits(cursor.take().text);
  std::erase(digits, '_');
  double hours = 0;
  const std::errc error = std::from_chars(digits.data(), digits.data() + digits.size(), hours).ec;
  if (cursor.accept("DAY|DAYS")) {
    hours *= 24;
  } else if (!cursor.accept("HOUR|HOURS")) {
    cursor.expected("HOURS or DAYS");
  }
  if (error != std::errc() || hours > kMostHours) start.fail("RETAIN must be between 0 and 1,000 years");
  return std::chrono::round<std::chrono::microseconds>(std::chrono::duration<double, std::ratio<3600>>(hours));
}

Vacuum take_vacuum(Cursor& cursor) {
  cursor.expect("VACUUM [TABLE]");
  Vacuum vacuum{.table = take_table_name_or_path(cursor)};
  while (!cursor.at_end()) {
    if (cursor.at("RETAIN") && vacuum.retention) cursor.fail("RETAIN is given twice");
    if (cursor.accept("RETAIN")) {
      vacuum.retention = take_retention(cursor);
    } else if (cursor.accept("DRY RUN")) {
      vacuum.dry_run = true;
    } else if (cursor.accept("FORCE")) {
      vacuum.force = true;
    } else {
      cursor.expect_end("RETAIN, DRY RUN, FORCE");
    }
  }
  return vacuum;
}

// After DESCRIBE HISTORY.
Show take_history(Cursor& cursor) {
  constexpr std::string_view kLimit = "a number of versions, zero or more";
  Show show{.subject = Show::Subject::kHistory, .table = take_table_name_or_path(cursor)};
  if (cursor.accept("LIMIT")) {
    if (cursor.at("-")) cursor.expected(kLimit);
    show.limit = cursor.integer(kLimit);
  }
  return show;
}

Show take_show_properties(Cursor& cursor) {
  cursor.expect("SHOW TBLPROPERTIES");
  Show show{.subject = Show::Subject::kProperties, .table = take_table_name_or_path(cursor)};
  if (cursor.accept("(")) {
    show.key = take_property_key(cursor);
    cursor.expect(")");
  }
  return show;
}

Show take_show_table(Cursor& cursor) {
  using Subject = Show::Subject;
  const Subject subject = cursor.accept("SHOW PARTITIONS")     ? Subject::kPartitions
                          : cursor.accept("SHOW CREATE TABLE") ? Subject::kDefinition
                                                               : Subject::kDetail;
  if (subject == Subject::kDetail) cursor.expect("DESCRIBE|DESC DETAIL");
  Show show{.subject = subject, .table = take_table_name_or_path(cursor)};
  if (subject == Subject::kPartitions && cursor.accept("PARTITION")) show.partition = take_partition_values(cursor);
  return show;
}

Undrop take_undrop(Cursor& cursor) {
  cursor.expect("UNDROP TABLE");
  return {take_table_name(cursor)};
}

ShowNames take_show_names(Cursor& cursor) {
  using Subject = ShowNames::Subject;
  cursor.expect("SHOW");
  const Token& word = cursor.take();
  ShowNames show{.subject = word.is("TABLES")  ? Subject::kTables
                            : word.is("VIEWS") ? Subject::kViews
                                               : Subject::kNamespaces};
  if (cursor.accept("IN|FROM")) {
    if (show.subject == Subject::kNamespaces) {
      show.in.catalog = cursor.name("a catalog");
    } else {
      show.in.space = cursor.name("a namespace");
      if (cursor.accept(".")) show.in.catalog = std::exchange(show.in.space, cursor.name("a namespace"));
    }
  }
  if (cursor.accept("LIKE") || cursor.at("<string>")) show.like = cursor.string("a pattern");
  return show;
}

template <auto take>
Form take_form(Cursor& cursor) {
  return take(cursor);
}

// The statements that Lakelet runs itself. The first that matches applies; one without `take` is DuckDB's.
struct OwnStatement {
  std::string_view phrase;
  Form (*take)(Cursor&) = nullptr;
};

constexpr OwnStatement kOwnStatements[] = {
    {"CREATE [OR] [REPLACE] [EXTERNAL] TABLE", take_form<take_create_table>},
    {"REPLACE TABLE", take_form<take_create_table>},
    {"CREATE [OR] [REPLACE] VIEW", take_form<take_create_view>},
    {"CREATE [OR] [REPLACE] MATERIALIZED VIEW", take_form<take_create_materialized_view>},
    {"REFRESH MATERIALIZED VIEW", take_form<take_refresh>},
    {"ALTER TABLE|VIEW", take_form<take_alter>},
    {"COMMENT ON TABLE|VIEW|COLUMN", take_form<take_comment_on>},
    {"CONVERT TO", take_form<take_convert>},
    {"RESTORE", take_form<take_restore>},
    {"OPTIMIZE", take_form<take_optimize>},
    {"REORG", take_form<take_reorg>},
    {"VACUUM ANALYZE"},
    {"VACUUM", take_form<take_vacuum>},
    {"SHOW <name> ."},
    {"SHOW INDEX|INDEXES FROM|IN|ON", take_form<take_show_indexes>},
    {"DROP INDEX [IF] [EXISTS] <name> ON", take_form<take_drop_index>},
    {"UNDROP", take_form<take_undrop>},
    {"SHOW PARTITIONS <name>", take_form<take_show_table>},
    {"SHOW CREATE TABLE", take_form<take_show_table>},
    {"DESCRIBE|DESC DETAIL <name>", take_form<take_show_table>},
    {"DESCRIBE|DESC DETAIL <string>", take_form<take_show_table>},
    {"SHOW TBLPROPERTIES", take_form<take_show_properties>},
    {"SHOW NAMESPACES|SCHEMAS|DATABASES|TABLES|VIEWS", take_form<take_show_names>},
};

std::optional<Form> accept_own_statement(Cursor& cursor) {
  if (accept_describe_history(cursor)) return take_history(cursor);
  if (std::optional<Passthrough> statement = accept_housekeeping(cursor)) return std::move(*statement);
  if (at_call(cursor)) return take_call(cursor);
  const auto* own = std::ranges::find_if(kOwnStatements, [&](const OwnStatement& s) { return cursor.at(s.phrase); });
  if (own == std::end(kOwnStatements) || own->take == nullptr) return std::nullopt;
  return own->take(cursor);
}

std::vector<Token> tokenize_one(std::string_view statement, SqlDialect dialect) {
  std::vector<Token> tokens = tokenize(statement, dialect);
  const auto is_semicolon = [](const Token& token) { return token.is(";"); };
  const auto end = std::ranges::find_if(tokens, is_semicolon);
  if (const auto next = std::find_if_not(end, tokens.end(), is_semicolon); next != tokens.end()) {
    Cursor(statement, {next, tokens.end()}).fail("Only one statement can be run at a time here");
  }
  tokens.erase(end, tokens.end());
  return tokens;
}

void check_explainable(const Cursor& start, const Form& form) {
  const auto* table = std::get_if<CreateTable>(&form);
  if (table == nullptr || !table->query) {
    start.fail("EXPLAIN is not supported for this statement, which has no query plan", ErrorKind::kUnsupported);
  }
  if (start.at("EXPLAIN (") && !start.at("EXPLAIN ( ANALYZE )")) {
    start.fail("EXPLAIN's options are not supported with CREATE TABLE: explain its query", ErrorKind::kUnsupported);
  }
}

}  // namespace

Statement parse(std::string_view statement) { return parse(statement, SqlDialect::kDuckDb); }

Statement parse(std::string_view statement, SqlDialect dialect) {
  const std::vector<Token> tokens = tokenize_one(statement, dialect);
  const Cursor start(statement, tokens);
  Cursor cursor = start;
  const Statement::Explain explain = accept_explain(cursor);
  cursor.refuse(kRefusedStatements);
  std::optional<Form> form = accept_own_statement(cursor);
  if (!form) return {.form = respell_statement(start)};
  cursor.expect_end();
  if (explain != Statement::Explain::kNo) check_explainable(start, *form);
  return {.form = std::move(*form), .explain = explain};
}

}  // namespace lakelet::dialect
