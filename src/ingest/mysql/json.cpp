#include <algorithm>
#include <bit>
#include <cmath>

#include "ingest/mysql/events.h"
#include "ingest/mysql/packed_text.h"
#include "ingest/replication/values.h"
#include "model/json_string.h"

// The format is described in MySQL's sql-common/json_binary.h.
namespace lakelet::ingest::mysql {
namespace {

enum JsonType : uint8_t {
  kSmallObject,
  kLargeObject,
  kSmallArray,
  kLargeArray,
  kLiteral,
  kInt16,
  kUint16,
  kInt32,
  kUint32,
  kInt64,
  kUint64,
  kDouble,
  kString,
  kOpaque = 15,
};

constexpr int kMostDepth = 150;  // the server stops at 100
// Offsets could make values share bytes, and so a small document print without end.
constexpr size_t kMostGrowth = 64;

std::string_view take_counted(ByteReader& in) {
  uint64_t length = 0;
  for (int shift = 0; shift < 35; shift += 7) {
    const uint8_t byte = in.byte();
    length |= uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) return in.take(length);
  }
  ByteReader::damaged("a length in a JSON value is too long");
}

// MySQL has short escapes for these two as well.
void print_string(std::string_view text, std::string& out) {
  out += '"';
  while (true) {
    const size_t special = text.find_first_of("\b\f");
    const size_t start = out.size();
    append_json_string(out, text.substr(0, special));
    out.erase(start, 1).pop_back();
    if (special == std::string_view::npos) break;
    out += text[special] == '\b' ? "\\b" : "\\f";
    text.remove_prefix(special + 1);
  }
  out += '"';
}

// The shortest digits, with an exponent only beyond 15 places from the point, and never like an integer.
void print_double(double value, std::string& out) {
  if (!std::isfinite(value)) ByteReader::damaged("a JSON number is not finite");
  if (std::signbit(value)) out += '-';
  std::array<char, 32> buffer{};
  const char* end = std::to_chars(buffer.begin(), buffer.end(), std::abs(value), std::chars_format::scientific).ptr;
  const std::string_view text(buffer.data(), end);
  const std::string_view mantissa = text.substr(0, text.find('e'));
  const int exponent = *parse_number<int>(text.substr(mantissa.size() + (text[mantissa.size() + 1] == '+' ? 2 : 1)));
  std::string digits(mantissa);
  std::erase(digits, '.');
  const int point = exponent + 1;
  const int count = static_cast<int>(digits.size());
  if (point < -14 || (point > 15 && count <= point)) {
    out.append(mantissa).append("e");
    print_number(exponent, out);
  } else if (point <= 0) {
    out.append("0.").append(-point, '0').append(digits);
  } else if (count <= point) {
    out.append(digits).append(point - count, '0').append(".0");
  } else {
    out += digits.insert(point, ".");
  }
}

void print_base64(std::string_view bytes, std::string& out) {
  constexpr std::string_view kLetters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  constexpr size_t kLineBytes = 57;
  for (size_t at = 0; at < bytes.size(); at += 3) {
    if (at > 0 && at % kLineBytes == 0) out += "\\n";
    const size_t count = std::min<size_t>(3, bytes.size() - at);
    const uint64_t group = ByteReader(bytes.substr(at)).big_endian(count) << (8 * (3 - count));
    for (size_t place = 0; place < 4; ++place)
      out += place > count ? '=' : kLetters[(group >> (18 - (6 * place))) % 64];
  }
}

// A value of one of SQL's types.
void print_opaque(ByteReader& in, std::string& out) {
  constexpr auto kVarString = static_cast<FieldType>(253);
  const auto type = static_cast<FieldType>(in.byte());
  ByteReader value(take_counted(in));
  if (type == FieldType::kDecimal) {
    const uint8_t precision = value.byte();
    const uint8_t scale = value.byte();
    return print_decimal(value, precision, scale, out);
  }
  if (type == kVarString) return print_string(value.rest(), out);
  out += '"';
  if (type == FieldType::kDate) {
    print_date(static_cast<int64_t>(value.little_endian(8)), out);
  } else if (type == FieldType::kOldTime) {
    print_time(static_cast<int64_t>(value.little_endian(8)), 6, out);
  } else if (type == FieldType::kOldDatetime || type == FieldType::kOldTimestamp) {
    print_datetime(static_cast<int64_t>(value.little_endian(8)), 6, out);
  } else {
    out += format_text("base64:type{}:", static_cast<int>(type));
    print_base64(value.rest(), out);
  }
  out += '"';
}

class JsonPrinter {
 public:
  JsonPrinter(size_t document_bytes, std::string& out)
      : out_(out), limit_(out.size() + (kMostGrowth * document_bytes)) {}

  void print(uint8_t type, ByteReader in, int depth) {
    if (depth > kMostDepth) ByteReader::damaged("a JSON value nests too deeply, or contains itself");
    if (out_.size() > limit_) ByteReader::damaged("a JSON value stands for a much longer text");
    switch (type) {
      case kSmallObject:
      case kLargeObject:
      case kSmallArray:
      case kLargeArray:
        return print_container(type, in.rest(), depth);
      case kLiteral: {
        const uint8_t literal = in.byte();
        out_ += literal == 0 ? "null" : literal == 1 ? "true" : "false";
        return;
      }
      case kInt16:
        return print_number(static_cast<int16_t>(in.little_endian(2)), out_);
      case kUint16:
        return print_number(in.little_endian(2), out_);
      case kInt32:
        return print_number(static_cast<int32_t>(in.little_endian(4)), out_);
      case kUint32:
        return print_number(in.little_endian(4), out_);
      case kInt64:
        return print_number(static_cast<int64_t>(in.little_endian(8)), out_);
      case kUint64:
        return print_number(in.little_endian(8), out_);
      case kDouble:
        return print_double(std::bit_cast<double>(in.little_endian(8)), out_);
      case kString:
        return print_string(take_counted(in), out_);
      case kOpaque:
        return print_opaque(in, out_);
      default:
        ByteReader::damaged("a JSON value is of no known type");
    }
  }

 private:
  void print_container(uint8_t type, std::string_view bytes, int depth) {
    const bool is_object = type == kSmallObject || type == kLargeObject;
    const size_t width = type == kLargeObject || type == kLargeArray ? 4 : 2;
    ByteReader entries(bytes);
    const uint64_t count = entries.little_endian(width);
    const ByteReader whole(ByteReader(bytes).take(entries.little_endian(width)));
    const auto from = [&](uint64_t offset) {
      ByteReader in = whole;
      in.take(offset);
      return in;
    };
    ByteReader keys(entries.take(is_object ? count * (width + 2) : 0));
    out_ += is_object ? '{' : '[';
    for (uint64_t index = 0; index < count; ++index) {
      if (index > 0) out_ += ", ";
      if (is_object) {
        ByteReader key = from(keys.little_endian(width));
        print_string(key.take(keys.little_endian(2)), out_);
        out_ += ": ";
      }
      const uint8_t member = entries.byte();
      ByteReader entry(entries.take(width));
      const bool is_inline = member >= kLiteral && member <= (width == 4 ? kUint32 : kUint16);
      print(member, is_inline ? entry : from(entry.little_endian(width)), depth + 1);
    }
    out_ += is_object ? '}' : ']';
  }

  std::string& out_;
  size_t limit_;
};

}  // namespace

void print_json(std::string_view document, std::string& out) {
  // A NOT NULL column that was given nothing.
  if (document.empty()) {
    out += "null";
    return;
  }
  JsonPrinter(document.size(), out).print(document.front(), ByteReader(document.substr(1)), 0);
}

}  // namespace lakelet::ingest::mysql
