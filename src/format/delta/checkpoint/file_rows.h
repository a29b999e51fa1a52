#pragma once

#include <cstddef>
#include <string_view>

#include "format/delta/checkpoint/columns.h"
#include "format/delta/files/file_block.h"
#include "format/delta/metadata/table_definition.h"

// From the rows of a checkpoint to file actions.
namespace lakelet::delta {

// Visits the rows that hold the action, as rows of its children. Some writers leave an absent action's struct valid, so
// the field `key` tells.
template <typename Visit>
void for_each_action(const Column& action, std::string_view key, size_t rows, const Visit& visit) {
  const Column keys = action[key];
  for (size_t row = 0; row < rows; ++row) {
    if (action.has(row) && keys.has(action.inner(row))) visit(action.inner(row));
  }
}

Field needed_add_column(const TableDefinition& definition);
// `action` is an add or a remove column.
void read_file_batch(const Column& action, size_t rows, FileActionKind kind, FileBlock& block);
bool lacks_stats(const FileBlock& block, size_t first_row);

}  // namespace lakelet::delta
