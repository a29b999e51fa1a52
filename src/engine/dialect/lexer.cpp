#include "engine/dialect/lexer.h"

#include <algorithm>
#include <charconv>
#include <optional>
#include "model/code_points.h"

namespace lakelet::dialect {
namespace {

constexpr size_t kNone = std::string_view::npos;

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_ascii(char c) { return static_cast<unsigned char>(c) < 0x80; }
bool is_space(char c) { return c == ' ' || c == '\n' || c == '\t' || c == '\r' || c == '\f'; }
bool starts_word(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || !is_ascii(c); }
bool is_one_of(char c, std::string_view characters) { return characters.find(c) != kNone; }

// DuckDB reads these as spaces, a byte order mark among them.
size_t unicode_space_length(std::string_view text) {
  if (text.starts_with("\u00A0")) return 2;
  const std::string_view three = text.substr(0, 3);
  const bool is_space = (three >= "\u2000" && three <= "\u200B") || three == "\u202F" || three == "\u205F" ||
                        three == "\u2060" || three == "\u3000" || three == "\uFEFF";
  return is_space ? 3 : 0;
}

size_t end_of_line(std::string_view text, size_t position) {
  return std::min(text.find_first_of("\r\n", position), text.size());
}

size_t end_of_block_comment(std::string_view text, size_t position) {
  for (size_t depth = 0; position + 1 < text.size();) {
    const std::string_view pair = text.substr(position, 2);
    if (pair == "/*") {
      ++depth;
    } else if (pair != "*/") {
      ++position;
      continue;
    } else if (--depth == 0) {
      return position + 2;
    }
    position += 2;
  }
  return kNone;
}

// Two strings with a line break between them are one. Gives the position of the second's opening quote.
size_t string_continuation(std::string_view text, size_t position) {
  bool has_line_break = false;
  while (position < text.size()) {
    const char c = text[position];
    if (is_space(c)) {
      has_line_break = has_line_break || c == '\n' || c == '\r';
      ++position;
    } else if (text.substr(position, 2) == "--") {
      position = end_of_line(text, position);
    } else {
      return c == '\'' && has_line_break ? position : kNone;
    }
  }
  return kNone;
}

// Takes from `fewest` to `most` digits off the front of `text`, or nothing.
std::optional<uint32_t> take_digits(std::string_view& text, size_t fewest, size_t most, int base) {
  uint32_t value = 0;
  const char* first = text.data();
  const char* end = std::from_chars(first, first + std::min(most, text.size()), value, base).ptr;
  const auto count = static_cast<size_t>(end - first);
  if (count < fewest) return std::nullopt;
  text.remove_prefix(count);
  return value;
}

// `rest` follows the letter of a \u or \U escape.
bool append_unicode_escape(std::string& out, char letter, std::string_view& rest) {
  if (letter != 'u' && letter != 'U') return false;
  const size_t digits = letter == 'u' ? 4 : 8;
  std::optional<uint32_t> code = take_digits(rest, digits, digits, 16);
  if (!code) return false;
  if (*code >= 0xD800 && *code < 0xDC00 && rest.starts_with("\\u")) {
    rest.remove_prefix(2);
    code = 0x10000 + ((*code - 0xD800) << 10) + (take_digits(rest, 4, 4, 16).value_or(0) & 0x3FF);
  }
  append_utf8(out, *code);
  return true;
}

char control_character(char letter, std::string_view letters, std::string_view characters) {
  const size_t index = letters.find(letter);
  return index == kNone ? letter : characters[index];
}

// In both of these, `rest` follows the backslash.
void append_duckdb_escape(std::string& out, std::string_view& rest) {
  std::optional<uint32_t> byte = take_digits(rest, 1, 3, 8);
  if (!byte) {
    const char letter = rest.front();
    rest.remove_prefix(1);
    if (append_unicode_escape(out, letter, rest)) return;
    if (letter == 'x') byte = take_digits(rest, 1, 2, 16);
    if (!byte) byte = static_cast<unsigned char>(control_character(letter, "bfnrt", "\b\f\n\r\t"));
  }
  out += static_cast<char>(*byte);
}

void append_spark_escape(std::string& out, std::string_view& rest) {
  const char letter = rest.front();
  if (const auto code = letter == '0' || letter == '1' ? take_digits(rest, 3, 3, 8) : std::nullopt) {
    append_utf8(out, *code);
    return;
  }
  rest.remove_prefix(1);
  if (append_unicode_escape(out, letter, rest)) return;
  if (letter == '%' || letter == '_') out += '\\';  // kept for LIKE
  out += letter == '0' ? '\0' : control_character(letter, "bnrtZ", "\b\n\r\t\x1A");
}

// `rest` starts at the opening quote of a terminated token.
std::string unescape(std::string_view rest, void (*append_escape)(std::string&, std::string_view&)) {
  const char mark = rest.front();
  rest.remove_prefix(1);
  std::string out;
  while (rest.size() > 1) {
    const char c = rest.front();
    rest.remove_prefix(1);
    if (c == '\\' && append_escape != nullptr) {
      append_escape(out, rest);
    } else if (c != mark) {
      out += c;
    } else if (rest.front() == mark) {
      out += c;
      rest.remove_prefix(1);
    } else {
      rest.remove_prefix(string_continuation(rest, 0) + 1);
    }
  }
  return out;
}

}  // namespace

bool Token::is_any(std::string_view spellings) const {
  while (true) {
    const size_t bar = spellings.find('|');
    if (is(spellings.substr(0, bar))) return true;
    if (bar == kNone) return false;
    spellings.remove_prefix(bar + 1);
  }
}

Token Lexer::next() {
  skip_blanks();
  const size_t start = position_;
  const TokenKind kind = start == text_.size() ? TokenKind::kEnd : scan();
  return {kind, text_.substr(start, position_ - start), is_spark_};
}

size_t Lexer::space_length(size_t position) const {
  const char c = at(position);
  if (is_ascii(c)) return is_space(c) ? 1 : 0;
  return unicode_space_length(text_.substr(position));
}

void Lexer::skip_blanks() {
  while (true) {
    if (const size_t length = space_length(position_); length > 0) {
      position_ += length;
    } else if (at(position_) == '-' && at(position_ + 1) == '-') {
      position_ = end_of_line(text_, position_);
    } else if (at(position_) == '/' && at(position_ + 1) == '*') {
      const size_t end = end_of_block_comment(text_, position_);
      if (end == kNone) return;
      position_ = end;
    } else {
      return;
    }
  }
}

TokenKind Lexer::scan() {
  const char c = at(position_);
  const char next = at(position_ + 1);
  if (is_digit(c) || (c == '.' && is_digit(next))) return scan_number();
  if (starts_word(c)) return scan_word();
  switch (c) {
    case '\'':
      return scan_quoted(TokenKind::kString, is_spark_);
    case '"':
      return scan_quoted(is_spark_ ? TokenKind::kString : TokenKind::kQuotedName, is_spark_);
    case '`':
      return scan_quoted(TokenKind::kQuotedName, false);
    case '$':
      return scan_dollar();
    case '?':
      ++position_;
      skip_digits();
      return TokenKind::kParameter;
    case ':':
    case '.':
      position_ += next == c || (c == ':' && next == '=') ? 2 : 1;
      return TokenKind::kSymbol;
    case ',':
    case '(':
    case ')':
      ++position_;
      return TokenKind::kSymbol;
    default:
      return c == '/' && next == '*' ? unterminated() : scan_operator();
  }
}

TokenKind Lexer::scan_word() {
  const char first = at(position_++);
  if (at(position_) == '\'' || (is_spark_ && at(position_) == '"')) {
    if (is_one_of(first, is_spark_ ? "rRxX" : "eEbBxX")) {
      return scan_quoted(TokenKind::kString, first == 'e' || first == 'E');
    }
  }
  for (char c = at(position_); starts_word(c) || is_digit(c) || (c == '$' && !is_spark_); c = at(++position_)) {
    if (space_length(position_) > 0) break;
  }
  return TokenKind::kWord;
}

void Lexer::skip_digits() {
  if (!is_digit(at(position_))) return;
  while (is_digit(at(position_)) || (at(position_) == '_' && is_digit(at(position_ + 1)))) ++position_;
}

TokenKind Lexer::scan_number() {
  skip_digits();
  if (at(position_) == '.' && at(position_ + 1) != '.') {
    ++position_;
    skip_digits();
  }
  if (at(position_) == 'e' || at(position_) == 'E') {
    const size_t exponent = position_ + (is_one_of(at(position_ + 1), "+-") ? 2 : 1);
    if (is_digit(at(exponent))) {
      position_ = exponent;
      skip_digits();
    }
  }
  while (is_spark_ && (starts_word(at(position_)) || is_digit(at(position_)))) ++position_;
  return TokenKind::kNumber;
}

TokenKind Lexer::scan_quoted(TokenKind kind, bool has_escapes) {
  const char mark = at(position_++);
  const bool can_continue = mark == '\'' && !is_spark_;
  while (position_ < text_.size()) {
    const char c = text_[position_++];
    if ((c == '\\' && has_escapes) || (c == mark && at(position_) == mark)) {
      ++position_;
    } else if (c == mark) {
      const size_t continuation = can_continue ? string_continuation(text_, position_) : kNone;
      if (continuation == kNone) return kind;
      position_ = continuation + 1;
    }
  }
  return unterminated();
}

TokenKind Lexer::scan_dollar() {
  if (const size_t length = is_spark_ ? variable_length(text_.substr(position_)) : 0; length > 0) {
    position_ += length;
    return TokenKind::kParameter;
  }
  const size_t start = position_++;
  if (is_digit(at(position_))) {
    skip_digits();
    return TokenKind::kParameter;
  }
  while (starts_word(at(position_)) || is_digit(at(position_))) ++position_;
  if (at(position_) != '$') return position_ == start + 1 ? TokenKind::kSymbol : TokenKind::kParameter;
  const std::string_view tag = text_.substr(start, ++position_ - start);
  const size_t close = text_.find(tag, position_);
  if (close == kNone) return unterminated();
  position_ = close + tag.size();
  return TokenKind::kString;
}

TokenKind Lexer::scan_operator() {
  const size_t start = position_++;
  if (is_spark_) {
    for (const std::string_view known : {"<=>", "<=", ">=", "<>", "!=", "==", "||", "->", "=>"}) {
      if (text_.substr(start, known.size()) != known) continue;
      position_ = start + known.size();
      break;
    }
    return TokenKind::kSymbol;
  }
  constexpr std::string_view kCharacters = "~!@^&|+-*/%<>=";
  if (!is_one_of(text_[start], kCharacters)) return TokenKind::kSymbol;
  // A run of signs is scanned again for each of them.
  constexpr size_t kLongestOperator = 128;
  for (; is_one_of(at(position_), kCharacters) && position_ - start < kLongestOperator; ++position_) {
    const std::string_view pair = text_.substr(position_, 2);
    if (pair == "--" || pair == "/*") break;
  }
  // A run of the standard's operator characters gives up its trailing signs, so that a=-1 is a = -1.
  if (text_.substr(start, position_ - start).find_first_of("~!@^&|%") == kNone) {
    while (position_ > start + 1 && is_one_of(text_[position_ - 1], "+-")) --position_;
  }
  return TokenKind::kSymbol;
}

TokenKind Lexer::unterminated() {
  position_ = text_.size();
  return TokenKind::kUnterminated;
}

std::string unquote(const Token& token) {
  const std::string_view text = token.text;
  if (token.kind != TokenKind::kString && token.kind != TokenKind::kQuotedName) return std::string(text);
  if (text.front() == '$') {
    const size_t tag = text.find('$', 1) + 1;
    return std::string(text.substr(tag, text.size() - 2 * tag));
  }
  if (token.is_spark && token.kind == TokenKind::kString) {
    if (starts_word(text.front())) return std::string(text.substr(2, text.size() - 3));
    return unescape(text, append_spark_escape);
  }
  const bool has_escapes = is_one_of(text.front(), "eE");
  return unescape(text.substr(starts_word(text.front()) ? 1 : 0), has_escapes ? append_duckdb_escape : nullptr);
}

size_t variable_length(std::string_view text) {
  if (!text.starts_with("${") || text.size() < 4 || !starts_word(text[2])) return 0;
  size_t end = 2;
  while (end < text.size() && (starts_word(text[end]) || is_digit(text[end]) || text[end] == ':')) ++end;
  return text.substr(end).starts_with('}') ? end + 1 : 0;
}

std::string quote(std::string_view text, char mark) {
  std::string out(1, mark);
  for (const char c : text) out.append(c == mark ? 2 : 1, c);
  return out + mark;
}

}  // namespace lakelet::dialect
