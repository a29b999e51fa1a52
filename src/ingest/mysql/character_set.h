#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <unordered_map>

namespace lakelet::ingest::mysql {

// Turns the log's text into UTF-8. The server converts each distinct character once, so the result is what a query
// gives, which no other library's tables would promise.
class CharacterSet {
 public:
  using Convert = std::function<std::string(std::string_view character)>;

  CharacterSet(std::string_view name, Convert convert);

  // The text itself, or a view of `buffer`.
  std::string_view to_utf8(std::string_view text, std::string& buffer);

 private:
  enum class Family : uint8_t { kUtf8, kOneByte, kTwoByte, kShiftJis, kEucJp, kGb18030, kUtf16, kUtf16Le, kUtf32 };

  size_t character_bytes(std::string_view text) const;

  Family family_ = Family::kOneByte;
  bool extends_ascii_ = true;
  Convert convert_;
  std::unordered_map<uint32_t, std::string> known_;
};

}  // namespace lakelet::ingest::mysql
