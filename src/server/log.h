#pragma once

#include <condition_variable>
#include <cstdint>
#include <initializer_list>
#include <mutex>
#include <string>
#include <string_view>
#include <thread>

namespace lakelet::server {

enum class LogLevel : uint8_t { kDebug, kInfo, kWarning, kError };

struct LogField {
  LogField(std::string_view key, std::string_view text);
  LogField(std::string_view key, int64_t number) : name(key), json(std::to_string(number)) {}

  std::string_view name;
  std::string json;
};

// One JSON object a line, on standard error. A reader that stalls costs lines, and holds up no request. Thread-safe.
class Log {
 public:
  explicit Log(LogLevel lowest);
  ~Log();

  bool takes(LogLevel level) const { return level >= lowest_; }
  void write(LogLevel level, std::string_view event, std::initializer_list<LogField> fields = {});

 private:
  void pass_on_lines();
  bool is_closing();

  LogLevel lowest_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::string waiting_;
  int64_t dropped_ = 0;
  bool is_closing_ = false;
  std::thread writer_;
};

}  // namespace lakelet::server
