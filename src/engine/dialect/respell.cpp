#include "engine/dialect/respell.h"

#include <optional>
#include <utility>
#include <vector>

#include "engine/dialect/dialects.h"
#include "engine/dialect/insert.h"
#include "engine/dialect/names.h"
#include "engine/dialect/spark/forms.h"
#include "engine/dialect/table_reference.h"
#include "model/format_text.h"
#include "model/text.h"

namespace lakelet::dialect {
namespace {

enum class Verb : uint8_t { kOther, kUpdate, kDelete, kMerge };

// The words that start a statement. The first that matches applies.
struct Opening {
  std::string_view phrase;
  std::string_view respelling{};  // empty to keep the user's words
  std::optional<TableRole> table = TableRole::kNamed;
  Verb verb = Verb::kOther;
  bool Passthrough::* flag = nullptr;
};

constexpr Opening kOpenings[] = {
    {.phrase = "INSERT [WITH] [SCHEMA] [EVOLUTION] OVERWRITE [INTO] [TABLE]",
     .respelling = "INSERT INTO",
     .flag = &Passthrough::overwrite},
    {"INSERT [WITH] [SCHEMA] [EVOLUTION] OR REPLACE INTO [TABLE]", "INSERT OR REPLACE INTO"},
    {"INSERT [WITH] [SCHEMA] [EVOLUTION] OR IGNORE INTO [TABLE]", "INSERT OR IGNORE INTO"},
    {"INSERT [WITH] [SCHEMA] [EVOLUTION] INTO [TABLE]", "INSERT INTO"},
    {.phrase = "MERGE [WITH] [SCHEMA] [EVOLUTION] INTO", .respelling = "MERGE INTO", .verb = Verb::kMerge},
    {.phrase = "UPDATE", .verb = Verb::kUpdate},
    {.phrase = "DELETE FROM", .verb = Verb::kDelete},
    {.phrase = "TRUNCATE [TABLE]", .flag = &Passthrough::truncate},
    {"COPY"},
    {"DROP MATERIALIZED VIEW IF EXISTS", "DROP TABLE IF EXISTS"},
    {"DROP MATERIALIZED VIEW", "DROP TABLE"},
    {"DROP|ALTER TABLE|VIEW IF EXISTS"},
    {"DROP|ALTER TABLE|VIEW"},
    {"CREATE NAMESPACE|DATABASE", "CREATE SCHEMA", std::nullopt},
    {"DROP NAMESPACE|DATABASE", "DROP SCHEMA", std::nullopt},
    {"SHOW COLUMNS IN|FROM", "DESCRIBE", TableRole::kDescribed},
};

// What a comma separates.
enum class Clause : uint8_t { kOther, kSelect, kTables, kAssignments };

// The state of the statement, or of one pair of brackets in it.
struct Level {
  Clause clause = Clause::kOther;
  bool from_is_argument = false;  // as in extract(day FROM ts)
};

// Moves to the statement's verb, past EXPLAIN, PREPARE and WITH.
Cursor find_verb(Cursor cursor) {
  accept_explain(cursor);
  if (cursor.accept("PREPARE <name>")) {
    if (cursor.peek().is("(")) cursor.skip();
    cursor.accept("AS");
  }
  if (!cursor.accept("WITH")) return cursor;
  while (!cursor.at_end()) {
    const bool is_body = cursor.peek().is("(") && cursor.previous().is_any("AS|MATERIALIZED");
    cursor.skip();
    if (is_body && !cursor.peek().is(",")) break;
  }
  return cursor;
}

// One pass over the tokens that follows just enough of the grammar to know where a table or an assignment stands.
class Respeller {
 public:
  Respeller(const Cursor& tokens, Edits edits) : tokens_(tokens), cursor_(tokens), edits_(std::move(edits)) {}

  Sql fragment() && {
    while (!cursor_.at_end()) step();
    respell_spark_forms(tokens_, edits_);
    Sql sql = std::move(edits_).apply(tokens_);
    if (tokens_.peek().is_spark) sql.text += kSparkMark;
    return sql;
  }

  Passthrough statement() && {
    const size_t verb = find_verb(cursor_).offset();
    while (cursor_.offset() < verb) step();
    Passthrough statement;
    opening(statement);
    statement.sql = std::move(*this).fragment();
    return statement;
  }

 private:
  void opening(Passthrough& statement) {
    const Cursor start = cursor_;
    if (start.at("INSERT|MERGE WITH|SCHEMA|EVOLUTION")) {
      Cursor words = start;
      words.take();
      words.expect("WITH SCHEMA EVOLUTION");
      statement.merge_schema = true;
    }
    for (const Opening& opening : kOpenings) {
      if (!cursor_.accept(opening.phrase)) continue;
      if (!opening.respelling.empty() && !is_spelled(cursor_.since(start), opening.respelling)) {
        edits_.replace(start, cursor_, std::string(opening.respelling));
      }
      if (opening.flag != nullptr) statement.*opening.flag = true;
      verb_ = opening.verb;
      table_ = opening.table;
      if (start.at("INSERT")) lift_insert_clauses(cursor_, statement, edits_);
      if (start.at("DROP TABLE|MATERIALIZED")) lift_purge(cursor_, statement, edits_);
      break;
    }
    // The flags would be lost by the time of EXECUTE.
    if (tokens_.at("PREPARE") &&
        (statement.overwrite || statement.merge_schema || statement.replace_where || !statement.partition.empty())) {
      start.fail(
          "PREPARE does not support OVERWRITE, PARTITION, REPLACE WHERE or WITH SCHEMA EVOLUTION: run the statement "
          "directly",
          ErrorKind::kUnsupported);
    }
  }

  static bool is_spelled(Cursor words, std::string_view phrase) { return words.accept(phrase) && words.at_end(); }

  void step() {
    const std::optional<TableRole> role = std::exchange(table_, std::nullopt);
    const Token& token = cursor_.peek();
    if (token.kind == TokenKind::kSymbol) {
      symbol(role == TableRole::kRead);
    } else if (role && at_table()) {
      table(*role);
    } else if (token.kind == TokenKind::kWord && !at_label()) {
      keyword();
    } else {
      cursor_.take();
    }
  }

  bool at_table() const {
    return cursor_.at("<string>") || (cursor_.at("<name>") && !is_reserved(cursor_.peek()) && !cursor_.at("VALUES ("));
  }

  // After a dot, and after AS in a select list, even a reserved word is a name.
  bool at_label() const {
    return cursor_.previous().is(".") || (cursor_.previous().is("AS") && levels_.back().clause == Clause::kSelect);
  }

  void table(TableRole role) {
    if (role == TableRole::kRead && cursor_.accept("<name> :")) {  // an alias in front
      table_ = role;
    } else {
      respell_table(cursor_, role, edits_);
    }
  }

  void symbol(bool in_place_of_table) {
    const Token& token = cursor_.take();
    if (token.is(",")) {
      if (levels_.back().clause == Clause::kTables) table_ = TableRole::kRead;
      if (levels_.back().clause == Clause::kAssignments) assignment();
    } else if (token.opens_group()) {
      levels_.push_back({.from_is_argument = cursor_.previous(2).is_any("EXTRACT|SUBSTRING|TRIM|OVERLAY")});
      if (in_place_of_table) table_ = TableRole::kRead;
    } else if (token.closes_group() && levels_.size() > 1) {
      levels_.pop_back();
    }
  }

  void keyword() {
    const Token& before = cursor_.previous();
    const bool starts_query = before.kind == TokenKind::kEnd || before.is("(") || before.is("AS");
    if (starts_query && cursor_.peek().is_any("DESCRIBE|DESC|SUMMARIZE|SHOW")) {
      describe();
      return;
    }
    const Token& word = cursor_.take();
    Level& level = levels_.back();
    if (word.is("SELECT")) {
      level.clause = Clause::kSelect;
    } else if (word.is("FROM")) {
      const bool is_operator = before.is("DISTINCT") && cursor_.previous(3).is_any("IS|NOT");
      if (!is_operator && !level.from_is_argument) start_tables();
    } else if (word.is("JOIN") || (starts_query && word.is_any("PIVOT|UNPIVOT"))) {
      table_ = TableRole::kRead;
    } else if (word.is("TABLE")) {
      table_ = TableRole::kNamed;
    } else if (word.is_any("WHERE|GROUP|HAVING|ORDER|LIMIT|QUALIFY|WINDOW|UNION|EXCEPT|INTERSECT|RETURNING")) {
      level.clause = Clause::kOther;
    } else if (levels_.size() == 1) {
      keyword_of_change(word, before);
    }
  }

  void keyword_of_change(const Token& word, const Token& before) {
    Level& level = levels_.back();
    if (word.is("USING") && (verb_ == Verb::kDelete || verb_ == Verb::kMerge)) {
      start_tables();
    } else if (word.is("SET") && (verb_ == Verb::kUpdate || before.is("UPDATE"))) {
      if (verb_ == Verb::kUpdate) verb_ = Verb::kOther;  // any later SET is a column's name
      level.clause = Clause::kAssignments;
      assignment();
    } else if (word.is("INSERT") && verb_ == Verb::kMerge && before.is("THEN")) {
      target_list();
    }
  }

  void start_tables() {
    levels_.back().clause = Clause::kTables;
    table_ = TableRole::kRead;
  }

  void describe() {
    const Cursor start = cursor_;
    if (accept_describe_history(cursor_)) {
      const Cursor name = cursor_;
      take_table_name_or_path(cursor_);
      const std::string_view text = cursor_.text().substr(name.offset(), cursor_.previous_end() - name.offset());
      edits_.replace(start, cursor_, format_text("FROM lake_history({})", quote(text, '\'')));
      return;
    }
    const std::string_view verb = cursor_.take().text;
    if (cursor_.accept("TABLE")) edits_.replace(start, cursor_, std::string(verb));
    table_ = TableRole::kDescribed;
  }

  void assignment() {
    if (cursor_.peek().is("(")) {
      target_list();
    } else {
      target(cursor_);
    }
  }

  void target_list() {
    Cursor ahead = cursor_;
    if (!ahead.accept("(")) return;
    do {
      target(ahead);
    } while (ahead.accept(","));
  }

  void target(Cursor& cursor) {
    const Cursor start = cursor;
    if (!cursor.at("<name>")) return;
    const std::vector<std::string> path = cursor.dotted_name("a column");
    if (path.size() > 1) edits_.replace(start, cursor, quote(join(path, {&kPathSeparator, 1}), '"'));
  }

  Cursor tokens_;
  Cursor cursor_;
  Edits edits_;
  std::vector<Level> levels_{Level{}};
  Verb verb_ = Verb::kOther;
  std::optional<TableRole> table_;  // set while the next token is where a table stands
};

}  // namespace

Statement::Explain accept_explain(Cursor& cursor) {
  if (!cursor.accept("EXPLAIN")) return Statement::Explain::kNo;
  const bool analyzes = cursor.accept("ANALYZE|ANALYSE") || cursor.at("( ANALYZE|ANALYSE");
  cursor.accept("VERBOSE");
  if (cursor.at("( ANALYZE|ANALYSE|FORMAT|VERBOSE")) cursor.skip();
  return analyzes ? Statement::Explain::kAnalyze : Statement::Explain::kPlan;
}

Sql respell(const Cursor& tokens, Edits edits) { return Respeller(tokens, std::move(edits)).fragment(); }

Sql respell_stored(const Cursor& tokens) {
  if (!tokens.peek().is_spark) return respell(tokens);
  Cursor end = tokens;
  while (!end.at_end()) {
    refuse_variable(end);
    end.take();
  }
  return {
      .text =
          std::string(tokens.text().substr(tokens.offset(), end.previous_end() - tokens.offset())).append(kSparkMark)};
}

Passthrough respell_statement(const Cursor& tokens) { return Respeller(tokens, {}).statement(); }

Sql respell(std::string_view text) { return respell(text, SqlDialect::kDuckDb); }

Sql respell(std::string_view text, SqlDialect dialect) {
  const std::vector<Token> tokens = tokenize(text, dialect);
  return respell(Cursor(text, tokens));
}

}  // namespace lakelet::dialect
