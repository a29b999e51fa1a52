#pragma once

#include <string>
#include <string_view>

#include "format/iceberg/metadata/definition.h"

// Schemas, partition specs and sort orders in JSON: Appendix C of the specification. Parsers throw kCorrupt, or
// kUnsupported for an unknown type, with a cause for the caller to complete.
namespace lakelet::iceberg {

// As in "decimal(9, 2)". Throws kUnsupported for a primitive type that Iceberg lacks.
std::string primitive_type_name(const Type& type);
// As in "bucket[16]". The transform is not kUnknown.
std::string transform_name(const Transform& transform);

// Writes of each field its `id`, `name`, `nullable`, `type`, `comment` and `native`, and its `initial_default` unless
// `native` has one.
std::string to_json(const SchemaRecord& schema);
std::string to_json(const SpecRecord& spec);
// Only the array of fields, as a manifest's header has it.
std::string fields_to_json(const SpecRecord& spec);
std::string to_json(const OrderRecord& order);

SchemaRecord parse_schema(std::string_view json);

}  // namespace lakelet::iceberg
