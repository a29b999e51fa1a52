#include "format/hudi/timeline/timeline.h"

#include <algorithm>
#include <array>
#include <ctime>
#include <map>

#include "format/hudi/text_parts.h"
#include "format/hudi/timeline/relisting.h"
#include "model/calendar.h"
#include "storage/location.h"

namespace lakelet::hudi {
namespace {

constexpr size_t kDigitsToSeconds = 14;
constexpr size_t kDigitsToMillis = 17;

// In the order of Action.
constexpr std::array<std::string_view, 11> kActionNames = {
    "commit", "deltacommit", "replacecommit", "compaction", "logcompaction", "clustering",
    "clean",  "rollback",    "savepoint",     "restore",    "indexing"};

// "T.action.requested", "T.action.inflight", and "T.action" or "T_completion.action". A commit in flight is
// "T.inflight".
std::optional<Instant> parse_instant(const ObjectInfo& file) {
  std::vector<std::string_view> parts = parts_of(file_name_of(file.path), '.');
  if (parts.size() == 2 && parts[1] == "inflight") parts.insert(parts.begin() + 1, "commit");
  if (file.is_folder || parts.size() < 2 || parts.size() > 3) return std::nullopt;
  const std::vector<std::string_view> times = parts_of(parts[0], '_');
  const auto* action = std::ranges::find(kActionNames, parts[1]);
  if (times.empty() || times.size() > 2 || !std::ranges::all_of(times, is_instant_time) || action == kActionNames.end())
    return std::nullopt;

  Instant instant{.time = std::string(times[0]),
                  .action = static_cast<Action>(action - kActionNames.begin()),
                  .path = file.path,
                  .etag = file.etag};
  if (parts.size() == 2) {
    instant.state = State::kCompleted;
    if (times.size() == 2) instant.completion_time = times[1];
  } else if (parts[2] == "inflight") {
    instant.state = State::kInflight;
  } else if (parts[2] == "requested") {
    instant.plan_path = file.path;
  } else {
    return std::nullopt;
  }
  return instant;
}

const Instant* find_at(const std::vector<Instant>& instants, std::string_view time, bool (*wanted)(const Instant&)) {
  auto next = std::partition_point(instants.begin(), instants.end(), [&](const Instant& at) { return at.time < time; });
  for (; next != instants.end() && next->time == time; ++next) {
    if (wanted(*next)) return &*next;
  }
  return nullptr;
}

}  // namespace

std::string_view name_of(Action action) { return kActionNames.at(static_cast<size_t>(action)); }

Timeline::Timeline(std::vector<Instant> instants) : instants_(std::move(instants)) {
  std::ranges::stable_sort(instants_, {}, &Instant::time);
  // Archival may pass a savepointed commit, which then stays behind on its own.
  for (const Instant& instant : instants_) {
    if (!instant.writes_data() || !(instant.is_completed() || instant.action == Action::kCompaction)) continue;
    archived_before_ = instant.time;
    if (!has_savepoint(instant.time)) break;
  }
}

std::vector<const Instant*> Timeline::commits() const {
  std::vector<const Instant*> commits;
  for (const Instant& instant : instants_) {
    if (instant.writes_data() && instant.is_completed()) commits.push_back(&instant);
  }
  return commits;
}

const Instant* Timeline::find_write(std::string_view time) const {
  return find_at(instants_, time, [](const Instant& instant) { return instant.writes_data(); });
}

bool Timeline::has_savepoint(std::string_view time) const {
  return find_at(instants_, time, [](const Instant& at) { return at.action == Action::kSavepoint; }) != nullptr;
}

bool Timeline::is_committed(std::string_view time) const {
  const Instant* instant = find_write(time);
  return instant != nullptr ? instant->is_completed() : time < archived_before_;
}

bool VisibleInstants::contains(std::string_view time) const {
  if (time > newest || !timeline.is_committed(time)) return false;
  const Instant* instant = completed_before.empty() ? nullptr : timeline.find_write(time);
  return instant == nullptr || instant->order_of_completion() < completed_before;
}

static Timeline list_once(const TableFolder& folder, const TableConfig& config) {
  // A write may change its action as it completes, so all writes of one time are one instant.
  std::map<std::pair<std::string, Action>, Instant> furthest;
  for (const ObjectInfo& file : folder.store().list(folder.meta_path(config.timeline_folder), {})) {
    std::optional<Instant> found = parse_instant(file);
    if (!found) continue;
    Instant& known = furthest[{found->time, found->writes_data() ? Action::kCommit : found->action}];
    std::string plan_path = found->plan_path.empty() ? known.plan_path : found->plan_path;
    if (found->state >= known.state) known = std::move(*found);
    known.plan_path = std::move(plan_path);
  }
  std::vector<Instant> instants;
  for (auto& [key, instant] : furthest) instants.push_back(std::move(instant));
  return Timeline(std::move(instants));
}

// A listing takes time, and may see an instant's file before archival deletes it and miss a later one after. Archival
// deletes the pending files first and then the completed ones in order, so the oldest tells whether it has interfered.
static Timeline list_until_sound(const TableFolder& folder, const TableConfig& config, const Timeline* known) {
  for (std::optional<Timeline> earlier;;) {
    Timeline timeline = list_once(folder, config);
    if (known != nullptr && timeline == *known) return timeline;
    const auto oldest = std::ranges::find_if(timeline.instants(), [&](const Instant& instant) {
      return instant.writes_data() && !timeline.has_savepoint(instant.time);
    });
    if (oldest == timeline.instants().end() || timeline == earlier || folder.store().head(oldest->path))
      return timeline;
    earlier = std::move(timeline);
  }
}

Timeline list_timeline(const TableFolder& folder, const TableConfig& config) {
  return list_until_sound(folder, config, nullptr);
}

// An object store lists in order, and archival leaves the newest commits. So whatever it hid, something new would show.
Timeline relist_timeline(const TableFolder& folder, const TableConfig& config, const Timeline& known) {
  return list_until_sound(folder, config, is_remote(folder.location) ? &known : nullptr);
}

std::optional<std::vector<const Instant*>> commits_between(const VisibleInstants& from, const VisibleInstants& to) {
  // Archival goes from the oldest on, so while this one is active, none after it can have been missed.
  const Instant* anchor = from.newest.empty() ? nullptr : to.timeline.find_write(from.newest);
  if (!from.newest.empty() && (anchor == nullptr || !to.contains(from.newest))) return std::nullopt;
  bool was_archived = false;
  bool misses_pending = false;
  for (const Instant& known : from.timeline.instants()) {
    if (!known.writes_data()) continue;
    const bool seems_archived = to.timeline.find_write(known.time) == nullptr && to.contains(known.time);
    if (!from.contains(known.time)) {
      misses_pending = misses_pending || seems_archived;
    } else if (!to.contains(known.time)) {
      return std::nullopt;
    } else {
      was_archived = was_archived || seems_archived;
    }
  }
  if (was_archived && misses_pending) return std::nullopt;

  std::vector<const Instant*> commits = to.timeline.commits();
  std::erase_if(commits, [&](const Instant* commit) {
    return commit->time > to.newest ||
           (from.timeline.find_write(commit->time) != nullptr && from.contains(commit->time));
  });
  std::ranges::stable_sort(commits, {}, &Instant::completion_time);
  return commits;
}

bool is_instant_time(std::string_view text) {
  return !text.empty() && text.size() <= kDigitsToMillis && text.find_first_not_of("0123456789") == std::string::npos;
}

std::string to_instant_time(Timestamp time, const TableConfig& config) {
  const int64_t micros = time.time_since_epoch().count();
  const std::time_t seconds = floor_div(micros, kMicrosPerSecond);
  std::tm fields{};
  config.has_utc_timeline ? gmtime_r(&seconds, &fields) : localtime_r(&seconds, &fields);
  return format_text("{:04}{:02}{:02}{:02}{:02}{:02}{:03}", fields.tm_year + 1900, fields.tm_mon + 1, fields.tm_mday,
                     fields.tm_hour, fields.tm_min, fields.tm_sec, floor_mod(micros, kMicrosPerSecond) / 1000);
}

std::optional<Timestamp> to_timestamp(std::string_view time, const TableConfig& config) {
  if (time.size() != kDigitsToSeconds && time.size() != kDigitsToMillis) return std::nullopt;
  const std::optional<int64_t> on_the_clock =
      parse_timestamp(format_text("{}-{}-{} {}:{}:{}.{}0", time.substr(0, 4), time.substr(4, 2), time.substr(6, 2),
                                  time.substr(8, 2), time.substr(10, 2), time.substr(12, 2), time.substr(14)));
  if (!on_the_clock) return std::nullopt;
  int64_t micros = *on_the_clock;
  if (!config.has_utc_timeline) {
    const std::time_t seconds = floor_div(micros, kMicrosPerSecond);
    std::tm fields{};
    gmtime_r(&seconds, &fields);
    fields.tm_isdst = -1;
    micros += (std::mktime(&fields) - seconds) * kMicrosPerSecond;
  }
  return Timestamp(std::chrono::microseconds(micros));
}

}  // namespace lakelet::hudi
