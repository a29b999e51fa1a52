#pragma once

#include <cstdint>
#include <string_view>

#include "model/column_builder.h"

namespace lakelet::ingest::postgresql {

// The settings under which append_value() reads what the server prints.
inline constexpr const char* kOutputSettings =
    "SET datestyle = 'ISO'; SET timezone = 'UTC'; SET intervalstyle = 'postgres'; SET extra_float_digits = 3;"
    "SET bytea_output = 'hex'; SET lc_monetary = 'C'; SET search_path = pg_catalog;";

// For a type that is neither a domain nor an array. One that has no exact counterpart becomes text.
Type lake_type(uint32_t oid, int32_t modifier);
Type list_of(Type element);
// Types between which a change leaves every value as it is printed.
bool is_plain_text(uint32_t oid);

// False if the text is no value of the type.
bool append_value(std::string_view text, const Type& type, ColumnBuilder& column);

}  // namespace lakelet::ingest::postgresql
