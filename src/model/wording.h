#pragma once

#include <string>
#include <string_view>

// English grammar for messages.
namespace lakelet {

// "1 file", "2 files".
template <typename Count>
std::string counted(Count count, std::string_view thing) {
  return std::to_string(count).append(" ").append(thing).append(count == 1 ? "" : "s");
}

// "a delta", "an iceberg". A word in u gets "a", as "uuid" must.
inline std::string with_article(std::string_view word) {
  return std::string(word.find_first_of("aeioAEIO") == 0 ? "an " : "a ").append(word);
}

}  // namespace lakelet
