#pragma once

#include <chrono>
#include <condition_variable>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>

namespace lakelet::ingest {

// Runs one job at a time on a thread of its own. Its end waits for the job.
class Worker {
 public:
  Worker();
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker();

  // Whether there is no job, after at most `wait`. Once a job has failed, each call throws its error.
  bool is_idle(std::chrono::milliseconds wait = {});
  // It is idle.
  void start(std::function<void()> job);

 private:
  void serve();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::function<void()> job_;
  bool is_busy_ = false;
  bool is_ending_ = false;
  std::exception_ptr failure_;
  std::thread thread_;
};

}  // namespace lakelet::ingest
