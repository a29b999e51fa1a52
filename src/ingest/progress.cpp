#include "ingest/progress.h"

#include <algorithm>
#include <utility>

#include "model/format_text.h"
#include "model/wording.h"

namespace lakelet::ingest {
namespace {

constexpr std::chrono::seconds kReportInterval{5};

std::string lag_text(std::optional<int64_t> micros) {
  return micros ? format_text(", lag {:.3f} s", static_cast<double>(*micros) / 1e6) : "";
}

std::string size_text(int64_t bytes) {
  return bytes < 1'000'000 ? counted(bytes, "byte") : format_text("{:.1f} MB", static_cast<double>(bytes) / 1e6);
}

}  // namespace

void Progress::count_commit(const std::string& table, std::optional<int64_t> version, int64_t rows,
                            std::optional<int64_t> lag) {
  if (!version) return;
  if (reports_each_commit_)
    say(format_text("committed {} to {} as version {}{}", counted(rows, "row"), table, *version, lag_text(lag)));
  const std::scoped_lock lock(mutex_);
  for (Tally* tally : {&total_, &recent_}) {
    ++tally->commits;
    tally->rows += rows;
  }
  recent_.lag_micros = std::max(recent_.lag_micros, lag);
  if (lag) total_.lag_micros = lag;
}

void Progress::count_dead_letters(int64_t count) {
  const std::scoped_lock lock(mutex_);
  total_.dead_letters += count;
  recent_.dead_letters += count;
}

void Progress::set_backlog(const Backlog& backlog) {
  const std::scoped_lock lock(mutex_);
  backlog_ = backlog;
}

std::string Progress::text_of(const Tally& tally) {
  const double seconds = std::chrono::duration<double>(Clock::now() - tally.since).count();
  return format_text("{} in {}, {:.0f} rows/s{}{}", counted(tally.rows, "row"), counted(tally.commits, "commit"),
                     static_cast<double>(tally.rows) / seconds, lag_text(tally.lag_micros),
                     tally.dead_letters > 0 ? ", " + counted(tally.dead_letters, "dead letter") : "");
}

void Progress::report_if_due() {
  std::unique_lock lock(mutex_);
  if (Clock::now() - recent_.since < kReportInterval) return;
  const Tally tally = std::exchange(recent_, {});
  lock.unlock();
  if (tally.commits + tally.dead_letters > 0) say(text_of(tally) + backlog_text());
}

void Progress::report_total() {
  std::unique_lock lock(mutex_);
  const Tally tally = total_;
  lock.unlock();
  say("in all, " + text_of(tally));
}

int64_t Progress::commits() {
  const std::scoped_lock lock(mutex_);
  return total_.commits;
}

std::string Progress::backlog_text() {
  const std::scoped_lock lock(mutex_);
  std::string text;
  if (backlog_.messages) text += format_text(", {} unread", *backlog_.messages);
  if (backlog_.bytes) text += format_text(", {} of log unread", size_text(*backlog_.bytes));
  if (backlog_.retained_bytes)
    text += format_text(", the source retains {} of log", size_text(*backlog_.retained_bytes));
  return text;
}

}  // namespace lakelet::ingest
