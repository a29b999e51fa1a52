#pragma once

#include "format/hudi/metadata/definition.h"
#include "format/metadata_draft.h"

namespace lakelet::hudi {

struct Draft : MetadataDraft {
  const TableFolder& folder;
  Lineage lineage;
};

// Turns Spark's spellings of the key, the ordering field and the type into the model's, and checks Hudi's settings.
void read_native_keys(Draft& draft);
// Gives fields their types and ids.
void adapt_schema(Draft& draft);
// Takes what belongs in hoodie.properties out of the table's properties, and completes it.
Properties take_config(Draft& draft);

}  // namespace lakelet::hudi
