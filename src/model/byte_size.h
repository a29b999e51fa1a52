#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace lakelet {

// The bytes in a size such as "2GB" or "512 MiB". nullopt for any other text, and for less than one byte.
std::optional<int64_t> parse_byte_size(std::string_view text);

}  // namespace lakelet
