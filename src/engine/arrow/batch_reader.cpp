#include "engine/arrow/batch_reader.h"

#include <cstring>
#include <duckdb/common/types/hugeint.hpp>
#include <duckdb/common/vector_operations/vector_operations.hpp>
#include <span>

#include "engine/arrow/common_layouts.h"
#include "format/utf8.h"
#include "model/error.h"

namespace lakelet::engine {
namespace {

using duckdb::FlatVector;
using duckdb::idx_t;
using duckdb::Vector;

[[noreturn]] void refuse_batch() {
  fail(ErrorKind::kInvalid, "A batch of the Arrow stream does not fit its schema, or points outside its own arrays");
}

template <typename T>
int64_t item(const void* buffer, idx_t position) {
  T value;
  std::memcpy(&value, static_cast<const char*>(buffer) + (position * sizeof(T)), sizeof(T));
  return static_cast<int64_t>(value);
}

// Much faster than a look at each text, where they lie side by side.
bool is_all_ascii(std::string_view format, const ArrowArray& texts) {
  if (format != "u" && format != "U") return false;
  const auto offset_of = format == "u" ? item<int32_t> : item<int64_t>;
  const auto* bytes = static_cast<const uint8_t*>(texts.buffers[2]);
  const int64_t end = offset_of(texts.buffers[1], texts.offset + texts.length);
  uint8_t bits = 0;
  for (int64_t at = offset_of(texts.buffers[1], texts.offset); at < end; ++at) bits |= bytes[at];
  return bits < 0x80;
}

// The validator is slow to start, and most texts are short and plain.
bool is_text(const duckdb::string_t& text) {
  const std::string_view bytes(text.GetData(), text.GetSize());
  const auto word_at = [&](size_t at) { return duckdb::Load<uint64_t>(duckdb::const_data_ptr_cast(&bytes[at])); };
  uint64_t bits = 0;
  if (bytes.size() < sizeof bits) {
    for (const char byte : bytes) bits |= static_cast<uint8_t>(byte);
  } else {
    bits = word_at(bytes.size() - sizeof bits);
    for (size_t at = 0; at + sizeof bits < bytes.size(); at += sizeof bits) bits |= word_at(at);
  }
  return (bits & 0x8080'8080'8080'8080) == 0 || is_utf8(bytes);
}

template <typename T, typename Test>
bool all_values(Vector& values, idx_t count, const Test& test) {
  const T* data = FlatVector::GetData<T>(values);
  const duckdb::ValidityMask& validity = FlatVector::Validity(values);
  for (idx_t row = 0; row < count; ++row) {
    if (validity.RowIsValid(row) && !test(data[row])) return false;
  }
  return true;
}

// Nothing that follows looks again, and a file with such a value could not be read.
void check_values(const ArrowSchema& schema, const ArrowArray& array, Vector& values) {
  const duckdb::LogicalType& type = values.GetType();
  const auto count = static_cast<idx_t>(array.length);
  const std::string_view name = schema.name != nullptr ? schema.name : "";
  if (type.id() == duckdb::LogicalTypeId::VARCHAR && !is_all_ascii(schema.format, array)) {
    if (!all_values<duckdb::string_t>(values, count, is_text))
      fail(ErrorKind::kInvalid, R"(The Arrow array "{}" has text that is not UTF-8. Decode it, or give bytes)", name);
  }
  if (type.id() == duckdb::LogicalTypeId::DECIMAL && type.InternalType() == duckdb::PhysicalType::INT128) {
    const duckdb::hugeint_t limit = duckdb::Hugeint::POWERS_OF_TEN[duckdb::DecimalType::GetWidth(type)];
    const auto fits = [highest = limit, lowest = -limit](duckdb::hugeint_t at) { return at > lowest && at < highest; };
    if (!all_values<duckdb::hugeint_t>(values, count, fits)) refuse_long_number(schema, type);
  }
}

}  // namespace

duckdb::LogicalType type_of_column(duckdb::ClientContext& context, ArrowSchema& column) {
  using duckdb::LogicalType;
  const std::string_view format = column.format;
  if (column.dictionary != nullptr) return type_of_column(context, *column.dictionary);
  if (format[0] != '+' || format[1] == 'u')
    return duckdb::ArrowType::GetArrowLogicalType(context, column)->GetDuckType(true);
  duckdb::child_list_t<LogicalType> parts;
  for (ArrowSchema* child : std::span(column.children, column.n_children))
    parts.emplace_back(child->name != nullptr ? child->name : "", type_of_column(context, *child));
  if (format == "+s") return LogicalType::STRUCT(std::move(parts));
  const LogicalType& last = parts.back().second;
  if (format == "+r") return last;
  if (format == "+m")
    return LogicalType::MAP(duckdb::StructType::GetChildType(last, 0), duckdb::StructType::GetChildType(last, 1));
  if (format[1] == 'w') return LogicalType::ARRAY(last, std::stoull(std::string(format.substr(3))));
  return LogicalType::LIST(last);
}

BatchReader::Range BatchReader::Range::child(int64_t index, idx_t first, idx_t length) const {
  if (array.n_children != schema.n_children) refuse_batch();
  const ArrowArray& part = *array.children[index];
  const auto size = static_cast<idx_t>(part.length);
  if (length > 0 && (first > size || length > size - first)) refuse_batch();
  return {.schema = *schema.children[index], .array = part, .start = part.offset + first, .count = length};
}

bool BatchReader::Range::is_null(idx_t row) const {
  if (array.null_count == 0 || array.buffers[0] == nullptr) return false;
  return ((item<uint8_t>(array.buffers[0], (start + row) / 8) >> ((start + row) % 8)) & 1) == 0;
}

int64_t BatchReader::Range::integer(size_t buffer, char format, idx_t row) const {
  const void* values = array.buffers[buffer];
  switch (format) {
    case 'c':
      return item<int8_t>(values, start + row);
    case 'C':
      return item<uint8_t>(values, start + row);
    case 's':
      return item<int16_t>(values, start + row);
    case 'S':
      return item<uint16_t>(values, start + row);
    case 'i':
      return item<int32_t>(values, start + row);
    case 'I':
      return item<uint32_t>(values, start + row);
    default:
      return item<int64_t>(values, start + row);
  }
}

BatchReader::BatchReader(duckdb::ClientContext& context, const ArrowSchema& schema,
                         duckdb::shared_ptr<duckdb::ArrowArrayWrapper> batch)
    : context_(context), schema_(schema), batch_(std::move(batch)) {}

void BatchReader::read(size_t column, idx_t start, idx_t count, Vector& out) {
  const ArrowArray& batch = batch_->arrow_array;
  const Range whole{.schema = schema_, .array = batch};
  const Range rows = whole.child(static_cast<int64_t>(column), batch.offset + start, count);
  if (rows.schema.dictionary == nullptr || out.GetType().IsNested()) return read(rows, out);
  out.Slice(dictionary_of(rows, out.GetType()), codes_of(rows), count);
}

// Leaves `out` flat.
void BatchReader::read(const Range& rows, Vector& out) {
  if (rows.count == 0) return;
  const std::string_view format = rows.schema.format;
  if (rows.schema.dictionary != nullptr)
    return duckdb::VectorOperations::Copy(dictionary_of(rows, out.GetType()), out, codes_of(rows), rows.count, 0, 0);
  if (format == "n") return FlatVector::Validity(out).SetAllInvalid(rows.count);
  if (format == "+r") return read_runs(rows, out);
  if (format[0] != '+' || format[1] == 'u') return read_flat(rows, out);

  if (format == "+s") {
    const auto& fields = duckdb::StructVector::GetEntries(out);
    for (size_t field = 0; field < fields.size(); ++field)
      read(rows.child(static_cast<int64_t>(field), rows.start, rows.count), *fields[field]);
  } else if (format[1] == 'w') {
    const idx_t size = duckdb::ArrayType::GetSize(out.GetType());
    read(rows.child(0, rows.start * size, rows.count * size), duckdb::ArrayVector::GetEntry(out));
  } else {
    read_lists(rows, out);
  }
  for (idx_t row = 0; row < rows.count; ++row) {
    if (rows.is_null(row)) FlatVector::SetNull(out, row, true);
  }
  if (format == "+m") duckdb::MapVector::MapConversionVerify(out, rows.count);
}

void BatchReader::read_flat(const Range& rows, Vector& out) {
  auto& type = flat_types_[&rows.schema];
  if (!type) type = duckdb::ArrowType::GetArrowLogicalType(context_, const_cast<ArrowSchema&>(rows.schema));
  ArrowArray slice = rows.array;
  slice.offset = static_cast<int64_t>(rows.start);
  slice.length = static_cast<int64_t>(rows.count);
  duckdb::ArrowArrayScanState state(context_);
  state.owned_data = batch_;
  if (rows.schema.format[0] != '+') duckdb::ArrowToDuckDBConversion::SetValidityMask(out, slice, 0, rows.count, 0, -1);
  if (!type->HasExtension() && read_common_layout(rows.schema, slice, batch_, out))
    return check_values(rows.schema, slice, out);
  const auto convert = type->HasExtension() ? type->extension_data->arrow_to_duckdb : nullptr;
  std::optional<Vector> stored;  // DuckDB's own would be too short for the elements of lists.
  if (convert != nullptr) {
    stored.emplace(type->extension_data->GetInternalType(), rows.count);
    FlatVector::SetValidity(*stored, FlatVector::Validity(out));
  }
  duckdb::ArrowToDuckDBConversion::ColumnArrowToDuckDB(stored ? *stored : out, slice, 0, state, rows.count, *type, -1,
                                                       nullptr, 0, true);
  if (stored) convert(context_, *stored, out, rows.count);
  out.Flatten(rows.count);
  check_values(rows.schema, slice, out);
}

// The lists of a view can overlap, and lie in any order.
void BatchReader::read_lists(const Range& rows, Vector& out) {
  const std::string_view format = rows.schema.format;
  const char width = format.back() == 'L' ? 'l' : 'i';
  auto* lists = FlatVector::GetData<duckdb::list_entry_t>(out);
  idx_t first = std::numeric_limits<idx_t>::max();
  idx_t end = 0;
  for (idx_t row = 0; row < rows.count; ++row) {
    lists[row] = {0, 0};
    if (rows.is_null(row)) continue;
    const int64_t offset = rows.integer(1, width, row);
    const int64_t length = format[1] == 'v' ? rows.integer(2, width, row) : rows.integer(1, width, row + 1) - offset;
    if (offset < 0 || length < 0) refuse_batch();
    if (length == 0) continue;
    lists[row] = {static_cast<idx_t>(offset), static_cast<idx_t>(length)};
    first = std::min(first, lists[row].offset);
    end = std::max(end, lists[row].offset + lists[row].length);
  }
  if (end == 0) return;
  for (idx_t row = 0; row < rows.count; ++row) lists[row].offset -= lists[row].length > 0 ? first : 0;
  const Range elements = rows.child(0, first, end - first);
  duckdb::ListVector::Reserve(out, elements.count);
  duckdb::ListVector::SetListSize(out, elements.count);
  read(elements, duckdb::ListVector::GetEntry(out));
}

void BatchReader::read_runs(const Range& rows, Vector& out) {
  const Range ends = rows.child(0, 0, rows.child(0, 0, 0).array.length);
  const auto end_of = [&](idx_t run) { return static_cast<idx_t>(ends.integer(1, ends.schema.format[0], run)); };
  idx_t first = 0;
  for (idx_t last = ends.count; first < last;) {
    const idx_t middle = first + ((last - first) / 2);
    end_of(middle) <= rows.start ? first = middle + 1 : last = middle;
  }
  duckdb::SelectionVector selection(rows.count);
  idx_t run = first;
  for (idx_t row = 0; row < rows.count; ++row) {
    while (run < ends.count && end_of(run) <= rows.start + row) ++run;
    selection.set_index(row, run - first);
  }
  Vector values(out.GetType(), run + 1 - first);
  read(rows.child(1, first, run + 1 - first), values);
  duckdb::VectorOperations::Copy(values, out, selection, rows.count, 0, 0);
}

Vector& BatchReader::dictionary_of(const Range& rows, const duckdb::LogicalType& type) {
  if (const auto found = dictionaries_.find(&rows.schema); found != dictionaries_.end()) return found->second;
  if (rows.array.dictionary == nullptr) refuse_batch();
  const ArrowArray& entries = *rows.array.dictionary;
  const auto count = static_cast<idx_t>(entries.length);
  Vector given(type, count);
  read({.schema = *rows.schema.dictionary,
        .array = entries,
        .start = static_cast<idx_t>(entries.offset),
        .count = count},
       given);
  Vector own(type, count + 1);
  duckdb::VectorOperations::Copy(given, own, count, 0, 0);
  FlatVector::SetNull(own, count, true);
  return dictionaries_.emplace(&rows.schema, std::move(own)).first->second;
}

duckdb::SelectionVector BatchReader::codes_of(const Range& rows) {
  if (rows.array.dictionary == nullptr) refuse_batch();
  const int64_t size = rows.array.dictionary->length;
  duckdb::SelectionVector codes(rows.count);
  for (idx_t row = 0; row < rows.count; ++row) {
    const bool is_null = rows.is_null(row);
    const int64_t code = is_null ? size : rows.integer(1, rows.schema.format[0], row);
    if (code < 0 || (code >= size && !is_null)) refuse_batch();
    codes.set_index(row, code);
  }
  return codes;
}

}  // namespace lakelet::engine
