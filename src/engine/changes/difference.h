#pragma once

#include <memory>
#include <optional>
#include <string>

#include "engine/ast.h"
#include "format/change_feed.h"
#include "table/transaction.h"

namespace lakelet::engine {

class ChangedRows;

// A BIGINT: 1 for a row that came, and -1 for one that left.
inline constexpr const char* kWeightColumn = "\x1fweight";

// Where the table's base snapshot stands among its commits. It need not have the snapshot's version, since Hudi's
// commits complete out of order. nullopt if no later difference can start from this snapshot.
std::optional<FeedPosition> feed_position(const Transaction& table);

// What turns a table as it was at `from` into its base snapshot. A row that was only copied may come with both weights.
// It serves the current statement, and reads through the usual scan.
class TableDifference {
 public:
  // Throws kNotFound if the range has expired, was vacuumed or is of another table, and kUnsupported if its rows do not
  // fit the newer schema.
  TableDifference(duckdb::ClientContext& context, const Transaction& table, const FeedPosition& from);

  // These go by metadata, so false promises nothing.
  bool is_empty() const;
  bool has_only_inserts() const;
  // The columns of the base snapshot, and then kWeightColumn. It may be called several times.
  ast::Table rows(const std::string& alias) const;

 private:
  std::shared_ptr<const ChangedRows> rows_;
};

}  // namespace lakelet::engine
