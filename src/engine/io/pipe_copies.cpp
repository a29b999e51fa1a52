#include "engine/io/pipe_copies.h"

#include <unistd.h>

#include <fstream>
#include <system_error>

#include "engine/io/temporary_file.h"
#include "model/error.h"
#include "model/format_text.h"

namespace lakelet::engine {
namespace {

[[noreturn]] void fail_to_copy(const std::string& pipe) {
  const std::string cause = std::generic_category().message(errno);
  fail(ErrorKind::kUnavailable, "Cannot keep a copy of {} in the temporary folder: {}. Free some space, or set TMPDIR",
       pipe, cause);
}

std::string path_of(int descriptor) { return format_text("/proc/self/fd/{}", descriptor); }

}  // namespace

PipeCopies::~PipeCopies() {
  for (const auto& [pipe, descriptor] : descriptors_) close(descriptor);
}

std::string PipeCopies::copy_of(const std::string& pipe) {
  const std::scoped_lock lock(mutex_);
  if (const auto known = descriptors_.find(pipe); known != descriptors_.end()) return path_of(known->second);

  const int descriptor = open_temporary_file();
  if (descriptor < 0) fail_to_copy(pipe);
  std::ifstream source(pipe, std::ios::binary);
  std::ofstream copy(path_of(descriptor), std::ios::binary);
  std::vector<char> buffer(size_t{1} << 20);
  while (source && copy) {
    source.read(buffer.data(), static_cast<std::streamsize>(buffer.size()));
    copy.write(buffer.data(), source.gcount());
  }
  if (!source.eof() || !copy.flush()) {
    close(descriptor);
    fail_to_copy(pipe);
  }
  descriptors_.emplace(pipe, descriptor);
  return path_of(descriptor);
}

}  // namespace lakelet::engine
