#include "cli/row_format.h"

#include <algorithm>
#include <set>
#include <vector>

#include "cli/display_text.h"
#include "cli/signals.h"
#include "cli/table_printer.h"
#include "model/error.h"
#include "model/format_text.h"
#include "model/json_string.h"
#include "model/text.h"
#include "model/wording.h"

namespace lakelet::cli {
namespace {

// A result's rows, for as long as the output is open.
struct Batches {
  Result& result;
  const Output& output;
  size_t rows = 0;

  // The session cannot interrupt a result that is already whole in memory.
  bool next(TextStyle style, TextBatch& batch) {
    if (output.is_closed() || !result.next(style, batch)) return false;
    if (is_stop_requested()) fail(ErrorKind::kCancelled, "Cancelled. The output is incomplete.");
    rows += batch.rows;
    return true;
  }
};

void append_csv_field(std::string& line, std::string_view field) {
  const auto is_special = [](char byte) { return byte == ',' || byte == '"' || byte == '\n' || byte == '\r'; };
  if (!field.empty() && std::ranges::none_of(field, is_special)) {
    line += field;
    return;
  }
  line += '"';
  for (const char byte : field) line.append(byte == '"' ? 2 : 1, byte);
  line += '"';
}

void print_csv(Batches& batches, Output& output) {
  std::string line;
  for (const Column& column : batches.result.columns()) {
    append_csv_field(line, column.name);
    line += ',';
  }
  line.back() = '\n';
  output.write(line);
  for (TextBatch batch; batches.next(TextStyle::kPlain, batch);) {
    for (size_t row = 0; row < batch.rows; ++row) {
      line.clear();
      for (const auto& cells : batch.columns) {
        if (const auto& cell = cells[row]) append_csv_field(line, *cell);
        line += ',';
      }
      line.back() = '\n';
      output.write(line);
    }
  }
}

// What stands before each value. A repeated name gets a number, since JSON readers keep only one value of a key.
std::vector<std::string> json_labels(const std::vector<Column>& columns) {
  std::set<std::string> taken;
  for (const Column& column : columns) taken.insert(column.name);
  std::set<std::string> seen;
  std::vector<std::string> labels;
  for (const Column& column : columns) {
    std::string name = column.name;
    if (!seen.insert(name).second) {
      for (int number = 1; !taken.insert(name).second; ++number) name = format_text("{}_{}", column.name, number);
    }
    std::string label = labels.empty() ? "{" : ",";
    append_json_string(label, name);
    labels.push_back(label + ':');
  }
  return labels;
}

void print_jsonl(Batches& batches, Output& output) {
  const std::vector<std::string> labels = json_labels(batches.result.columns());
  for (TextBatch batch; batches.next(TextStyle::kJson, batch);) {
    for (size_t row = 0; row < batch.rows; ++row) {
      for (size_t column = 0; column < labels.size(); ++column) {
        output.write(labels[column]);
        output.write(batch.columns[column][row].value_or("null"));
      }
      output.write("}\n");
    }
  }
}

void print_plan(Batches& batches, Output& output) {
  for (TextBatch batch; batches.next(TextStyle::kPlain, batch);) {
    for (size_t row = 0; row < batch.rows; ++row) {
      const std::string text = escape_lines(batch.columns.back()[row].value_or(""));
      output.write(text);
      if (!text.ends_with('\n')) output.write("\n");
    }
  }
}

void print_table(Batches& batches, std::optional<size_t> terminal_width, Output& output) {
  TablePrinter printer(batches.result.columns(), terminal_width, output);
  for (TextBatch batch; batches.next(TextStyle::kPlain, batch);) printer.add(batch);
  printer.finish();
}

}  // namespace

std::optional<RowFormat> parse_row_format(std::string_view name) {
  if (name == "table") return RowFormat::kTable;
  if (name == "csv") return RowFormat::kCsv;
  if (name == "jsonl") return RowFormat::kJsonl;
  return std::nullopt;
}

size_t print_rows(Result& result, RowFormat format, std::optional<size_t> terminal_width, Output& output) {
  Batches batches{result, output};
  if (format == RowFormat::kCsv) {
    print_csv(batches, output);
  } else if (format == RowFormat::kJsonl) {
    print_jsonl(batches, output);
  } else if (result.is_plan()) {
    print_plan(batches, output);
  } else {
    print_table(batches, terminal_width, output);
  }
  return batches.rows;
}

std::string summarize(const Effect& effect) {
  std::vector<std::string> parts;
  const auto add_count = [&](int64_t rows, std::string_view verb) {
    if (rows > 0) parts.push_back(format_text("{} {}", counted(rows, "row"), verb));
  };
  add_count(effect.rows_inserted, "inserted");
  add_count(effect.rows_updated, "updated");
  add_count(effect.rows_deleted, "deleted");
  if (!effect.detail.empty()) parts.push_back(effect.detail);
  const std::set<std::string_view> row_actions{"INSERT", "UPDATE", "DELETE", "MERGE", "COPY", "LOAD"};
  if (parts.empty() && row_actions.contains(effect.action)) parts.emplace_back("0 rows");
  if (effect.version) parts.push_back(format_text("version {}", *effect.version));

  std::string summary = effect.action;
  if (!effect.table.empty()) summary += ' ' + effect.table;
  if (!parts.empty()) summary += ": " + join(parts, ", ");
  return escape_cell(summary);
}

}  // namespace lakelet::cli
