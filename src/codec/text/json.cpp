#include "codec/text/json.h"

#include <algorithm>
#include <charconv>

#include "codec/text/csv.h"
#include "codec/text/numbers.h"
#include "model/code_points.h"

namespace lakelet::text {
namespace {

constexpr size_t kMostDepth = 100;
constexpr size_t kMostValues = size_t{1} << 24;

// 0 if `text` starts with none.
size_t comment_size(std::string_view text) {
  if (text.starts_with("//")) return first_line(text).size();
  if (!text.starts_with("/*")) return 0;
  const size_t end = text.find("*/", 2);
  return end == std::string_view::npos ? 0 : end + 2;
}

}  // namespace

void JsonSplitter::skip_space() {
  while (at_ != end_) {
    if (*at_ == ' ' || *at_ == '\n' || *at_ == '\r' || *at_ == '\t') {
      ++at_;
    } else if (const size_t comment = *at_ == '/' ? comment_size({at_, end_}) : 0) {
      at_ += comment;
    } else {
      return;
    }
  }
}

std::string_view JsonSplitter::rest() {
  skip_space();
  return {at_, end_};
}

bool JsonSplitter::take(char letter) {
  if (at_ != end_ && *at_ != letter) skip_space();
  if (at_ == end_ || *at_ != letter) return false;
  ++at_;
  return true;
}

bool JsonSplitter::refuse(const char* flaw) {
  flaw_ = at_ == end_ ? "it ends early" : flaw;
  return false;
}

bool JsonSplitter::read(std::vector<Cell>& cells) {
  cells.clear();
  return value(cells, {}, 0);
}

bool JsonSplitter::value(std::vector<Cell>& cells, std::string_view name, size_t depth) {
  skip_space();
  if (at_ == end_) return refuse("");
  const size_t place = cells.size();
  if (place == kMostValues) return refuse("it has more than 16,777,216 values");
  Cell& cell = cells.emplace_back();
  cell.name = name;
  const char* const start = at_;
  if (*start == '"') {
    ++at_;
    cell.kind = CellKind::kString;
    return string(cell.text);
  }
  if (*start != '{' && *start != '[') return word(cell);
  if (depth == kMostDepth) return refuse("it nests more than 100 deep");
  cell.kind = *at_++ == '{' ? CellKind::kObject : CellKind::kArray;
  if (!members(cells, *start == '{', depth + 1)) return false;
  cells[place].text = {start, at_};
  cells[place].extent = static_cast<uint32_t>(cells.size() - place);
  return true;
}

bool JsonSplitter::members(std::vector<Cell>& cells, bool is_object, size_t depth) {
  const char close = is_object ? '}' : ']';
  while (!take(close)) {
    std::string_view name;
    if (is_object) {
      if (!take('"')) return refuse("a name in double quotes must follow");
      if (!string(name)) return false;
      if (!take(':')) return refuse("a colon must follow");
    }
    if (!value(cells, name, depth)) return false;
    if (!take(',')) return take(close) || refuse("a comma or a closing bracket must follow");
  }
  return true;
}

bool JsonSplitter::string(std::string_view& text) {
  std::string* plain = nullptr;
  while (true) {
    const char* const start = at_;
    at_ = std::find_if(start, end_, [](char letter) { return letter == '"' || letter == '\\'; });
    if (at_ == end_) return refuse("");
    const std::string_view part(start, at_);
    const bool is_last = *at_++ == '"';
    if (!is_last && plain == nullptr) plain = &unescaped_.emplace_back();
    text = plain == nullptr ? part : std::string_view(plain->append(part));
    if (is_last) return true;
    if (!escape(*plain)) return refuse("a string has an escape that is wrong, or half of a character");
  }
}

bool JsonSplitter::escape(std::string& plain) {
  if (at_ == end_) return false;
  if (const size_t known = std::string_view("\"\\/bfnrt").find(*at_); known != std::string_view::npos) {
    plain += "\"\\/\b\f\n\r\t"[known];
    ++at_;
    return true;
  }
  const auto take_unit = [&](std::string_view start, uint32_t& unit) {
    const std::string_view rest(at_, end_);
    if (!rest.starts_with(start) || rest.size() < start.size() + 4) return false;
    at_ += start.size() + 4;
    return std::from_chars(at_ - 4, at_, unit, 16).ptr == at_;
  };
  uint32_t code = 0;
  if (!take_unit("u", code) || code >> 10 == 0x37) return false;
  if (code >> 10 == 0x36) {
    uint32_t low = 0;
    if (!take_unit("\\u", low) || low >> 10 != 0x37) return false;
    code = 0x10000 + ((code & 0x3ffU) << 10) + (low & 0x3ffU);
  }
  append_utf8(plain, code);
  return true;
}

bool JsonSplitter::word(Cell& cell) {
  const auto is_in_word = [](char letter) {
    return is_digit(letter) || letter == '.' || letter == '-' || letter == '+' || is_letter(letter);
  };
  cell.text = {at_, std::find_if_not(at_, end_, is_in_word)};
  if (cell.text == "true" || cell.text == "false") {
    cell.kind = CellKind::kBoolean;
  } else if (cell.text != "null") {
    Number number;
    if (!std::ranges::all_of(cell.text, is_digit) ? !parse_number(cell.text, '.', number) : cell.text.empty())
      return refuse("a value must follow");
    cell.kind = CellKind::kNumber;
  }
  at_ += cell.text.size();
  return true;
}

size_t whole_json_objects(std::string_view text) {
  size_t whole = 0;
  size_t depth = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '"') {
      for (++at; at < text.size() && text[at] != '"';) at += text[at] == '\\' ? 2 : 1;
    } else if (text[at] == '{') {
      ++depth;
    } else if (text[at] == '}' && depth > 0) {
      if (--depth == 0) whole = at + 1;
    } else if (text[at] == '/') {
      const size_t comment = comment_size(text.substr(at));
      if (comment == 0 && text.substr(at).starts_with("/*")) break;
      at += std::max<size_t>(comment, 1) - 1;
    }
  }
  return whole;
}

}  // namespace lakelet::text
