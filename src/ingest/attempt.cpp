#include "ingest/attempt.h"

#include <algorithm>

#include "ingest/dead_letters.h"
#include "ingest/sql_text.h"
#include "model/error.h"

namespace lakelet::ingest {
namespace {

using namespace std::chrono_literals;

constexpr auto kWaitSlice = 100ms;
constexpr auto kLookInterval = 1ms;
constexpr auto kLocalInterval = 400ms;
// There a commit takes many requests, and each file costs its readers one.
constexpr auto kRemoteInterval = 1000ms;
// For each ten tables.
constexpr auto kUpkeepInterval = 2s;

}  // namespace

Attempt::Attempt(PipelineContext& context, Source& source, bool only_inspects)
    : context_(context),
      options_(context.options),
      source_(source),
      only_inspects_(only_inspects),
      identity_(options_.position_name.empty() ? source.identity() : options_.position_name),
      dead_letter_options_{.format = options_.format, .stops_after_restore = false},
      next_commit_(Clock::now() + interval()),
      next_upkeep_(Clock::now() + kUpkeepInterval) {}

Attempt::~Attempt() {
  for (Feed* feed : all_feeds()) feed->target().interrupt();
  worker_.reset();
  for (Feed* feed : all_feeds()) feed->target().roll_back();
}

// Dead letters come first: once a table's position has passed a message, it is never read again.
std::vector<Feed*> Attempt::all_feeds() const {
  std::vector<Feed*> feeds;
  if (dead_letters_) feeds.push_back(dead_letters_.get());
  for (const auto& [name, feed] : feeds_) feeds.push_back(feed.get());
  return feeds;
}

TableFeed& Attempt::table(const std::string& name) {
  const std::string table = source_.has_several_tables() ? table_text(options_.into, name) : table_text(options_.into);
  if (const auto found = feeds_.find(to_lower(table)); found != feeds_.end()) {
    if (found->second->source_table() == name) return *found->second;
    fail(ErrorKind::kInvalid, R"(The source's tables "{}" and "{}" would both become {}. Give each its own pipeline)",
         found->second->source_table(), name, table);
  }
  // Only then has the worker told which tables are done.
  if (options_.source.resnapshot) wait_for_worker();
  const bool is_anew = options_.source.resnapshot && !context_.copied_anew.contains(table);
  auto feed = std::make_unique<Feed>(*this, context_.lake, table, name, identity_, options_, is_anew);
  if (!only_inspects_) feed->naming_table([&] { feed->target().check(); });
  return *feeds_.emplace(to_lower(table), std::move(feed)).first->second;
}

void Attempt::reject(const Malformed& message) {
  if (options_.dead_letters.empty()) {
    fail(ErrorKind::kInvalid, "The message at {} of {} is malformed: {}. Pass --dead-letter TABLE to set it aside",
         message.place, options_.source.address.shown, message.reason);
  }
  const std::string pipeline = identity_ + ">" + to_lower(options_.into);
  if (!dead_letters_) {
    dead_letters_ = std::make_unique<Feed>(*this, context_.lake, table_text(options_.dead_letters), "", pipeline,
                                           dead_letter_options_, false);
  }
  add_dead_letter(*dead_letters_, message, options_.source.address.shown, pipeline);
}

void Attempt::boundary(const Position& position) {
  if (is_copying_) fail(ErrorKind::kInternal, "The source ended a transaction within a copy");
  if (options_.periods && has_settled_ && std::ranges::any_of(open_, &Feed::opens_period)) {
    wait_for_worker();
    start_commit();
  }
  // Either all of a transaction is settled or none, so nothing here may throw.
  for (Feed* feed : open_) feed->settle();
  has_settled_ = has_settled_ || !open_.empty();
  open_.clear();
  ++boundaries_;
  for (const auto& [part, value] : position) {
    const auto [own, is_new] = position_.try_emplace(part, value);
    has_moved_ = has_moved_ || is_new || value > own->second;
    own->second = std::max(own->second, value);
  }
  if (std::exchange(has_written_open_, false) || bytes_ >= options_.batch_bytes) {
    wait_for_worker();
    start_commit();
  }
  poll();
}

void Attempt::poll() {
  const Clock::time_point now = Clock::now();
  if (now < next_look_) return;
  next_look_ = now + kLookInterval;
  if (context_.is_stopped()) fail(ErrorKind::kCancelled, "Stopped");
  context_.progress.report_if_due();
  if (!worker_->is_idle()) return;
  acknowledge();
  if (has_written_open_ || is_copying_ || only_inspects_) return;
  if (now >= next_commit_ && (has_settled_ || has_moved_ || stores_positions_)) return start_commit();
  if (now >= next_upkeep_) start_upkeep();
}

void Attempt::flush() {
  wait_for_worker();
  if (has_written_open_ || is_copying_) return;
  start_commit();
  wait_for_worker();
}

void Attempt::finish() {
  is_finishing_ = true;
  if (has_written_open_ || is_copying_) return;
  flush();
  for (Feed* feed : all_feeds()) feed->naming_table([&] { feed->target().tag(); });
}

void Attempt::finish_compaction() {
  if (has_written_open_ || is_copying_) return;
  const std::vector<Feed*> feeds = all_feeds();
  const auto is_idle = [](Feed* feed) { return feed->target().compactor().is_idle(); };
  while (!context_.is_stopped() && (compact(feeds) || !std::ranges::all_of(feeds, is_idle))) {
  }
  for (Feed* feed : feeds) report_warnings(*feed);
}

// The worker is idle.
Clock::duration Attempt::interval() const {
  const bool is_remote = std::ranges::any_of(all_feeds(), [](Feed* feed) { return feed->target().is_remote(); });
  return options_.interval.value_or(is_remote ? kRemoteInterval : kLocalInterval);
}

void Attempt::wait_for_worker() {
  while (!worker_->is_idle(kWaitSlice)) {
    if (is_finishing_) continue;
    if (context_.is_stopped()) fail(ErrorKind::kCancelled, "Stopped");
    source_.keep_alive();
  }
  acknowledge();
}

void Attempt::acknowledge() {
  const std::optional<Position> position = std::exchange(committing_, std::nullopt);
  try {
    if (position && !position->empty()) source_.acknowledge(*position);
  } catch (const Error&) {
    // The tables have the position, and the next run acknowledges it.
    if (!is_finishing_) throw;
  }
}

// The worker is idle.
void Attempt::start_commit() {
  std::vector<std::pair<Feed*, Delivery>> deliveries;
  for (Feed* feed : all_feeds()) {
    const Position& stored = feed->target().stored().source;
    const auto is_ahead = [&](const auto& part) {
      return !stored.contains(part.first) || stored.at(part.first) < part.second;
    };
    const bool takes_position = stores_positions_ && !stored.empty() && std::ranges::any_of(position_, is_ahead);
    if (feed->has_settled() || takes_position) deliveries.emplace_back(feed, feed->take_settled());
  }
  if (open_.empty()) {
    bytes_ = 0;
    stores_positions_ = false;
  }
  has_settled_ = has_moved_ = false;
  committing_ = position_;
  if (deliveries.empty()) return;
  next_commit_ = Clock::now() + interval();
  worker_->start([this, deliveries = std::move(deliveries), position = position_, dead_letters = dead_letters_.get(),
                  feeds = all_feeds(), next_commit = next_commit_] {
    for (const auto& [feed, delivery] : deliveries)
      commit(*feed, delivery, feed == dead_letters ? Position{} : position);
    // A commit that overran its interval was a large one, and the compaction gets as much time again to keep up.
    const Clock::time_point end = Clock::now() + (Clock::now() - next_commit);
    while (compact(feeds) && Clock::now() < end) {
    }
  });
}

// One step for each table that has one. False if none had.
bool Attempt::compact(const std::vector<Feed*>& feeds) {
  bool has_worked = false;
  for (Feed* feed : feeds) {
    has_worked = feed->target().compactor().step() || has_worked;
    report_warnings(*feed);
  }
  return has_worked;
}

// On the worker's thread.
void Attempt::commit(Feed& feed, const Delivery& delivery, const Position& position) {
  TargetTable& target = feed.target();
  std::optional<int64_t> version;
  feed.naming_table([&] {
    if (delivery.period > target.stored().period) target.tag();
    target.write(delivery.steps);
    version = target.commit(position, delivery.period);
  });
  if (&feed.options() != &options_) return context_.progress.count_dead_letters(delivery.rows);
  if (options_.source.resnapshot) context_.copied_anew.insert(feed.name());
  report_commit(feed, version, delivery.rows, delivery.oldest);
}

void Attempt::report_commit(Feed& feed, std::optional<int64_t> version, int64_t rows, std::optional<int64_t> oldest) {
  context_.progress.count_commit(feed.label(), version, rows, feed.target().lag_since(oldest));
  report_warnings(feed);
}

void Attempt::report_warnings(Feed& feed) {
  for (const std::string& warning : feed.target().take_warnings()) context_.progress.say("Warning: " + warning);
}

void Attempt::count(size_t bytes, bool may_write) {
  bytes_ += bytes;
  // A boundary comes first, unless the transaction is large.
  if (may_write && bytes_ >= options_.batch_bytes + (is_copying_ ? 0 : options_.batch_bytes / 4)) write_open();
}

void Attempt::write_open() {
  wait_for_worker();
  if (has_settled_) {
    start_commit();
    wait_for_worker();
  }
  std::vector<std::pair<Feed*, Delivery>> deliveries;
  for (Feed* feed : open_) deliveries.emplace_back(feed, feed->take_open());
  has_written_open_ = true;
  bytes_ = 0;
  worker_->start([deliveries = std::move(deliveries)] {
    for (const auto& [feed, delivery] : deliveries) {
      feed->naming_table([&] {
        // The transaction may yet turn out to be of a later period, and no tag can be made within it.
        feed->target().tag();
        feed->target().write(delivery.steps);
      });
    }
  });
}

void Attempt::begin_copy(Feed& feed) {
  time_.reset();  // that of the last transaction, however long ago
  is_copying_ = true;
  feed.naming_table([&] {
    feed.target().tag();
    feed.target().begin_copy();
  });
}

void Attempt::end_copy(Feed& feed, const Position& position) {
  wait_for_worker();
  feed.settle();
  std::erase(open_, &feed);
  worker_->start([this, &feed, delivery = feed.take_settled(), position] { commit(feed, delivery, position); });
  wait_for_worker();
  bytes_ = 0;
  ++boundaries_;
  is_copying_ = has_written_open_ = false;
}

void Attempt::load(Feed& feed, const Load& load, const Position& position) {
  flush();
  is_copying_ = true;
  worker_->start([this, &feed, load, position, time = time_] {
    int64_t rows = 0;
    std::optional<int64_t> version;
    feed.naming_table([&] { version = feed.target().load(load, position, rows); });
    if (options_.source.resnapshot && version) context_.copied_anew.insert(feed.name());
    report_commit(feed, version, rows, time);
    compact({&feed});
  });
  wait_for_worker();
  is_copying_ = false;
}

// While no rows come: notices a RESTORE, moves the tags of the periods that are still open, and goes on compacting.
void Attempt::start_upkeep() {
  next_upkeep_ = Clock::now() + (kUpkeepInterval * static_cast<int>(1 + (feeds_.size() / 10)));
  worker_->start([this, feeds = all_feeds()] {
    for (Feed* feed : feeds) {
      feed->naming_table([&] {
        feed->target().check();
        feed->target().tag();
      });
    }
    compact(feeds);
  });
}

}  // namespace lakelet::ingest
