#include "ingest/worker.h"

#include <utility>

namespace lakelet::ingest {

Worker::Worker() : thread_([this] { serve(); }) {}

Worker::~Worker() {
  {
    const std::scoped_lock lock(mutex_);
    is_ending_ = true;
  }
  changed_.notify_all();
  thread_.join();
}

bool Worker::is_idle(std::chrono::milliseconds wait) {
  std::unique_lock lock(mutex_);
  if (wait.count() > 0) changed_.wait_for(lock, wait, [&] { return !is_busy_; });
  if (failure_) std::rethrow_exception(failure_);
  return !is_busy_;
}

void Worker::start(std::function<void()> job) {
  {
    const std::scoped_lock lock(mutex_);
    job_ = std::move(job);
    is_busy_ = true;
  }
  changed_.notify_all();
}

void Worker::serve() {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [&] { return is_busy_ || is_ending_; });
    if (!is_busy_) return;
    std::exception_ptr failure;
    lock.unlock();
    try {
      std::exchange(job_, nullptr)();
    } catch (...) {
      failure = std::current_exception();
    }
    lock.lock();
    failure_ = failure;
    is_busy_ = false;
    changed_.notify_all();
  }
}

}  // namespace lakelet::ingest
