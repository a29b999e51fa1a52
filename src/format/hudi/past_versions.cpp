#include "format/hudi/past_versions.h"

#include <algorithm>

#include "model/calendar.h"

namespace lakelet::hudi {
namespace {

// A commit need not record the schema, so a version comes with some of those before it.
constexpr size_t kCommitsBeforeVersion = 10;

using Matches = std::function<bool(const Instant& commit)>;

// The last commit that `is_not_later`, if it `fits`.
HudiSnapshotPtr last_where(const HudiSnapshotPtr& newest, const std::string& wanted, const Matches& is_not_later,
                           const Matches& fits) {
  TableStatePtr state = newest->state();
  std::vector<const Instant*> commits = state->timeline().commits();
  const TableFolder& folder = newest->state()->folder();
  if (commits.empty()) folder.refuse(ErrorKind::kNotFound, "there is no {}, since it has no commits.", wanted);
  const auto find = [&] {
    return std::find_if(commits.rbegin(), commits.rend(), [&](const Instant* commit) { return is_not_later(*commit); });
  };
  // Archival may have passed a savepoint, and left a gap after it.
  if (find() == commits.rend() || (!fits(**find()) && state->timeline().has_savepoint((*find())->time))) {
    size_t earlier = 0;
    state = with_archived(
        state, [&](const Instant& commit) { return !is_not_later(commit) || earlier++ <= kCommitsBeforeVersion; });
    commits = state->timeline().commits();
  }
  const auto found = find();
  if (found == commits.rend() || !fits(**found)) {
    folder.refuse(ErrorKind::kNotFound,
                  "its timeline has no {}. Choose one of the instants from {} to {} in its history.", wanted,
                  commits.front()->time, commits.back()->time);
  }
  return found == commits.rbegin() ? newest : std::make_shared<HudiSnapshot>(state, (*found)->time);
}

}  // namespace

TableStatePtr with_archived(const TableStatePtr& state, const Matches& wants,
                            const std::function<void(const CleanPlan&)>& note_clean) {
  const Timeline& active = state->timeline();
  std::vector<TableState::Archived> taken;
  state->archive().visit_back([&](ArchivedInstant& archived) {
    const Instant& instant = archived.instant;
    if (instant.action == Action::kClean) {
      const auto is_same = [&](const Instant& at) { return at.time == instant.time && at.action == instant.action; };
      if (std::ranges::any_of(active.instants(), is_same)) return true;
      taken.push_back(
          {.instant = instant, .clean = std::make_shared<CleanPlan>(state->archive().clean_plan_of(archived))});
      if (note_clean) note_clean(*taken.back().clean);
    }
    // What was archived since the timeline was listed is there already, or is later than the snapshot.
    if (!instant.writes_data() || active.find_write(instant.time) != nullptr || !active.is_committed(instant.time))
      return true;
    if (archived.metadata.empty() || !wants(instant)) return false;
    taken.push_back(
        {.instant = instant, .commit = std::make_shared<CommitMetadata>(state->archive().commit_of(archived))});
    return true;
  });
  return taken.empty() ? state : std::make_shared<TableState>(*state, taken);
}

HudiSnapshotPtr snapshot_at(const HudiSnapshotPtr& newest, const std::string& time) {
  return last_where(
      newest, "version " + time, [&](const Instant& commit) { return commit.time <= time || !is_instant_time(time); },
      [&](const Instant& commit) { return commit.time == time; });
}

HudiSnapshotPtr snapshot_at(const HudiSnapshotPtr& newest, Timestamp time) {
  const auto is_not_later = [&](const Instant& commit) {
    const std::optional<Timestamp> requested = to_timestamp(commit.time, newest->state()->config());
    return requested && *requested <= time;
  };
  return last_where(newest, format_text("version at {} UTC", format_timestamp(time.time_since_epoch().count())),
                    is_not_later, is_not_later);
}

std::vector<HistoryEntry> whole_history(const HudiSnapshot& newest, std::optional<size_t> limit) {
  std::vector<HistoryEntry> entries = newest.history(limit);
  if (limit == entries.size()) return entries;
  const TableStatePtr& state = newest.state();
  std::string earliest;
  const auto note_clean = [&](const CleanPlan& plan) { earliest = std::max(earliest, plan.earliest_retained); };
  size_t count = entries.size();
  const auto wants = [&](const Instant& commit) {
    if (count == entries.size()) {
      for (const Instant& instant : state->timeline().instants()) {
        if (instant.action == Action::kClean) note_clean(state->clean_plan(instant));
      }
    }
    return commit.time >= earliest && count++ < limit.value_or(SIZE_MAX);
  };
  const TableStatePtr whole = with_archived(state, wants, note_clean);
  return whole == state ? entries : HudiSnapshot(whole, newest.newest()).history(limit);
}

}  // namespace lakelet::hudi
