#include "engine/views/progress.h"

#include <xxhash.h>

#include "engine/changes/difference.h"
#include "engine/types.h"
#include "model/error.h"
#include "model/text.h"
#include "table/positions.h"

namespace lakelet::engine::views {
namespace {

constexpr const char* kPrefix = "lakelet.view.v1:";
constexpr int64_t kNoPosition = 0;

// Positive, and so never kNoPosition.
int64_t hash_of(std::string_view text) { return static_cast<int64_t>(XXH3_64bits(text.data(), text.size()) >> 2) + 1; }

std::string source_name(size_t source) { return format_text("source{}", source); }

std::string file_name(size_t grouping, std::string_view file) { return format_text("groups{}.{}", grouping, file); }

// Whether more than `most` of the commits from `first` on changed rows.
bool has_more_writes(FeedHistory& history, size_t first, int64_t most) {
  const size_t end = history.entries.size();
  while (most >= 0 && first + static_cast<size_t>(most) < end) {
    try {
      history.read(first, end, false, [&](const FeedCommit& commit) {
        most -= commit.files.empty() ? 0 : 1;
        ++first;
      });
    } catch (const Error& error) {
      // One that only moves rows needs no earlier file or version.
      if (error.kind() != ErrorKind::kNotFound) throw;
      --most;
      ++first;
    }
  }
  return most < 0;
}

}  // namespace

Progress::Progress(Transaction& view) : view_(view), positions_(view.view()->application_positions()) {}

std::optional<int64_t> Progress::stored(const std::string& name) const {
  const auto found = positions_.find(kPrefix + name);
  return found == positions_.end() ? std::nullopt : std::optional(found->second);
}

void Progress::store(const std::string& name, int64_t value) {
  if (stored(name) != value) view_.set_application_position(kPrefix + name, value);
}

void Progress::store(const std::string& name, const Transaction& table) {
  const std::optional<FeedPosition> position = table.base() ? feed_position(table) : FeedPosition{};
  store(name, position ? static_cast<int64_t>(position->version) : 0);
  store(name + ".mark", position ? hash_of(position->mark) : kNoPosition);
}

std::optional<Progress::Since> Progress::find(const std::string& name, const Transaction& table) const {
  const int64_t mark = stored(name + ".mark").value_or(kNoPosition);
  const Version version{stored(name).value_or(0)};
  const ChangeFeed* feed = table.log()->change_feed();
  if (mark == kNoPosition || feed == nullptr) return std::nullopt;
  if (version == kBeforeFirstCommit) {
    Since since{.history = feed->history(table.base(), {})};
    return since.history->starts_at_creation ? std::optional(std::move(since)) : std::nullopt;
  }
  Since since{.history = feed->history(table.base(), {.version = version})};
  for (const FeedEntry& entry : since.history->entries) {
    ++since.first;
    since.position = entry.position;
    if (entry.position.version == version && hash_of(entry.position.mark) == mark) return since;
  }
  return std::nullopt;
}

int64_t Progress::hash_of_meaning(const QueryShape& shape) const {
  std::string meaning = Definition::of(view_).time_zone + join(shape.names, "\n") + shape.fingerprint;
  for (const Field& field : view_.view()->metadata()->schema.fields)
    meaning += field.name + field.stored_name + to_duckdb(field.type).ToString();
  return hash_of(meaning);
}

bool Progress::has_same_query(const QueryShape& shape) const { return stored("query") == hash_of_meaning(shape); }

bool Progress::was_written() const {
  if (RestoreWatch(view_).is_restored(std::string(kPrefix) + "generation").value_or(false)) return true;
  const ChangeFeed* feed = view_.log()->change_feed();
  if (stored("self.mark").value_or(kNoPosition) == kNoPosition || feed == nullptr) return false;
  if (const std::optional<Since> since = find("self", view_))
    return has_more_writes(*since->history, since->first, stored("self.writes").value_or(0));
  // The oldest commit that is left passes for the refresh's, or each VACUUM of an idle view would have it recomputed.
  return has_more_writes(*feed->history(view_.base(), {}), 1, 0);
}

bool Progress::is_at(size_t source, const Transaction& table) const {
  const std::optional<FeedPosition> now = feed_position(table);
  return now && stored(source_name(source)) == static_cast<int64_t>(now->version) &&
         stored(source_name(source) + ".mark") == hash_of(now->mark);
}

FeedPosition Progress::position_in(size_t source, const Transaction& table) const {
  const std::optional<Since> since = find(source_name(source), table);
  if (!since) fail(ErrorKind::kNotFound, "the history of {} does not reach back to the last refresh", table.label());
  for (const HistoryEntry& entry : table.log()->history(*table.base(), since->history->entries.size() - since->first)) {
    if (equals_ignoring_case(entry.operation, "restore")) fail(ErrorKind::kNotFound, "{} was restored", table.label());
  }
  return since->position;
}

GroupState::Files Progress::files_of(size_t grouping) const {
  const auto file = [&](std::string_view kind) {
    const std::string name = file_name(grouping, kind);
    return StateFiles::File{.id = stored(name).value_or(0), .rows = stored(name + ".rows").value_or(0)};
  };
  return {.base = file("base"), .recent = file("recent")};
}

void Progress::record(const QueryShape& shape, const std::vector<GroupState::Files>& groupings, bool wrote_rows) {
  RestoreWatch(view_).set_position(std::string(kPrefix) + "generation", next_generation());
  store("query", hash_of_meaning(shape));
  store("self", view_);
  store("self.writes", wrote_rows ? 1 : 0);
  for (size_t i = 0; i < shape.sources.size(); ++i) store(source_name(i), *shape.sources[i].table);
  for (size_t i = 0; i < groupings.size(); ++i) {
    for (const auto& [kind, file] : {std::pair{"base", groupings[i].base}, std::pair{"recent", groupings[i].recent}}) {
      store(file_name(i, kind), file.id);
      store(file_name(i, kind) + ".rows", file.rows);
    }
  }
}

}  // namespace lakelet::engine::views
