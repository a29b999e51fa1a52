#include "ingest/mysql/packed_text.h"

#include <algorithm>

namespace lakelet::ingest::mysql {
namespace {

constexpr uint32_t kGroupDigits = 9;
constexpr uint32_t kMostDecimalDigits = 81;

void print_padded(uint64_t number, size_t digits, std::string& out) {
  const size_t start = out.size();
  print_number(number, out);
  if (out.size() - start < digits) out.insert(start, digits - (out.size() - start), '0');
}

void print_clock(uint64_t packed, int hour_bits, uint32_t digits, std::string& out) {
  const uint64_t clock = packed >> kFractionBits;
  print_padded((clock >> 12) % (1U << hour_bits), 2, out);
  out += ':';
  print_padded((clock >> 6) % 64, 2, out);
  out += ':';
  print_padded(clock % 64, 2, out);
  if (digits == 0) return;
  out += '.';
  const size_t start = out.size();
  print_padded(packed % (1U << kFractionBits), 6, out);
  out.resize(start + std::min<size_t>(digits, 6));
}

}  // namespace

// Groups of nine digits take four bytes, and the shorter group at either end as few as it needs. The first bit is set
// for a positive number, and a negative one has all its bits inverted.
void print_decimal(ByteReader& in, uint32_t precision, uint32_t scale, std::string& out) {
  if (precision == 0 || precision > kMostDecimalDigits || scale > precision) {
    ByteReader::damaged("a decimal's precision is out of range");
  }
  const bool is_negative = (ByteReader(in).byte() & 0x80) == 0;
  bool is_first = true;
  const auto print_group = [&](uint32_t digits) {
    constexpr std::array<size_t, 10> kBytes{0, 1, 1, 2, 2, 3, 3, 4, 4, 4};
    if (digits == 0) return;
    const size_t bits = 8 * kBytes[digits];
    uint64_t group = in.big_endian(kBytes[digits]);
    if (is_first) group ^= uint64_t{1} << (bits - 1);
    if (is_negative) group ^= (uint64_t{1} << bits) - 1;
    is_first = false;
    print_padded(group, digits, out);
  };
  if (is_negative) out += '-';
  const size_t start = out.size();
  out += '0';
  print_group((precision - scale) % kGroupDigits);
  for (uint32_t group = 0; group < (precision - scale) / kGroupDigits; ++group) print_group(kGroupDigits);
  out.erase(start, std::min(out.find_first_not_of('0', start), out.size() - 1) - start);
  if (scale > 0) out += '.';
  for (uint32_t group = 0; group < scale / kGroupDigits; ++group) print_group(kGroupDigits);
  print_group(scale % kGroupDigits);
}

void print_date(int64_t packed, std::string& out) {
  const uint64_t date = static_cast<uint64_t>(packed) >> (kFractionBits + 17);
  print_padded((date >> 5) / 13, 4, out);
  out += '-';
  print_padded((date >> 5) % 13, 2, out);
  out += '-';
  print_padded(date % 32, 2, out);
}

void print_datetime(int64_t packed, uint32_t digits, std::string& out) {
  print_date(packed, out);
  out += ' ';
  print_clock(packed, 5, digits, out);
}

void print_time(int64_t packed, uint32_t digits, std::string& out) {
  if (packed < 0) out += '-';
  print_clock(packed < 0 ? -static_cast<uint64_t>(packed) : packed, 10, digits, out);
}

}  // namespace lakelet::ingest::mysql
