#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <string_view>

namespace lakelet::server {

// Declared as a constant beside the code that counts it.
struct Metric {
  std::string_view name;
  std::string_view help;
};

// `labels` are as Prometheus writes them, such as `route="/healthz"`. Any user can read them, so they hold no name of a
// table or a user. Thread-safe.
class Metrics {
 public:
  void count(const Metric& counter, std::string_view labels = {}, int64_t amount = 1);
  void observe(const Metric& histogram, std::string_view labels, std::chrono::duration<double> time);
  // `read` must not use the metrics.
  void watch(const Metric& gauge, std::function<int64_t()> read);

  // In Prometheus's text format.
  std::string text();

 private:
  static constexpr std::array kBucketSeconds{0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1., 2.5, 10., 60., 300.};

  struct Series {
    int64_t count = 0;
    double seconds = 0;
    std::array<int64_t, kBucketSeconds.size()> buckets{};
    std::function<int64_t()> read{};
  };
  struct Family {
    std::string_view type;
    std::string_view help;
    std::map<std::string, Series, std::less<>> series{};
  };

  Series& series_of(const Metric& metric, std::string_view type, std::string_view labels);

  std::mutex mutex_;
  std::map<std::string_view, Family> families_;
};

}  // namespace lakelet::server
