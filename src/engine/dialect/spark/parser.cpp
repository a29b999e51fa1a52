#include "engine/dialect/spark/parser.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

#include "engine/dialect/cursor.h"
#include "model/decimal.h"
#include "model/format_text.h"
#include "model/text.h"

namespace lakelet::dialect {
namespace {

using enum TypeKind;

// From the loosest to the tightest.
constexpr std::array<std::string_view, 6> kOperators = {
    "= == <> != < <= > >= <=>", "|", "^", "&", "+ - ||", "* / % div"};

constexpr std::pair<std::string_view, TypeKind> kTypeNames[] = {
    {"BOOLEAN", kBoolean},
    {"TINYINT|BYTE", kInt8},
    {"SMALLINT|SHORT", kInt16},
    {"INT|INTEGER", kInt32},
    {"BIGINT|LONG", kInt64},
    {"FLOAT|REAL", kFloat},
    {"DOUBLE", kDouble},
    {"DATE", kDate},
    {"TIMESTAMP|TIMESTAMP_LTZ", kTimestampTz},
    {"TIMESTAMP_NTZ", kTimestamp},
    {"STRING|VARCHAR|CHAR", kString},  // a cast ignores the length
    {"BINARY", kBinary},
};

constexpr std::pair<std::string_view, TypeKind> kSuffixes[] = {
    {"y", kInt8}, {"s", kInt16}, {"l", kInt64}, {"f", kFloat}, {"d", kDouble}, {"bd", kDecimal},
};

Expression decimal_literal(const std::string& digits) {
  if (digits.find('e') != std::string::npos) untranslatable(format_text("The decimal {} with an exponent", digits));
  const size_t point = digits.find('.');
  const auto scale = static_cast<int32_t>(point == std::string::npos ? 0 : digits.size() - point - 1);
  const std::string significant = digits.substr(std::min(digits.find_first_of("123456789"), digits.size()));
  const auto count = static_cast<int32_t>(significant.size() - std::ranges::count(significant, '.'));
  const int32_t precision = std::max({count, scale, 1});
  const auto value = precision <= kMaxDecimalDigits ? parse_decimal(digits, precision, scale) : std::nullopt;
  if (!value) untranslatable(format_text("The number {}", digits));
  return literal(format_decimal(*value, scale), {kDecimal, precision, scale});
}

bool fits(int64_t value, TypeKind kind) {
  return kind == kInt8 ? std::in_range<int8_t>(value) : kind != kInt16 || std::in_range<int16_t>(value);
}

Expression number_literal(const std::string& text) {
  const size_t end = text.find_last_of("0123456789.") + 1;
  const std::string digits = text.substr(0, end);
  const auto* suffix = std::ranges::find(kSuffixes, text.substr(end), &std::pair<std::string_view, TypeKind>::first);
  const bool has_suffix = suffix != std::end(kSuffixes);
  if ((end < text.size() && !has_suffix) || digits.find_first_not_of("0123456789.e+-") != std::string::npos) {
    untranslatable(format_text("The number {}", text));
  }
  const Type type{has_suffix ? suffix->second : digits.find('e') == std::string::npos ? kVoid : kDouble};
  if (is_floating(type)) return literal(digits, type);

  int64_t value = 0;
  const auto [stop, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
  const bool is_whole = error == std::errc() && stop == digits.data() + digits.size();
  if (!is_integer(type)) return is_whole && !has_suffix ? integer_literal(value) : decimal_literal(digits);
  if (!is_whole || !fits(value, type.kind)) untranslatable(format_text("The number {}", text));
  return literal(std::to_string(value), type);
}

Expression negated_if(bool negate, Expression value) { return negate ? call("not", {std::move(value)}) : value; }

size_t height_of(const Expression& expression) {
  size_t height = 0;
  for (const Expression& argument : expression.arguments) height = std::max(height, height_of(argument));
  return height + 1;
}

class Parser {
 public:
  explicit Parser(const Cursor& cursor) : cursor_(cursor) {}

  Expression whole() {
    Expression result = expression();
    if (!cursor_.at_end()) cursor_.expected("an operator or the end of the expression");
    return result;
  }

 private:
  // Bounds the parser's own stack.
  class Nesting {
   public:
    explicit Nesting(Parser& parser) : parser_(parser), outer_(parser.depth_) {}
    Nesting(const Nesting&) = delete;
    Nesting& operator=(const Nesting&) = delete;
    ~Nesting() { parser_.depth_ = outer_; }

    void deepen() {
      if (++parser_.depth_ > 200) untranslatable("Nesting of more than 200 levels");
    }

   private:
    Parser& parser_;
    int outer_;
  };

  Expression expression() {
    Nesting nesting(*this);
    nesting.deepen();
    Expression result = chain("OR", [&] { return chain("AND", [&] { return negation(); }); });
    // A left operand grows the tree, and so the stack of whatever walks it, after the parser has left it.
    if (height_of(result) > 500) untranslatable("Nesting of more than 500 operators");
    return result;
  }

  template <typename Operand>
  Expression chain(std::string_view word, const Operand& operand) {
    std::vector<Expression> operands;
    do {
      operands.push_back(operand());
    } while (cursor_.accept(word));
    return operands.size() == 1 ? std::move(operands.front()) : call(to_lower(word), std::move(operands));
  }

  Expression negation() {
    if (!cursor_.accept("NOT|!")) return predicate(binary());
    Nesting nesting(*this);
    nesting.deepen();
    return call("not", {negation()});
  }

  Expression predicate(Expression value) {
    if (cursor_.accept("IS")) {
      const bool negate = cursor_.accept("NOT");
      if (cursor_.accept("NULL|UNKNOWN")) return negated_if(negate, call("isnull", {value}));
      if (cursor_.at("TRUE|FALSE")) return negated_if(negate, call("<=>", {value, primary()}));
      cursor_.expect("DISTINCT FROM");
      return negated_if(!negate, call("<=>", {value, binary()}));
    }
    if (!cursor_.at("[NOT] IN|BETWEEN|LIKE|ILIKE|RLIKE|REGEXP")) return value;
    const bool negate = cursor_.accept("NOT");
    const Token& word = cursor_.take();
    std::vector<Expression> operands{std::move(value)};
    if (word.is("IN")) {
      cursor_.list([&] { operands.push_back(expression()); });
    } else {
      if (cursor_.at("ANY|SOME|ALL (")) untranslatable(format_text("{} {}", word.text, cursor_.peek().text));
      operands.push_back(binary());
      if (word.is("BETWEEN")) cursor_.expect("AND");
      if (word.is("BETWEEN") || cursor_.accept("ESCAPE")) operands.push_back(binary());
    }
    return negated_if(negate, call(to_lower(word.text), std::move(operands)));
  }

  Expression binary(size_t level = 0) {
    if (level == kOperators.size()) return unary();
    Nesting nesting(*this);
    Expression left = binary(level + 1);
    while (is_among(to_lower(cursor_.peek().text), kOperators[level])) {
      nesting.deepen();
      const Token& symbol = cursor_.take();
      const std::string name = symbol.is("==") ? "=" : symbol.is("!=") ? "<>" : to_lower(symbol.text);
      left = call(name, {std::move(left), binary(level + 1)});
    }
    return left;
  }

  Expression unary() {
    Nesting nesting(*this);
    const bool is_negative_number = cursor_.at("-") && cursor_.peek(1).kind == TokenKind::kNumber;
    if (!is_negative_number && cursor_.accept("-|+|~")) {
      nesting.deepen();
      const Token& sign = cursor_.previous();
      return call(sign.is("-") ? "negative" : sign.is("+") ? "positive" : "~", {unary()});
    }
    for (Expression value = primary();; nesting.deepen()) {
      if (cursor_.accept(".")) {
        value = call(".", {std::move(value), string_literal(cursor_.name("a field's name"))});
      } else if (cursor_.accept("[")) {
        value = call("[]", {std::move(value), expression()});
        cursor_.expect("]");
      } else if (cursor_.accept("::")) {
        value = cast(std::move(value), type());
      } else {
        return value;
      }
    }
  }

  Expression primary() {
    if (cursor_.accept("-")) return number_literal("-" + to_lower(cursor_.take().text));
    if (cursor_.peek().kind == TokenKind::kNumber) return number_literal(to_lower(cursor_.take().text));
    if (cursor_.at("<string>")) return string();
    if (cursor_.accept("NULL")) return {};
    if (cursor_.at("TRUE|FALSE")) return boolean_literal(cursor_.take().is("TRUE"));
    if (cursor_.at("DATE|TIMESTAMP|TIMESTAMP_LTZ|TIMESTAMP_NTZ <string>")) {
      Type of = type();
      return cast(string(), std::move(of));
    }
    if (cursor_.at("INTERVAL <string>") || cursor_.at("INTERVAL -") ||
        (cursor_.at("INTERVAL") && cursor_.peek(1).kind == TokenKind::kNumber)) {
      return interval();
    }
    if (cursor_.accept("CASE")) return case_expression();
    if (cursor_.at("[(] SELECT <name>")) untranslatable("A subquery");
    if (cursor_.accept("(")) return closed(expression());
    if (cursor_.at("<name> ->")) untranslatable("A lambda function");
    if (cursor_.at("<name> (")) return closed(function());
    return {.kind = Expression::Kind::kColumn, .text = cursor_.name("an expression")};
  }

  Expression closed(Expression value) {
    cursor_.expect(")");
    return value;
  }

  Expression string() {
    if (to_lower(cursor_.peek().text.substr(0, 1)) == "x") {
      return literal(unquote(cursor_.take()), {kBinary});
    }
    std::string text;
    while (cursor_.at("<string>")) text += unquote(cursor_.take());
    return string_literal(text);
  }

  // INTERVAL 3 DAYS, INTERVAL '3' DAY or INTERVAL '3 days'.
  Expression interval() {
    cursor_.take();
    std::string text = cursor_.at("<string>") ? string().text : std::to_string(cursor_.integer("a whole number"));
    if (text.find(' ') == std::string::npos) text += " " + cursor_.name("the interval's unit");
    if (cursor_.at("TO") || cursor_.peek().kind == TokenKind::kNumber) untranslatable("An interval of several units");
    return interval_of(text);
  }

  Expression case_expression() {
    const std::optional<Expression> subject = cursor_.at("WHEN") ? std::nullopt : std::optional(expression());
    const size_t subject_nodes = subject ? count_nodes(*subject) : 0;
    std::vector<Expression> operands;
    do {
      cursor_.expect("WHEN");
      if (subject_nodes > 1) check_size(copied_nodes_ += subject_nodes);
      operands.push_back(subject ? call("=", {*subject, expression()}) : expression());
      cursor_.expect("THEN");
      operands.push_back(expression());
    } while (cursor_.at("WHEN"));
    operands.push_back(cursor_.accept("ELSE") ? expression() : Expression{});
    cursor_.expect("END");
    return call("case", std::move(operands));
  }

  // Up to the closing parenthesis. Forms with keywords become the plain calls that Spark also has.
  Expression function() {
    std::string name = to_lower(cursor_.name("a function"));
    cursor_.take();
    if (is_among(name, "try_cast interval case") || cursor_.previous(2).is_backticked()) {
      untranslatable(format_text("The function {}", cursor_.previous(2).text));
    }
    if (name == "cast") {
      Expression value = expression();
      cursor_.expect("AS");
      return cast(std::move(value), type());
    }
    std::vector<Expression> arguments;
    if (is_among(name, "extract timestampadd") && cursor_.at("<name> FROM|,")) {
      arguments.push_back(string_literal(cursor_.take().text));
      cursor_.take();
    } else if (name == "trim") {
      if (cursor_.accept("LEADING|TRAILING")) name = cursor_.previous().is("LEADING") ? "ltrim" : "rtrim";
      cursor_.accept("[BOTH] [FROM]");
    }
    if (!cursor_.at(")")) {
      do {
        arguments.push_back(expression());
      } while (cursor_.accept(",|FROM|FOR"));
    }
    return call(name, std::move(arguments));
  }

  Type type() {
    Nesting nesting(*this);
    nesting.deepen();
    if (cursor_.accept("DECIMAL|DEC|NUMERIC")) return decimal_type();
    if (cursor_.at("ARRAY|MAP|STRUCT <")) return nested_type();
    for (const auto& [names, kind] : kTypeNames) {
      if (!cursor_.accept(names)) continue;
      if (kind == kString && cursor_.at("(")) cursor_.skip();
      return {kind};
    }
    untranslatable(format_text("The type {}", cursor_.name("a type")));
  }

  Type decimal_type() {
    if (!cursor_.accept("(")) return {kDecimal, 10, 0};
    const int64_t precision = cursor_.integer("a precision");
    const int64_t scale = cursor_.accept(",") ? cursor_.integer("a scale") : 0;
    if (precision < 1 || precision > kMaxDecimalDigits || scale < 0 || scale > precision) {
      untranslatable(format_text("The type DECIMAL({}, {})", precision, scale));
    }
    cursor_.expect(")");
    return {kDecimal, static_cast<int32_t>(precision), static_cast<int32_t>(scale)};
  }

  Type nested_type() {
    const Token& word = cursor_.take();
    Type result{word.is("ARRAY") ? kList : word.is("MAP") ? kMap : kStruct};
    cursor_.take();
    if (result.kind == kList) {
      result.children.push_back({.name = "element", .type = type()});
    } else if (result.kind == kMap) {
      result.children.push_back({.name = "key", .type = type()});
      cursor_.expect(",");
      result.children.push_back({.name = "value", .type = type()});
    } else {
      do {
        std::string name = cursor_.name("a field's name");
        cursor_.accept(":");
        result.children.push_back({.name = std::move(name), .type = type()});
      } while (cursor_.accept(","));
    }
    cursor_.expect(">");
    return result;
  }

  Cursor cursor_;
  int depth_ = 0;
  size_t copied_nodes_ = 0;
};

}  // namespace

size_t count_nodes(const Expression& expression) {
  size_t count = 1;
  for (const Expression& argument : expression.arguments) count += count_nodes(argument);
  return count;
}

void check_size(size_t nodes) {
  constexpr size_t kMostNodes = 100'000;
  if (nodes > kMostNodes) untranslatable("So deep a nesting of functions");
}

Expression interval_of(std::string_view text) {
  int32_t count = 0;
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  std::string unit = to_lower({stop, text.data() + text.size()});
  std::erase(unit, ' ');
  if (unit.ends_with('s')) unit.pop_back();
  if (error != std::errc() || !is_among(unit, "year month week day hour minute second")) {
    untranslatable(format_text("The interval '{}'", text));
  }
  return call("interval", {integer_literal(count), string_literal(unit)});
}

Expression parse_spark_expression(std::string_view text) {
  const std::vector<Token> tokens = tokenize(text, SqlDialect::kSpark);
  return Parser(Cursor(text, tokens)).whole();
}

}  // namespace lakelet::dialect
