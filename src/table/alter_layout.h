#pragma once

#include <string>

#include "table/alter.h"

// Edits of partitioning, clustering and sort order. alter.h declares those that statements make.
namespace lakelet::alter {

// Before `field` gets `name`: the partition fields that are named after it follow.
void rename_partition_fields(TableMetadata& table, const Field& field, const std::string& name);

}  // namespace lakelet::alter
