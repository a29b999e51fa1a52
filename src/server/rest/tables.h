#pragma once

#include <optional>
#include <string>

#include "format/iceberg/served/tables.h"
#include "server/rest/call.h"

// What the calls on tables share with commits.
namespace lakelet::server::rest {

// An Iceberg table that the user may see whole. Refuses one that is only published as Iceberg.
Relation writable_table(Call& call, const TableName& name);

// Where the table of a name from Call::free_name() is to be created: at `location` if the user may have it there, or
// without one where the catalog says.
NewTable place_table(Call& call, const TableName& name, const std::optional<std::string>& location);
// After its first commit.
void adopt_table(Call& call, const TableName& name, const NewTable& table);

// Some properties make the server act by itself, with an admin's rights.
void check_property(Call& call, std::string_view key);

Response table_response(const iceberg::ServedMetadata& table);

}  // namespace lakelet::server::rest
