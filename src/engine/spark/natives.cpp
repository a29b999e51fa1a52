#include "engine/spark/natives.h"

#include <algorithm>
#include <duckdb/common/re2_regex.hpp>

#include "engine/dialect/spark/expression.h"
#include "engine/dialect/spark/number_text.h"
#include "engine/dialect/spark/patterns.h"
#include "engine/dialect/spark/string_functions.h"
#include "engine/dialect/spark/time_text.h"
#include "model/java_text.h"
#include "model/text.h"

namespace lakelet::engine::spark {
namespace {

using duckdb::LogicalType;
using Text = std::optional<std::string>;
using View = std::optional<std::string_view>;

// The text is the first argument, and the one at `tries` says whether bad text gives NULL.
Text checked(Text plain, const Row& row, size_t tries, std::string_view what) {
  if (plain || row.flag(tries)) return plain;
  fail(ErrorKind::kInvalid, "'{}' is not {}. Correct the value, or use try_cast or try_to_timestamp to make it NULL",
       row.text(0), what);
}

Text plain_integer(const Row& row) { return checked(dialect::plain_integer(row.text(0)), row, 1, "a whole number"); }
Text plain_floating(const Row& row) { return checked(dialect::plain_floating(row.text(0)), row, 1, "a number"); }
Text plain_boolean(const Row& row) { return checked(dialect::plain_boolean(row.text(0)), row, 1, "a boolean"); }
Text plain_date(const Row& row) { return checked(dialect::plain_date(row.text(0)), row, 1, "a date"); }

Text plain_decimal(const Row& row) {
  const auto rounding = row.flag(2) ? dialect::Rounding::kHalfEven : dialect::Rounding::kHalfUp;
  return checked(dialect::plain_decimal(row.text(0), row.integer(1), rounding), row, 3, "a number");
}

Text plain_timestamp(const Row& row) {
  return checked(dialect::plain_timestamp(row.text(0), row.flag(1)), row, 2, "a timestamp");
}

Text parse_time(const Row& row) {
  Text plain = dialect::plain_timestamp(row.text(0), row.text(1), row.flag(2));
  return plain ? plain : checked({}, row, 3, format_text("a time of the pattern '{}'", row.text(1)));
}

Text format_time(const Row& row) { return dialect::format_by_pattern(row.integer(0), row.integer(1), row.text(2)); }
Text java_text(const Row& row) {
  return row.flag(1) ? lakelet::java_text(static_cast<float>(row.number(0))) : lakelet::java_text(row.number(0));
}
Text with_thousands(const Row& row) { return dialect::with_thousands(std::string(row.text(0))); }
Text zone(const Row& row) { return dialect::zone_name(row.text(0)); }

Text unit(const Row& row) {
  std::string unit = dialect::truncation_unit(row.text(0), row.flag(1));
  return unit.empty() ? Text() : unit;
}

std::optional<int64_t> weekday(const Row& row) {
  constexpr std::string_view kDays[] = {"mo mon monday", "tu tue tuesday",  "we wed wednesday", "th thu thursday",
                                        "fr fri friday", "sa sat saturday", "su sun sunday"};
  const std::string name = to_lower(row.text(0));
  const auto* day = std::ranges::find_if(kDays, [&](std::string_view names) { return dialect::is_among(name, names); });
  if (day == std::end(kDays))
    fail(ErrorKind::kInvalid, "'{}' is not a day of the week. Write MON, TUE...", row.text(0));
  return day - std::begin(kDays) + 1;
}

View substring(const Row& row) { return dialect::substring(row.text(0), row.integer(1), row.integer(2)); }
View substring_index(const Row& row) { return dialect::substring_index(row.text(0), row.text(1), row.integer(2)); }
Text special_case(const Row& row) { return dialect::with_special_casing(row.text(0), row.flag(1)); }
Text json_path(const Row& row) { return dialect::json_path(row.text(0)); }
Text json_key(const Row& row) { return dialect::json_pointer(row.text(0)); }
Text replacement(const Row& row) { return dialect::translate_replacement(row.text(0)); }
Text regex_to_match(const Row& row) { return dialect::translate_query_regex(row.text(0), true); }

// Java also finds an empty match just after another match, and RE2 does not. The flag says that this cannot matter.
Text regex(const Row& row) {
  const std::string_view pattern = row.text(0);
  std::string translated = dialect::translate_query_regex(pattern, false);
  const bool matches_once = pattern == "$" || (pattern.starts_with('^') && pattern.find('|') == std::string_view::npos);
  if (!row.flag(1) && !matches_once && duckdb_re2::RegexMatch("", duckdb_re2::Regex(translated))) {
    fail(ErrorKind::kUnsupported,
         "The regular expression '{}' can match an empty string, which is not supported here. Write + for *, and "
         "escape | as \\\\|",
         pattern);
  }
  return translated;
}

View subject(const Row& row) {
  dialect::check_subject(row.text(0), row.text(1));
  return row.text(0);
}

// The list has no NULLs.
void joined(duckdb::DataChunk& arguments, duckdb::ExpressionState& /*state*/, duckdb::Vector& result) {
  duckdb::UnifiedVectorFormat elements;
  duckdb::Vector& lists = arguments.data[0];
  duckdb::ListVector::GetEntry(lists).ToUnifiedFormat(duckdb::ListVector::GetListSize(lists), elements);
  compute_rows(arguments, result, [&](const Row& row) {
    const auto& list = row.get<duckdb::list_entry_t>(0);
    std::string text;
    for (size_t i = 0; i < list.length; ++i) {
      const size_t index = elements.sel->get_index(list.offset + i);
      const auto& element = duckdb::UnifiedVectorFormat::GetData<duckdb::string_t>(elements)[index];
      if (i > 0) text += row.text(1);
      if (elements.validity.RowIsValid(index)) text.append(element.GetData(), element.GetSize());
    }
    return Text(std::move(text));
  });
}

constexpr Native kNatives[] = {
    {"plain_integer", "sbs", by_row<plain_integer>},
    {"plain_floating", "sbs", by_row<plain_floating>},
    {"plain_boolean", "sbs", by_row<plain_boolean>},
    {"plain_date", "sbs", by_row<plain_date>},
    {"plain_decimal", "slbbs", by_row<plain_decimal>},
    {"plain_timestamp", "sbbs", by_row<plain_timestamp>},
    {"parse_time", "ssbbs", by_row<parse_time>},
    {"format_time", "llss", by_row<format_time>},
    {"java_text", "dbs", by_row<java_text>},
    {"with_thousands", "ss", by_row<with_thousands>},
    {"zone", "ss", by_row<zone>},
    {"unit", "sbs", by_row<unit>},
    {"weekday", "sl", by_row<weekday>},
    {"substring", "slls", by_row<substring>},
    {"substring_index", "ssls", by_row<substring_index>},
    {"special_case", "sbs", by_row<special_case>},
    {"json_path", "ss", by_row<json_path>},
    {"json_key", "ss", by_row<json_key>},
    {"replacement", "ss", by_row<replacement>},
    {"regex_to_match", "ss", by_row<regex_to_match>},
    {"regex", "sbs", by_row<regex>},
    {"subject", "sss", by_row<subject>},
    {"joined", "ass", joined},
};

LogicalType type_of(char letter) {
  switch (letter) {
    case 's':
      return LogicalType::VARCHAR;
    case 'B':
      return LogicalType::BLOB;
    case 'l':
      return LogicalType::BIGINT;
    case 'd':
      return LogicalType::DOUBLE;
    case 'b':
      return LogicalType::BOOLEAN;
    case 'a':
      return LogicalType::LIST(LogicalType::VARCHAR);
    default:
      return LogicalType::ANY;
  }
}

}  // namespace

duckdb::ScalarFunction to_function(const Native& native) {
  duckdb::vector<LogicalType> arguments;
  for (const char letter : native.types.substr(0, native.types.size() - 1)) arguments.push_back(type_of(letter));
  duckdb::ScalarFunction function(kNativePrefix + std::string(native.name), arguments, type_of(native.types.back()),
                                  native.execute);
  function.SetFallible();  // or DuckDB would move it ahead of a filter that guards it
  return function;
}

void register_natives(duckdb::ExtensionLoader& loader) {
  for (const Native& native : kNatives) loader.RegisterFunction(to_function(native));
  register_number_natives(loader);
}

}  // namespace lakelet::engine::spark
