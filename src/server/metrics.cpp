#include "server/metrics.h"

#include <utility>

#include "model/format_text.h"

namespace lakelet::server {

Metrics::Series& Metrics::series_of(const Metric& metric, std::string_view type, std::string_view labels) {
  auto& series = families_.try_emplace(metric.name, Family{type, metric.help}).first->second.series;
  const auto found = series.find(labels);
  return found != series.end() ? found->second : series[std::string(labels)];
}

void Metrics::count(const Metric& counter, std::string_view labels, int64_t amount) {
  const std::scoped_lock lock(mutex_);
  series_of(counter, "counter", labels).count += amount;
}

void Metrics::observe(const Metric& histogram, std::string_view labels, std::chrono::duration<double> time) {
  const std::scoped_lock lock(mutex_);
  Series& series = series_of(histogram, "histogram", labels);
  ++series.count;
  series.seconds += time.count();
  for (size_t i = 0; i < kBucketSeconds.size(); ++i) series.buckets[i] += time.count() <= kBucketSeconds[i] ? 1 : 0;
}

void Metrics::watch(const Metric& gauge, std::function<int64_t()> read) {
  const std::scoped_lock lock(mutex_);
  series_of(gauge, "gauge", {}).read = std::move(read);
}

std::string Metrics::text() {
  const std::scoped_lock lock(mutex_);
  std::string text;
  for (const auto& [name, family] : families_) {
    text += format_text("# HELP {0} {1}\n# TYPE {0} {2}\n", name, family.help, family.type);
    for (const auto& [labels, series] : family.series) {
      const std::string braced = labels.empty() ? "" : '{' + labels + '}';
      if (family.type != "histogram") {
        text += format_text("{}{} {}\n", name, braced, series.read ? series.read() : series.count);
        continue;
      }
      const std::string bucket = format_text("{}_bucket{{{}{}le=", name, labels, labels.empty() ? "" : ",");
      for (size_t i = 0; i < kBucketSeconds.size(); ++i)
        text += format_text("{}\"{}\"}} {}\n", bucket, kBucketSeconds[i], series.buckets[i]);
      text += format_text("{0}\"+Inf\"}} {3}\n{1}_sum{2} {4}\n{1}_count{2} {3}\n", bucket, name, braced, series.count,
                          series.seconds);
    }
  }
  return text;
}

}  // namespace lakelet::server
