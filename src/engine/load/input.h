#pragma once

#include <memory>
#include <optional>
#include <span>

#include "codec/text/text_file.h"
#include "engine/errors.h"
#include "engine/load/typed_file.h"

namespace lakelet::engine::load {

// One file, as a first look at it has shown it.
struct Input {
  InputFile file{};
  FileType type = FileType::kCsv;
  int64_t size_bytes = 0;
  int64_t likely_rows = 0;
  std::unique_ptr<text::TextFile> text{};       // nullptr for a typed file
  duckdb::vector<duckdb::LogicalType> types{};  // of a typed file
  Nanos nanos = Nanos::kRefuse;

  // The file's own columns and then its folders'. For each, the plan's column that it fills, if any.
  std::vector<std::string> names{};
  std::vector<std::optional<size_t>> targets{};

  bool is_json() const { return text && text->is_json(); }
  size_t own_columns() const { return names.size() - file.folder_values.size(); }
};

// In parallel. `table_columns` is empty for a new table.
std::vector<Input> look_at(QueryRunner& runner, Files& files, std::vector<InputFile> found, const Settings& settings,
                           std::span<const Field> table_columns);

// Names the file in whatever error comes of reading it. Its damage is the user's to mend, not a table's.
template <typename Body>
decltype(auto) reading(const InputFile& file, const Body& body) {
  try {
    return calling_duckdb(body);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kCancelled) throw;
    fail(error.kind() == ErrorKind::kCorrupt ? ErrorKind::kInvalid : error.kind(), "Cannot load {}: {}", file.label,
         error.what());
  }
}

}  // namespace lakelet::engine::load
