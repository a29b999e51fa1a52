#include "engine/locale_data.h"

#include <dlfcn.h>

#include <atomic>
#include <cstdint>
#include <string>
#include <system_error>

namespace lakelet::engine {
namespace {

// ICU is DuckDB's library and not Lakelet's, and its functions have its major version in their names.
constexpr int kOldestVersion = 70;
constexpr int kNewestVersion = 99;

void open_calendar() {
  using Open = void* (*)(const char16_t* zone, int32_t length, const char* locale, int type, int* status);
  using Close = void (*)(void* calendar);
  for (int version = kOldestVersion; version <= kNewestVersion; ++version) {
    void* open = dlsym(RTLD_DEFAULT, ("ucal_open_" + std::to_string(version)).c_str());
    void* close = open != nullptr ? dlsym(RTLD_DEFAULT, ("ucal_close_" + std::to_string(version)).c_str()) : nullptr;
    if (close == nullptr) continue;
    int status = 0;
    if (void* calendar = reinterpret_cast<Open>(open)(u"UTC", -1, nullptr, 0, &status))
      reinterpret_cast<Close>(close)(calendar);
    return;
  }
}

}  // namespace

std::jthread preload_locale_data() {
  static std::atomic<bool> has_begun = false;
  if (has_begun.exchange(true)) return {};
  try {
    return std::jthread(open_calendar);
  } catch (const std::system_error&) {
    return {};
  }
}

}  // namespace lakelet::engine
