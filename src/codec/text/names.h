#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace lakelet::text {

// Lower case, with an underscore between words: "Unit Price ($)" gives unit_price.
std::string snake_case(std::string_view name);

// A heading as the name of a new column. One that needs no quotes in SQL stays as it is.
std::string column_name_for(std::string_view heading);

// The name that is spelled the same, else the same in another case, else the only one of the same letters and digits.
std::optional<size_t> find_name(std::span<const std::string> names, std::string_view name);

}  // namespace lakelet::text
