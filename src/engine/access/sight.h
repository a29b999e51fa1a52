#pragma once

#include <duckdb/planner/expression.hpp>
#include <memory>
#include <string>
#include <vector>

#include "engine/access/guard.h"

namespace lakelet::engine::access {

// What a restricted user sees of one version of a table.
struct Sight {
  struct Column {
    bool is_granted = true;
    bool is_masked = false;
    const Rule* mask = nullptr;  // nullptr in a masked column gives NULL
  };

  std::vector<Rule> rules{};
  TableIdentity table{};
  std::vector<Column> columns{};    // by position in the table
  Schema shown{};                   // the granted ones
  std::vector<size_t> positions{};  // of those
  duckdb::virtual_column_map_t virtual_columns{};

  bool shows_value(size_t position) const { return columns[position].is_granted && !columns[position].is_masked; }
};

// nullptr if nothing is kept from the user. No expression of theirs reaches the scans of a change feed, so those have
// every virtual column, and NULL in the columns that are not granted.
std::shared_ptr<const Sight> sight_of(Guard& guard, const TableSource& source, bool is_feed = false);

// The virtual column in which a statement's target gives the true value of a column that the user cannot see.
std::string unmasked_name(uint64_t secret, const Field& field);

// A rule's expression over columns of table index 0, by their position in `schema`. It is BOOLEAN, or has the type of
// `masked`. Subqueries are run now, with no restrictions.
duckdb::unique_ptr<duckdb::Expression> bind_rule(duckdb::ClientContext& context, const Rule& rule,
                                                 const TableIdentity& table, const Schema& schema, const Field* masked);

// Checks a new rule, and notes which columns it means.
void complete_rule(duckdb::ClientContext& context, Rule& rule, const Schema& schema);

}  // namespace lakelet::engine::access
