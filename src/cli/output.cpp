#include "cli/output.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>

#include "cli/descriptor.h"
#include "cli/display_text.h"
#include "cli/signals.h"
#include "model/error.h"

namespace lakelet::cli {

void Output::flush() {
  if (buffer_.empty()) return;
  if (before_write_) before_write_();
  try {
    write_all(buffer_);
  } catch (const Error&) {
    discard();
    throw;
  }
  discard();
}

void Output::write_all(std::string_view text) {
  while (!is_closed_) {
    const ssize_t written = ::write(descriptor_, text.data(), text.size());
    if (written >= 0) {
      text.remove_prefix(static_cast<size_t>(written));
    } else if (errno == EPIPE) {
      is_closed_ = true;
    } else if (errno == EAGAIN) {
      pollfd writable{.fd = descriptor_, .events = POLLOUT};
      poll(&writable, 1, -1);
    } else if (errno != EINTR) {
      fail(ErrorKind::kUnavailable, "Cannot write to standard output: {}. The output is incomplete.",
           last_system_error());
    }
    if (text.empty()) return;
    if (is_stop_requested() && !outlasts_stop_) fail(ErrorKind::kCancelled, "Cancelled. The output is incomplete.");
  }
}

void write_to_standard_error(std::string_view text) { std::fwrite(text.data(), 1, text.size(), stderr); }

void report(std::string_view message) { write_to_standard_error(escape_lines(message) + '\n'); }

std::optional<size_t> terminal_width(int descriptor) {
  constexpr size_t kUsualWidth = 80;
  winsize size{};
  if (ioctl(descriptor, TIOCGWINSZ, &size) != 0) return std::nullopt;
  return size.ws_col > 0 ? size.ws_col : kUsualWidth;
}

void reserve_standard_descriptors() {
  for (const int descriptor : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    // Read-only, so that a write still fails.
    if (fcntl(descriptor, F_GETFD) < 0) open("/dev/null", O_RDONLY);
  }
}

}  // namespace lakelet::cli
