#include "ingest/mysql/character_set.h"

#include "ingest/replication/byte_reader.h"

namespace lakelet::ingest::mysql {

CharacterSet::CharacterSet(std::string_view name, Convert convert) : convert_(std::move(convert)) {
  if (name.starts_with("utf8")) family_ = Family::kUtf8;
  if (name == "big5" || name == "gbk" || name == "gb2312" || name == "euckr") family_ = Family::kTwoByte;
  if (name == "sjis" || name == "cp932") family_ = Family::kShiftJis;
  if (name == "ujis" || name == "eucjpms") family_ = Family::kEucJp;
  if (name == "gb18030") family_ = Family::kGb18030;
  if (name == "ucs2" || name == "utf16") family_ = Family::kUtf16;
  if (name == "utf16le") family_ = Family::kUtf16Le;
  if (name == "utf32") family_ = Family::kUtf32;
  extends_ascii_ = family_ < Family::kUtf16 && name != "swe7";
}

size_t CharacterSet::character_bytes(std::string_view text) const {
  const auto first = static_cast<uint8_t>(text[0]);
  const auto second = static_cast<uint8_t>(text.size() > 1 ? text[1] : 0);
  switch (family_) {
    case Family::kTwoByte:
      return first > 0x80 ? 2 : 1;
    case Family::kShiftJis:
      return (first > 0x80 && first < 0xA0) || first >= 0xE0 ? 2 : 1;
    case Family::kEucJp:
      return first == 0x8F ? 3 : first > 0x80 ? 2 : 1;
    case Family::kGb18030:
      return first <= 0x80 ? 1 : second >= '0' && second <= '9' ? 4 : 2;
    case Family::kUtf16:
      return (first & 0xFC) == 0xD8 ? 4 : 2;
    case Family::kUtf16Le:
      return (second & 0xFC) == 0xD8 ? 4 : 2;
    case Family::kUtf32:
      return 4;
    default:
      return 1;
  }
}

std::string_view CharacterSet::to_utf8(std::string_view text, std::string& buffer) {
  if (family_ == Family::kUtf8) return text;
  buffer.clear();
  while (!text.empty()) {
    const std::string_view character = text.substr(0, character_bytes(text));
    text.remove_prefix(character.size());
    if (extends_ascii_ && static_cast<uint8_t>(character[0]) < 0x80) {
      buffer += character[0];
      continue;
    }
    const uint32_t code = ByteReader(character).big_endian(character.size());
    auto found = known_.find(code);
    if (found == known_.end()) found = known_.emplace(code, convert_(character)).first;
    buffer += found->second;
  }
  return buffer;
}

}  // namespace lakelet::ingest::mysql
