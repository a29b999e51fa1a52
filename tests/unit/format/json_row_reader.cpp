#include "format/json_row_reader.h"

#include <simdjson.h>

#include <sstream>

#include "model/column_builder.h"
#include "model/error.h"

namespace lakelet {
namespace {

using simdjson::dom::element;

void append(ColumnBuilder& column, const Type& type, element value) {
  if (value.is_null()) {
    column.append_null();
  } else if (type.kind == TypeKind::kStruct) {
    for (size_t at = 0; at < type.children.size(); ++at) {
      const Field& field = type.children[at];
      if (element member; value[field.stored_name].get(member) == simdjson::SUCCESS)
        append(column.child(at), field.type, member);
    }
    column.end_struct();
  } else if (type.kind == TypeKind::kList) {
    for (const element item : simdjson::dom::array(value)) append(column.child(0), type.children[0].type, item);
    column.end_list();
  } else if (type.kind == TypeKind::kMap) {
    for (const auto [key, item] : simdjson::dom::object(value)) {
      column.child(0).append_string(key);
      append(column.child(1), type.children[1].type, item);
    }
    column.end_list();
  } else if (value.is_string()) {
    column.append_string(std::string_view(value));
  } else if (value.is_bool()) {
    column.append_bool(bool(value));
  } else {
    column.append_int(int64_t(value));
  }
}

}  // namespace

void JsonRowReader::read(const DataFile& file, const Schema& wanted,
                         const std::function<void(const RowBatch&)>& consume) {
  const std::optional<std::string> text = store_->get(file.path);
  if (!text) fail(ErrorKind::kNotFound, "{} does not exist", file.path);
  if (!text->starts_with('{')) fail(ErrorKind::kCorrupt, "{} is not JSON", file.path);
  const Type row_type{.kind = TypeKind::kStruct, .children = wanted.fields};
  ColumnBuilder rows(row_type);
  simdjson::dom::parser parser;
  std::istringstream lines(*text);
  try {
    for (std::string line; std::getline(lines, line);) append(rows, row_type, parser.parse(line));
  } catch (const std::exception& error) {
    fail(ErrorKind::kCorrupt, "{} has other types: {}", file.path, error.what());
  }
  consume({.rows = rows.rows(), .columns = rows.view().children});
}

int64_t JsonRowReader::row_count(const DataFile& file) {
  int64_t rows = 0;
  read(file, {}, [&](const RowBatch& batch) { rows += static_cast<int64_t>(batch.rows); });
  return rows;
}

}  // namespace lakelet
