#include <bit>

#include "ingest/mysql/packed_text.h"
#include "ingest/mysql/types.h"
#include "model/calendar.h"

namespace lakelet::ingest::mysql {
namespace {

uint32_t checked_size(const LoggedColumn& column, uint32_t most) {
  if (column.size > most) ByteReader::damaged("a column's size is out of range");
  return column.size;
}

void print_integer(ByteReader& in, int bytes, bool is_unsigned, std::string& out) {
  const uint64_t value = in.little_endian(bytes);
  if (is_unsigned) return print_number(value, out);
  const int spare = 64 - (8 * bytes);
  print_number(static_cast<int64_t>(value << spare) >> spare, out);
}

// A fraction takes a byte for every two digits.
size_t fraction_bytes(const LoggedColumn& column) { return (checked_size(column, 6) + 1) / 2; }
int64_t micros_per_unit(size_t bytes) { return bytes == 1 ? 10'000 : bytes == 2 ? 100 : 1; }

// The whole part and the fraction are one big-endian number, which is offset so that negative times sort first.
int64_t read_packed(ByteReader& in, size_t whole_bytes, const LoggedColumn& column) {
  const size_t bytes = fraction_bytes(column);
  const uint64_t zero = uint64_t{1} << ((8 * (whole_bytes + bytes)) - 1);
  const uint64_t stored = in.big_endian(whole_bytes + bytes);
  const uint64_t size = stored < zero ? zero - stored : stored - zero;
  const uint64_t packed =
      ((size >> (8 * bytes)) << kFractionBits) + (size % (uint64_t{1} << (8 * bytes)) * micros_per_unit(bytes));
  return static_cast<int64_t>(stored < zero ? -packed : packed);
}

void print_timestamp(ByteReader& in, const LoggedColumn& column, std::string& out) {
  const auto seconds = static_cast<int64_t>(in.big_endian(4));
  const size_t bytes = fraction_bytes(column);
  const int64_t micros = static_cast<int64_t>(in.big_endian(bytes)) * micros_per_unit(bytes);
  if (seconds == 0) return print_datetime(micros, column.size, out);
  out += format_timestamp((seconds * kMicrosPerSecond) + micros, {.fraction_digits = static_cast<int>(column.size)});
}

void print_labels(uint64_t value, const ColumnType& type, std::string& out) {
  const bool is_enum = type.logged == FieldType::kEnum;
  if ((is_enum ? value : std::bit_width(value)) > type.labels.size()) ByteReader::damaged("a label is out of range");
  if (is_enum && value > 0) out += type.labels[value - 1];
  for (; !is_enum && value != 0; value &= value - 1) {
    if (!out.empty()) out += ',';
    out += type.labels[std::countr_zero(value)];
  }
}

std::string_view text_of(std::string_view bytes, const ColumnType& type, std::string& buffer) {
  if (type.character_set) return type.character_set->to_utf8(bytes, buffer);
  if (bytes.size() >= type.padded_bytes) return bytes;
  return buffer.append(bytes).append(type.padded_bytes - bytes.size(), '\0');
}

std::string_view read_value(ByteReader& in, const LoggedColumn& column, const ColumnType& type, std::string& out) {
  out.clear();
  switch (column.type) {
    case FieldType::kVarchar:
    case FieldType::kString:
      return text_of(in.take(in.little_endian(column.size > 255 ? 2 : 1)), type, out);
    case FieldType::kBlob:
    case FieldType::kGeometry:
    case FieldType::kVector:
      return text_of(in.take(in.little_endian(checked_size(column, 4))), type, out);
    case FieldType::kJson:
      print_json(in.take(in.little_endian(checked_size(column, 4))), out);
      break;
    case FieldType::kTiny:
      print_integer(in, 1, type.is_unsigned, out);
      break;
    case FieldType::kShort:
      print_integer(in, 2, type.is_unsigned, out);
      break;
    case FieldType::kInt24:
      print_integer(in, 3, type.is_unsigned, out);
      break;
    case FieldType::kLong:
      print_integer(in, 4, type.is_unsigned, out);
      break;
    case FieldType::kLongLong:
      print_integer(in, 8, type.is_unsigned, out);
      break;
    case FieldType::kFloat:
      print_number(std::bit_cast<float>(static_cast<uint32_t>(in.little_endian(4))), out);
      break;
    case FieldType::kDouble:
      print_number(std::bit_cast<double>(in.little_endian(8)), out);
      break;
    case FieldType::kDecimal:
      print_decimal(in, column.size, column.scale, out);
      break;
    case FieldType::kBit:
      print_number(in.big_endian(checked_size(column, 8)), out);
      break;
    case FieldType::kYear: {
      const int year = in.byte();
      print_number(year == 0 ? 0 : 1900 + year, out);
      break;
    }
    case FieldType::kDate: {
      const auto date = static_cast<int64_t>(in.little_endian(3));
      const int64_t months = ((date >> 9) * 13) + ((date >> 5) % 16);
      print_date(((months << 5) | (date % 32)) << (kFractionBits + 17), out);
      break;
    }
    case FieldType::kDatetime:
      print_datetime(read_packed(in, 5, column), column.size, out);
      break;
    case FieldType::kTime:
      print_time(read_packed(in, 3, column), column.size, out);
      break;
    case FieldType::kTimestamp:
      print_timestamp(in, column, out);
      break;
    case FieldType::kEnum:
    case FieldType::kSet:
      print_labels(in.little_endian(checked_size(column, 8)), type, out);
      break;
    default:
      ByteReader::damaged("a column is of no known type");
  }
  return out;
}

}  // namespace

void read_image(ByteReader& in, const std::vector<LoggedColumn>& logged, const std::vector<ColumnType>& types,
                Image& image) {
  const std::string_view nulls = in.take((logged.size() + 7) / 8);
  image.cells.assign(logged.size(), Cell{});
  if (image.buffers.size() < logged.size()) image.buffers.resize(logged.size());
  for (size_t index = 0; index < logged.size(); ++index) {
    if (bit_at(nulls, index)) continue;
    image.cells[index] = Cell::of(read_value(in, logged[index], types.at(index), image.buffers[index]));
  }
}

}  // namespace lakelet::ingest::mysql
