#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace lakelet::cli {

// Buffered writes to a descriptor that it does not own. Nothing is written on destruction.
// A failed write throws kUnavailable, and one that a stop signal cuts short throws kCancelled.
class Output {
 public:
  explicit Output(int descriptor, std::function<void()> before_write = {})
      : descriptor_(descriptor), before_write_(std::move(before_write)) {}

  void write(std::string_view text) {
    buffer_ += text;
    if (buffer_.size() >= kCapacity) flush();
  }
  void flush();
  // From now on a stop signal lets a write go on, so that no line is cut.
  void outlast_stop() { outlasts_stop_ = true; }
  void discard() { buffer_.clear(); }

  // The reader has gone, as `head` does. Further text is dropped.
  bool is_closed() const { return is_closed_; }

 private:
  static constexpr size_t kCapacity = size_t{64} * 1024;

  void write_all(std::string_view text);

  int descriptor_;
  std::function<void()> before_write_;
  std::string buffer_;
  bool is_closed_ = false;
  bool outlasts_stop_ = false;
};

// Writes to standard error as it is, and ignores a failure.
void write_to_standard_error(std::string_view text);

// A message and a line break on standard error, with control characters escaped.
void report(std::string_view message);

// In columns; absent if it is not a terminal.
std::optional<size_t> terminal_width(int descriptor);

// If the process started with a standard descriptor closed, keeps a table's file from getting its number.
void reserve_standard_descriptors();

}  // namespace lakelet::cli
