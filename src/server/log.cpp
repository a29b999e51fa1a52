#include "server/log.h"

#include <poll.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <utility>

#include "model/calendar.h"
#include "model/environment.h"
#include "server/json.h"

namespace lakelet::server {
namespace {

constexpr size_t kMostWaitingBytes = size_t{4} << 20;
constexpr size_t kLongestField = 4096;
constexpr int kStallMilliseconds = 500;

std::string line_of(LogLevel level, std::string_view event, std::initializer_list<LogField> fields) {
  constexpr std::array<std::string_view, 4> kLevels{"debug", "info", "warning", "error"};
  const int64_t now = system_environment()->now().time_since_epoch().count();
  std::string line = R"({"time":")" + format_timestamp(now, {.separator = 'T', .fraction_digits = 3});
  line.append(R"(Z","level":")").append(kLevels.at(static_cast<size_t>(level))).append(R"(","event":")");
  line.append(event).append("\"");
  for (const LogField& field : fields) line.append(",\"").append(field.name).append("\":").append(field.json);
  return line + "}\n";
}

}  // namespace

LogField::LogField(std::string_view key, std::string_view text)
    : name(key), json(print(Json(text.substr(0, kLongestField)))) {}

Log::Log(LogLevel lowest) : lowest_(lowest), writer_([this] { pass_on_lines(); }) {}

Log::~Log() {
  {
    const std::scoped_lock lock(mutex_);
    is_closing_ = true;
  }
  changed_.notify_one();
  writer_.join();
}

void Log::write(LogLevel level, std::string_view event, std::initializer_list<LogField> fields) {
  if (!takes(level)) return;
  const std::string line = line_of(level, event, fields);
  const std::scoped_lock lock(mutex_);
  if (waiting_.size() > kMostWaitingBytes) {
    ++dropped_;
    return;
  }
  if (dropped_ > 0) waiting_ += line_of(LogLevel::kWarning, "lines_dropped", {{"count", std::exchange(dropped_, 0)}});
  waiting_ += line;
  changed_.notify_one();
}

bool Log::is_closing() {
  const std::scoped_lock lock(mutex_);
  return is_closing_;
}

void Log::pass_on_lines() {
  for (;;) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return is_closing_ || !waiting_.empty(); });
    if (waiting_.empty()) return;
    const std::string lines = std::exchange(waiting_, {});
    lock.unlock();
    for (std::string_view rest = lines; !rest.empty();) {
      pollfd output{.fd = STDERR_FILENO, .events = POLLOUT};
      if (poll(&output, 1, kStallMilliseconds) <= 0) {
        if (is_closing()) return;
        continue;
      }
      // A pipe that is ready takes this much without blocking.
      const ssize_t written = ::write(STDERR_FILENO, rest.data(), std::min<size_t>(rest.size(), PIPE_BUF));
      if (written < 0 && errno != EINTR && errno != EAGAIN) break;
      rest.remove_prefix(std::max<ssize_t>(written, 0));
    }
  }
}

}  // namespace lakelet::server
