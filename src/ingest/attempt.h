#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "ingest/feed.h"
#include "ingest/progress.h"
#include "ingest/worker.h"

namespace lakelet::ingest {

// What the attempts of one pipeline share.
struct PipelineContext {
  const Lake& lake;
  const PipelineOptions& options;
  Progress& progress;
  std::function<bool()> is_stopped;
  std::set<std::string> copied_anew{};  // the tables that --resnapshot is done with
  Position start{};                     // see open_source()
};

// One source's life in a pipeline: it decides when the tables commit, and has a worker do that while the source goes
// on. What is not committed at its end is rolled back, and the next attempt reads it again.
class Attempt final : public Sink {
 public:
  Attempt(PipelineContext& context, Source& source, bool only_inspects = false);
  ~Attempt() override;

  TableFeed& table(const std::string& name) override;
  void set_time(int64_t micros) override { time_ = micros; }
  void boundary(const Position& position) override;
  void store_positions() override { stores_positions_ = true; }
  void poll() override;
  void flush() override;
  void reject(const Malformed& message) override;
  void report(const Backlog& backlog) override { context_.progress.set_backlog(backlog); }
  void note(const std::string& text) override { context_.progress.say(text); }

  // After the source has ended, well or not: commits up to the last boundary, and tags.
  void finish();
  // After that, unless the pipeline is stopped meanwhile.
  void finish_compaction();
  const std::map<std::string, std::unique_ptr<Feed>>& feeds() const { return feeds_; }

  // For the feeds.
  std::optional<int64_t> time() const { return time_; }
  int64_t boundaries() const { return boundaries_; }
  void note_open(Feed& feed) { open_.push_back(&feed); }
  void count(size_t bytes, bool may_write);
  void begin_copy(Feed& feed);
  void end_copy(Feed& feed, const Position& position);
  void load(Feed& feed, const Load& load, const Position& position);

 private:
  std::vector<Feed*> all_feeds() const;
  void wait_for_worker();
  void acknowledge();
  void start_commit();
  void commit(Feed& feed, const Delivery& delivery, const Position& position);
  void report_commit(Feed& feed, std::optional<int64_t> version, int64_t rows, std::optional<int64_t> oldest);
  void report_warnings(Feed& feed);
  bool compact(const std::vector<Feed*>& feeds);
  Clock::duration interval() const;
  void write_open();
  void start_upkeep();

  PipelineContext& context_;
  const PipelineOptions& options_;
  Source& source_;
  bool only_inspects_;
  std::string identity_;
  std::map<std::string, std::unique_ptr<Feed>> feeds_;
  PipelineOptions dead_letter_options_;
  std::unique_ptr<Feed> dead_letters_;

  Position position_;  // of the last boundary
  int64_t boundaries_ = 0;
  std::optional<int64_t> time_;
  std::vector<Feed*> open_;
  size_t bytes_ = 0;
  bool has_settled_ = false;
  bool has_moved_ = false;
  bool stores_positions_ = false;
  bool has_written_open_ = false;  // so nothing can commit before the next boundary
  bool is_copying_ = false;
  bool is_finishing_ = false;
  std::optional<Position> committing_;  // to acknowledge once the worker is idle
  Clock::time_point next_commit_;
  Clock::time_point next_upkeep_;
  Clock::time_point next_look_;
  std::unique_ptr<Worker> worker_ = std::make_unique<Worker>();
};

}  // namespace lakelet::ingest
