#pragma once

#include <cstdint>
#include <functional>
#include <mutex>
#include <optional>
#include <string>

#include "ingest/clock.h"
#include "ingest/source.h"

namespace lakelet::ingest {

// Tells the user how a pipeline does. Thread-safe.
class Progress {
 public:
  using Say = std::function<void(const std::string& line)>;

  Progress(Say say, bool reports_each_commit) : say_(std::move(say)), reports_each_commit_(reports_each_commit) {}

  void say(const std::string& line) const { say_(line); }
  // `lag` is that of the oldest row, in microseconds.
  void count_commit(const std::string& table, std::optional<int64_t> version, int64_t rows, std::optional<int64_t> lag);
  void count_dead_letters(int64_t count);
  void set_backlog(const Backlog& backlog);
  // The rate and the lag since the last such line, every few seconds in which something happened.
  void report_if_due();
  void report_total();

  int64_t commits();
  std::string backlog_text();

 private:
  struct Tally {
    Clock::time_point since = Clock::now();
    int64_t commits = 0;
    int64_t rows = 0;
    int64_t dead_letters = 0;
    std::optional<int64_t> lag_micros{};  // the greatest
  };

  static std::string text_of(const Tally& tally);

  Say say_;
  bool reports_each_commit_;
  std::mutex mutex_;
  Tally total_;
  Tally recent_;
  Backlog backlog_;
};

}  // namespace lakelet::ingest
