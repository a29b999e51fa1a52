#pragma once

#include <optional>
#include <string_view>

#include "format/slice_logs.h"
#include "model/table_metadata.h"

namespace lakelet::hudi {

inline constexpr std::string_view kOperationColumn = "_hoodie_operation";

struct LogContents {
  bool has_delete_blocks = false;
  bool has_operations = false;  // some records have kOperationColumn
};

// From hoodie.properties. Refuses by name a payload class, a merger or a setting that Lakelet cannot honour.
MergeRule merge_rule_of(const Properties& config, const TableMetadata& table, LogContents contents);

// The value of a string, integer or boolean field that Java prints as `text`. nullopt if there is none.
std::optional<Scalar> parse_printed(std::string_view text, const Field& field);

int32_t table_version(const Properties& config);

// The record key's fields, if all are integers that every file stores, and their values have only one spelling.
std::vector<Field> integer_key_of(const Properties& config, const TableMetadata& table);

}  // namespace lakelet::hudi
