#include "engine/dialect/create.h"

#include <algorithm>
#include <set>
#include <utility>

#include "engine/dialect/definitions.h"
#include "engine/dialect/dialects.h"
#include "engine/dialect/extent.h"
#include "engine/dialect/layout.h"
#include "engine/dialect/names.h"
#include "engine/dialect/respell.h"
#include "engine/dialect/table_reference.h"
#include "model/format_text.h"
#include "model/text.h"

namespace lakelet::dialect {
namespace {

constexpr Refusal kRefusedClauses[] = {
    {"CLUSTERED BY", "CLUSTERED BY is not supported: use CLUSTER BY (column) or PARTITIONED BY (bucket(n, column))"},
    {"SORTED BY", "SORTED BY is not supported: use CLUSTER BY (column)"},
    {"STORED AS|BY", "STORED AS is not supported: name the table's format with USING"},
    {"ROW FORMAT", "ROW FORMAT is not supported: name the table's format with USING"},
};

// With a type, as in Hive, it declares the column too.
void take_partition_field(Cursor& cursor, CreateTable& table) {
  if (!cursor.at("<name> <name>")) {
    table.partitioning.push_back(take_transform(cursor));
    return;
  }
  const Cursor start = cursor;
  std::string name = cursor.name("a column's name");
  table.partitioning.emplace_back(name, Transform{});
  Constraints constraints;
  table.columns.push_back(take_column(cursor, {std::move(name)}, constraints));
  if (!constraints.primary_key.empty() || !constraints.checks.empty())
    start.fail("A constraint cannot stand in PARTITIONED BY: declare it with the other columns");
}

// A deep clone is a table like its source, made from a query of all its rows.
void accept_template(Cursor& cursor, CreateTable& table) {
  if (cursor.accept("LIKE")) {
    table.like = {.table = take_table_name(cursor)};
    return;
  }
  const bool is_shallow = cursor.at("SHALLOW CLONE");
  if (!cursor.accept("[SHALLOW|DEEP] CLONE")) return;
  const Cursor source = cursor;
  Template& like = table.like.emplace(Template{.table = take_table_name(cursor), .shares_files = is_shallow});
  if (const std::optional<TimeTravel> travel = accept_time_travel(cursor))
    like.as_of = {.is_time = travel == TimeTravel::kByTime,
                  .value = respell(take_expression(cursor, "a version or a time"))};
  if (!is_shallow)
    table.query =
        respell("FROM " + std::string(cursor.text().substr(source.offset(), cursor.previous_end() - source.offset())),
                source.peek().is_spark ? SqlDialect::kSpark : SqlDialect::kDuckDb);
}

// What can follow the list of columns, in any order. Only the properties can come more than once.
struct TableClause {
  std::string_view phrase;
  void (*take)(Cursor&, CreateTable&);
};

constexpr TableClause kClauses[] = {
    {"USING", [](Cursor& cursor, CreateTable& table) { table.format = to_lower(cursor.name("a table format")); }},
    {"PARTITIONED BY",
     [](Cursor& cursor, CreateTable& table) { cursor.list([&] { take_partition_field(cursor, table); }); }},
    {"CLUSTER BY", [](Cursor& cursor, CreateTable& table) { table.clustering = take_clustering(cursor); }},
    {"LOCATION",
     [](Cursor& cursor, CreateTable& table) {
       const Cursor start = cursor;
       table.location = cursor.string("the table's location");
       if (table.location->empty()) start.fail("A table's location cannot be empty");
     }},
    {"COMMENT", [](Cursor& cursor, CreateTable& table) { table.comment = cursor.string("the comment"); }},
};

// In Spark, the option `path` is the table's location.
void take_options(Cursor& cursor, CreateTable& table, std::set<std::string_view>& seen) {
  const Cursor start = cursor;
  take_properties(cursor, table.properties);
  auto path = table.properties.extract("path");
  if (path.empty()) return;
  if (!seen.insert("LOCATION").second) start.fail("LOCATION and the option 'path' cannot both be given");
  table.location = std::move(path.mapped());
}

void take_clauses(Cursor& cursor, CreateTable& table, Constraints& constraints) {
  std::set<std::string_view> seen;
  while (!cursor.at_end() && !cursor.at("AS")) {
    cursor.refuse(kRefusedClauses);
    const auto* clause = std::ranges::find_if(kClauses, [&](const TableClause& c) { return cursor.at(c.phrase); });
    if (clause != std::end(kClauses)) {
      if (!seen.insert(clause->phrase).second) cursor.fail(format_text("{} is given twice", clause->phrase));
      cursor.expect(clause->phrase);
      clause->take(cursor, table);
    } else if (cursor.accept("TBLPROPERTIES|WITH")) {
      take_properties(cursor, table.properties);
    } else if (cursor.accept("OPTIONS")) {
      take_options(cursor, table, seen);
    } else if (!accept_table_constraint(cursor, constraints)) {
      cursor.expect_end("USING, PARTITIONED BY, CLUSTER BY, LOCATION, COMMENT, TBLPROPERTIES, AS");
    }
  }
}

void take_columns(Cursor& cursor, CreateTable& table, Constraints& constraints) {
  std::set<std::string> seen;
  cursor.list([&] {
    if (accept_table_constraint(cursor, constraints)) return;
    const Cursor start = cursor;
    std::string name = cursor.name("a column's name");
    if (!seen.insert(to_lower(name)).second) start.fail(format_text("Column {} is declared twice", name));
    if (table.columns.empty() && (cursor.at(",|)") || !table.column_aliases.empty())) {
      table.column_aliases.push_back(std::move(name));
    } else {
      table.columns.push_back(take_column(cursor, {std::move(name)}, constraints));
    }
  });
}

Sql take_query(Cursor& cursor) {
  const Cursor start = cursor;
  if (cursor.at_end()) cursor.expected("a query");
  do {
    cursor.take();
  } while (!cursor.at_end() && !(cursor.at("WITH [NO] DATA") && cursor.peek(3).kind == TokenKind::kEnd));
  const Cursor query = cursor.since(start);
  Edits edits;
  if (cursor.at("WITH NO DATA")) {
    edits.insert(start.offset(), "FROM (");
    edits.insert(cursor.previous_end(), ") LIMIT 0");
  }
  cursor.accept("WITH [NO] DATA");
  return respell(query, std::move(edits));
}

// `stored` gets it as it was written, with a mark of its dialect.
Sql take_stored_query(Cursor& cursor, std::string& stored) {
  if (cursor.at_end()) cursor.expected("a query");
  const size_t begin = cursor.offset();
  Sql query = respell(cursor.take_rest());
  stored = cursor.text().substr(begin, cursor.previous_end() - begin);
  if (is_spark(query)) stored.insert(0, kSparkViewMark);
  return query;
}

bool accept_if_not_exists(Cursor& cursor, bool or_replace) {
  const Cursor start = cursor;
  if (!cursor.accept("IF NOT EXISTS")) return false;
  if (or_replace) start.fail("OR REPLACE and IF NOT EXISTS cannot be used together");
  return true;
}

}  // namespace

CreateTable take_create_table(Cursor& cursor) {
  CreateTable table;
  table.must_exist = cursor.take().is("REPLACE");
  table.or_replace = table.must_exist || cursor.accept("OR REPLACE");
  const bool is_external = cursor.accept("EXTERNAL");
  cursor.expect("TABLE");
  table.if_not_exists = accept_if_not_exists(cursor, table.or_replace);
  const bool is_located = at_location(cursor);
  table.table = take_table_name(cursor);

  cursor.refuse(kRefusedClauses);
  const Cursor columns = cursor;
  Constraints constraints;
  accept_template(cursor, table);
  if (!table.like && cursor.at("(")) take_columns(cursor, table, constraints);
  take_clauses(cursor, table, constraints);
  if (table.like) {
    const bool redefines = !table.partitioning.empty() || !table.clustering.empty() || !constraints.checks.empty() ||
                           !constraints.primary_key.empty();
    if (redefines || cursor.at("AS"))
      columns.fail("LIKE and CLONE take only USING, LOCATION, COMMENT and TBLPROPERTIES");
    return table;
  }
  table.primary_key = std::move(constraints.primary_key);
  table.checks = std::move(constraints.checks);

  if (is_external && !table.location && !is_located) cursor.expected("the LOCATION of the EXTERNAL table");
  if (cursor.accept("AS")) {
    if (!table.columns.empty()) columns.fail("The query gives the columns their types: list only names, or use INSERT");
    table.query = take_query(cursor);
  } else if (!table.column_aliases.empty()) {
    columns.fail("Each column needs a type, unless the table is created AS a query");
  } else if (table.columns.empty() && !table.location && !is_located) {
    cursor.expected("a list of columns, AS and a query, or the LOCATION of an existing table");
  }
  return table;
}

CreateView take_create_view(Cursor& cursor) {
  CreateView view;
  cursor.expect("CREATE");
  view.or_replace = cursor.accept("OR REPLACE");
  cursor.expect("VIEW");
  view.if_not_exists = accept_if_not_exists(cursor, view.or_replace);
  if (at_location(cursor)) cursor.fail("A view has a name, not a location");
  view.view = take_table_name(cursor);
  if (cursor.at("(")) view.aliases = take_column_names(cursor);
  if (cursor.accept("COMMENT")) view.comment = cursor.string("the comment");
  cursor.expect("AS");
  view.query = take_stored_query(cursor, view.original_query);
  return view;
}

CreateTable take_create_materialized_view(Cursor& cursor) {
  CreateTable table;
  cursor.expect("CREATE");
  table.or_replace = cursor.accept("OR REPLACE");
  cursor.expect("MATERIALIZED VIEW");
  table.if_not_exists = accept_if_not_exists(cursor, table.or_replace);
  table.table = take_table_name(cursor);
  const Cursor start = cursor;
  const std::vector<std::string> aliases = cursor.at("(") ? take_column_names(cursor) : std::vector<std::string>();
  Constraints constraints;
  take_clauses(cursor, table, constraints);
  if (!table.columns.empty()) start.fail("The query gives the columns their types: list only names");
  table.primary_key = std::move(constraints.primary_key);
  table.checks = std::move(constraints.checks);
  cursor.expect("AS");
  std::string& stored = table.view_query.emplace();
  const bool is_sparks = is_spark(take_stored_query(cursor, stored));
  if (aliases.empty()) return table;
  std::vector<std::string> quoted;
  for (const std::string& alias : aliases) quoted.push_back(quote(alias, '`'));
  stored.insert(is_sparks ? kSparkViewMark.size() : 0, "SELECT * FROM (");
  stored += format_text(") AS q({})", join(quoted, ", "));
  return table;
}

Call take_refresh(Cursor& cursor) {
  cursor.expect("REFRESH MATERIALIZED VIEW");
  const size_t begin = cursor.offset();
  take_table_name(cursor);
  const Sql name{.text = quote(cursor.text().substr(begin, cursor.previous_end() - begin), '\'')};
  const Sql is_full{.text = cursor.accept("FULL") ? "true" : "false"};
  return {.procedure = "refresh_view", .arguments = {{"table", name}, {"full", is_full}}};
}

}  // namespace lakelet::dialect
