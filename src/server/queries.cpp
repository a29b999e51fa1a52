#include "server/queries.h"

#include <utility>

#include "model/error.h"

namespace lakelet::server {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr auto kLongestWaitForTurn = 1s;
constexpr auto kWatchInterval = 100ms;
// A paused query keeps its memory, so there is a limit to those too.
constexpr size_t kAdmittedPerTurn = 8;

}  // namespace

Queries::Queries(QueryLimits limits) : limits_(limits), watcher_([this] { watch(); }) {}

Queries::~Queries() {
  {
    const std::scoped_lock lock(mutex_);
    is_closing_ = true;
  }
  closing_.notify_one();
  watcher_.join();
}

size_t Queries::count() {
  const std::scoped_lock lock(mutex_);
  return admitted_.size();
}

void Queries::stop() {
  const std::scoped_lock lock(mutex_);
  is_stopped_ = true;
  room_made_.notify_all();
}

bool Queries::has_room() const {
  return admitted_.size() - paused_ < limits_.most_running &&
         admitted_.size() < kAdmittedPerTurn * limits_.most_running;
}

void Queries::watch() {
  std::unique_lock lock(mutex_);
  while (!closing_.wait_for(lock, kWatchInterval, [&] { return is_closing_; })) {
    for (Query* query : admitted_) {
      if (is_stopped_) {
        query->end_ = Query::End::kStopped;
      } else if (Clock::now() > query->deadline_) {
        query->end_ = Query::End::kTimedOut;
      } else if (query->is_abandoned_ && query->is_abandoned_()) {
        query->end_ = Query::End::kAbandoned;
      }
      // Again and again, since a statement that starts forgets an earlier interrupt.
      if (query->end_ != Query::End::kNone) query->session_.interrupt();
    }
  }
}

Query::Query(Queries& queries, Session& session, std::function<bool()> is_abandoned)
    : queries_(queries), session_(session), is_abandoned_(std::move(is_abandoned)) {
  std::unique_lock lock(queries.mutex_);
  if (!queries.room_made_.wait_for(lock, kLongestWaitForTurn,
                                   [&] { return queries.is_stopped_ || queries.has_room(); }))
    throw Overloaded(format_text("The server is at its limit of {} concurrent queries. Try again shortly.",
                                 queries.limits_.most_running));
  if (queries.is_stopped_) throw Overloaded("The server is shutting down. Try again shortly.");
  deadline_ = Clock::now() + queries.limits_.longest_time;
  queries.admitted_.insert(this);
}

Query::~Query() {
  resume();
  const std::scoped_lock lock(queries_.mutex_);
  queries_.admitted_.erase(this);
  queries_.room_made_.notify_one();
}

void Query::throw_if_ended() const {
  switch (end_.load()) {
    case End::kNone:
      return;
    case End::kTimedOut:
      throw TimedOut(format_text("The statement was cancelled at the server's time limit of {} s, and changed nothing.",
                                 std::chrono::duration<double>(queries_.limits_.longest_time).count()));
    case End::kAbandoned:
      fail(ErrorKind::kCancelled, "The statement was cancelled, because its client has gone.");
    case End::kStopped:
      throw Overloaded("The statement was cancelled, and changed nothing, because the server is shutting down.");
  }
}

void Query::run(const std::function<void()>& step) {
  throw_if_ended();
  try {
    step();
  } catch (const Error& error) {
    // An Arrow stream keeps only the text of an error.
    if (error.kind() == ErrorKind::kCancelled || error.kind() == ErrorKind::kInvalid) throw_if_ended();
    throw;
  }
}

void Query::set_paused(bool is_paused) {
  const std::scoped_lock lock(queries_.mutex_);
  if (std::exchange(is_paused_, is_paused) == is_paused) return;
  is_paused ? ++queries_.paused_ : --queries_.paused_;
  if (is_paused) queries_.room_made_.notify_one();
}

void Query::wait_for_client(const std::function<void()>& step) {
  pause();
  const std::unique_ptr<Query, void (*)(Query*)> paused(this, [](Query* query) { query->resume(); });
  step();
}

}  // namespace lakelet::server
