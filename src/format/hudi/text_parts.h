#pragma once

#include <string_view>
#include <vector>
#include "model/parse_number.h"

namespace lakelet::hudi {

// Exactly as they stand, blank ones too. An empty text has none.
inline std::vector<std::string_view> parts_of(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  if (text.empty()) return parts;
  for (size_t end = text.find(separator); end != std::string_view::npos; end = text.find(separator)) {
    parts.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  parts.push_back(text);
  return parts;
}

}  // namespace lakelet::hudi
