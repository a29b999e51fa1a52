#include "codec/text/records.h"

#include <simdjson.h>

#include <algorithm>
#include <cmath>

#include "codec/text/names.h"
#include "codec/text/numbers.h"
#include "codec/text/profile.h"
#include "model/error.h"

namespace lakelet::text {
namespace {

constexpr size_t kBlockBytes = size_t{512} << 10;
// The last block has at least this much, so that it holds a file's footer.
constexpr size_t kEndingBytes = size_t{64} << 10;
constexpr size_t kMostRecordBytes = size_t{256} << 20;

bool is_blank(std::span<const Cell> cells) {
  return std::ranges::all_of(cells, [](const Cell& cell) { return trimmed(cell.text).empty(); });
}

std::optional<double> amount_in(std::string_view text) {
  Number number;
  return parse_number(text, '.', number) || parse_number(text, ',', number) ? to_double(number, true) : std::nullopt;
}

bool is_total_label(std::string_view text) {
  constexpr std::array kLabels{"total", "totals", "grand_total", "subtotal", "sub_total",     "sum",    "total_general",
                               "summe", "gesamt", "gesamtsumme", "totale",   "total_général", "totaal", "suma",
                               "итого", "合计",   "合計",        "总计",     "합계"};
  const std::string label = snake_case(text);
  return std::ranges::find(kLabels, label) != kLabels.end();
}

// Files that were joined have their headers in the middle, perhaps each after its byte order mark.
bool repeats_header(const std::vector<Cell>& cells, const std::vector<std::string>& headings) {
  if (cells.size() < headings.size()) return false;
  for (size_t i = cells.size(); i-- > 0;) {
    if (i == 0 && cells[0].text.starts_with("\ufeff")) return true;
    if (trimmed(cells[i].text) != (i < headings.size() ? std::string_view(headings[i]) : "")) return false;
  }
  return true;
}

// Finds remarks that stand apart below a table. A spreadsheet pads them with separators, so they would pass for rows.
class RemarkFinder {
 public:
  void add(const std::vector<Cell>& cells, std::string_view record) {
    if (is_blank(cells)) {
      is_below_table_ |= std::exchange(adjacent_rows_, 0) > 1;
    } else if (is_below_table_ && cells.size() > 1 && is_blank(std::span(cells).subspan(1)) &&
               !looks_typed(trimmed(cells[0].text))) {
      if (count++ == 0) first = record;
    } else {
      ++adjacent_rows_;
      is_below_table_ = false;
      count = 0;
    }
  }

  size_t count = 0;
  std::string_view first;

 private:
  size_t adjacent_rows_ = 0;
  bool is_below_table_ = false;
};

}  // namespace

size_t BlockCutter::whole_records(std::string_view text) const {
  if (layout_.syntax == Syntax::kCsv) return whole_csv_records(text, layout_.dialect);
  return layout_.syntax == Syntax::kJsonLines ? whole_lines(text) : whole_json_objects(text);
}

std::shared_ptr<Block> BlockCutter::next() {
  if (has_ended_) return nullptr;
  const auto fill = [&](size_t bytes) {
    while (buffer_.size() - start_ < bytes && !has_read_all_) {
      buffer_.erase(0, std::exchange(start_, 0));
      has_read_all_ = !text_->read(buffer_);
    }
    return std::string_view(buffer_).substr(start_, bytes);
  };
  const auto take = [&](std::string_view text) {
    start_ += text.size();
    line_ += static_cast<int64_t>(count_line_ends(text));
  };
  auto block = std::make_shared<Block>();
  block->is_first = !std::exchange(has_started_, true);
  if (block->is_first) take(fill(layout_.data_offset));
  block->first_line = line_;
  for (size_t bytes = kBlockBytes; block->text.empty() && !has_ended_; bytes *= 2) {
    if (bytes > kMostRecordBytes) {
      fail(ErrorKind::kInvalid, "the row on line {} is longer than {} MB. Look there for a quote that is never closed",
           line_, kMostRecordBytes >> 20);
    }
    const std::string_view text = fill(bytes + kEndingBytes);
    block->is_last = has_ended_ = text.size() < bytes + kEndingBytes;
    block->text = has_ended_ ? text : text.substr(0, whole_records(text.substr(0, bytes)));
  }
  take(block->text);
  return block;
}

RecordReader::RecordReader(Block& block, const Layout& layout, const Settings& settings)
    : block_(block),
      layout_(layout),
      settings_(settings),
      counted_to_(block.text.data()),
      line_(block.first_line),
      is_utf8_(simdjson::validate_utf8(block.text)),
      is_in_array_(layout.syntax == Syntax::kJsonArray) {
  if (layout.syntax == Syntax::kCsv) {
    csv_.emplace(block.is_last ? without_ending() : block.text, layout.dialect, block.unescaped);
  } else if (layout.syntax == Syntax::kJsonLines) {
    lines_ = block.text;
    if (lines_.find('\n') == std::string_view::npos) line_end_ = '\r';
    json_.emplace("", block.unescaped);
  } else {
    json_.emplace(block.text, block.unescaped);
  }
}

int64_t RecordReader::line_at(const char* place) {
  if (place < counted_to_) {
    counted_to_ = block_.text.data();
    line_ = block_.first_line;
  }
  return line_ += static_cast<int64_t>(count_line_ends({std::exchange(counted_to_, place), place}));
}

// The block without its footer and its total.
std::string_view RecordReader::without_ending() {
  std::string_view text = block_.text;
  if (text.ends_with('\x1a')) text.remove_suffix(1);  // DOS's end of file
  // The end of a code fence, in text that was copied from a page. Its start was taken for a title.
  const std::string_view filled = text.substr(0, text.find_last_not_of("\r\n ") + 1);
  if (filled.ends_with("\n```")) text = filled.substr(0, filled.size() - 3);
  std::deque<std::string_view> last;
  RemarkFinder remarks;
  for (CsvSplitter rows(text, layout_.dialect, block_.unescaped); rows.next(cells_);) {
    remarks.add(cells_, rows.record());
    if (!is_blank(cells_)) last.push_back(rows.record());
    if (last.size() > settings_.footer_rows + 1) last.pop_front();
  }
  if (last.size() < settings_.footer_rows && !block_.is_first)
    fail(ErrorKind::kUnsupported, "its footer is longer than {} KB. Remove it from the file", kEndingBytes >> 10);
  for (size_t i = 0; i < settings_.footer_rows && !last.empty(); ++i, last.pop_back())
    text = {text.data(), last.back().data()};
  if (last.empty() || settings_.total_row == TotalRow::kKeep) return text;
  if (remarks.count > 0 && settings_.footer_rows == 0 && layout_.headings.size() > 1) {
    fail(ErrorKind::kInvalid, "line {}, {}, looks like a footer. Give {} to leave it out, or {} to load it",
         line_at(remarks.first.data()), shown(remarks.first),
         settings_.option("skip_footer", std::to_string(remarks.count)), settings_.option("total_row", "keep"));
  }

  const std::string_view above(text.data(), last.back().data());
  CsvSplitter(last.back(), layout_.dialect, block_.unescaped).next(cells_);
  if (!is_total(cells_, above)) return text;
  const int64_t line = line_at(last.back().data());
  if (settings_.total_row == TotalRow::kRefuse) {
    fail(ErrorKind::kInvalid, "line {}, {}, looks like a total row. Give {} to leave it out, or {} to load it", line,
         shown(last.back()), settings_.option("total_row", "skip"), settings_.option("total_row", "keep"));
  }
  liberties_.notes.push_back(format_text("left out the total row on line {}", line));
  return above;
}

// It has an amount, and either says that it is a total, or has no label and adds up.
bool RecordReader::is_total(const std::vector<Cell>& last, std::string_view rows_above) const {
  const auto has_amount = [](const Cell& cell) { return amount_in(cell.text).has_value(); };
  if (trimmed(rows_above).empty() || std::ranges::none_of(last, has_amount)) return false;
  const auto label = std::ranges::find_if(last, [](const Cell& cell) { return !trimmed(cell.text).empty(); });
  if (is_total_label(label->text)) return true;
  const bool may_be_sums = label != last.begin() ? has_amount(*label) : snake_case(label->text).starts_with("total_");
  if (!may_be_sums || !block_.is_first) return false;
  std::vector<double> sums(last.size());
  std::vector<size_t> terms(last.size());
  std::vector<Cell> cells;
  for (CsvSplitter rows(rows_above, layout_.dialect, block_.unescaped); rows.next(cells);) {
    for (size_t i = 0; i < std::min(cells.size(), last.size()); ++i) {
      const double amount = amount_in(cells[i].text).value_or(0);
      sums[i] += amount;
      terms[i] += amount != 0 ? 1 : 0;
    }
  }
  for (size_t i = 0; i < last.size(); ++i) {
    const std::optional<double> amount = amount_in(last[i].text);
    if (amount && (terms[i] < 2 || std::abs(*amount - sums[i]) > 0.005)) return false;
  }
  return true;
}

bool RecordReader::next() {
  flaw_.clear();
  if (!(csv_ ? next_csv() : layout_.syntax == Syntax::kJsonLines ? next_json_line() : next_json_object())) return false;
  if (!is_utf8_ && !simdjson::validate_utf8(record_))
    flaw_ = format_text("it is not UTF-8 text. Name the file's encoding with {}", settings_.option("encoding", "NAME"));
  return true;
}

bool RecordReader::is_null_word(std::string_view text) const {
  return std::ranges::find(settings_.nulls, text) != settings_.nulls.end();
}

bool RecordReader::next_csv() {
  // COPY reads back whatever COPY TO wrote.
  const bool has_one_header = settings_.is_copy || settings_.has_header || layout_.headings.size() < 2;
  while (true) {
    if (!csv_->next(cells_)) return false;
    if (csv_->flaw() == CsvSplitter::Flaw::kTooManyCells) refuse_too_many_cells(line_at(csv_->record().data()));
    if (layout_.has_header && !has_one_header && repeats_header(cells_, layout_.headings)) {
      liberties_.notes.push_back(
          format_text("left out repeats of the header ({} keeps them)", settings_.option("header", "true")));
      continue;
    }
    if (!is_blank(cells_) || (layout_.keeps_blank_rows && cells_.size() >= layout_.least_cells)) break;
    liberties_.empty_rows += cells_.size() > 1 || cells_[0].is_quoted ? 1 : 0;
  }
  record_ = csv_->record();
  if (csv_->flaw() == CsvSplitter::Flaw::kOpenQuote) {
    fail(ErrorKind::kInvalid, "line {}, {}, has a quote that is never closed. Close it, or give {} if quotes are text",
         line(), shown(record_), settings_.option("quote", "none"));
  }
  if (csv_->flaw() == CsvSplitter::Flaw::kTextAfterQuote) {
    flaw_ = format_text("it has text after a closing quote. Double the quotes in a value, or give {} or {}",
                        settings_.option("escape", "\\"), settings_.option("quote", "none"));
  } else if (cells_.size() != layout_.headings.size()) {
    check_width();
  }
  // As in DuckDB, COPY's own word for NULL takes the place of the empty cell.
  const bool has_null_words = !settings_.nulls.empty();
  const bool is_empty_null = !has_null_words || !settings_.is_copy;
  for (Cell& cell : cells_) {
    if (layout_.trims && !cell.is_quoted && !cell.text.empty() &&
        (static_cast<signed char>(cell.text.front()) <= ' ' || static_cast<signed char>(cell.text.back()) <= ' ')) {
      const size_t size = cell.text.size();
      cell.text = trimmed(cell.text);
      liberties_.trimmed_cells += cell.text.size() < size ? 1 : 0;
    }
    if (cell.is_quoted && !layout_.has_quoted_nulls) continue;
    if ((cell.text.empty() && is_empty_null) || (has_null_words && is_null_word(cell.text)))
      cell.kind = CellKind::kNull;
  }
  return true;
}

void RecordReader::check_width() {
  const size_t width = layout_.headings.size();
  while (cells_.size() > width && trimmed(cells_.back().text).empty()) cells_.pop_back();
  if (cells_.size() > width) {
    flaw_ = format_text("it has {} values for {} columns, and {} is extra. Quote the values that hold {}, or give {}",
                        cells_.size(), width, shown(cells_[width].text), shown(layout_.dialect.delimiter),
                        settings_.option("delimiter", "CHAR"));
  } else if (cells_.size() < layout_.least_cells) {
    flaw_ = format_text("it has {} of {} values. Give {} to make the rest NULL, or {} if it is a footer", cells_.size(),
                        width, settings_.option("null_padding"), settings_.option("skip_footer", "N"));
  }
  cells_.resize(width);
}

void RecordReader::check_object() {
  record_ = cells_[0].text;
  if (cells_[0].kind != CellKind::kObject) flaw_ = "it is not a JSON object, which each row must be";
  if (settings_.nulls.empty()) return;
  for (Cell& cell : cells_) {
    if (cell.kind == CellKind::kString && is_null_word(cell.text)) cell.kind = CellKind::kNull;
  }
}

bool RecordReader::next_json_line() {
  while (json_->take(',') || json_->rest().empty()) {
    if (!json_->rest().empty()) continue;
    if (lines_.empty()) return false;
    // A search for one letter is much faster than for either of two.
    std::string_view line = lines_.substr(0, lines_.find(line_end_));
    line = line.substr(0, line.find('\r'));
    lines_.remove_prefix(std::min(line.size() + 1, lines_.size()));
    json_.emplace(line, block_.unescaped);
  }
  const std::string_view line = json_->rest();
  if (json_->read(cells_)) {
    check_object();
    if (!flaw_.empty()) record_ = line;
  } else {
    record_ = line;
    const std::string_view rest = json_->rest();
    flaw_ = format_text("it is not JSON: {}{}", json_->flaw(), rest.empty() ? "" : " at " + shown(rest));
  }
  if (!flaw_.empty()) json_.emplace("", block_.unescaped);
  return true;
}

bool RecordReader::next_json_object() {
  while (true) {
    if (layout_.syntax == Syntax::kJsonArray && json_->take(is_in_array_ ? ']' : '[')) {
      is_in_array_ = !is_in_array_;
    } else if (!json_->take(',')) {
      break;
    }
  }
  const std::string_view start = json_->rest();
  if (start.empty() && block_.is_last && is_in_array_)
    fail(ErrorKind::kInvalid, "it ends inside its JSON array, on line {}. Copy the file again", line_at(start.data()));
  if (start.empty()) return false;
  if (!json_->read(cells_)) {
    const std::string_view rest = json_->rest();
    fail(ErrorKind::kInvalid, "line {} is not JSON: {}{}. Mend the file", line_at(rest.data()), json_->flaw(),
         rest.empty() ? "" : " at " + shown(first_line(rest)));
  }
  check_object();
  if (!flaw_.empty()) record_ = {start.data(), json_->rest().data()};
  return true;
}

}  // namespace lakelet::text
