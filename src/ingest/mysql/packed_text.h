#pragma once

#include <array>
#include <charconv>
#include <cstdint>
#include <string>
#include <string_view>

#include "ingest/replication/byte_reader.h"

// MySQL's binary forms, appended as the text that the server prints for them. Damage throws kCorrupt.
namespace lakelet::ingest::mysql {

void print_decimal(ByteReader& in, uint32_t precision, uint32_t scale, std::string& out);

// A packed time has microseconds in its low 24 bits, and the calendar's or the clock's fields above.
inline constexpr int kFractionBits = 24;
void print_date(int64_t packed, std::string& out);
void print_datetime(int64_t packed, uint32_t digits, std::string& out);
void print_time(int64_t packed, uint32_t digits, std::string& out);

void print_json(std::string_view document, std::string& out);

template <typename Number>
void print_number(Number number, std::string& out) {
  std::array<char, 32> text{};
  out.append(text.data(), std::to_chars(text.data(), text.data() + text.size(), number).ptr);
}

}  // namespace lakelet::ingest::mysql
