#include "engine/load/value_writer.h"

#include "codec/text/names.h"
#include "engine/load/plan.h"
#include "engine/types.h"
#include "engine/variant/stored_form.h"
#include "model/calendar.h"
#include "model/json_string.h"
#include "model/text.h"

namespace lakelet::engine::load {
namespace {

using duckdb::FlatVector;
using duckdb::idx_t;
using duckdb::LogicalType;
using duckdb::Value;
using duckdb::Vector;
using text::Cell;
using text::CellKind;
using text::DateOrder;

constexpr int32_t kBigintDigits = 19;
constexpr int64_t kNanosPerSecond = 1'000'000'000;

template <typename Slot>
bool put(Vector& vector, idx_t row, Slot value) {
  reinterpret_cast<Slot*>(vector.GetData())[row] = value;
  return true;
}

template <typename Slot>
bool put_if_fits(Vector& vector, idx_t row, Int128 value) {
  return value == static_cast<Slot>(value) && put(vector, row, static_cast<Slot>(value));
}

bool put_integer(Vector& vector, idx_t row, Int128 value) {
  switch (vector.GetType().InternalType()) {
    case duckdb::PhysicalType::INT8:
      return put_if_fits<int8_t>(vector, row, value);
    case duckdb::PhysicalType::INT16:
      return put_if_fits<int16_t>(vector, row, value);
    case duckdb::PhysicalType::INT32:
      return put_if_fits<int32_t>(vector, row, value);
    case duckdb::PhysicalType::INT64:
      return put_if_fits<int64_t>(vector, row, value);
    default:
      return put(vector, row, duckdb::hugeint_t(static_cast<int64_t>(value >> 64), static_cast<uint64_t>(value)));
  }
}

Type with_text_leaves(Type type) {
  if (!type.is_nested()) return {TypeKind::kString};
  for (Field& child : type.children) child.type = with_text_leaves(std::move(child.type));
  return type;
}

// A variant keeps the digits of a whole number, and makes a double of any other.
bool is_beyond_double(const Cell& cell) {
  text::Number number;
  return cell.kind == CellKind::kNumber && text::parse_number(cell.text, '.', number) && !number.is_whole &&
         !text::to_double(number);
}

// DuckDB would take BST for Bangladesh, and AST for Alaska.
bool has_ambiguous_zone(std::string_view value) {
  const std::string zone = to_lower(value.substr(value.rfind(' ') + 1));
  constexpr std::array kZones{"act", "art", "ast", "bst", "cst", "ect", "ist", "nst", "sst"};
  return std::ranges::find(kZones, zone) != kZones.end();
}

// For strptime, of a date whose year has two digits.
std::string format_like(std::string_view value, bool is_month_first) {
  const auto run_of = [&](bool (*is_in)(char)) { return std::ranges::find_if_not(value, is_in) - value.begin(); };
  std::vector<std::string> numbers{"%d", "%m", "%y", "%H", "%M", "%S", "%f"};
  if (is_month_first) std::swap(numbers[0], numbers[1]);
  if (to_lower(value).ends_with("am") || to_lower(value).ends_with("pm")) numbers[3] = "%I";
  std::string format;
  for (size_t next = 0; !value.empty();) {
    const auto size = static_cast<size_t>(std::max(run_of(text::is_digit), run_of(text::is_letter)));
    if (text::is_digit(value[0]) && next < numbers.size()) {
      format += numbers[next++];
    } else if (size >= 3 && next < 2) {
      format += size == 3 ? "%b" : "%B";
      std::erase(numbers, "%m");
    } else {
      format += size == 2 && size == value.size() ? "%p" : value.substr(0, std::max<size_t>(size, 1));
    }
    value.remove_prefix(std::max<size_t>(size, 1));
  }
  return format;
}

}  // namespace

ValueWriter::ValueWriter(const Field& field, std::string path, ColumnContext& context)
    : type_(field.type), is_nullable_(field.nullable), path_(std::move(path)), context_(context) {
  for (const Field& child : type_.children) {
    children_.emplace_back(child, type_.kind == TypeKind::kStruct ? path_ + '.' + child.name : path_, context);
    child_names_.push_back(child.name);
  }
}

bool ValueWriter::refuse(const Cell& cell, std::string cause) {
  context_.misfit = {.column = path_, .value = std::string(cell.text), .cause = std::move(cause)};
  return false;
}

bool ValueWriter::refuse_type(const Cell& cell) {
  const Settings& settings = context_.settings;
  std::string cure = "Mend it";
  if (text::looks_like_null(cell.text) || equals_ignoring_case(cell.text, "nan") || cell.text.starts_with('#')) {
    cure = format_text("Give {} if it stands for NULL", settings.option("null", cell.text));
  } else if (type_.kind == TypeKind::kDate || type_.is_timestamp()) {
    cure = format_text("Mend it, or give {} or {}", settings.option("date_order"), settings.option("date_format"));
  } else if (cell.kind == CellKind::kText && text::looks_typed(cell.text) && cell.text.find(',') != std::string::npos) {
    cure = format_text("Mend it, or give {}", settings.option("decimal_separator"));
  }
  return refuse(cell, format_text("it is no {}. {}", to_string(type_), cure));
}

bool ValueWriter::refuse_rounding(const Cell& cell) {
  refuse(cell, format_text("{} cannot hold it exactly. Widen the column, or give {}", to_string(type_),
                           context_.settings.option("allow_rounding")));
  context_.misfit.is_inexact = true;
  return false;
}

bool ValueWriter::write(const Cell& cell, Vector& vector, idx_t row) {
  const bool is_blank = cell.text.empty() && cell.kind == CellKind::kText && type_.kind != TypeKind::kString &&
                        type_.kind != TypeKind::kBinary;
  if (cell.kind == CellKind::kNull || (is_blank && (type_.kind != TypeKind::kVoid || context_.is_guess))) {
    FlatVector::SetNull(vector, row, true);
    return is_nullable_ || refuse(cell, "it is missing, and the column is NOT NULL. Give it a value");
  }
  FlatVector::Validity(vector).SetValid(row);
  if (!type_.is_nested()) return write_primitive(cell, vector, row);
  if (!cell.is_nested()) return context_.is_guess ? refuse_type(cell) : write_spelled(cell, vector, row);
  if ((cell.kind == CellKind::kArray) != (type_.kind == TypeKind::kList)) return refuse_type(cell);
  return type_.kind == TypeKind::kStruct ? write_struct(cell, vector, row) : write_items(cell, vector, row);
}

bool ValueWriter::write_primitive(const Cell& cell, Vector& vector, idx_t row) {
  switch (type_.kind) {
    case TypeKind::kVoid:
      if (context_.is_guess) return refuse_type(cell);
      [[fallthrough]];
    case TypeKind::kString: {
      const duckdb::string_t value(cell.text.data(), static_cast<uint32_t>(cell.text.size()));
      return put(vector, row, context_.borrows_text ? value : duckdb::StringVector::AddString(vector, value));
    }
    case TypeKind::kVariant: {
      if (const Cell* lost = std::find_if(&cell, cell.after(), is_beyond_double);
          lost != cell.after() && !context_.settings.allows_rounding)
        return refuse_rounding(*lost);
      std::string json;
      if (cell.kind == CellKind::kText || cell.kind == CellKind::kString) {
        append_json_string(json, cell.text);
      } else {
        json = cell.text;
      }
      return put(vector, row, duckdb::StringVector::AddString(vector, json));
    }
    case TypeKind::kBoolean: {
      const std::optional<bool> truth = text::parse_truth(text::trimmed(cell.text), !context_.is_guess);
      return truth && (!context_.is_guess || cell.kind != CellKind::kString) ? put(vector, row, *truth)
                                                                             : refuse_type(cell);
    }
    case TypeKind::kTime: {
      const std::optional<int64_t> nanos = text::parse_time_of_day(cell.text);
      if (!nanos) return cell.text == "24:00:00" ? put(vector, row, kMicrosPerDay) : refuse_type(cell);
      if (*nanos % kNanosPerMicro != 0 && !context_.settings.allows_rounding) return refuse_rounding(cell);
      return put(vector, row, *nanos / kNanosPerMicro);
    }
    case TypeKind::kBinary:
    case TypeKind::kFixed:
    case TypeKind::kUuid:
      return write_by_cast(cell, vector, row);
    default:
      return type_.kind == TypeKind::kDate || type_.is_timestamp() ? write_moment(cell, vector, row)
                                                                   : write_number(cell, vector, row);
  }
}

void ValueWriter::settle_style() {
  if (context_.settle_style) context_.style = std::exchange(context_.settle_style, nullptr)();
}

bool ValueWriter::read_number(const Cell& cell, text::Number& number) {
  const char mark = cell.kind == CellKind::kNumber ? '.' : context_.style.decimal_mark;
  return mark != '\0' ? text::parse_number(cell.text, mark, number) : read_number_in_doubt(cell.text, number);
}

bool ValueWriter::read_number_in_doubt(std::string_view value, text::Number& number) {
  if (!text::parse_number(value, '.', number)) return text::parse_number(value, ',', number);
  text::Number other;
  if (!text::parse_number(value, ',', other) || other.exponent == number.exponent) return true;
  settle_style();
  const text::Style& style = context_.style;
  if (style.decimal_mark == ',') number = other;
  if (style.decimal_mark != '\0' || (style.trusts_points && !number.is_whole)) return true;
  const Settings& settings = context_.settings;
  fail(ErrorKind::kInvalid, R"({} in column "{}" is ambiguous: it may have thousands or a fraction. Give {} or {})",
       text::shown(value), path_, settings.option("decimal_separator", "."), settings.option("decimal_separator", ","));
}

bool ValueWriter::write_number(const Cell& cell, Vector& vector, idx_t row) {
  text::Number number;
  if (!read_number(cell, number)) return refuse_type(cell);
  if (context_.is_guess && (number.is_code || cell.kind == CellKind::kString)) return refuse_type(cell);
  context_.has_dropped_zeros |= number.is_code;
  const bool rounds = context_.settings.allows_rounding && !context_.is_guess;
  if (type_.kind == TypeKind::kDouble) {
    const std::optional<double> value = text::to_double(number, rounds);
    return value ? put(vector, row, *value) : refuse_rounding(cell);
  }
  if (type_.kind == TypeKind::kFloat) {
    const std::optional<float> value = text::to_float(number, rounds);
    return value ? put(vector, row, *value) : refuse_rounding(cell);
  }
  if (!number.is_finite()) return refuse_type(cell);
  const int32_t precision = type_.kind == TypeKind::kDecimal ? type_.precision : kBigintDigits;
  const std::optional<Int128> value = text::to_scaled(number, precision, type_.scale, rounds);
  if (value && put_integer(vector, row, *value)) return true;
  if (!value && text::to_scaled(number, precision, type_.scale, true)) return refuse_rounding(cell);
  return refuse(cell, format_text("it is out of the range of {}. Widen the column", to_string(type_)));
}

bool ValueWriter::read_moment(std::string_view value, text::Moment& moment) {
  const Settings& settings = context_.settings;
  if (settings.text.parse_formatted) {
    const std::optional<text::Moment> formatted = settings.text.parse_formatted(value);
    moment = formatted.value_or(text::Moment{});
    // The user has said how the days and the months stand, so no other order will do.
    return formatted || (text::parse_moment(value, settings.text.date_order, moment) && !moment.lacks_century);
  }
  bool is_read = text::parse_moment(value, context_.style.date_order, moment);
  if (moment.depends_on_order && context_.style.date_order == DateOrder::kUnknown) {
    text::Moment other;
    const bool is_day_first = text::parse_moment(value, DateOrder::kDayFirst, moment);
    const bool is_month_first = text::parse_moment(value, DateOrder::kMonthFirst, other);
    const bool is_torn = is_day_first && is_month_first && moment.days != other.days && !moment.lacks_century;
    if (is_torn) settle_style();
    if (is_torn && context_.style.date_order == DateOrder::kUnknown) {
      fail(ErrorKind::kInvalid, R"({} in column "{}" is ambiguous: it may be {} or {}. Give {} or {})",
           text::shown(value), path_, format_date(moment.days), format_date(other.days),
           settings.option("date_order", "dmy"), settings.option("date_order", "mdy"));
    }
    if (!is_day_first || (is_torn && context_.style.date_order == DateOrder::kMonthFirst)) moment = other;
    is_read = is_day_first || is_month_first;
  }
  if (!is_read || !moment.lacks_century) return is_read;
  const bool is_month_first =
      context_.style.date_order == DateOrder::kMonthFirst || !text::parse_moment(value, DateOrder::kDayFirst, moment);
  fail(ErrorKind::kInvalid,
       R"({} in column "{}" is ambiguous: its year has two digits. Give its format, as in {}, or for a new column {})",
       text::shown(value), path_,
       settings.option(value.find(':') == std::string_view::npos ? "date_format" : "timestamp_format",
                       format_like(text::trimmed(value), is_month_first)),
       settings.option("types", path_ + " VARCHAR"));
}

bool ValueWriter::write_moment(const Cell& cell, Vector& vector, idx_t row) {
  text::Moment moment;
  if (!read_moment(cell.text, moment)) return write_rare_moment(cell, vector, row);
  const bool is_zoned = type_.kind == TypeKind::kTimestampTz || type_.kind == TypeKind::kTimestampTzNs;
  if (context_.is_guess && is_zoned != moment.offset_seconds.has_value()) return refuse_type(cell);
  const bool rounds = context_.settings.allows_rounding && !context_.is_guess;
  if (type_.kind == TypeKind::kDate)
    return moment.nanos == 0 || rounds ? put(vector, row, static_cast<int32_t>(moment.days)) : refuse_rounding(cell);
  const int64_t nanos = moment.nanos - moment.offset_seconds.value_or(0) * kNanosPerSecond;
  if (type_.kind == TypeKind::kTimestampNs)
    return put_if_fits<int64_t>(vector, row, Int128{moment.days} * kMicrosPerDay * kNanosPerMicro + nanos) ||
           refuse_type(cell);
  if (nanos % kNanosPerMicro != 0 && !rounds) return refuse_rounding(cell);
  const duckdb::timestamp_t time(moment.days * kMicrosPerDay + floor_div(nanos, kNanosPerMicro));
  if (!is_zoned || moment.offset_seconds || context_.is_utc) return put(vector, row, time);
  vector.SetValue(row, Value::TIMESTAMP(time).CastAs(context_.client, LogicalType::TIMESTAMP_TZ));
  return true;
}

// 20260115, and what only DuckDB reads: infinity, years beyond 0 to 9999, and zones by name.
bool ValueWriter::write_rare_moment(const Cell& cell, Vector& vector, idx_t row) {
  const std::string_view value = text::trimmed(cell.text);
  if (context_.is_guess || value.empty()) return refuse_type(cell);
  if (value.size() == 8 && std::ranges::all_of(value, text::is_digit)) {
    const std::string date = format_text("{}-{}-{}", value.substr(0, 4), value.substr(4, 2), value.substr(6));
    return parse_date(date) ? write_moment({.text = date, .kind = CellKind::kText}, vector, row) : refuse_type(cell);
  }
  if (has_ambiguous_zone(value))
    return refuse(cell, "several zones have that abbreviation. Write an offset, or a name such as Europe/London");
  const auto digits_from = [&](size_t start) {
    return std::min(value.find_first_not_of("0123456789", start), value.size()) - start;
  };
  const bool has_long_year = digits_from(value.starts_with('-') ? 1 : 0) >= 4;
  const bool has_time = value.find(':') != std::string_view::npos;
  const bool has_nanos = has_time && digits_from(value.find('.', value.find(':')) + 1) > 6;
  if ((has_time && type_.kind == TypeKind::kDate) || has_nanos) return refuse_type(cell);
  const bool is_word = std::ranges::none_of(value, text::is_digit);
  const bool is_plain_date = !has_time && (text::is_digit(value.back()) || value.ends_with("(BC)"));
  return is_word || (has_long_year && (has_time || is_plain_date)) ? write_by_cast(cell, vector, row)
                                                                   : refuse_type(cell);
}

bool ValueWriter::write_by_cast(const Cell& cell, Vector& vector, idx_t row) {
  Value value;
  std::string error;
  try {
    if (!Value(std::string(cell.text)).TryCastAs(context_.client, vector.GetType(), value, &error, true))
      return refuse_type(cell);
  } catch (const duckdb::Exception&) {
    return refuse_type(cell);
  }
  if (value.IsNull()) return refuse_type(cell);
  vector.SetValue(row, value);
  return true;
}

// A list, a struct or a map inside a text: as JSON, or as DuckDB prints it.
bool ValueWriter::write_spelled(const Cell& cell, Vector& vector, idx_t row) {
  std::deque<std::string> texts;
  std::vector<Cell> cells;
  text::JsonSplitter json(cell.text, texts);
  if (!json.read(cells) || !json.rest().empty()) {
    Value parts;
    std::string error;
    if (!Value(std::string(cell.text)).DefaultTryCastAs(to_duckdb(with_text_leaves(type_)), parts, &error))
      return refuse_type(cell);
    cells.clear();
    append_cells(parts, {}, cells, texts);
  }
  if (!cells[0].is_nested()) return refuse_type(cell);
  const bool borrows_text = std::exchange(context_.borrows_text, false);
  const text::Style style = context_.style;
  context_.style.decimal_mark = '.';
  const bool is_written = write(cells[0], vector, row);
  context_.borrows_text = borrows_text;
  context_.style = style;
  return is_written;
}

bool ValueWriter::write_struct(const Cell& cell, Vector& vector, idx_t row) {
  auto& fields = duckdb::StructVector::GetEntries(vector);
  is_written_.assign(fields.size(), false);
  size_t next = 0;
  for (const Cell* member = cell.first(); member != cell.after(); member = member->after()) {
    const bool is_next = next < fields.size() && child_names_[next] == member->name;
    const std::optional<size_t> place = is_next ? next : text::find_name(child_names_, member->name);
    if (!place && context_.settings.extra_columns == ExtraColumns::kIgnore && !context_.is_guess) {
      context_.ignored_field = format_text("{}.{}", path_, member->name);
      continue;
    }
    if (!place) {
      return refuse(cell, format_text(R"(it has an extra field "{}". Give {} or {})", member->name,
                                      context_.settings.option("extra_columns", "add"),
                                      context_.settings.option("extra_columns", "ignore")));
    }
    if (is_written_[*place]) return refuse(cell, format_text(R"(it has "{}" twice. Keep one)", member->name));
    is_written_[*place] = true;
    if (!children_[*place].write(*member, *fields[*place], row)) return false;
    next = *place + 1;
  }
  for (size_t i = 0; i < fields.size(); ++i) {
    if (!is_written_[i] && !children_[i].write({}, *fields[i], row)) return false;
  }
  return true;
}

bool ValueWriter::write_items(const Cell& cell, Vector& vector, idx_t row) {
  const idx_t start = duckdb::ListVector::GetListSize(vector);
  duckdb::ListVector::Reserve(vector, start + cell.extent);
  Vector& items = duckdb::ListVector::GetEntry(vector);
  idx_t end = start;
  std::unordered_set<std::string_view> keys;
  for (const Cell* item = cell.first(); item != cell.after(); item = item->after(), ++end) {
    if (type_.kind == TypeKind::kList) {
      if (!children_[0].write(*item, items, end)) return false;
      continue;
    }
    if (!keys.insert(item->name).second) return refuse(cell, format_text(R"(it has "{}" twice. Keep one)", item->name));
    auto& parts = duckdb::StructVector::GetEntries(items);
    if (!children_[0].write({.text = item->name, .kind = CellKind::kString}, *parts[0], end) ||
        !children_[1].write(*item, *parts[1], end))
      return false;
  }
  duckdb::ListVector::SetListSize(vector, end);
  return put(vector, row, duckdb::list_entry_t(start, end - start));
}

LogicalType written_type(const Type& type) {
  return with_variants_as(LogicalType::JSON(), to_duckdb(with_text_for_void(type)));
}

CellKind cell_kind_of(const LogicalType& type) {
  return type.IsNumeric() ? CellKind::kNumber : type == LogicalType::BOOLEAN ? CellKind::kBoolean : CellKind::kString;
}

void append_cells(const Value& value, std::string_view name, std::vector<Cell>& cells, std::deque<std::string>& texts) {
  const size_t place = cells.size();
  cells.push_back({.name = name});
  if (value.IsNull()) return;
  const LogicalType& type = value.type();
  CellKind kind = cell_kind_of(type);
  if (type.id() == duckdb::LogicalTypeId::STRUCT) {
    kind = CellKind::kObject;
    for (size_t i = 0; const Value& field : duckdb::StructValue::GetChildren(value))
      append_cells(field, texts.emplace_back(duckdb::StructType::GetChildName(type, i++)), cells, texts);
  } else if (type.id() == duckdb::LogicalTypeId::MAP) {
    kind = CellKind::kObject;
    for (const Value& entry : duckdb::MapValue::GetChildren(value)) {
      const auto& parts = duckdb::StructValue::GetChildren(entry);
      append_cells(parts[1], texts.emplace_back(parts[0].ToString()), cells, texts);
    }
  } else if (type.id() == duckdb::LogicalTypeId::LIST) {
    kind = CellKind::kArray;
    for (const Value& item : duckdb::ListValue::GetChildren(value)) append_cells(item, {}, cells, texts);
  }
  cells[place].kind = kind;
  cells[place].text = texts.emplace_back(value.ToString());
  cells[place].extent = static_cast<uint32_t>(cells.size() - place);
}

}  // namespace lakelet::engine::load
