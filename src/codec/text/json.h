#pragma once

#include <cstddef>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "codec/text/cell.h"

namespace lakelet::text {

// Splits JSON into cells. Unlike a library's parser it keeps numbers as they were written, and takes what people and
// Python leave in JSON: comments, a comma after the last member, NaN and Infinity.
class JsonSplitter {
 public:
  // The cells point into `text`, or into `unescaped`.
  JsonSplitter(std::string_view text, std::deque<std::string>& unescaped)
      : at_(text.data()), end_(text.data() + text.size()), unescaped_(unescaped) {}

  // Skips white space and comments, and gives what follows.
  std::string_view rest();
  bool take(char letter);
  // The first of `cells` becomes the next value. After false, flaw() tells what is wrong at rest().
  bool read(std::vector<Cell>& cells);
  const char* flaw() const { return flaw_; }

 private:
  void skip_space();
  bool value(std::vector<Cell>& cells, std::string_view name, size_t depth);
  bool members(std::vector<Cell>& cells, bool is_object, size_t depth);
  bool string(std::string_view& text);
  bool escape(std::string& plain);
  bool word(Cell& cell);
  bool refuse(const char* flaw);

  const char* at_;
  const char* end_;
  std::deque<std::string>& unescaped_;
  const char* flaw_ = "";
};

// How much of the start of `text` ends with a whole outermost object.
size_t whole_json_objects(std::string_view text);

}  // namespace lakelet::text
