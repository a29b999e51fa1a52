#include "engine/dialect/cursor.h"

#include <algorithm>
#include <charconv>

#include "engine/dialect/operands.h"
#include "engine/dialect/statement.h"
#include "model/code_points.h"
#include "model/format_text.h"

namespace lakelet::dialect {
namespace {

size_t start_of_character(std::string_view text, size_t position) {
  while (position > 0 && position < text.size() && continues_character(text[position])) --position;
  return position;
}

bool matches(const Token& token, std::string_view term) {
  if (term == "<name>") return token.is_name();
  if (term == "<string>") return token.kind == TokenKind::kString;
  return token.is(term) || token.is_any(term);
}

std::string describe(const Token& token) {
  constexpr size_t kLongest = 40;
  if (token.kind == TokenKind::kEnd) return "nothing more";
  const size_t cut = std::min({kLongest, token.text.find_first_of("\r\n"), token.text.size()});
  const std::string_view shown = token.text.substr(0, start_of_character(token.text, cut));
  if (token.kind == TokenKind::kSymbol) return quote(shown, '"');
  return format_text("{}{}", shown, shown.size() < token.text.size() ? "..." : "");
}

// Whether the last token is the colon of :name, rather than that of a slice, a struct, a lambda or an alias in front.
bool starts_parameter(std::string_view text, std::span<const Token> tokens, const Token& name) {
  if (tokens.size() < 2 || !tokens.back().is(":") || tokens.back().text.data() + 1 != name.text.data()) return false;
  const size_t before = std::min<size_t>(tokens.size() - 1, 2);
  Cursor colon(text, tokens.last(before + 1));
  for (size_t i = 0; i < before; ++i) colon.take();
  if (follows_operand(colon)) return false;
  if (colon.previous().kind == TokenKind::kWord) return colon.previous_end() < colon.offset();
  const bool is_slice = colon.previous().is_any("[|:") || (colon.previous().is("-") && colon.previous(2).is(":"));
  return name.is_spark || !is_slice;
}

}  // namespace

std::string point_at(std::string_view message, std::string_view statement, size_t offset) {
  constexpr size_t kContext = 100;  // a generated statement can be one line of megabytes
  offset = start_of_character(statement, std::min(offset, statement.size()));
  const size_t line_begin = statement.substr(0, offset).find_last_of("\r\n") + 1;
  const size_t line_end = std::min(statement.find_first_of("\r\n", offset), statement.size());
  const size_t begin = start_of_character(statement, offset - std::min(offset - line_begin, kContext));
  const size_t end = start_of_character(statement, std::min(line_end, offset + kContext));

  const std::string_view cut = begin > line_begin ? "..." : "";
  std::string indent(cut.size(), ' ');
  for (const char c : statement.substr(begin, offset - begin)) {
    if (!continues_character(c)) indent += c == '\t' ? '\t' : ' ';
  }
  return format_text("{}\n{}{}{}\n{}^", message, cut, statement.substr(begin, end - begin), end < line_end ? "..." : "",
                     indent);
}

void refuse_variable(const Cursor& cursor) {
  const std::string_view text = cursor.peek().text;
  const size_t start = cursor.peek().is_spark ? text.find("${") : std::string_view::npos;
  if (start == std::string_view::npos || variable_length(text.substr(start)) == 0) return;
  cursor.fail("${...} is not supported here, since a parameter is always a value: write this out",
              ErrorKind::kUnsupported);
}

std::vector<Token> tokenize(std::string_view text, SqlDialect dialect) {
  std::vector<Token> tokens;
  Lexer lexer(text, dialect);
  for (Token token = lexer.next(); token.kind != TokenKind::kEnd; token = lexer.next()) {
    if (token.kind == TokenKind::kUnterminated) {
      const char first = token.text.front();
      const bool is_name = first == '`' || (first == '"' && !token.is_spark);
      const char* what = first == '/' ? "comment" : is_name ? "quoted name" : "string";
      Cursor(text, {&token, 1}).fail(format_text("Syntax error: this {} is not closed", what));
    }
    if (token.kind == TokenKind::kWord && starts_parameter(text, tokens, token)) {
      tokens.back() = {TokenKind::kParameter, {token.text.data() - 1, token.text.size() + 1}, token.is_spark};
    } else {
      tokens.push_back(token);
    }
  }
  return tokens;
}

Cursor Cursor::take_rest() {
  const Cursor start = *this;
  position_ = tokens_.size();
  return since(start);
}

bool Cursor::accept(std::string_view phrase) {
  size_t taken = 0;
  while (!phrase.empty()) {
    const std::string_view term = phrase.substr(0, phrase.find(' '));
    phrase.remove_prefix(std::min(term.size() + 1, phrase.size()));
    const bool is_optional = term.size() > 2 && term.front() == '[' && term.back() == ']';
    if (matches(peek(taken), is_optional ? term.substr(1, term.size() - 2) : term)) {
      ++taken;
    } else if (!is_optional) {
      return false;
    }
  }
  position_ += taken;
  return true;
}

void Cursor::expect(std::string_view phrase) {
  if (!accept(phrase)) expected(phrase.size() == 1 ? quote(phrase, '"') : std::string(phrase));
}

void Cursor::expect_end(std::string_view alternatives) const {
  if (!at_end())
    expected(format_text("{}{}the end of the statement", alternatives, alternatives.empty() ? "" : " or "));
}

std::string Cursor::name(std::string_view what) {
  refuse_variable(*this);
  if (!peek().is_name()) expected(what);
  std::string name = unquote(peek());
  if (name.empty()) fail("A quoted name cannot be empty");
  take();
  return name;
}

std::vector<std::string> Cursor::dotted_name(std::string_view what) {
  std::vector<std::string> parts{name(what)};
  while (accept(".")) parts.push_back(name("a name after the dot"));
  return parts;
}

std::string Cursor::string(std::string_view what) {
  refuse_variable(*this);
  const Token& token = peek();
  if (token.kind != TokenKind::kString && !token.text.starts_with('"')) expected(format_text("{} in quotes", what));
  return unquote(take());
}

int64_t Cursor::integer(std::string_view what) {
  std::string digits = accept("+|-") && previous().is("-") ? "-" : "";
  if (peek().kind != TokenKind::kNumber) expected(what);
  digits += peek().text;
  std::erase(digits, '_');
  int64_t value = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
  if (error != std::errc() || end != digits.data() + digits.size()) expected(what);
  take();
  return value;
}

void Cursor::skip() {
  // DuckDB's parser stops here too. Each level may look ahead over all that it holds.
  constexpr size_t kDeepestNesting = 10'000;
  const Cursor start = *this;
  if (!take().opens_group()) return;
  for (size_t depth = 1; depth > 0;) {
    if (at_end()) start.fail(format_text("Syntax error: this {} is not closed", describe(start.peek())));
    const Token& token = take();
    if (token.opens_group() && ++depth > kDeepestNesting)
      start.fail(format_text("The brackets here are nested more than {} deep", kDeepestNesting));
    if (token.closes_group()) --depth;
  }
}

Cursor Cursor::parenthesized(std::string_view what) {
  if (!peek().is("(") || peek(1).is(")")) expected(format_text("{} in parentheses", what));
  const size_t first = position_ + 1;
  skip();
  return {text_, tokens_.subspan(first, position_ - 1 - first)};
}

void Cursor::refuse(std::span<const Refusal> refusals) const {
  for (const Refusal& refusal : refusals) {
    if (at(refusal.phrase)) fail(refusal.message, ErrorKind::kUnsupported);
  }
}

void Cursor::expected(std::string_view what) const {
  fail(format_text("Syntax error: expected {}, but found {}", what, describe(peek())));
}

void Cursor::fail(std::string_view message, ErrorKind kind) const {
  throw Error(kind, point_at(message, text_, offset()));
}

}  // namespace lakelet::dialect
