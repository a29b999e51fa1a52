#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "model/parse_number.h"
#include "model/table_metadata.h"

// The values of table properties, as far as the formats spell them alike.
namespace lakelet {

// These take any case, and give nullopt for text that is not valid.
std::optional<bool> parse_flag(std::string_view text);
std::optional<Compression> parse_codec(std::string_view text);

// Empty if it is not set.
std::string_view text_of(const Properties& properties, const std::string& key);
// A value that does not parse counts as absent.
std::optional<int64_t> integer_of(const Properties& properties, const std::string& key);

// Gives `to` the values that `from` has for the keys, and none where it has none.
void carry_properties(std::span<const char* const> keys, const Properties& from, Properties& to);

// The condition as a property holds it. Spark fails a row for which it is NULL.
std::string stored_condition(const CheckConstraint& check);

}  // namespace lakelet
