#include "engine/changes/difference.h"

#include "engine/changes/feed_query.h"

namespace lakelet::engine {

std::optional<FeedPosition> feed_position(const Transaction& table) {
  const std::optional<FeedEntry> last = last_settled_commit(table, true);
  return last ? std::optional(last->position) : std::nullopt;
}

TableDifference::TableDifference(duckdb::ClientContext& context, const Transaction& table, const FeedPosition& from)
    : rows_(std::make_shared<ChangedRows>(context, table, range_after(table, from), true)) {}

bool TableDifference::is_empty() const { return rows_->empty(); }

bool TableDifference::has_only_inserts() const {
  return std::ranges::all_of(rows_->scans(), &ChangedRows::Scan::has_only_inserts);
}

ast::Table TableDifference::rows(const std::string& alias) const {
  return ast::subquery(weighted_query(*rows_, kWeightColumn), alias);
}

}  // namespace lakelet::engine
