#include "engine/dialect/spark/clauses.h"

#include <string>
#include <vector>

#include "engine/dialect/names.h"
#include "engine/dialect/operands.h"
#include "model/format_text.h"
#include "model/text.h"

namespace lakelet::dialect {
namespace {

bool at_next_clause(const Cursor& cursor) {
  if (cursor.previous().is(".")) return false;
  return cursor.at_end() || cursor.at("ORDER|SORT|CLUSTER|DISTRIBUTE BY") ||
         cursor.at(")|HAVING|QUALIFY|WINDOW|LIMIT|OFFSET|UNION|INTERSECT|EXCEPT|MINUS");
}

bool at_alias(const Cursor& cursor) {
  return cursor.peek().is_name() && !is_reserved(cursor.peek()) && !at_next_clause(cursor);
}

std::string take_column_aliases(Cursor& cursor) {
  std::vector<std::string> names;
  do {
    names.push_back(cursor.name("a name for the generator's column"));
  } while (cursor.accept(","));
  return " AS " + quote(join(names, {&kPathSeparator, 1}), '"');
}

bool replace_word(Cursor& cursor, std::string text, Edits& edits) {
  const Cursor start = cursor;
  cursor.take();
  edits.replace(start, cursor, std::move(text));
  return true;
}

// Otherwise VALUES is a column's name.
bool at_row(const Cursor& cursor) {
  const TokenKind kind = cursor.peek().kind;
  return kind == TokenKind::kNumber || kind == TokenKind::kString || cursor.at("(|NULL|TRUE|FALSE") ||
         (cursor.at("<name> (") && (!is_reserved(cursor.peek()) || cursor.at("ARRAY|CAST"))) ||
         cursor.at("DATE|TIMESTAMP <string>");
}

}  // namespace

bool respell_lateral_view(Cursor& cursor, Edits& edits) {
  const Cursor start = cursor;
  cursor.expect("LATERAL VIEW");
  const bool is_outer = cursor.accept("OUTER");
  if (!cursor.at("<name> (")) {
    if (is_outer) cursor.expected("a generator, such as explode(...)");
    return true;
  }
  std::string generator = to_lower(cursor.name("a generator"));
  if (is_outer && !generator.ends_with("_outer")) generator += "_outer";
  edits.replace(start, cursor, "CROSS JOIN LATERAL (SELECT " + quote(generator, '"'));

  Cursor ahead = cursor;
  ahead.skip();
  const Cursor aliases = ahead;
  const std::string table = at_alias(ahead) ? " AS " + quote(ahead.name("an alias"), '"') : "";
  const std::string columns = ahead.accept("AS") || at_alias(ahead) ? take_column_aliases(ahead) : "";
  if (table.empty() && columns.empty()) ahead.expected("a name for the lateral view");
  edits.replace(aliases, ahead, format_text("{}){}", columns, table));
  return true;
}

bool respell_column_aliases(Cursor& cursor, Edits& edits) {
  // A table or a common table expression can have a generator's name.
  if (!cursor.previous().is_any("SELECT|DISTINCT|,")) return false;
  Cursor ahead = cursor;
  ahead.take();
  ahead.skip();
  const Cursor start = ahead;
  if (!ahead.accept("AS (") || at_query(ahead)) return false;
  std::string aliases = take_column_aliases(ahead);
  ahead.expect(")");
  edits.replace(start, ahead, std::move(aliases));
  return false;
}

bool respell_star_except(Cursor& cursor, Edits& edits) {
  return cursor.previous().is("*") && replace_word(cursor, "EXCLUDE", edits);
}

bool respell_minus(Cursor& cursor, Edits& edits) { return replace_word(cursor, "EXCEPT", edits); }

// In Spark the last join needs no condition.
bool respell_join(Cursor& cursor, Edits& edits) {
  for (size_t back = 1; back <= 3; ++back) {
    if (cursor.previous(back).is_any("CROSS|NATURAL|POSITIONAL")) return false;
  }
  Cursor end = cursor;
  end.take();
  while (!at_next_clause(end) && !end.at("WHERE|GROUP|,|ON|USING|JOIN|VIEW|VALUES")) end.skip();
  if (!end.at(",|ON|USING|JOIN|VIEW|VALUES")) edits.insert(end.previous_end(), " ON true");
  return false;
}

// In Spark a row of one value needs no parentheses, nor does the list in a FROM clause, and an alias can follow it.
bool respell_values(Cursor& cursor, Edits& edits) {
  Cursor ahead = cursor;
  ahead.take();
  if (!at_row(ahead)) return false;
  do {
    if (ahead.at("(")) {
      ahead.skip();
      continue;
    }
    edits.insert(ahead.offset(), "(");
    skip_right_operand(ahead, Binding::kPredicate);
    edits.insert(ahead.previous_end(), ")");
  } while (ahead.accept(",") && !ahead.at_end());
  const bool is_table = cursor.previous().is_any("FROM|JOIN|USING|,");
  if (!is_table && !ahead.at("AS") && !at_alias(ahead)) return false;
  edits.insert(ahead.previous_end(), ")");
  return replace_word(cursor, is_table ? "(VALUES" : "FROM (VALUES", edits);
}

bool respell_group_by(Cursor& cursor, Edits& edits) {
  cursor.expect("GROUP BY");
  Cursor end = cursor;
  while (!at_next_clause(end) && !end.at("WITH ROLLUP|CUBE") && !end.at("GROUPING SETS") && !end.at("GROUP BY"))
    end.skip();
  const Cursor keywords = end;
  if (end.accept("WITH ROLLUP|CUBE")) {
    edits.insert(cursor.offset(), format_text(" {} (", end.previous().text));
    edits.replace(keywords, end, ")");
  } else if (end.at("GROUPING SETS") && !end.previous().is_any("BY|,")) {
    edits.replace(cursor, end, "");
    cursor = end;
  }
  return true;
}

// All rows are in one partition here, so only the order is left of these.
bool respell_distribution(Cursor& cursor, Edits& edits) {
  if (cursor.previous().is("(")) return replace_word(cursor, "PARTITION", edits);
  if (cursor.at("CLUSTER")) return replace_word(cursor, "ORDER", edits);
  const Cursor start = cursor;
  cursor.take();
  while (!at_next_clause(cursor)) cursor.skip();
  edits.replace(start, cursor, "");
  return true;
}

}  // namespace lakelet::dialect
