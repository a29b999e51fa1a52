#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "codec/text/csv.h"
#include "codec/text/settings.h"
#include "model/schema.h"

namespace lakelet::text {

enum class Syntax : uint8_t {
  kCsv,
  kJsonLines,
  kJsonObjects,  // one after the other, each on any number of lines
  kJsonArray,
};

// Where a file's rows are, and how they are written.
struct Layout {
  Syntax syntax = Syntax::kCsv;
  size_t data_offset = 0;  // of the first row, in the decoded text

  // The rest is for CSV.
  CsvDialect dialect{};
  std::vector<std::string> headings{};  // one a column; empty where it has none
  bool has_header = false;
  size_t least_cells = 0;  // a trailing separator may be left out
  bool trims = true;
  bool keeps_blank_rows = false;
  bool has_quoted_nulls = false;
  std::vector<std::string> notes{};
};

struct Sample {
  std::string_view text{};  // the start of the file
  bool is_whole = false;
  char likely_delimiter = ',';
};

// `columns` are those of the table, if it exists. What is ambiguous throws kInvalid.
Layout detect_csv_layout(const Sample& sample, const Settings& settings, std::span<const Field> columns);

bool looks_like_json(std::string_view start);
Layout detect_json_layout(const Sample& sample);

}  // namespace lakelet::text
