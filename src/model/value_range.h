#pragma once

#include <cstdint>
#include <optional>

#include "model/partition.h"
#include "model/predicate.h"
#include "model/statistics.h"

namespace lakelet {

bool is_nan(const Scalar& value);

// Which of a set of rows match a predicate. kSome also means "cannot tell".
enum class Match : uint8_t { kNone, kSome, kAll };

// In these, `test` tests one field, which has the type `type`.

// Over rows of which `statistics` are known. Their counts are out of `rows`.
Match match_statistics(const Predicate& test, const Type& type, const ColumnStatistics& statistics,
                       std::optional<int64_t> rows);

// Over the rows that `transform`, which applies to the type, maps to `value`. A bucket says only whether they are NULL.
Match match_partition_value(const Predicate& test, const Type& type, const Transform& transform, const Scalar& value);

}  // namespace lakelet
