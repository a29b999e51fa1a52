#include "table/changes.h"

#include <algorithm>

#include "model/calendar.h"
#include "model/error.h"

namespace lakelet {
namespace {

std::unique_ptr<FeedHistory> history_of(const Transaction& table, const FeedStart& start) {
  const ChangeFeed* feed = table.log()->change_feed();
  if (feed == nullptr) fail(ErrorKind::kUnsupported, "Table {} has no change feed", table.label());
  if (!table.base()) fail(ErrorKind::kNotFound, "Table {} has no changes yet. Commit it first", table.label());
  return feed->history(table.base(), start);
}

// The end of the entries if there is none.
size_t find_version(const std::vector<FeedEntry>& entries, size_t first, Version version) {
  while (first < entries.size() && entries[first].position.version != version) ++first;
  return first;
}

[[noreturn]] void refuse_version(const Transaction& table, Version version) {
  fail(ErrorKind::kNotFound,
       "Cannot read the changes of table {}: version {} does not exist, or has expired. DESCRIBE HISTORY lists those "
       "that it has",
       table.label(), static_cast<int64_t>(version));
}

void require_creation(const Transaction& table, const FeedHistory& history, std::string_view start) {
  if (history.starts_at_creation) return;
  fail(ErrorKind::kNotFound,
       "Cannot read the changes of table {} since {}: its oldest commits have expired. Start at a version that "
       "DESCRIBE HISTORY lists",
       table.label(), start);
}

size_t first_of(const Transaction& table, const FeedHistory& history, const FeedStart& from) {
  const std::vector<FeedEntry>& entries = history.entries;
  if (from.version) {
    const size_t first = find_version(entries, 0, *from.version);
    if (first == entries.size()) refuse_version(table, *from.version);
    return first;
  }
  if (!from.time) {
    require_creation(table, history, "its creation");
    return 0;
  }
  size_t first = 0;
  while (first < entries.size() && entries[first].time < *from.time) ++first;
  if (first == 0 && (entries.empty() || entries[0].time != *from.time))
    require_creation(table, history, format_timestamp(from.time->time_since_epoch().count()) + " UTC");
  return first;
}

[[noreturn]] void refuse_reversed(const Transaction& table) {
  fail(ErrorKind::kInvalid, "Cannot read the changes of table {}: the range ends before it starts. Swap its bounds",
       table.label());
}

}  // namespace

FeedRange range_between(const Transaction& table, const FeedStart& from, const FeedStart& to) {
  const FeedStart start = from.version == Version{0} ? FeedStart{} : from;
  FeedRange range{.history = history_of(table, start), .is_open = !to.version && !to.time};
  const std::vector<FeedEntry>& entries = range.history->entries;
  range.first = first_of(table, *range.history, start);
  range.end = entries.size();
  if (to.version == Version{0}) {
    if (range.first > 0 || !range.history->starts_at_creation) refuse_reversed(table);
    range.end = std::min<size_t>(range.end, 1);
  } else if (to.version) {
    range.end = find_version(entries, range.first, *to.version) + 1;
    if (range.end <= entries.size()) return range;
    const std::unique_ptr<FeedHistory> earlier = history_of(table, to);
    if (find_version(earlier->entries, 0, *to.version) < earlier->entries.size()) refuse_reversed(table);
    refuse_version(table, *to.version);
  }
  if (from.time && to.time && to.time < from.time) refuse_reversed(table);
  while (to.time && range.end > range.first && entries[range.end - 1].time > *to.time) --range.end;
  return range;
}

FeedRange range_after(const Transaction& table, const FeedPosition& position) {
  if (position.version == kBeforeFirstCommit) return range_between(table, {}, {});
  FeedRange range{.history = history_of(table, {.version = position.version})};
  const std::vector<FeedEntry>& entries = range.history->entries;
  range.end = entries.size();
  for (range.first = range.end; range.first > 0; --range.first) {
    const FeedPosition& known = entries[range.first - 1].position;
    if (known.version == position.version && (position.mark.empty() || known.mark == position.mark)) return range;
  }
  fail(ErrorKind::kNotFound,
       "Cannot read the changes of table {} after version {}: that commit has expired or was undone, or the table was "
       "dropped and made again",
       table.label(), static_cast<int64_t>(position.version));
}

std::optional<FeedEntry> last_settled_commit(const Transaction& table, bool must_be_last) {
  if (!table.base()) return FeedEntry{};
  const std::unique_ptr<FeedHistory> history = history_of(table, {.version = table.base()->version()});
  for (auto entry = history->entries.rbegin(); entry != history->entries.rend(); ++entry) {
    if (entry->is_settled) return *entry;
    if (must_be_last) return std::nullopt;
  }
  return history->starts_at_creation ? std::optional(FeedEntry{}) : std::nullopt;
}

}  // namespace lakelet
