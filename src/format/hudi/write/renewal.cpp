#include "format/hudi/write/renewal.h"

#include <pthread.h>

#include <algorithm>
#include <condition_variable>
#include <exception>
#include <list>
#include <mutex>
#include <thread>

namespace lakelet::hudi {
namespace {

using Clock = std::chrono::steady_clock;

// Most renewals end before they are first due, so the thread looks now and then and nobody has to wake it.
constexpr std::chrono::seconds kTick{2};

class Renewer {
 public:
  struct Task {
    std::chrono::seconds interval;
    std::function<void()> renew;
    Clock::time_point due;
  };

  // Never destroyed, since a transaction may outlive the statics. A forked child lacks the thread, and starts afresh.
  static Renewer& shared() {
    static Renewer* renewer = [] {
      ::pthread_atfork(nullptr, nullptr, [] { renewer = new Renewer; });
      return new Renewer;
    }();
    return *renewer;
  }

  Task* add(Task task) {
    const std::scoped_lock lock(mutex_);
    if (!has_thread_) std::thread([this] { run(); }).detach();
    has_thread_ = true;
    return &tasks_.emplace_back(std::move(task));
  }

  void remove(const Task* task) {
    std::unique_lock lock(mutex_);
    call_ended_.wait(lock, [&] { return running_ != task; });
    tasks_.remove_if([&](const Task& other) { return &other == task; });
  }

 private:
  void run() {
    std::unique_lock lock(mutex_);
    while (!tasks_.empty()) {
      Task& next = *std::ranges::min_element(tasks_, {}, &Task::due);
      const bool is_due = next.due <= Clock::now();
      if (is_due) {
        next.due = Clock::now() + next.interval;
        running_ = &next;
      }
      lock.unlock();
      is_due ? ignore_failure(next.renew) : std::this_thread::sleep_for(kTick);
      lock.lock();
      running_ = nullptr;
      call_ended_.notify_all();
    }
    has_thread_ = false;
  }

  std::mutex mutex_;
  std::condition_variable call_ended_;
  std::list<Task> tasks_;
  const Task* running_ = nullptr;
  bool has_thread_ = false;
};

}  // namespace

std::shared_ptr<void> renew_every(std::chrono::seconds interval, std::function<void()> renew) {
  return {Renewer::shared().add({interval, std::move(renew), Clock::now() + interval}),
          [](const Renewer::Task* task) { Renewer::shared().remove(task); }};
}

void ignore_failure(const std::function<void()>& step) noexcept {
  try {
    step();
  } catch (const std::exception&) {
  }
}

}  // namespace lakelet::hudi
