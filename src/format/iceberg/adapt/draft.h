#pragma once

#include <string>
#include <utility>

#include "format/iceberg/adapt/properties.h"
#include "format/iceberg/write/refusal.h"
#include "format/metadata_draft.h"

namespace lakelet::iceberg {

// The steps of adapt() fill in `definition`.
struct Draft : MetadataDraft {
  Table& owner;
  Definition definition;

  template <typename... Args>
  [[noreturn]] void refuse(ErrorKind kind, std::format_string<Args...> cause, Args&&... args) const {
    iceberg::refuse(owner, kind, cause, std::forward<Args>(args)...);
  }
};

// The format version, and the properties that users set.
void adapt_properties(Draft& draft);
// Gives fields their types and ids, in `table` too.
void adapt_schema(Draft& draft);
// These two come after the fields got their ids.
void adapt_partitioning(Draft& draft);
void adapt_sort_order(Draft& draft);

// Makes `record` the one in force: an equal one of `records`, or else a new one. Returns its id.
template <typename Record>
int32_t find_or_add(std::vector<Record>& records, Record record, int32_t lowest_id = 0) {
  for (const Record& known : records) {
    record.id = known.id;
    if (record == known) return known.id;
    lowest_id = std::max(lowest_id, known.id + 1);
  }
  record.id = lowest_id;
  records.push_back(std::move(record));
  return lowest_id;
}

}  // namespace lakelet::iceberg
