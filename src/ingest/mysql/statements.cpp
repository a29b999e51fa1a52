#include "ingest/mysql/statements.h"

#include <algorithm>
#include <cctype>
#include <initializer_list>
#include <span>

#include "model/text.h"

namespace lakelet::ingest::mysql {
namespace {

using Kind = Statement::Kind;

constexpr size_t kNone = std::string_view::npos;

struct Token {
  std::string text{};
  char quote = 0;
  bool is_word = false;
  bool has_escapes = false;
};

bool is_word_byte(char byte) {
  const auto code = static_cast<unsigned char>(byte);
  return std::isalnum(code) != 0 || byte == '_' || byte == '$' || code >= 0x80;
}

Token take_quoted(std::string_view& text) {
  Token token{.quote = text.front()};
  size_t at = 1;
  for (; at < text.size(); ++at) {
    const bool is_escape = text[at] == '\\' && token.quote != '`';
    if (text[at] == token.quote && !text.substr(at + 1).starts_with(token.quote)) break;
    if (is_escape || text[at] == token.quote) ++at;
    if (at == text.size()) break;
    token.has_escapes |= is_escape;
    token.text += text[at];
  }
  text.remove_prefix(std::min(at + 1, text.size()));
  return token;
}

std::vector<Token> tokenize(std::string_view text) {
  std::vector<Token> tokens;
  const auto skip = [&](size_t count) { text.remove_prefix(std::min(count, text.size())); };
  while (!text.empty()) {
    const char first = text.front();
    if (text.starts_with("/*!")) {
      skip(text.find_first_not_of("0123456789", 3));  // the server ran what is inside
    } else if (text.starts_with("/*")) {
      skip(text.find("*/", 2));
    } else if (text.starts_with("*/")) {
      skip(2);
    } else if (first == '#' || (text.starts_with("--") && text.substr(0, 3).find_first_of(" \t\r\n") == 2)) {
      skip(text.find('\n'));
    } else if (first == '`' || first == '"' || first == '\'') {
      tokens.push_back(take_quoted(text));
    } else if (is_word_byte(first)) {
      const size_t size = std::find_if_not(text.begin(), text.end(), is_word_byte) - text.begin();
      tokens.push_back({.text = std::string(text.substr(0, size)), .is_word = true});
      skip(size);
    } else {
      if (std::isspace(static_cast<unsigned char>(first)) == 0) tokens.push_back({.text = std::string(1, first)});
      skip(1);
    }
  }
  return tokens;
}

using Words = std::initializer_list<std::string_view>;

class Cursor {
 public:
  explicit Cursor(std::span<const Token> tokens) : rest_(tokens) {}

  bool at_end() const { return rest_.empty(); }
  bool at_name() const { return !at_end() && (rest_[0].is_word || rest_[0].quote == '`' || rest_[0].quote == '"'); }
  Token next() {
    if (at_end()) return {};
    Token token = rest_.front();
    rest_ = rest_.subspan(1);
    return token;
  }
  // Takes the next token if it is one of these.
  bool take(Words words) {
    const auto is_next = [&](std::string_view word) { return equals_ignoring_case(rest_[0].text, word); };
    if (at_end() || rest_[0].quote != 0 || std::none_of(words.begin(), words.end(), is_next)) return false;
    next();
    return true;
  }
  // Goes past the next of these, or else to the end.
  bool find(Words words) {
    while (!at_end()) {
      if (take(words)) return true;
      next();
    }
    return false;
  }
  // Up to the next comma outside brackets.
  Cursor take_clause() {
    const std::span<const Token> start = rest_;
    size_t size = 0;
    for (int depth = 0; !at_end() && (depth > 0 || !take({","})); size = start.size() - rest_.size()) {
      if (take({"("})) {
        ++depth;
      } else if (take({")"})) {
        --depth;
      } else {
        next();
      }
    }
    return Cursor(start.first(size));
  }
  TableName take_table(std::string_view database) {
    TableName table{.schema = std::string(database), .name = next().text};
    if (take({"."})) table = {.schema = table.name, .name = next().text};
    return table;
  }

 private:
  std::span<const Token> rest_;
};

bool has(Cursor cursor, Words words) { return cursor.find(words); }

// A plain number or string.
std::optional<std::string> take_literal(Cursor& clause) {
  if (clause.take({"true"})) return "1";
  if (clause.take({"false"})) return "0";
  const std::string sign = clause.take({"-"}) ? "-" : "";
  const Token token = clause.next();
  if (token.quote == '\'' && !token.has_escapes) return token.text;
  if (!token.is_word || token.text.find_first_not_of("0123456789") != kNone) return std::nullopt;
  return sign + token.text + (clause.take({"."}) ? "." + clause.next().text : "");
}

// False if what existing rows get is not plain to see.
bool add_column(Cursor clause, Statement& statement) {
  if (!clause.at_name()) return false;
  Statement::AddedColumn column{.name = clause.next().text};
  if (has(clause, {"first", "after", "as", "auto_increment", "serial", "primary", "key", "partition"})) return false;
  const bool is_required = has(clause, {"not"});
  if (clause.find({"default"}) && !clause.take({"null"})) {
    column.value = take_literal(clause);
    if (!column.value) return false;
  }
  statement.added.push_back(column);
  return column.value || !is_required;
}

// False if the clause may change existing rows in a way that `statement` cannot say.
bool read_alteration(Cursor clause, Statement& statement) {
  const auto takes_index = [&] {
    return clause.take({"index", "key", "unique", "fulltext", "spatial", "constraint", "foreign", "check"});
  };
  if (clause.take({"add"})) {
    if (takes_index() || clause.take({"partition"})) return true;
    if (clause.take({"primary"})) return false;
    clause.take({"column"});
    return add_column(clause, statement);
  }
  if (clause.take({"drop", "rename"})) return takes_index();
  return clause.take({"alter", "algorithm", "lock", "comment", "auto_increment", "force", "enable", "disable", "engine",
                      "row_format", "default", "analyze", "optimize", "rebuild", "reorganize", "coalesce"});
}

void classify_alter(Cursor cursor, std::string_view database, Statement& statement) {
  statement.tables.push_back(cursor.take_table(database));
  bool is_plain = true;
  while (!cursor.at_end()) {
    Cursor clause = cursor.take_clause();
    is_plain &= read_alteration(clause, statement);
    if (clause.take({"rename"}) && !clause.take({"column", "index", "key"})) {
      clause.take({"to", "as"});
      statement.tables.push_back(clause.take_table(database));
    } else if (clause.take({"exchange"}) && clause.find({"table"})) {
      statement.tables.push_back(clause.take_table(database));
    }
  }
  if (!is_plain || !statement.added.empty()) statement.kind = is_plain ? Kind::kAddColumns : Kind::kRedefine;
}

void add_every_name(Cursor cursor, std::string_view database, Statement& statement) {
  while (!cursor.at_end()) {
    if (cursor.at_name()) {
      statement.tables.push_back(cursor.take_table(database));
    } else {
      cursor.next();
    }
  }
}

void classify_definition(Cursor cursor, std::string_view database, Statement& statement) {
  if (cursor.take({"truncate"})) {
    cursor.take({"table"});
    statement = {.kind = Kind::kTruncate, .tables = {cursor.take_table(database)}};
  } else if (cursor.take({"alter"})) {
    if (cursor.take({"table"})) classify_alter(cursor, database, statement);
  } else if (cursor.take({"create"})) {
    if (!cursor.take({"table"})) return;
    statement.kind = cursor.take({"if"}) && cursor.find({"exists"}) ? Kind::kCreateIfAbsent : Kind::kRedefine;
    statement.tables.push_back(cursor.take_table(database));
    while (cursor.find({"start"})) statement.opens_transaction |= cursor.take({"transaction"}) && cursor.at_end();
  } else if (cursor.take({"drop", "rename"})) {
    const bool is_database = cursor.take({"database", "schema"});
    if (!is_database && !cursor.take({"table", "tables"})) return;
    if (cursor.take({"if"})) cursor.take({"exists"});
    statement.kind = Kind::kRedefine;
    if (is_database) statement.tables.push_back({.schema = cursor.next().text});
    add_every_name(cursor, database, statement);
  }
}

}  // namespace

Statement classify(std::string_view text, std::string_view database) {
  if (text == "BEGIN") return {.kind = Kind::kBegin};
  const std::vector<Token> tokens = tokenize(text);
  Cursor cursor(tokens);
  Statement statement;
  if (cursor.take({"commit"})) {
    statement.kind = Kind::kEnd;
  } else if (cursor.take({"rollback"})) {
    statement = {.kind = Kind::kRollback, .opens_transaction = cursor.take({"to"})};
  } else if (cursor.take({"xa"})) {
    if (cursor.take({"start", "begin"})) statement.kind = Kind::kBeginXa;
  } else if (cursor.take({"insert", "replace"})) {
    while (cursor.take({"low_priority", "delayed", "high_priority", "ignore", "into"})) {
    }
    statement = {.kind = Kind::kWrite, .tables = {cursor.take_table(database)}};
  } else if (cursor.take({"update", "delete", "load", "with"})) {
    statement.kind = Kind::kWrite;
    add_every_name(cursor, database, statement);
  } else {
    classify_definition(cursor, database, statement);
  }
  return statement;
}

}  // namespace lakelet::ingest::mysql
