#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lakelet/lakelet.h"
#include "model/schema.h"

// The pieces of a pipeline's statements. Names and values from a source enter SQL only through these.
namespace lakelet::ingest {

std::string identifier(std::string_view name);
std::string literal(std::string_view text);
std::string type_text(const Type& type);
std::string field_text(std::string_view structure, std::string_view field);
// The value as one of a type that holds it. Where that has text for something nested, the text is JSON.
std::string cast_text(const std::string& value, const Type& from, const Type& to);

// `pattern` once for each name, with the quoted name in place of each '@'.
std::string for_each(const std::vector<std::string>& names, std::string_view pattern,
                     std::string_view separator = ", ");

// Of a name as the user gave it, such as sales.orders or delta.`/data/t`.
std::string table_text(std::string_view name);
// Of a table in the namespace that the user named.
std::string table_text(std::string_view space, std::string_view table);

// The first column of a query's rows.
std::vector<std::optional<std::string>> values_of(Session& session, std::string_view query);

bool has_name(const std::vector<std::string>& names, std::string_view name);

}  // namespace lakelet::ingest
