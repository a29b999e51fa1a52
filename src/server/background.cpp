#include "server/background.h"

#include <utility>

#include "model/format_text.h"
#include "server/json.h"

namespace lakelet::server {
namespace {

using namespace std::chrono_literals;

constexpr Metric kPasses{"lakelet_background_passes_total", "Passes of maintenance and of view refresh."};

}  // namespace

BackgroundJob::BackgroundJob(Service& service, std::string_view job, std::string_view statement,
                             std::chrono::milliseconds interval)
    : service_(service), job_(job), statement_(statement), interval_(interval) {
  if (interval > 0ms && !service.settings().lake.read_only) thread_ = std::thread([this] { repeat(); });
}

BackgroundJob::~BackgroundJob() {
  if (!thread_.joinable()) return;
  std::unique_lock lock(mutex_);
  is_stopping_ = true;
  changed_.notify_all();
  // A statement that starts forgets an earlier interrupt.
  while (session_) {
    session_->interrupt();
    changed_.wait_for(lock, 50ms);
  }
  lock.unlock();
  thread_.join();
}

void BackgroundJob::repeat() {
  std::unique_lock lock(mutex_);
  while (!changed_.wait_for(lock, interval_, [&] { return is_stopping_; })) {
    bool is_done = false;
    try {
      session_.emplace(service_.lake().connect());
      lock.unlock();
      is_done = report(session_->execute(statement_));
    } catch (const std::exception& error) {
      const auto* own = dynamic_cast<const Error*>(&error);
      if (own == nullptr || own->kind() != ErrorKind::kCancelled)
        service_.log().write(LogLevel::kError, job_, {{"error", error.what()}});
    }
    if (!lock.owns_lock()) lock.lock();
    session_.reset();
    changed_.notify_all();
    service_.metrics().count(kPasses, format_text(R"(job="{}",outcome="{}")", job_, is_done ? "done" : "failed"));
  }
}

bool BackgroundJob::report(Result result) {
  bool is_done = true;
  for (TextBatch batch; result.next(TextStyle::kPlain, batch);) {
    for (size_t row = 0; row < batch.rows; ++row) {
      Json cells = Json::object();
      for (size_t i = 0; i < batch.columns.size(); ++i) {
        if (const auto& cell = batch.columns[i][row]) cells[result.columns()[i].name] = *cell;
      }
      if (http::text_at(cells, "outcome") == "current") continue;
      const bool has_failed = http::text_at(cells, "outcome") == "failed";
      is_done = is_done && !has_failed;
      LogField task("task", "");
      task.json = print(cells);
      service_.log().write(has_failed ? LogLevel::kError : LogLevel::kInfo, job_, {task});
    }
  }
  return is_done;
}

}  // namespace lakelet::server
