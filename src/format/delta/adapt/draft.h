#pragma once

#include "format/delta/metadata/properties.h"
#include "format/delta/metadata/table_definition.h"
#include "format/metadata_draft.h"

namespace lakelet::delta {

// `current` is revealed, and so is `table` once it has its generated partition columns.
struct Draft : MetadataDraft {
  const TableFolder& folder;
  Protocol protocol;
};

// Validates what the user set, and adds the features that it asks for.
void adapt_properties(Draft& draft);
// Copies the properties that record the table's past, and so outlast a replacement or a restore.
void carry_history_properties(const Properties& current, Properties& next);

// Replaces transforms by generated columns, before the fields get their ids.
void generate_partition_columns(Draft& draft);
// After the fields got their ids.
void check_partitioning(const Draft& draft);

// Gives fields their types, ids and stored names, and adds the features that they need.
void adapt_schema(Draft& draft);

}  // namespace lakelet::delta
