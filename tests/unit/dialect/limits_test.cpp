#include <gtest/gtest.h>

#include "engine/dialect/dialects.h"
#include "engine/dialect/lexer.h"
#include "engine/dialect/spark/translate.h"
#include "support/fails_with.h"
#include "support/memory_cap.h"

// The limits of docs/limits.md.
namespace lakelet::dialect {
namespace {

using enum ErrorKind;

auto parsing(std::string text) {
  return [text = std::move(text)] { parse(text, SqlDialect::kSpark); };
}

auto translating(std::string text) {
  return [text = std::move(text)] {
    spark_type_of(text, {{{.name = "i", .type = {TypeKind::kInt32}}, {.name = "s", .type = {TypeKind::kString}}}});
  };
}

TEST(Limits, WhatLooksAheadDoesNotNestWithoutEnd) {
  const MemoryCap cap(64);
  EXPECT_THAT(parsing("SELECT " + repeated("struct(", 50'000) + "1" + repeated(")", 50'000)),
              fails_with(kInvalid, "more than 10000 deep"));
  EXPECT_THAT(parsing("SELECT " + repeated("1 | CASE WHEN ", 20'000)), fails_with(kInvalid, "more than 10000 deep"));
  EXPECT_THAT(parsing("SELECT " + repeated("~", 100'000) + "1"), fails_with(kInvalid, "more than 1000 signs"));
  EXPECT_THAT(parsing("SELECT 1::" + repeated("ARRAY<", 50'000)), fails_with(kInvalid, "nested too deeply"));
  EXPECT_EQ(Lexer(repeated("*", 1000), SqlDialect::kDuckDb).next().text.size(), 128);
}

TEST(Limits, AStoredExpressionStaysSmallAndShallow) {
  const MemoryCap cap(256);
  EXPECT_THAT(translating(repeated("CASE ", 60) + "i" + repeated(" WHEN 1 THEN 1 WHEN 2 THEN 2 END", 60)),
              fails_with(kUnsupported, "So deep a nesting"));
  EXPECT_THAT(translating(repeated("(", 90) + "i" + repeated(repeated(" + 1", 90) + ")", 90)),
              fails_with(kUnsupported, "more than 500 operators"));
  const std::string large = repeated("upper(", 5) + "s" + repeated(")", 5);
  translating(large)();
  EXPECT_THAT(translating("concat(s" + repeated("," + large, 2000) + ")"),
              fails_with(kUnsupported, "So deep a nesting"));
}

}  // namespace
}  // namespace lakelet::dialect
