#include "engine/dialect/operands.h"

#include <utility>

#include "engine/dialect/names.h"
#include "engine/dialect/spark/literals.h"
#include "engine/dialect/types.h"
#include "model/format_text.h"

namespace lakelet::dialect {
namespace {

constexpr std::pair<std::string_view, Binding> kOperators[] = {
    {"*|/|%|DIV", Binding::kProduct}, {"+|-", Binding::kSum},  {"||", Binding::kSum},   {"< <", Binding::kShift},
    {"> > [>]", Binding::kShift},     {"&", Binding::kBitAnd}, {"^", Binding::kBitXor}, {"|", Binding::kBitOr},
};

// Each operator looks ahead over its operand, so these bound the time that nested ones take.
constexpr int kMostNestedCases = 10'000;
constexpr int kMostSigns = 1000;

void skip_case(Cursor& cursor) {
  for (int depth = 1; depth > 0 && !cursor.at_end(); cursor.skip()) {
    if (cursor.peek().is("CASE") && ++depth > kMostNestedCases)
      cursor.fail(format_text("CASE is nested more than {} deep", kMostNestedCases));
    if (cursor.peek().is("END") && !cursor.previous().is(".")) --depth;
  }
}

void skip_call_or_name(Cursor& cursor) {
  cursor.take();
  if (cursor.peek().is("(")) cursor.skip();
}

void skip_operand(Cursor& cursor) {
  for (int signs = 1; cursor.accept("+|-|~"); ++signs) {
    if (signs > kMostSigns) cursor.fail(format_text("An operand has more than {} signs", kMostSigns));
  }
  if (cursor.accept("CASE")) {
    skip_case(cursor);
  } else if (cursor.peek().is_name()) {
    if (!accept_interval(cursor)) skip_call_or_name(cursor);
  } else if (cursor.peek().opens_group() || cursor.peek().kind != TokenKind::kSymbol) {
    cursor.skip();
  } else {
    cursor.expected("an operand");
  }
  while (true) {
    if (cursor.accept("::|.")) {
      if (!accept_bracketed_type(cursor)) skip_call_or_name(cursor);
    } else if (cursor.at("[") || cursor.at("<string>") || cursor.accept("OVER") || cursor.accept("WITHIN GROUP") ||
               (cursor.at("FILTER (") && cursor.accept("FILTER"))) {
      cursor.skip();
    } else if (!cursor.accept("IGNORE|RESPECT NULLS")) {
      return;
    }
  }
}

}  // namespace

bool follows_operand(const Cursor& cursor) {
  const Token& token = cursor.previous();
  if (token.kind == TokenKind::kSymbol) return token.closes_group();
  if (token.kind != TokenKind::kWord) return token.kind != TokenKind::kEnd;
  if (cursor.previous(2).is(".") || token.is_any("END|NULL|TRUE|FALSE")) return true;
  return !is_reserved(token) && !token.is_any("BETWEEN|DIV|ESCAPE|INTERVAL|OF|REGEXP|RLIKE|ZONE");
}

bool at_query(Cursor cursor) {
  while (cursor.accept("(")) {
  }
  return cursor.at("SELECT|WITH|FROM|VALUES|TABLE|PIVOT|UNPIVOT|DESCRIBE|SHOW|SUMMARIZE");
}

Binding accept_operator(Cursor& cursor) {
  for (const auto& [phrase, binding] : kOperators) {
    if (cursor.accept(phrase)) return binding;
  }
  return Binding::kNone;
}

void skip_right_operand(Cursor& cursor, Binding binding) {
  while (true) {
    skip_operand(cursor);
    Cursor ahead = cursor;
    if (accept_operator(ahead) <= binding) return;
    cursor = ahead;
  }
}

}  // namespace lakelet::dialect
