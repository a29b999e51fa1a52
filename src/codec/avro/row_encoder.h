#pragma once

#include <cstddef>

#include "codec/avro/encoder.h"
#include "codec/avro/schema.h"
#include "model/column_view.h"
#include "model/schema.h"

namespace lakelet::avro {

// Writes one value of a column as `node`, which is the Avro type that its field was read from or written as. Times are
// written in the units that the column has. Throws kUnsupported if the value does not fit.
void encode_value(Encoder& out, const Node& node, const Field& field, const ColumnView& column, size_t row);

// Writes the branch, if `node` is a union, and gives the type of the value that must follow, or nullptr for a null.
const Node* encode_branch(Encoder& out, const Node& node, bool is_present, std::string_view name);

}  // namespace lakelet::avro
