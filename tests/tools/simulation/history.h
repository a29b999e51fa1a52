#pragma once

#include <compare>
#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <vector>

// What the clients asked and were told, and whether a table that runs one thing at a time could have told them so.
namespace lakelet::simulation {

struct Row {
  int64_t key = 0;
  int64_t part = 0;
  int64_t value = 0;

  auto operator<=>(const Row&) const = default;
};

using Rows = std::vector<Row>;

struct TableState {
  Rows rows{};  // sorted between steps
  int64_t position = 0;

  auto operator<=>(const TableState&) const = default;
};

// A statement outside BEGIN, or a transaction.
struct Event {
  static constexpr int64_t kNever = INT64_MAX;

  enum class Outcome : uint8_t {
    kUnknown,  // it may take effect at any time after its start, or never
    kCommitted,
    kObserved,  // it changed nothing
    kFailed,
  };

  std::string text{};
  int64_t start = 0;
  int64_t end = kNever;
  Outcome outcome = Outcome::kUnknown;
  // Each runs a statement on the state, and says whether the client's answer agrees.
  std::vector<std::function<bool(TableState&)>> steps{};
  std::optional<Rows> rows_after{};  // as time travel gave them
};

class History {
 public:
  // Orders starts and ends.
  int64_t tick() { return ++ticks_; }
  // The reference stays valid.
  Event& add(Event event) { return events_.emplace_back(std::move(event)); }

  // Whether no other write can have been under way beside it.
  bool ran_alone(const Event& event) const;
  // A commit can be seen before it is synced. If it was never acknowledged, a power cut may still take it back.
  void note_power_cut();

  // nullopt if some order of the events, in which each takes effect between its start and its end, explains them all.
  // Otherwise it says how far the best order gets.
  std::optional<std::string> find_anomaly() const;

 private:
  std::deque<Event> events_;
  int64_t ticks_ = 0;
  int64_t last_power_cut_ = 0;
};

std::string to_text(const Rows& rows);

}  // namespace lakelet::simulation
