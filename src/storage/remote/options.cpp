#include "storage/remote/options.h"

#include <cstdlib>

#include "model/text.h"

namespace lakelet::remote {

std::string option(const Options& options, Names names) {
  for (const char* name : names) {
    if (const auto found = options.find(name); found != options.end() && !found->second.empty()) return found->second;
  }
  return {};
}

std::string setting(const Options& options, Names names, const std::string& fallback) {
  if (std::string value = option(options, names); !value.empty()) return value;
  for (const char* name : names) {
    const char* value = options.contains(name) ? nullptr : std::getenv(name);
    if (value != nullptr && *value != '\0') return value;
  }
  return fallback;
}

bool is_true(std::string_view value) { return value == "1" || equals_ignoring_case(value, "true"); }

}  // namespace lakelet::remote
