#pragma once

#include <sys/resource.h>

#include <fstream>
#include <string>

namespace lakelet {

// While it lives, the process can take only so much more memory, and then gets std::bad_alloc. A sanitizer's allocator
// would end the process instead, so there it does nothing.
class MemoryCap {
 public:
  explicit MemoryCap([[maybe_unused]] rlim_t mebibytes) {
    getrlimit(RLIMIT_DATA, &before_);
#if !__has_feature(address_sanitizer) && !__has_feature(thread_sanitizer)
    std::ifstream status("/proc/self/status");
    for (std::string word; status >> word && word != "VmData:";) continue;
    rlim_t used_kibibytes = 0;
    status >> used_kibibytes;
    const rlimit cap{.rlim_cur = (used_kibibytes << 10) + (mebibytes << 20), .rlim_max = before_.rlim_max};
    setrlimit(RLIMIT_DATA, &cap);
#endif
  }
  MemoryCap(const MemoryCap&) = delete;
  MemoryCap& operator=(const MemoryCap&) = delete;
  ~MemoryCap() { setrlimit(RLIMIT_DATA, &before_); }

 private:
  rlimit before_{};
};

inline std::string repeated(std::string_view text, size_t count) {
  std::string result;
  for (size_t i = 0; i < count; ++i) result += text;
  return result;
}

}  // namespace lakelet
