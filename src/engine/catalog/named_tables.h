#pragma once

#include <duckdb/main/client_context.hpp>
#include <optional>
#include <vector>

#include "engine/database.h"
#include "engine/dialect/statement.h"

namespace lakelet::engine {

// What a statement's text tells before it is bound.
struct NamedTables {
  // Those that are likely to be in the lake's own catalog, each once. A wrong one only wastes a
  // lookup.
  std::vector<TableName> names{};
  // It is a query that can be run twice with no effect, provided that its names are tables: it reads no pipe or stream,
  // and calls nothing volatile.
  bool is_repeatable = false;
};

// `context` is in a transaction. A write that goes elsewhere than into the lake gets no names.
NamedTables tables_named_in(duckdb::ClientContext& context, Database& database, duckdb::SQLStatement& statement,
                            const std::optional<dialect::QualifiedName>& written);

}  // namespace lakelet::engine
