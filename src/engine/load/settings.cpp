#include "engine/load/settings.h"

#include <duckdb/function/scalar/strftime_format.hpp>

#include "codec/text/cell.h"
#include "lakelet/load.h"
#include "model/error.h"
#include "model/text.h"

namespace lakelet {

const std::vector<LoadSetting>& load_settings() {
  static const std::vector<LoadSetting> kSettings{
      {"binary", "", "Load any files as rows of path, size, time and content"},
      {"file_type", "TYPE", "csv, tsv, json, jsonl, parquet, orc or avro, where the name and content mislead"},
      {"rejects", "FILE", "Write bad rows to this CSV or .jsonl file, and load the others"},
      {"ignore_errors", "", "Leave bad rows out, and only count them"},
      {"types", "TYPES", "The types of new columns, as in 'zip VARCHAR, price DECIMAL(10,2)'"},
      {"extra_columns", "WHAT", "For columns that the table lacks: refuse (the default), ignore or add"},
      {"exclude", "COLS", "Columns of the files to leave out"},
      {"by_position", "", "Match columns by their order, whatever their names"},
      {"keep_names", "", "Name new columns exactly as the header does, not Unit Price as unit_price"},
      {"allow_rounding", "", "Round numbers and times that have more digits than their column"},
      {"date_order", "ORDER", "How 03/04/2026 is read: dmy or mdy"},
      {"date_format", "FORMAT", "A format of dates for strptime, such as %d/%m/%y"},
      {"timestamp_format", "FORMAT", "Likewise for timestamps"},
      {"decimal_separator", "CHAR", "The decimal mark: . or ,"},
      {"null", "TEXT", "A text that stands for NULL, such as n/a; may be repeated"},
      {"encoding", "NAME", "Such as UTF-8, UTF-16, Windows-1252 or Shift_JIS"},
      {"delimiter", "CHAR", "What separates a row's values; \\t for a tab"},
      {"quote", "CHAR", "What encloses a value, or none"},
      {"escape", "CHAR", "What precedes a quote inside a value"},
      {"comment", "CHAR", "What starts a comment"},
      {"header", "BOOL", "Whether the first row names the columns: true or false"},
      {"skip", "N", "Lines to leave out above the header"},
      {"skip_after_header", "N", "Rows to leave out below the header, such as one of units"},
      {"skip_footer", "N", "Rows to leave out at the end"},
      {"total_row", "WHAT", "For a last row that looks like a total: refuse (the default), skip or keep"},
      {"null_padding", "", "Fill rows that have too few values with NULL"},
      {"keep_spaces", "", "Keep the spaces around values that have no quotes"},
      {"keep_blank_rows", "", "Load a row of bare separators as NULLs"},
      {"allow_quoted_nulls", "BOOL", "Whether \"\" is NULL, rather than an empty text"},
      {"force_not_null", "COLS", "Columns in which an empty value is an empty text"},
  };
  return kSettings;
}

namespace engine::load {
namespace {

std::optional<FileType> file_type_named(std::string_view name) {
  using enum FileType;
  constexpr std::pair<std::string_view, FileType> kNames[] = {
      {"csv", kCsv},     {"tsv", kTsv},         {"tab", kTsv},      {"json", kJson}, {"jsonl", kJson},
      {"ndjson", kJson}, {"parquet", kParquet}, {"parq", kParquet}, {"orc", kOrc},   {"avro", kAvro}};
  for (const auto& [known, type] : kNames) {
    if (equals_ignoring_case(name, known)) return type;
  }
  return std::nullopt;
}

// At the commas and line ends that are in no brackets or quotes.
std::vector<std::string> split_list(std::string_view list) {
  std::vector<std::string> items(1);
  int depth = 0;
  bool is_quoted = false;
  for (const char letter : list) {
    is_quoted ^= letter == '"';
    if (!is_quoted) depth += letter == '(' ? 1 : letter == ')' ? -1 : 0;
    if ((letter == ',' || letter == '\n') && depth == 0 && !is_quoted) {
      items.emplace_back();
    } else {
      items.back() += letter;
    }
  }
  for (std::string& item : items) item = std::string(text::trimmed(item));
  std::erase(items, "");
  return items;
}

std::optional<text::Moment> parse_with(const duckdb::StrpTimeFormat& format, std::string_view value) {
  duckdb::StrpTimeFormat::ParseResult parsed;
  duckdb::date_t date;
  if (!format.Parse(value.data(), value.size(), parsed) || parsed.is_special || !parsed.TryToDate(date))
    return std::nullopt;
  const std::string& pattern = format.format_specifier;
  const auto& [year, month, day, hour, minute, second, nanos, offset] = parsed.data;
  // %Y would take 15/01/26 for a day in the year 26.
  if (year < 1000 && value.find(format_text("{:04}", year)) == std::string_view::npos) return std::nullopt;
  text::Moment moment{.days = date.days,
                      .nanos = ((hour * 60 + minute) * 60 + second) * int64_t{1'000'000'000} + nanos,
                      .has_time = pattern.find_first_of("HIcXT") != std::string::npos};
  if (pattern.find("%z") != std::string::npos || parsed.tz == "UTC" || parsed.tz == "GMT") {
    moment.offset_seconds = offset;
  } else if (!parsed.tz.empty()) {
    return std::nullopt;
  }
  return moment;
}

class SettingsParser {
 public:
  SettingsParser(const std::map<std::string, std::string>& given, bool is_copy) : given_(given) {
    result_.text.is_copy = is_copy;
  }

  Settings parse() {
    for (const auto& [name, value] : given_) {
      if (std::ranges::count(load_settings(), name, &LoadSetting::name) == 0)
        fail(ErrorKind::kInvalid, "A load has no setting '{}'. See 'lakelet load --help'", name);
    }
    parse_dialect(result_.text);
    parse_rows(result_.text);
    parse_values(result_.text);
    if (const std::string* name = find("file_type")) {
      result_.file_type = file_type_named(*name);
      if (!result_.file_type) refuse("file_type", "csv, tsv, json, jsonl, parquet, orc or avro");
    }
    if (truth("binary") == true) result_.file_type = FileType::kBinary;
    for (const std::string& item : split_list(word("types"))) parse_type(item);
    result_.excluded = split_list(word("exclude"));
    result_.never_null = split_list(word("force_not_null"));
    result_.extra_columns = static_cast<ExtraColumns>(choice("extra_columns", {"refuse", "ignore", "add"}).value_or(0));
    result_.keeps_names = truth("keep_names") == true;
    result_.allows_rounding = truth("allow_rounding") == true;
    result_.ignores_errors = truth("ignore_errors") == true;
    result_.rejects = word("rejects");
    return std::move(result_);
  }

 private:
  const std::string* find(const char* name) const {
    const auto found = given_.find(name);
    return found == given_.end() ? nullptr : &found->second;
  }
  std::string word(const char* name) const { return find(name) != nullptr ? *find(name) : ""; }

  [[noreturn]] void refuse(const char* name, std::string_view wanted) const {
    fail(ErrorKind::kInvalid, "{} needs {}, not '{}'", result_.option(name), wanted, word(name));
  }

  std::optional<size_t> choice(const char* name, const std::vector<std::string>& words) const {
    if (find(name) == nullptr) return std::nullopt;
    const auto found = std::ranges::find(words, to_lower(word(name)));
    if (found == words.end()) refuse(name, join(words, " or "));
    return found - words.begin();
  }

  std::optional<bool> truth(const char* name) const {
    if (find(name) == nullptr) return std::nullopt;
    const std::string value = to_lower(word(name));
    if (value == "true" || value == "yes" || value == "on" || value == "1") return true;
    if (value != "false" && value != "no" && value != "off" && value != "0") refuse(name, "true or false");
    return false;
  }

  std::optional<size_t> count(const char* name) const {
    const std::string* digits = find(name);
    if (digits == nullptr) return std::nullopt;
    if (digits->empty() || digits->size() > 9 || !std::ranges::all_of(*digits, text::is_digit)) refuse(name, "a count");
    return std::stoul(*digits);
  }

  std::optional<char> letter(const char* name) const {
    const std::string* value = find(name);
    if (value == nullptr) return std::nullopt;
    if (value->empty() || *value == "none") return '\0';
    if (value->size() > 1 || *value == "\n" || *value == "\r") refuse(name, "one ASCII character, or none");
    return value->front();
  }

  void parse_dialect(text::Settings& settings) const {
    settings.encoding = word("encoding");
    settings.delimiter = word("delimiter") == "\\t" || word("delimiter") == "tab" ? "\t" : word("delimiter");
    settings.quote = letter("quote");
    settings.escape = letter("escape");
    settings.comment = letter("comment").value_or('\0');
    const std::string others{'\n', '\r', settings.quote.value_or('"'), settings.comment};
    if (settings.delimiter.find_first_of(others) != std::string::npos)
      refuse("delimiter", "something other than a line end, the quote and the comment");
  }

  void parse_rows(text::Settings& settings) const {
    settings.has_header = truth("header");
    settings.skipped_lines = count("skip");
    settings.skipped_rows_below_header = count("skip_after_header");
    settings.footer_rows = count("skip_footer").value_or(0);
    settings.total_row = static_cast<text::TotalRow>(choice("total_row", {"refuse", "skip", "keep"}).value_or(0));
    settings.keeps_blank_rows = truth("keep_blank_rows");
    settings.pads_rows = truth("null_padding") == true;
    settings.by_position = truth("by_position") == true;
  }

  void parse_values(text::Settings& settings) const {
    settings.keeps_spaces = truth("keep_spaces");
    settings.has_quoted_nulls = truth("allow_quoted_nulls");
    if (const std::string* nulls = find("null")) {
      for (size_t start = 0, end = 0; start <= nulls->size(); start = end + 1) {
        end = std::min(nulls->find('\n', start), nulls->size());
        settings.nulls.push_back(nulls->substr(start, end - start));
      }
    }
    if (const auto mark = choice("decimal_separator", {".", ","})) settings.decimal_mark = ".,"[*mark];
    if (const auto order = choice("date_order", {"dmy", "mdy"}))
      settings.date_order = *order == 0 ? text::DateOrder::kDayFirst : text::DateOrder::kMonthFirst;
    std::vector<duckdb::StrpTimeFormat> formats;
    for (const char* name : {"timestamp_format", "date_format"}) {
      if (find(name) == nullptr || equals_ignoring_case(word(name), "iso") || word(name) == "auto") continue;
      const std::string error = duckdb::StrTimeFormat::ParseFormatSpecifier(word(name), formats.emplace_back());
      if (!error.empty()) refuse(name, format_text("a format for strptime ({})", error));
    }
    if (formats.empty()) return;
    settings.parse_formatted = [formats](std::string_view value) {
      const std::optional<text::Moment> moment = parse_with(formats.front(), value);
      return moment || formats.size() == 1 ? moment : parse_with(formats.back(), value);
    };
  }

  void parse_type(std::string_view item) {
    const bool is_quoted = item.starts_with('"');
    size_t end = is_quoted ? item.find('"', 1) : item.find_first_of("=:");
    if (end == std::string_view::npos && !is_quoted) end = item.find(' ');
    const size_t start = end == std::string_view::npos ? end : item.find_first_not_of("=: ", end + 1);
    if (start == std::string_view::npos) refuse("types", "names with types, as in 'zip VARCHAR, id BIGINT'");
    result_.types.emplace_back(text::trimmed(item.substr(0, end).substr(is_quoted ? 1 : 0)), item.substr(start));
  }

  const std::map<std::string, std::string>& given_;
  Settings result_;
};

}  // namespace

Settings parse_settings(const std::map<std::string, std::string>& given, bool is_copy) {
  return SettingsParser(given, is_copy).parse();
}

std::optional<FileType> file_type_of(std::string_view path) {
  std::string name = to_lower(path);
  for (const std::string_view packing : {".gz", ".gzip", ".zst", ".zstd"}) {
    if (name.ends_with(packing)) name.resize(name.size() - packing.size());
  }
  const size_t dot = name.rfind('.');
  return dot == std::string::npos ? std::nullopt : file_type_named(name.substr(dot + 1));
}

}  // namespace engine::load
}  // namespace lakelet
