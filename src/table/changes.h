#pragma once

#include <cstddef>
#include <memory>
#include <optional>

#include "format/change_feed.h"
#include "table/transaction.h"

// Which commits a change feed covers, among those up to a transaction's base. A range whose start the table no longer
// remembers throws kNotFound.
namespace lakelet {

struct FeedRange {
  std::unique_ptr<FeedHistory> history{};
  size_t first = 0;  // among the history's entries
  size_t end = 0;
  bool is_open = true;  // no end was asked for, so its rows have the table's present columns

  bool empty() const { return first == end; }
};

// Both bounds are inclusive. Without one, the range goes from the table's creation, or to its last commit. So does one
// from version 0.
FeedRange range_between(const Transaction& table, const FeedStart& from, const FeedStart& to);
FeedRange range_after(const Transaction& table, const FeedPosition& position);

// The last commit before which no other can come any more. nullopt if the history does not tell.
std::optional<FeedEntry> last_settled_commit(const Transaction& table, bool must_be_last);

}  // namespace lakelet
