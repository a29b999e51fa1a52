#include "values.h"

#include <datetime.h>

#include <chrono>
#include <cstring>
#include <limits>
#include <string>
#include <string_view>

namespace lakelet::python {
namespace {

// Gives the value at a position of one array.
using Reader = std::function<nb::object(int64_t)>;

constexpr int64_t kMicrosPerSecond = 1'000'000;
constexpr int64_t kMicrosPerDay = 86'400 * kMicrosPerSecond;
// Of Python's dates, from 1970.
constexpr int64_t kFirstDay = -719'162;
constexpr int64_t kLastDay = 2'932'896;

nb::object checked(PyObject* object) {
  if (object == nullptr) throw nb::python_error();
  return nb::steal(object);
}

nb::object imported(const char* module, const char* name) { return nb::module_::import_(module).attr(name); }

template <typename T>
T item(const ArrowArray& array, int64_t position, size_t buffer = 1) {
  T value;
  std::memcpy(&value, static_cast<const char*>(array.buffers[buffer]) + (position * sizeof(T)), sizeof(T));
  return value;
}

bool bit(const void* bits, int64_t position) {
  return ((static_cast<const uint8_t*>(bits)[position / 8] >> (position % 8)) & 1) != 0;
}

int64_t floor_divide(int64_t number, int64_t divisor) { return (number / divisor) - (number % divisor < 0 ? 1 : 0); }

std::chrono::year_month_day date_of(int64_t day) {
  if (day < kFirstDay || day > kLastDay) {
    throw Error(ErrorKind::kInvalid,
                "A date lies outside the years 1 to 9999, which Python holds. Cast it to VARCHAR, or use to_arrow()");
  }
  return std::chrono::sys_days(std::chrono::days(day));
}

nb::object date_value(int32_t day) {
  constexpr int32_t kInfinity = std::numeric_limits<int32_t>::max();
  const auto date = date_of(day == kInfinity ? kLastDay : day == -kInfinity ? kFirstDay : day);
  return checked(PyDate_FromDate(static_cast<int>(date.year()), static_cast<unsigned>(date.month()),
                                 static_cast<unsigned>(date.day())));
}

nb::object time_value(int64_t micros) {
  const std::chrono::hh_mm_ss time{std::chrono::microseconds(micros)};
  return checked(
      PyTime_FromTime(time.hours().count(), time.minutes().count(), time.seconds().count(), time.subseconds().count()));
}

nb::object timestamp_value(int64_t micros, PyObject* zone) {
  const int64_t day = floor_divide(micros, kMicrosPerDay);
  const auto date = date_of(day);
  const std::chrono::hh_mm_ss time{std::chrono::microseconds(micros - (day * kMicrosPerDay))};
  return checked(PyDateTimeAPI->DateTime_FromDateAndTime(
      static_cast<int>(date.year()), static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()),
      time.hours().count(), time.minutes().count(), time.seconds().count(), time.subseconds().count(), zone,
      PyDateTimeAPI->DateTimeType));
}

// The format is such as "tsu:Europe/Oslo".
Reader timestamp_reader(const ArrowArray& array, std::string_view format) {
  const char unit = format[2];
  const std::string name(format.substr(4));
  const nb::object zone = name.empty() || name == "UTC" ? nb::none() : imported("lakelet._zones", "zone_of")(name);
  PyObject* base = name.empty() ? Py_None : PyDateTime_TimeZone_UTC;
  return [&array, unit, zone, base](int64_t position) {
    constexpr int64_t kInfinity = std::numeric_limits<int64_t>::max();
    const auto count = item<int64_t>(array, position);
    if (count == kInfinity) return timestamp_value(((kLastDay + 1) * kMicrosPerDay) - 1, base);
    if (count == -kInfinity) return timestamp_value(kFirstDay * kMicrosPerDay, base);
    const int64_t factor = unit == 's' ? kMicrosPerSecond : unit == 'm' ? 1000 : 1;
    const nb::object value = timestamp_value(unit == 'n' ? floor_divide(count, 1000) : count * factor, base);
    return zone.is_none() ? value : value.attr("astimezone")(zone);
  };
}

nb::object interval_value(const ArrowArray& array, int64_t position) {
  struct Interval {
    int32_t months;
    int32_t days;
    int64_t nanos;
  };
  const auto interval = item<Interval>(array, position);
  return imported("datetime", "timedelta")((interval.months * int64_t{30}) + interval.days, 0, interval.nanos / 1000);
}

// The format is such as "d:10,2,128".
Reader decimal_reader(const ArrowArray& array, std::string_view format, std::string_view sql_type) {
  const size_t comma = format.find(',');
  const std::string exponent = "E-" + std::to_string(std::stoi(std::string(format.substr(comma + 1))));
  const size_t second = format.find(',', comma + 1);
  const int bits = second == std::string_view::npos ? 128 : std::stoi(std::string(format.substr(second + 1)));
  const bool is_integer = sql_type == "HUGEINT";
  return [=, &array, decimal = imported("decimal", "Decimal")](int64_t position) {
    const __int128 value = bits == 32   ? item<int32_t>(array, position)
                           : bits == 64 ? item<int64_t>(array, position)
                                        : item<__int128>(array, position);
    const bool is_negative = value < 0;
    std::string text;
    for (auto rest = is_negative ? -static_cast<unsigned __int128>(value) : value; rest > 0 || text.empty(); rest /= 10)
      text.insert(text.begin(), static_cast<char>('0' + (rest % 10)));
    if (is_negative) text.insert(text.begin(), '-');
    return is_integer ? checked(PyLong_FromString(text.c_str(), nullptr, 10)) : decimal(text + exponent);
  };
}

std::pair<int64_t, int64_t> range_at(const ArrowArray& array, int64_t position, bool is_large) {
  if (is_large) return {item<int64_t>(array, position), item<int64_t>(array, position + 1)};
  return {item<int32_t>(array, position), item<int32_t>(array, position + 1)};
}

std::string_view bytes_at(const ArrowArray& array, int64_t position, char layout) {
  if (layout != 'v') {
    const auto [begin, end] = range_at(array, position, layout == 'U' || layout == 'Z');
    return {static_cast<const char*>(array.buffers[2]) + begin, static_cast<size_t>(end - begin)};
  }
  // A view is a length, and then up to 12 bytes, or else a prefix, a buffer and an offset.
  const auto length = static_cast<size_t>(item<int32_t>(array, position * 4));
  if (length <= 12) return {static_cast<const char*>(array.buffers[1]) + (position * 16) + 4, length};
  const void* buffer = array.buffers[2 + item<int32_t>(array, (position * 4) + 2)];
  return {static_cast<const char*>(buffer) + item<int32_t>(array, (position * 4) + 3), length};
}

Reader text_reader(const ArrowArray& array, char layout, std::string_view sql_type) {
  const nb::object convert = sql_type == "UUID"                               ? imported("uuid", "UUID")
                             : sql_type == "BIGNUM" || sql_type == "UHUGEINT" ? imported("builtins", "int")
                             : sql_type == "TIME WITH TIME ZONE"
                                 ? nb::object(imported("datetime", "time").attr("fromisoformat"))
                                 : nb::none();
  return [&array, layout, convert](int64_t position) {
    const std::string_view text = bytes_at(array, position, layout);
    const nb::object value = checked(PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), nullptr));
    return convert.is_none() ? value : convert(value);
  };
}

Reader reader_of(const ArrowSchema& schema, const ArrowArray& array, std::string_view sql_type = {});

Reader list_reader(const ArrowSchema& schema, const ArrowArray& array, std::string_view sql_type) {
  const std::string_view format = schema.format;
  const int64_t size = format.starts_with("+w:") ? std::stoll(std::string(format.substr(3))) : -1;
  const Reader element = reader_of(*schema.children[0], *array.children[0], sql_type.substr(0, sql_type.rfind('[')));
  return [=, &array](int64_t position) -> nb::object {
    const auto [begin, end] =
        size >= 0 ? std::pair(position * size, (position + 1) * size) : range_at(array, position, format == "+L");
    nb::list values;
    for (int64_t index = begin; index < end; ++index) values.append(element(index));
    return values;
  };
}

// Python cannot hash a nested key, so such a map is a list of pairs.
Reader map_reader(const ArrowSchema& entries, const ArrowArray& array) {
  const Reader key = reader_of(*entries.children[0], *array.children[0]->children[0]);
  const Reader value = reader_of(*entries.children[1], *array.children[0]->children[1]);
  return [=, &array, is_nested = entries.children[0]->format[0] == '+'](int64_t position) -> nb::object {
    const auto [begin, end] = range_at(array, position, false);
    nb::list pairs;
    for (int64_t index = begin; index < end; ++index) pairs.append(nb::make_tuple(key(index), value(index)));
    return is_nested ? nb::object(pairs) : nb::handle(reinterpret_cast<PyObject*>(&PyDict_Type))(pairs);
  };
}

Reader struct_reader(const ArrowSchema& schema, const ArrowArray& array) {
  std::vector<Reader> fields;
  nb::list names;
  for (int64_t index = 0; index < schema.n_children; ++index) {
    fields.push_back(reader_of(*schema.children[index], *array.children[index]));
    names.append(schema.children[index]->name);
  }
  if (schema.format[1] == 'u')
    return [=, &array](int64_t position) { return fields[item<int8_t>(array, position, 0)](position); };
  return [=, has_names = *schema.children[0]->name != '\0'](int64_t position) -> nb::object {
    nb::dict values;
    for (size_t index = 0; index < fields.size(); ++index)
      values[has_names ? nb::object(names[index]) : nb::int_(index)] = fields[index](position);
    return has_names ? nb::object(values) : nb::tuple(values.values());
  };
}

template <typename T>
Reader number_reader(const ArrowArray& array) {
  return [&array](int64_t position) { return nb::cast(item<T>(array, position)); };
}

Reader value_reader(const ArrowSchema& schema, const ArrowArray& array, std::string_view sql_type) {
  const std::string_view format = schema.format;
  if (format == "n") return [](int64_t /*position*/) { return nb::none(); };
  if (format == "b") return [&array](int64_t position) { return nb::bool_(bit(array.buffers[1], position)); };
  if (format == "c") return number_reader<int8_t>(array);
  if (format == "C") return number_reader<uint8_t>(array);
  if (format == "s") return number_reader<int16_t>(array);
  if (format == "S") return number_reader<uint16_t>(array);
  if (format == "i") return number_reader<int32_t>(array);
  if (format == "I") return number_reader<uint32_t>(array);
  if (format == "l") return number_reader<int64_t>(array);
  if (format == "L") return number_reader<uint64_t>(array);
  if (format == "f") return number_reader<float>(array);
  if (format == "g") return number_reader<double>(array);
  if (format == "u" || format == "U" || format == "vu") return text_reader(array, format[0], sql_type);
  if (format == "z" || format == "Z" || format == "vz") {
    return [&array, format](int64_t position) {
      const std::string_view bytes = bytes_at(array, position, format[0]);
      return nb::bytes(bytes.data(), bytes.size());
    };
  }
  if (format.starts_with("d:")) return decimal_reader(array, format, sql_type);
  if (format == "tdD") return [&array](int64_t position) { return date_value(item<int32_t>(array, position)); };
  if (format == "ttu" || format == "ttn") {
    const int64_t divisor = format == "ttn" ? 1000 : 1;
    return [&array, divisor](int64_t position) { return time_value(item<int64_t>(array, position) / divisor); };
  }
  if (format.starts_with("ts")) return timestamp_reader(array, format);
  if (format == "tin") return [&array](int64_t position) { return interval_value(array, position); };
  if (format == "+l" || format == "+L" || format.starts_with("+w:")) return list_reader(schema, array, sql_type);
  if (format == "+m") return map_reader(*schema.children[0], array);
  if (format == "+s" || format.starts_with("+us:")) return struct_reader(schema, array);
  throw Error(ErrorKind::kUnsupported, "A column's Arrow type, " + std::string(format) +
                                           ", has no Python value. Use to_arrow(), or RESET the arrow_* settings");
}

Reader reader_of(const ArrowSchema& schema, const ArrowArray& array, std::string_view sql_type) {
  Reader value = value_reader(schema, array, sql_type);
  if (schema.dictionary != nullptr) {
    value = [code = value, entry = reader_of(*schema.dictionary, *array.dictionary)](int64_t position) {
      return entry(nb::cast<int64_t>(code(position)));
    };
  }
  const std::string_view format = schema.format;
  const bool has_validity = array.null_count != 0 && format != "n" && !format.starts_with("+u");
  const void* validity = has_validity ? array.buffers[0] : nullptr;
  if (validity == nullptr && array.offset == 0) return value;
  return [value, validity, offset = array.offset](int64_t index) -> nb::object {
    return validity == nullptr || bit(validity, offset + index) ? value(offset + index) : nb::none();
  };
}

}  // namespace

nb::list to_tuples(const std::vector<Column>& columns, const ArrowSchema& schema, const ArrowArray& batch,
                   int64_t begin, int64_t end) {
  if (PyDateTimeAPI == nullptr) PyDateTime_IMPORT;
  if (PyDateTimeAPI == nullptr) throw nb::python_error();
  std::vector<Reader> readers;
  for (size_t column = 0; column < columns.size(); ++column)
    readers.push_back(reader_of(*schema.children[column], *batch.children[column], columns[column].type));
  nb::list rows;
  for (int64_t index = begin; index < end; ++index) {
    const nb::object row = checked(PyTuple_New(static_cast<Py_ssize_t>(readers.size())));
    for (size_t column = 0; column < readers.size(); ++column)
      PyTuple_SET_ITEM(row.ptr(), column, readers[column](index).release().ptr());
    rows.append(row);
  }
  return rows;
}

}  // namespace lakelet::python
