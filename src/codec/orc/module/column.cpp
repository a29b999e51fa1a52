#include "codec/orc/module/column.h"

#include <algorithm>
#include <charconv>

#include "codec/record_file.h"
#include "model/calendar.h"
#include "model/error.h"

namespace lakelet::orc_file {
namespace {

constexpr int64_t kNanosPerSecond = 1'000'000'000;

std::string attribute(const orc::Type& type, const std::string& key) {
  return type.hasAttributeKey(key) ? type.getAttributeValue(key) : "";
}

std::optional<int32_t> id_of(const orc::Type& type) {
  const std::string text = attribute(type, "iceberg.id");
  if (text.empty()) return std::nullopt;
  int32_t id = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), id);
  if (error != std::errc() || end != text.data() + text.size())
    fail(ErrorKind::kCorrupt, "one of its field ids is not a number");
  return id;
}

Type primitive_type(const orc::Type& stored, const Field& field) {
  switch (stored.getKind()) {
    case orc::BOOLEAN:
      return {TypeKind::kBoolean};
    case orc::BYTE:
    case orc::SHORT:
    case orc::INT:
      return {TypeKind::kInt32};
    case orc::LONG:
      return {attribute(stored, "iceberg.long-type") == "TIME" ? TypeKind::kTime : TypeKind::kInt64};
    case orc::FLOAT:
      return {TypeKind::kFloat};
    case orc::DOUBLE:
      return {TypeKind::kDouble};
    case orc::DECIMAL:
      return {TypeKind::kDecimal, static_cast<int32_t>(stored.getPrecision()), static_cast<int32_t>(stored.getScale())};
    case orc::DATE:
      return {TypeKind::kDate};
    case orc::TIMESTAMP:
    case orc::TIMESTAMP_INSTANT: {
      // All have room for nanoseconds, but count as microseconds unless they say otherwise.
      const bool has_nanos = field.type.is_in_nanoseconds() || attribute(stored, "iceberg.timestamp-unit") == "NANOS";
      return {has_nanos ? TypeKind::kTimestampNs : TypeKind::kTimestamp};
    }
    case orc::STRING:
    case orc::VARCHAR:
    case orc::CHAR:
      return {TypeKind::kString};
    case orc::BINARY:  // whatever its iceberg.binary-type: each value's length is checked
      return {TypeKind::kBinary};
    default:
      fail(ErrorKind::kUnsupported, "it stores \"{}\" as ORC's {}", field.name, stored.toString());
  }
}

Int128 to_int128(const orc::Int128& value) { return (Int128{value.getHighBits()} << 64) | value.getLowBits(); }

}  // namespace

bool has_ids(const orc::Type& type) {
  for (uint64_t i = 0; i < type.getSubtypeCount(); ++i) {
    if (id_of(*type.getSubtype(i)) || has_ids(*type.getSubtype(i))) return true;
  }
  return false;
}

Field field_of(const std::string& name, const orc::Type& type) {
  Field field{.name = name};
  const orc::TypeKind kind = type.getKind();
  if (kind != orc::STRUCT && kind != orc::LIST && kind != orc::MAP) {
    field.type = primitive_type(type, field);
    if (kind == orc::BYTE || kind == orc::SHORT)
      field.type.kind = kind == orc::BYTE ? TypeKind::kInt8 : TypeKind::kInt16;
    if (kind == orc::TIMESTAMP_INSTANT && !field.type.is_in_nanoseconds()) field.type.kind = TypeKind::kTimestampTz;
    return field;
  }
  field.type.kind = kind == orc::STRUCT ? TypeKind::kStruct : kind == orc::LIST ? TypeKind::kList : TypeKind::kMap;
  for (uint64_t i = 0; i < type.getSubtypeCount(); ++i) {
    const char* part = kind == orc::LIST ? "element" : i == 0 ? "key" : "value";
    field.type.children.push_back(field_of(kind == orc::STRUCT ? type.getFieldName(i) : part, *type.getSubtype(i)));
  }
  return field;
}

std::vector<StoredField> fields_of(const orc::Type& record) {
  std::vector<StoredField> fields;
  for (uint64_t i = 0; i < record.getSubtypeCount(); ++i)
    fields.push_back({.name = record.getFieldName(i), .id = id_of(*record.getSubtype(i))});
  return fields;
}

Column::Column(const orc::Type* stored, const Field& field, bool file_has_ids)
    : stored_(field.type.kind == TypeKind::kVoid ? nullptr : stored), field_(&field) {
  if (stored_ == nullptr) {
    defaults_.emplace(field.type);
  } else if (stored_->getKind() == orc::STRUCT) {
    bind_struct(file_has_ids);
  } else if (stored_->getKind() == orc::LIST || stored_->getKind() == orc::MAP) {
    bind_items(file_has_ids);
  } else {
    conversion_.emplace(primitive_type(*stored_, field), field);
  }
}

void Column::bind_struct(bool file_has_ids) {
  const std::vector<StoredField> stored = fields_of(*stored_);
  if (field_->type.kind == TypeKind::kVariant) {
    variant_ = std::make_unique<Field>(variant_as_stored(*field_, stored));
  } else if (field_->type.kind != TypeKind::kStruct) {
    refuse_stored_type("a struct", *field_);
  }
  for (const Field& child : (variant_ ? *variant_ : *field_).type.children) {
    const std::optional<size_t> position = find_stored(stored, child, file_has_ids);
    children_.emplace_back(position ? stored_->getSubtype(*position) : nullptr, child, file_has_ids);
  }
}

void Column::bind_items(bool file_has_ids) {
  const bool is_list = stored_->getKind() == orc::LIST;
  const std::vector<Field>& parts = field_->type.children;
  if (field_->type.kind != (is_list ? TypeKind::kList : TypeKind::kMap) || parts.size() != stored_->getSubtypeCount())
    refuse_stored_type(is_list ? "an array" : "a map", *field_);
  for (size_t i = 0; i < parts.size(); ++i) children_.emplace_back(stored_->getSubtype(i), parts[i], file_has_ids);
}

// Selecting a column also selects all above and below it.
void Column::select(std::list<uint64_t>& ids) const {
  if (stored_ == nullptr) return;
  const size_t before = ids.size();
  for (const Column& child : children_) child.select(ids);
  if (ids.size() > before) return;
  // The NULLs of a struct whose fields are not wanted come with any one field.
  const orc::Type* witness = stored_;
  while (witness->getKind() == orc::STRUCT && witness->getSubtypeCount() > 0) witness = witness->getSubtype(0);
  ids.push_back(witness->getColumnId());
}

const uint64_t* Column::validity_of(const orc::ColumnVectorBatch& vector, size_t rows) {
  if (!vector.hasNulls) return nullptr;
  validity_.assign((rows + 63) / 64, 0);
  const char* is_present = vector.notNull.data();
  for (size_t row = 0; row < rows; ++row) validity_[row / 64] |= uint64_t{is_present[row] != 0} << (row % 64);
  return validity_.data();
}

template <typename Slot, typename ValueAt>
const void* Column::fill(const orc::ColumnVectorBatch& vector, size_t rows, const ValueAt& value_at) {
  slots_.resize(rows * sizeof(Slot));
  auto* slots = reinterpret_cast<Slot*>(slots_.data());
  const char* is_present = vector.hasNulls ? vector.notNull.data() : nullptr;
  for (size_t row = 0; row < rows; ++row)
    slots[row] = is_present == nullptr || is_present[row] != 0 ? static_cast<Slot>(value_at(row)) : Slot{};
  return slots;
}

template <typename NumberAt>
const void* Column::fill_numbers(const orc::ColumnVectorBatch& vector, size_t rows, const NumberAt& number_at) {
  const auto value_at = [&, conversion = *conversion_](size_t row) { return conversion.number(number_at(row)); };
  if (field_->type.kind == TypeKind::kDouble) return fill<double>(vector, rows, value_at);
  switch (slot_bytes(field_->type)) {
    case sizeof(int8_t):
      return fill<int8_t>(vector, rows, value_at);
    case sizeof(int16_t):
      return fill<int16_t>(vector, rows, value_at);
    case sizeof(int32_t):
      return fill<int32_t>(vector, rows, value_at);
    case sizeof(int64_t):
      return fill<int64_t>(vector, rows, value_at);
    default:
      return fill<Int128>(vector, rows, value_at);
  }
}

const void* Column::primitive_values(const orc::ColumnVectorBatch& vector, size_t rows) {
  if (const auto* longs = dynamic_cast<const orc::LongVectorBatch*>(&vector))
    return fill_numbers(vector, rows, [values = longs->data.data()](size_t row) { return values[row]; });
  if (const auto* narrow = dynamic_cast<const orc::Decimal64VectorBatch*>(&vector))
    return fill_numbers(vector, rows, [values = narrow->values.data()](size_t row) { return values[row]; });
  if (const auto* wide = dynamic_cast<const orc::Decimal128VectorBatch*>(&vector))
    return fill_numbers(vector, rows, [values = wide->values.data()](size_t row) { return to_int128(values[row]); });
  if (const auto* reals = dynamic_cast<const orc::DoubleVectorBatch*>(&vector)) {
    const double* values = reals->data.data();
    if (field_->type.kind == TypeKind::kDouble) return values;
    return fill<float>(vector, rows, [values](size_t row) { return values[row]; });
  }
  if (const auto* times = dynamic_cast<const orc::TimestampVectorBatch*>(&vector)) {
    const int64_t* seconds = times->data.data();
    const int64_t* nanos = times->nanoseconds.data();
    const bool keeps_nanos = field_->type.is_in_nanoseconds();
    const Field* exact = field_->native.contains(kRefusesNanos) ? field_ : nullptr;
    return fill_numbers(vector, rows, [=](size_t row) {
      if (keeps_nanos) return Int128{seconds[row]} * kNanosPerSecond + nanos[row];
      if (exact != nullptr && nanos[row] % (kNanosPerSecond / kMicrosPerSecond) != 0)
        fail(ErrorKind::kInvalid, "\"{}\" has nanoseconds. Load it as TIMESTAMP_NS, or allow rounding", exact->name);
      return Int128{seconds[row]} * kMicrosPerSecond + floor_div(nanos[row], kNanosPerSecond / kMicrosPerSecond);
    });
  }
  const auto& strings = dynamic_cast<const orc::StringVectorBatch&>(vector);
  const char* const* starts = strings.data.data();
  const int64_t* sizes = strings.length.data();
  const bool is_padded = stored_->getKind() == orc::CHAR;
  return fill<StringRef>(vector, rows, [&](size_t row) {
    std::string_view text(starts[row], static_cast<size_t>(sizes[row]));
    // Java's reader takes the padding off, and this library does not.
    while (is_padded && text.ends_with(' ')) text.remove_suffix(1);
    return conversion_->bytes(text);
  });
}

ColumnView Column::view(const Vectors& vectors, size_t rows) {
  if (stored_ == nullptr) {
    while (defaults_->rows() < rows) defaults_->append(field_->initial_default);
    return defaults_->view();
  }
  const orc::ColumnVectorBatch& vector = *vectors.at(stored_->getColumnId());
  if (vector.numElements != rows) fail(ErrorKind::kCorrupt, "its ORC columns differ in length");
  ColumnView result{.validity = validity_of(vector, rows)};
  size_t child_rows = rows;
  if (conversion_) {
    result.values = primitive_values(vector, rows);
  } else if (stored_->getKind() != orc::STRUCT) {
    const int64_t* offsets = stored_->getKind() == orc::LIST
                                 ? dynamic_cast<const orc::ListVectorBatch&>(vector).offsets.data()
                                 : dynamic_cast<const orc::MapVectorBatch&>(vector).offsets.data();
    if (!std::is_sorted(offsets, offsets + rows + 1)) fail(ErrorKind::kCorrupt, "an ORC list has a negative length");
    result.values = fill<ListEntry>(vector, rows, [offsets](size_t row) {
      return ListEntry{static_cast<uint64_t>(offsets[row]), static_cast<uint64_t>(offsets[row + 1] - offsets[row])};
    });
    child_rows = static_cast<size_t>(offsets[rows]);
  }
  for (Column& child : children_) result.children.push_back(child.view(vectors, child_rows));
  return result;
}

}  // namespace lakelet::orc_file
