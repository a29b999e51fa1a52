#pragma once

#include <array>
#include <cstddef>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "codec/text/cell.h"

namespace lakelet::text {

struct CsvDialect {
  std::string delimiter = ",";
  char quote = '"';  // '\0' for none, here and below
  char escape = '"';
  char comment = '\0';
};

// Splits text into records of cells. A line ends in LF, CRLF or CR, and spaces may stand around a quoted cell.
class CsvSplitter {
 public:
  // A cell takes far more memory than its delimiter. Of a record with more, only some are given.
  static constexpr size_t kMostCells = 100'000;

  enum class Flaw : uint8_t { kNone, kTextAfterQuote, kTooManyCells, kOpenQuote };

  // The cells point into `text`, or into `unescaped`.
  CsvSplitter(std::string_view text, const CsvDialect& dialect, std::deque<std::string>& unescaped);

  // False at the end. A blank line has one empty cell.
  bool next(std::vector<Cell>& cells);
  // Of the last record.
  std::string_view record() const { return record_; }
  Flaw flaw() const { return flaw_; }
  // Where the next one starts.
  size_t offset() const { return static_cast<size_t>(at_ - text_.data()); }

 private:
  void skip_unquoted();
  std::string_view take_quoted();
  void skip_line();
  bool at_delimiter() const;

  std::string_view text_;
  const CsvDialect& dialect_;
  std::deque<std::string>& unescaped_;
  std::array<bool, 256> ends_cell_{};
  const char* at_;
  const char* end_;
  std::string_view record_;
  Flaw flaw_ = Flaw::kNone;
};

[[noreturn]] void refuse_too_many_cells(int64_t line);

// How much of the start of `text` is whole records. It is faster than splitting them.
size_t whole_csv_records(std::string_view text, const CsvDialect& dialect);

// Likewise for lines. A CR at the very end may be half of a line end, so it does not count.
size_t whole_lines(std::string_view text);
size_t count_line_ends(std::string_view text);
// The first line with its end.
std::string_view first_line(std::string_view text);

}  // namespace lakelet::text
