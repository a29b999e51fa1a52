#include "simulation/history.h"

#include <algorithm>
#include <set>

#include "model/format_text.h"

namespace lakelet::simulation {
namespace {

using Outcome = Event::Outcome;

// Tries every order, and remembers the dead ends.
class Search {
 public:
  explicit Search(const std::deque<Event>& events) : events_(events) {
    for (const Event& event : events) is_placed_.push_back(event.outcome == Outcome::kFailed);
  }

  bool explains_rest(const TableState& state, size_t depth) {
    const Event* due = nullptr;  // nothing that starts after its end can come before it
    for (size_t i = 0; i < events_.size(); ++i) {
      if (!is_placed_[i] && events_[i].end < (due != nullptr ? due->end : Event::kNever)) due = &events_[i];
    }
    if (due == nullptr) return true;
    if (!dead_ends_.emplace(is_placed_, state).second) return false;
    if (depth >= deepest_) {
      deepest_ = depth;
      obstacle_ = format_text("the longest has the rows {}, and cannot go on to: {}", to_text(state.rows), due->text);
    }
    for (size_t i = 0; i < events_.size(); ++i) {
      if (is_placed_[i] || events_[i].start > due->end) continue;
      TableState next = state;
      if (!run(events_[i], next)) continue;
      is_placed_[i] = true;
      if (explains_rest(next, depth + (events_[i].outcome == Outcome::kUnknown ? 0 : 1))) return true;
      is_placed_[i] = false;
    }
    return false;
  }

  const std::string& obstacle() const { return obstacle_; }

 private:
  static bool run(const Event& event, TableState& state) {
    for (const auto& step : event.steps) {
      if (!step(state)) return false;
      std::ranges::sort(state.rows);
    }
    return !event.rows_after || state.rows == *event.rows_after;
  }

  const std::deque<Event>& events_;
  std::vector<bool> is_placed_;
  std::set<std::pair<std::vector<bool>, TableState>> dead_ends_;
  size_t deepest_ = 0;
  std::string obstacle_;
};

}  // namespace

bool History::ran_alone(const Event& event) const {
  return std::ranges::none_of(events_, [&](const Event& other) {
    const bool may_write = other.outcome == Outcome::kUnknown || other.outcome == Outcome::kCommitted;
    return &other != &event && may_write && other.start < event.end && event.start < other.end;
  });
}

void History::note_power_cut() {
  int64_t first_doubt = Event::kNever;
  for (const Event& event : events_) {
    if (event.outcome == Outcome::kUnknown && event.start > last_power_cut_)
      first_doubt = std::min(first_doubt, event.start);
  }
  for (Event& event : events_) {
    if (event.outcome == Outcome::kObserved && event.end > first_doubt) event.outcome = Outcome::kFailed;
  }
  last_power_cut_ = tick();
}

std::optional<std::string> History::find_anomaly() const {
  Search search(events_);
  if (search.explains_rest({}, 0)) return std::nullopt;
  return "no serial order explains the answers; " + search.obstacle();
}

std::string to_text(const Rows& rows) {
  std::string text;
  for (const Row& row : rows)
    text += format_text("{}({}, {}, {})", text.empty() ? "" : ", ", row.key, row.part, row.value);
  return text.empty() ? "none" : text;
}

}  // namespace lakelet::simulation
