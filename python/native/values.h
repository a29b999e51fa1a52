#pragma once

#include <vector>

#include "arrow_c.h"
#include "bindings.h"

namespace lakelet::python {

// The rows from `begin` to `end` of a result's batch, as tuples of Python's own types. It needs no pyarrow.
nb::list to_tuples(const std::vector<Column>& columns, const ArrowSchema& schema, const ArrowArray& batch,
                   int64_t begin, int64_t end);

}  // namespace lakelet::python
