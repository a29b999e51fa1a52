#pragma once

#include <optional>
#include <string>
#include <string_view>

// Bytes as text, and back. The parsers give nullopt for text that is not valid.
namespace lakelet {

// In lower case.
std::string to_hex(std::string_view bytes);
std::optional<std::string> from_hex(std::string_view text);

// Of 16 bytes. The parser takes dashes anywhere.
std::string format_uuid(std::string_view bytes);
std::optional<std::string> parse_uuid(std::string_view text);

}  // namespace lakelet
