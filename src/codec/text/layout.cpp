#include "codec/text/layout.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "codec/text/json.h"
#include "codec/text/names.h"
#include "codec/text/numbers.h"
#include "codec/text/profile.h"
#include "model/error.h"
#include "model/text.h"
#include "model/wording.h"

namespace lakelet::text {
namespace {

constexpr size_t kSampleRows = 200;
constexpr size_t kMostRowsAboveHeader = 50;

struct Row {
  std::vector<Cell> cells{};
  std::string_view text{};
  size_t end = 0;  // in the sample, with the line end
  size_t filled = 0;
  bool is_flawed = false;
  bool has_too_many_cells = false;
  bool follows_blank = false;

  std::string_view at(size_t column) const { return column < cells.size() ? trimmed(cells[column].text) : ""; }
};

// The first rows that are not blank, as one dialect reads them.
struct Reading {
  Reading(const Sample& sample, size_t start, CsvDialect tried) : dialect(std::move(tried)) {
    CsvSplitter splitter(sample.text.substr(start), dialect, unescaped);
    std::map<size_t, size_t> rows_by_width;
    bool follows_blank = false;
    for (Row row; rows.size() < kSampleRows && splitter.next(row.cells); row = {}) {
      row.text = splitter.record();
      row.end = start + splitter.offset();
      if (row.end == sample.text.size() && !sample.is_whole && !rows.empty()) break;
      row.is_flawed = splitter.flaw() != CsvSplitter::Flaw::kNone;
      row.has_too_many_cells = splitter.flaw() == CsvSplitter::Flaw::kTooManyCells;
      for (size_t i = 0; i < row.cells.size(); ++i) row.filled += row.at(i).empty() ? 0 : 1;
      row.follows_blank = std::exchange(follows_blank, row.filled == 0);
      if (row.filled == 0) continue;
      flaws += row.is_flawed ? 1 : 0;
      ++rows_by_width[row.cells.size()];
      rows.push_back(std::move(row));
    }
    for (const auto& [cells, count] : rows_by_width) {
      if (count >= regular_rows) std::tie(width, regular_rows) = std::pair(cells, count);
    }
  }

  // Of the rows, in hundredths.
  size_t regularity() const {
    return rows.empty() ? 0 : 100 * (regular_rows - std::min(flaws, regular_rows)) / rows.size();
  }

  // Whether it makes a flawless table, and finds numbers or dates in most rows where `other` finds fewer. That tells
  // delimiters from decimal commas and lists where no header does.
  bool explains_more_than(const Reading& other) const {
    if (!is_flawless_table() || (other.is_flawless_table() && other.dialect.delimiter == "\t")) return false;
    return 2 * typed_cells() > 2 * other.typed_cells() + rows.size();
  }

  bool is_flawless_table() const { return width > 1 && regularity() == 100; }

  size_t typed_cells() const {
    size_t count = 0;
    for (const Row& row : rows) {
      for (size_t i = 0; i < row.cells.size(); ++i) {
        const std::string_view before = i > 0 && dialect.delimiter == "," ? row.at(i - 1) : "";
        const bool may_be_fraction = !before.empty() && is_digit(before.back());
        count += !may_be_fraction && looks_typed(row.at(i)) ? 1 : 0;
      }
    }
    return count;
  }

  CsvDialect dialect;
  std::deque<std::string> unescaped;
  std::vector<Row> rows;
  size_t width = 0;  // of most rows
  size_t regular_rows = 0;
  size_t flaws = 0;
};

bool is_all_words(const Row& row) {
  for (size_t i = 0; i < row.cells.size(); ++i) {
    if (looks_typed(row.at(i))) return false;
  }
  return true;
}

class CsvDetector {
 public:
  CsvDetector(const Sample& sample, const Settings& settings, std::span<const Field> columns)
      : sample_(sample), settings_(settings), columns_(columns) {
    for (const Field& column : columns) names_.push_back(column.name);
  }

  Layout run() {
    size_t start = 0;
    for (size_t i = 0; i < settings_.skipped_lines.value_or(0) && start < sample_.text.size(); ++i)
      start += first_line(sample_.text.substr(start)).size();
    std::string delimiter = settings_.delimiter;
    // Excel's hint, which it does not show as a row.
    const std::string_view line = first_line(sample_.text.substr(start));
    if (const std::string_view hint = line.substr(line.starts_with('"') ? 1 : 0);
        hint.size() >= 5 && hint.size() <= 8 && equals_ignoring_case(hint.substr(0, 4), "sep=")) {
      if (delimiter.empty()) delimiter = hint.substr(4, 1);
      start += line.size();
    }
    reading_ = best_reading(start, delimiter);
    layout_.dialect = reading_->dialect;
    layout_.data_offset = start;
    if (rows().empty()) return layout_;

    const size_t first = settings_.skipped_lines || settings_.has_header == false ? 0 : find_table_start();
    if (first > 0) {
      layout_.data_offset = rows()[first - 1].end;
      layout_.notes.push_back(format_text("left out {} above the header on line {}, starting with {}",
                                          counted(first, "row"), line_of(rows()[first]), shown(rows()[0].text)));
    }
    if (rows()[first].has_too_many_cells) refuse_too_many_cells(static_cast<int64_t>(line_of(rows()[first])));
    layout_.has_header = settings_.has_header ? *settings_.has_header : is_header(first);
    take_columns(first);
    if (layout_.has_header) skip_below_header(first + 1);
    choose_cell_rules(first);
    return layout_;
  }

 private:
  const std::vector<Row>& rows() const { return reading_->rows; }
  size_t line_of(const Row& row) const { return count_line_ends({sample_.text.data(), row.text.data()}) + 1; }

  size_t known_names(const Row& row) const {
    size_t count = 0;
    for (size_t i = 0; i < row.cells.size() && !columns_.empty(); ++i) count += is_known_name(row.at(i)) ? 1 : 0;
    return count;
  }

  bool is_known_name(std::string_view text) const {
    return looks_typed(text) ? std::ranges::count(names_, text) > 0 : !text.empty() && find_name(names_, text);
  }

  std::unique_ptr<Reading> best_quoting(size_t start, const std::string& delimiter) const {
    const auto read = [&](char quote, char escape) {
      return std::make_unique<Reading>(sample_, start, CsvDialect{delimiter, quote, escape, settings_.comment});
    };
    const char quote = settings_.quote.value_or('"');
    std::unique_ptr<Reading> best = read(quote, settings_.escape.value_or(quote));
    const auto take_if_better = [&](char other_quote, char escape) {
      if (best->flaws == 0 && best->regular_rows == best->rows.size()) return;
      std::unique_ptr<Reading> other = read(other_quote, escape);
      if (other->flaws == 0 && other->regularity() > best->regularity()) best = std::move(other);
    };
    if (!settings_.escape && best->flaws > 0) take_if_better(quote, '\\');
    if (settings_.quote) return best;
    // Many writers of tabs never quote, so a quote in their files is text.
    if (delimiter == "\t" && best->flaws > 0) take_if_better('\0', '\0');
    const auto has_single_quotes = [](const Row& row) {
      return std::ranges::any_of(row.cells, [](const Cell& cell) { return cell.text.starts_with('\''); });
    };
    if (best->rows.size() > 1 && std::all_of(best->rows.begin() + 1, best->rows.end(), has_single_quotes)) {
      std::unique_ptr<Reading> other = read('\'', settings_.escape.value_or('\''));
      if (other->flaws == 0 && other->regularity() >= best->regularity()) best = std::move(other);
    }
    return best;
  }

  std::unique_ptr<Reading> best_reading(size_t start, const std::string& given) const {
    if (!given.empty()) return best_quoting(start, given);
    std::unique_ptr<Reading> best;
    std::tuple<bool, bool, size_t, size_t> best_rank;
    for (const char delimiter : {sample_.likely_delimiter, '\t', ';', '|', ',', '\x01'}) {
      if (best && (delimiter == sample_.likely_delimiter || sample_.text.find(delimiter) == std::string_view::npos))
        continue;
      std::unique_ptr<Reading> reading = best_quoting(start, std::string(1, delimiter));
      // Decimal commas split rows too, but not a header.
      const auto top = std::span(reading->rows).first(std::min(reading->rows.size(), kMostRowsAboveHeader));
      const auto splits = [](const Row& row) { return row.cells.size() > 1 && !row.is_flawed; };
      const bool splits_words = std::ranges::any_of(top, [&](const Row& row) {
        return splits(row) && is_all_words(row) && (&row == top.data() || row.cells.size() == reading->width);
      });
      const bool is_table = reading->width > 1 || (!top.empty() && splits(top[0]) && top[0].filled > 2);
      const std::tuple rank(is_table, is_table && splits_words, is_table ? reading->regularity() / 10 : 0,
                            is_table ? reading->width : 0);
      const bool beats_decimal_commas = best && best->dialect.delimiter == "," && is_table && delimiter != ',' &&
                                        reading->regularity() == 100 && !std::get<1>(best_rank);
      if (best && best->explains_more_than(*reading)) continue;
      if (best && rank <= best_rank && !beats_decimal_commas && !reading->explains_more_than(*best)) continue;
      best = std::move(reading);
      best_rank = rank;
    }
    return best;
  }

  // The columns in which the row has a word, and those below it have numbers or dates.
  size_t words_over_values(size_t row) const {
    size_t count = 0;
    for (size_t column = 0; column < rows()[row].cells.size(); ++column) {
      const std::string_view word = rows()[row].at(column);
      if (word.empty() || looks_typed(word) || looks_like_null(word)) continue;
      size_t typed = 0;
      size_t filled = 0;
      for (size_t below = row + 1; below < rows().size(); ++below) {
        filled += rows()[below].at(column).empty() ? 0 : 1;
        typed += looks_typed(rows()[below].at(column)) ? 1 : 0;
      }
      count += 3 * typed >= 2 * filled && typed > 0 ? 1 : 0;
    }
    return count;
  }

  [[noreturn]] void refuse_two_headers(size_t first, size_t second) const {
    const auto skip_to = [&](size_t row) { return settings_.option("skip", std::to_string(line_of(rows()[row]) - 1)); };
    fail(ErrorKind::kInvalid, "the header may be line {}, {}, or line {}, {}. Give {} or {}", line_of(rows()[first]),
         shown(rows()[first].text), line_of(rows()[second]), shown(rows()[second].text), skip_to(first),
         skip_to(second));
  }

  // The row after any title, export details and names of column groups.
  size_t find_table_start() const {
    size_t start = 0;
    size_t most_names = known_names(rows()[0]);
    size_t most_filled = rows()[0].filled;
    for (size_t i = 1; i < std::min(rows().size(), kMostRowsAboveHeader); ++i) {
      const Row& row = rows()[i];
      const Row& above = rows()[i - 1];
      // Rows of data are never taken for a title.
      if (above.filled >= std::max<size_t>(reading_->width, 3) && !is_all_words(above)) break;
      const size_t filled_before = std::exchange(most_filled, std::max(most_filled, row.filled));
      if (row.is_flawed || row.cells.size() < reading_->width) continue;
      // A row with a stray delimiter is wider than those above and below it.
      const bool is_too_wide = row.filled > reading_->width && filled_before == reading_->width &&
                               i + 1 < rows().size() && rows()[i + 1].cells.size() == reading_->width;
      if (is_too_wide) continue;
      const size_t names = known_names(row);
      if (names > most_names && 2 * names > row.filled) {
        start = i;
        most_names = names;
      }
      if (2 * most_names > rows()[start].filled || !is_all_words(row) || row.filled < filled_before) continue;
      if (!columns_.empty() && names <= most_names) continue;
      const bool heads_values = words_over_values(i) > 0;
      if (row.filled == filled_before) {
        if (row.follows_blank && heads_values) refuse_two_headers(start, i);
      } else if (heads_values || row.follows_blank || (filled_before == 1 && above.cells.size() > 1)) {
        start = i;
      } else if (filled_before == 1) {
        // Else it may be the heading of one column, whose values are such as "Smith, John".
        const bool is_title = rows()[start].at(0).find(' ') != std::string_view::npos &&
                              row.text.find(layout_.dialect.delimiter + ' ') == std::string_view::npos &&
                              reading_->regular_rows + i == rows().size();
        if (!is_title) refuse_two_headers(start, i);
        start = i;
      }
    }
    return start;
  }

  // Whether it has a word where the table, by position, has numbers, dates or truth values.
  bool misfits_table(const Row& row) const {
    for (size_t i = 0; i < columns_.size(); ++i) {
      const Type& type = columns_[i].type;
      const bool is_typed = type.is_integer() || type.is_floating() || type.is_timestamp() ||
                            type.kind == TypeKind::kDecimal || type.kind == TypeKind::kDate ||
                            type.kind == TypeKind::kBoolean;
      const std::string_view word = row.at(i);
      if (!is_typed || word.empty() || looks_like_null(word) || std::ranges::count(settings_.nulls, word) > 0) continue;
      Number number;
      const bool is_value =
          type.kind == TypeKind::kBoolean
              ? parse_truth(word, true).has_value()
              : parse_number(word, '.', number) || (settings_.parse_formatted && settings_.parse_formatted(word));
      if (!is_value) return true;
    }
    return false;
  }

  // By the table's type, or by its value in this row.
  bool holds_dates(size_t column, size_t row) const {
    if (column < columns_.size() &&
        (columns_[column].type.kind == TypeKind::kDate || columns_[column].type.is_timestamp()))
      return true;
    Moment moment;
    return row < rows().size() && (parse_moment(rows()[row].at(column), DateOrder::kDayFirst, moment) ||
                                   parse_moment(rows()[row].at(column), DateOrder::kMonthFirst, moment));
  }

  bool is_header(size_t first) {
    const Row& row = rows()[first];
    if (2 * known_names(row) > row.filled) return true;
    if (columns_.empty() && (is_all_words(row) || words_over_values(first) > 0)) return true;
    if (is_all_words(row) && (first > 0 || (known_names(row) > 0 && !settings_.is_copy) || misfits_table(row)))
      return true;
    // Where the table has only text, DuckDB's COPY takes the first row for a header.
    const auto is_text = [](const Field& column) { return column.type.kind == TypeKind::kString; };
    if (settings_.is_copy && row.filled == columns_.size() && is_all_words(row) &&
        std::ranges::all_of(columns_, is_text)) {
      layout_.notes.push_back(
          format_text("took line {} for a header ({} loads it)", line_of(row), settings_.option("header", "false")));
      return true;
    }
    // A pivot table has years or dates as headings, after a word.
    const auto is_period = [&](const Cell& cell) {
      const std::string_view text = trimmed(cell.text);
      Moment moment;
      const bool is_year = text.size() == 4 && (text.starts_with("19") || text.starts_with("20"));
      return !looks_typed(text) || is_year ||
             (row.filled > 2 && parse_moment(text, DateOrder::kDayFirst, moment) &&
              !holds_dates(static_cast<size_t>(&cell - row.cells.data()), first + 1));
    };
    if (!(settings_.is_copy || settings_.by_position) && std::ranges::all_of(row.cells, is_period)) {
      fail(ErrorKind::kInvalid, "line {}, {}, may be the header or a row{}. Give {} or {}", line_of(row),
           shown(row.text), columns_.empty() ? "" : ", and names no column of the table",
           settings_.option("header", "true"), settings_.option("header", "false"));
    }
    if (!settings_.is_copy) layout_.notes.push_back(format_text("took line {} for a row, not a header", line_of(row)));
    return false;
  }

  void take_columns(size_t first) {
    const Row& top = rows()[first];
    std::vector<std::string>& headings = layout_.headings;
    for (size_t i = 0; i < top.cells.size(); ++i) headings.emplace_back(layout_.has_header ? top.at(i) : "");
    if (layout_.has_header) layout_.data_offset = top.end;
    const size_t least = layout_.has_header ? 1 : std::max<size_t>(columns_.size(), 1);
    const auto is_unused = [&](size_t column) {
      return std::all_of(rows().begin() + static_cast<ptrdiff_t>(first), rows().end(),
                         [&](const Row& row) { return row.at(column).empty(); });
    };
    while (headings.size() > least && is_unused(headings.size() - 1)) headings.pop_back();
    if (!layout_.has_header && !columns_.empty()) headings.resize(columns_.size());
    layout_.least_cells = settings_.pads_rows ? 1 : headings.size();
  }

  void skip_below_header(size_t next) {
    if (const std::optional<size_t> count = settings_.skipped_rows_below_header) {
      layout_.data_offset = rows()[std::min(next + *count, rows().size()) - 1].end;
      return;
    }
    if (next + 1 >= rows().size() || !is_all_words(rows()[next])) return;
    const Row& row = rows()[next];
    const size_t misplaced = words_over_values(next);
    if (!columns_.empty() && !misfits_table(row) && row.filled == layout_.headings.size()) return;
    const auto is_word = [](const Cell& cell) {
      return !trimmed(cell.text).empty() && !looks_like_null(trimmed(cell.text));
    };
    if (misplaced == 0 || (misplaced == 1 && std::ranges::count_if(row.cells, is_word) > 1) ||
        layout_.headings.size() == 1)
      return;
    fail(ErrorKind::kInvalid, "line {}, {}, may be units or a second header. Give {} to leave it out, or {} to load it",
         line_of(row), shown(row.text), settings_.option("skip_after_header", "1"),
         settings_.option("skip_after_header", "0"));
  }

  void choose_cell_rules(size_t first) {
    bool is_padded = layout_.headings.size() > 1;
    bool is_all_quoted = true;
    for (const Row& row : std::span(rows()).subspan(first)) {
      for (size_t i = 0; i < std::min(row.cells.size(), layout_.headings.size()); ++i) {
        const Cell& cell = row.cells[i];
        is_all_quoted &= cell.is_quoted;
        is_padded &= i == 0 || cell.is_quoted || cell.text.empty() || cell.text.starts_with(' ');
      }
    }
    const bool has_padded_top = rows()[first].text.find(layout_.dialect.delimiter + ' ') != std::string_view::npos;
    layout_.trims = !settings_.keeps_spaces.value_or(settings_.is_copy && !(is_padded && has_padded_top));
    layout_.keeps_blank_rows = settings_.keeps_blank_rows.value_or(settings_.is_copy && layout_.headings.size() == 1);
    // A writer that quotes everything has no other way to write a NULL.
    layout_.has_quoted_nulls = settings_.has_quoted_nulls.value_or(is_all_quoted);
  }

  const Sample& sample_;
  const Settings& settings_;
  std::span<const Field> columns_;
  std::vector<std::string> names_;
  std::unique_ptr<Reading> reading_;
  Layout layout_;
};

}  // namespace

Layout detect_csv_layout(const Sample& sample, const Settings& settings, std::span<const Field> columns) {
  return CsvDetector(sample, settings, columns).run();
}

bool looks_like_json(std::string_view start) {
  std::deque<std::string> unescaped;
  JsonSplitter json(start, unescaped);
  const bool is_array = json.take('[');
  return (is_array && json.take(']')) || (json.take('{') && (json.take('"') || json.take('}')));
}

Layout detect_json_layout(const Sample& sample) {
  std::deque<std::string> unescaped;
  JsonSplitter json(sample.text, unescaped);
  if (json.take('[')) {
    return {.syntax = Syntax::kJsonArray, .data_offset = sample.text.size() - json.rest().size()};
  }
  // In JSON Lines a damaged record ends with its line, so that the rest can still be read.
  std::string_view rest = json.rest();
  size_t lines = 0;
  size_t records = 0;
  for (; !rest.empty() && lines < kSampleRows; rest.remove_prefix(first_line(rest).size())) {
    const std::string_view line = JsonSplitter(first_line(rest), unescaped).rest();
    lines += line.empty() ? 0 : 1;
    records += first_line(rest).starts_with('{') && line.find('}') != std::string_view::npos ? 1 : 0;
  }
  return {.syntax = 2 * records >= lines ? Syntax::kJsonLines : Syntax::kJsonObjects};
}

}  // namespace lakelet::text
