#pragma once

#include <string_view>

#include "engine/dialect/spark/expression.h"

namespace lakelet::dialect {

// Function names come out in lower case. An interval is a call of a count and a unit in the singular.
// Throws kInvalid, or kUnsupported naming a construct.
Expression parse_spark_expression(std::string_view text);

// The call "interval" for a text such as "3 days".
Expression interval_of(std::string_view text);

size_t count_nodes(const Expression& expression);
// CASE and translations repeat operands, so a size can grow exponentially with the nesting. Throws kUnsupported.
void check_size(size_t nodes);

}  // namespace lakelet::dialect
