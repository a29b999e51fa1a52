#pragma once

#include <duckdb/main/extension/extension_loader.hpp>

#include "table/changes.h"

namespace lakelet::engine {

void register_table_changes(duckdb::ExtensionLoader& loader);

// Whether the text names a table by its folder.
bool is_location(std::string_view table);

// A bound of a range: a version's number, a timestamp, or text that holds one of those or a tag. NULL is none.
FeedStart feed_bound(duckdb::ClientContext& context, const Transaction& table, const duckdb::Value& value);

}  // namespace lakelet::engine
