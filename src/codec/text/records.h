#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "codec/text/byte_stream.h"
#include "codec/text/json.h"
#include "codec/text/layout.h"

namespace lakelet::text {

// Whole records, which can be read apart from the rest of their file.
struct Block {
  std::string text{};
  std::deque<std::string> unescaped{};
  int64_t first_line = 1;
  bool is_first = false;
  bool is_last = false;
};

// Cuts a file into blocks, which is all that must be done in order.
class BlockCutter {
 public:
  BlockCutter(std::unique_ptr<ByteStream> text, const Layout& layout) : text_(std::move(text)), layout_(layout) {}

  // nullptr at the end.
  std::shared_ptr<Block> next();

 private:
  size_t whole_records(std::string_view text) const;

  std::unique_ptr<ByteStream> text_;
  const Layout& layout_;
  std::string buffer_;
  size_t start_ = 0;
  int64_t line_ = 1;
  bool has_started_ = false;
  bool has_read_all_ = false;
  bool has_ended_ = false;
};

// What a reader changed or left out on its way, for the user to hear.
struct Liberties {
  int64_t empty_rows = 0;
  int64_t trimmed_cells = 0;
  std::vector<std::string> notes{};
};

// The rows of a block. What casts doubt on the whole file throws kInvalid.
class RecordReader {
 public:
  RecordReader(Block& block, const Layout& layout, const Settings& settings);

  // False at the end.
  bool next();
  // Empty for a sound row.
  const std::string& flaw() const { return flaw_; }
  // Of a sound row: one for each of the layout's headings, or a JSON object.
  const std::vector<Cell>& cells() const { return cells_; }
  std::string_view record() const { return record_; }
  int64_t line() { return line_at(record_.data()); }
  const Liberties& liberties() const { return liberties_; }

 private:
  std::string_view without_ending();
  bool is_total(const std::vector<Cell>& last, std::string_view rows_above) const;
  bool next_csv();
  void check_width();
  bool next_json_line();
  bool next_json_object();
  void check_object();
  bool is_null_word(std::string_view text) const;
  int64_t line_at(const char* place);

  Block& block_;
  const Layout& layout_;
  const Settings& settings_;
  const char* counted_to_;
  int64_t line_;
  bool is_utf8_;
  Liberties liberties_;
  std::optional<CsvSplitter> csv_;
  std::optional<JsonSplitter> json_;
  std::string_view lines_;
  char line_end_ = '\n';
  bool is_in_array_;
  std::vector<Cell> cells_;
  std::string_view record_;
  std::string flaw_;
};

}  // namespace lakelet::text
