#include "codec/text/csv.h"
#include "model/error.h"

#include <algorithm>

namespace lakelet::text {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

bool is_line_end(char letter) { return letter == '\n' || letter == '\r'; }

// The quote that closes a cell whose text starts at `from`.
size_t closing_quote(std::string_view text, size_t from, const CsvDialect& dialect, bool& has_escapes) {
  for (size_t at = from; at < text.size(); at += 2) {
    if (dialect.escape == dialect.quote || dialect.escape == '\0') {
      at = text.find(dialect.quote, at);
    } else {
      const std::array stops{dialect.quote, dialect.escape};
      at = text.find_first_of(stops.data(), at, stops.size());
    }
    if (at == kNowhere) break;
    if (text[at] == dialect.quote && (at + 1 == text.size() || text[at + 1] != dialect.quote)) return at;
    has_escapes = true;
  }
  return kNowhere;
}

bool starts_cell(std::string_view before, const CsvDialect& dialect) {
  while (before.ends_with(' ') && !before.ends_with(dialect.delimiter)) before.remove_suffix(1);
  return before.empty() || is_line_end(before.back()) || before.ends_with(dialect.delimiter);
}

bool ends_in_quotes(std::string_view text, const CsvDialect& dialect) {
  bool has_escapes = false;
  for (size_t at = 0; (at = text.find(dialect.quote, at)) != kNowhere; ++at) {
    if (starts_cell(text.substr(0, at), dialect)) at = closing_quote(text, at + 1, dialect, has_escapes);
    if (at == kNowhere) return true;
  }
  return false;
}

}  // namespace

CsvSplitter::CsvSplitter(std::string_view text, const CsvDialect& dialect, std::deque<std::string>& unescaped)
    : text_(text), dialect_(dialect), unescaped_(unescaped), at_(text.data()), end_(text.data() + text.size()) {
  for (const char letter : {dialect.delimiter[0], '\n', '\r'}) ends_cell_[static_cast<unsigned char>(letter)] = true;
  if (dialect.comment != '\0') ends_cell_[static_cast<unsigned char>(dialect.comment)] = true;
}

bool CsvSplitter::at_delimiter() const {
  const std::string& delimiter = dialect_.delimiter;
  return *at_ == delimiter[0] && (delimiter.size() == 1 || std::string_view(at_, end_).starts_with(delimiter));
}

void CsvSplitter::skip_unquoted() {
  while (true) {
    const char* at = at_;
    while (at != end_ && !ends_cell_[static_cast<unsigned char>(*at)]) ++at;
    at_ = at;
    if (at == end_ || *at != dialect_.delimiter[0] || at_delimiter()) return;
    ++at_;
  }
}

void CsvSplitter::skip_line() { at_ += first_line({at_, end_}).size(); }

std::string_view CsvSplitter::take_quoted() {
  const size_t start = offset() + 1;
  bool has_escapes = false;
  const size_t close = closing_quote(text_, start, dialect_, has_escapes);
  const std::string_view written = text_.substr(start, close - start);
  if (close == kNowhere) {
    flaw_ = Flaw::kOpenQuote;
    at_ = end_;
    return written;
  }
  const char* const after = at_ = text_.data() + close + 1;
  skip_unquoted();
  if (at_ != after && flaw_ == Flaw::kNone && !trimmed({after, at_}).empty()) flaw_ = Flaw::kTextAfterQuote;
  if (!has_escapes) return written;
  std::string& plain = unescaped_.emplace_back();
  for (size_t i = 0; i < written.size(); ++i) {
    const auto is_special = [&](size_t at) { return written[at] == dialect_.quote || written[at] == dialect_.escape; };
    if (is_special(i) && i + 1 < written.size() && is_special(i + 1)) ++i;
    plain += written[i];
  }
  return plain;
}

bool CsvSplitter::next(std::vector<Cell>& cells) {
  while (dialect_.comment != '\0' && at_ != end_ && *at_ == dialect_.comment) skip_line();
  if (at_ == end_) return false;
  const char* const start = at_;
  flaw_ = Flaw::kNone;
  size_t count = 0;
  while (true) {
    const char* const first = at_;
    while (at_ != end_ && *at_ == ' ' && !at_delimiter()) ++at_;
    if (count == cells.size() || count == kMostCells) {
      if (count < kMostCells) {
        cells.emplace_back();
      } else {
        flaw_ = Flaw::kTooManyCells;
        --count;
      }
    }
    Cell& cell = cells[count++];
    cell.kind = CellKind::kText;
    cell.is_quoted = at_ != end_ && *at_ == dialect_.quote && dialect_.quote != '\0';
    if (cell.is_quoted) {
      cell.text = take_quoted();
    } else {
      skip_unquoted();
      cell.text = {first, at_};
    }
    if (at_ == end_ || !at_delimiter()) break;
    at_ += dialect_.delimiter.size();
  }
  cells.resize(count);
  record_ = {start, at_};
  skip_line();
  return true;
}

void refuse_too_many_cells(int64_t line) {
  fail(ErrorKind::kInvalid, "line {} has more than {} values. Check its delimiter and its line ends", line,
       CsvSplitter::kMostCells);
}

size_t whole_csv_records(std::string_view text, const CsvDialect& dialect) {
  text = text.substr(0, whole_lines(text));
  if (dialect.quote == '\0') return text.size();
  if (dialect.comment == '\0' && !ends_in_quotes(text, dialect)) return text.size();
  size_t whole = 0;
  std::deque<std::string> unescaped;
  std::vector<Cell> cells;
  for (CsvSplitter records(text, dialect, unescaped); records.next(cells);) {
    if (records.flaw() != CsvSplitter::Flaw::kOpenQuote) whole = records.offset();
  }
  return whole;
}

size_t whole_lines(std::string_view text) {
  if (text.ends_with('\r')) text.remove_suffix(1);
  return text.find_last_of("\r\n") + 1;
}

size_t count_line_ends(std::string_view text) {
  size_t count = 0;
  for (size_t at = 0; (at = text.find('\n', at)) != kNowhere; ++at) ++count;
  for (size_t at = 0; (at = text.find('\r', at)) != kNowhere; ++at)
    count += at + 1 == text.size() || text[at + 1] != '\n' ? 1 : 0;
  return count;
}

std::string_view first_line(std::string_view text) {
  const auto size = static_cast<size_t>(std::ranges::find_if(text, is_line_end) - text.begin());
  return text.substr(0, size + (text.substr(size).starts_with("\r\n") ? 2 : 1));
}

}  // namespace lakelet::text
