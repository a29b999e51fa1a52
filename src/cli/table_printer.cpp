#include "cli/table_printer.h"

#include <algorithm>
#include <utility>

#include "cli/display_text.h"
#include "model/format_text.h"
#include "model/wording.h"

namespace lakelet::cli {
namespace {

constexpr size_t kPageBytes = size_t{4} << 20;
constexpr size_t kNarrowestCut = 8;
// Off a terminal, a wider cell sticks out of its column, so that one huge value does not pad every row.
constexpr size_t kWidestPadding = 200;
constexpr std::string_view kSeparator = " | ";

}  // namespace

TablePrinter::TablePrinter(const std::vector<Column>& columns, std::optional<size_t> terminal_width, Output& output)
    : terminal_width_(terminal_width), output_(output) {
  for (const Column& column : columns) {
    std::string title = escape_cell(column.name);
    const size_t width = display_width(title);
    columns_.push_back({.title = std::move(title), .is_numeric = column.is_numeric, .widest = width});
  }
}

void TablePrinter::add(const TextBatch& batch) {
  for (size_t row = 0; row < batch.rows; ++row) {
    for (size_t column = 0; column < columns_.size(); ++column) {
      const std::string& cell = page_.emplace_back(escape_cell(batch.columns[column][row].value_or("NULL")));
      columns_[column].widest = std::max(columns_[column].widest, display_width(cell));
      page_bytes_ += sizeof(std::string) + cell.size();
    }
    if (page_bytes_ >= kPageBytes) print_page();
  }
  rows_ += batch.rows;
}

void TablePrinter::finish() {
  print_page();
  output_.write(format_text("({})\n", counted(rows_, "row")));
}

void TablePrinter::print_page() {
  fit_widths();
  if (!std::exchange(has_header_, true)) print_header();
  for (size_t index = 0; index < page_.size(); ++index) append_cell(index % columns_.size(), page_[index]);
  page_.clear();
  page_bytes_ = 0;
}

// Every column starts at its least width. The room that is left goes to the narrowest first.
void TablePrinter::fit_widths() {
  size_t used = (columns_.size() - 1) * kSeparator.size();
  for (Layout& column : columns_) {
    const size_t cut = terminal_width_ ? kNarrowestCut : kWidestPadding;
    column.width = std::max(column.width, column.is_numeric ? column.widest : std::min(column.widest, cut));
    used += column.width;
  }
  for (; used < terminal_width_.value_or(0); ++used) {
    Layout* narrowest = nullptr;
    for (Layout& column : columns_) {
      if (column.width < column.widest && (narrowest == nullptr || column.width < narrowest->width)) {
        narrowest = &column;
      }
    }
    if (narrowest == nullptr) break;
    ++narrowest->width;
  }
}

void TablePrinter::print_header() {
  std::string rule;
  for (size_t column = 0; column < columns_.size(); ++column) {
    append_cell(column, columns_[column].title);
    rule.append(column == 0 ? "" : "-+-").append(columns_[column].width, '-');
  }
  output_.write(rule + '\n');
}

void TablePrinter::append_cell(size_t column, const std::string& text) {
  const Layout& layout = columns_[column];
  const bool is_last = column + 1 == columns_.size();
  size_t width = display_width(text);
  std::string cut;
  if (terminal_width_ && width > layout.width) {
    cut = cut_to_width(text, layout.width);
    width = display_width(cut);
  }
  const size_t padding = layout.width - std::min(width, layout.width);
  if (layout.is_numeric) line_.append(padding, ' ');
  line_ += cut.empty() ? text : cut;
  if (is_last) {
    line_ += '\n';
    output_.write(line_);
    line_.clear();
  } else {
    line_.append(layout.is_numeric ? 0 : padding, ' ').append(kSeparator);
  }
}

}  // namespace lakelet::cli
