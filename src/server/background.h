#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <string_view>
#include <thread>

#include "server/service.h"

namespace lakelet::server {

// Calls one of the lake's procedures again and again, with a wait before each call, and logs the rows that it gives.
class BackgroundJob {
 public:
  // `job` and `statement` are literals. With an interval of zero it never runs.
  BackgroundJob(Service& service, std::string_view job, std::string_view statement, std::chrono::milliseconds interval);
  // Cancels the running call. What that has finished stays.
  ~BackgroundJob();

 private:
  void repeat();
  // False if a row tells of a failure.
  bool report(Result result);

  Service& service_;
  std::string_view job_;
  std::string_view statement_;
  std::chrono::milliseconds interval_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::optional<Session> session_;
  bool is_stopping_ = false;
  std::thread thread_;
};

}  // namespace lakelet::server
