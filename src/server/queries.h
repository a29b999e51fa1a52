#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>
#include <set>
#include <thread>

#include "lakelet/lakelet.h"

namespace lakelet::server {

struct QueryLimits {
  size_t most_running = 64;
  std::chrono::milliseconds longest_time = std::chrono::minutes(10);  // with the sending of its rows
};

// The server is too busy, or is stopping. Nothing was done.
class Overloaded : public Error {
 public:
  explicit Overloaded(const std::string& message) : Error(ErrorKind::kUnavailable, message) {}
};

class TimedOut : public Error {
 public:
  explicit TimedOut(const std::string& message) : Error(ErrorKind::kCancelled, message) {}
};

class Query;

// Admits the clients' statements, and interrupts those that run too long or that nobody waits for. Thread-safe.
class Queries {
 public:
  explicit Queries(QueryLimits limits);
  ~Queries();

  size_t count();
  // Interrupts all of them, and admits no more.
  void stop();

 private:
  friend class Query;

  void watch();
  bool has_room() const;

  QueryLimits limits_;
  std::mutex mutex_;
  std::condition_variable room_made_;
  std::condition_variable closing_;
  std::set<Query*> admitted_;
  size_t paused_ = 0;
  bool is_stopped_ = false;
  bool is_closing_ = false;
  std::thread watcher_;
};

// A client's statements in one session, from their admission until their last row is sent.
class Query {
 public:
  // Waits a moment for its turn, or throws Overloaded. The session outlives it. Another thread calls `is_abandoned`.
  Query(Queries& queries, Session& session, std::function<bool()> is_abandoned);
  Query(const Query&) = delete;
  Query& operator=(const Query&) = delete;
  ~Query();

  // For each step of its work. If the server has ended the query, the error says why.
  void run(const std::function<void()>& step);
  // For a step that waits for the client, during which the query leaves its turn to others.
  void wait_for_client(const std::function<void()>& step);
  // The same, where the wait lies between two calls.
  void pause() { set_paused(true); }
  void resume() { set_paused(false); }

 private:
  friend class Queries;
  enum class End : uint8_t { kNone, kTimedOut, kAbandoned, kStopped };

  void throw_if_ended() const;
  void set_paused(bool is_paused);

  Queries& queries_;
  Session& session_;
  std::function<bool()> is_abandoned_;
  std::chrono::steady_clock::time_point deadline_;
  std::atomic<End> end_ = End::kNone;
  bool is_paused_ = false;
};

}  // namespace lakelet::server
