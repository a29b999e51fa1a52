#pragma once

#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <string>

namespace lakelet::engine {

// The descriptor of a new file that has no name, or -1 with errno set.
inline int open_temporary_file() {
  std::error_code ignored;
  std::string name = std::filesystem::temp_directory_path(ignored) / "lakelet-XXXXXX";
  const int descriptor = mkstemp(name.data());
  if (descriptor >= 0) unlink(name.c_str());
  return descriptor;
}

}  // namespace lakelet::engine
