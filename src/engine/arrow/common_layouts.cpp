#include "engine/arrow/common_layouts.h"

#include <cstring>
#include <duckdb/common/types/arrow_aux_data.hpp>
#include <duckdb/common/types/cast_helpers.hpp>

#include "model/error.h"

namespace lakelet::engine {
namespace {

using duckdb::FlatVector;
using duckdb::idx_t;
using duckdb::string_t;

template <typename T>
T load(const void* buffer, int64_t position) {
  T value;
  std::memcpy(&value, static_cast<const char*>(buffer) + (position * static_cast<int64_t>(sizeof(T))), sizeof(T));
  return value;
}

// The bits of a string_t's two words that hold a short text of this length.
constexpr auto kInlineMasks = [] {
  std::array<std::array<uint64_t, 2>, string_t::INLINE_BYTES + 2> masks{};
  for (size_t length = 0; length < masks.size(); ++length) {
    for (size_t byte = sizeof(uint32_t); byte < std::min(sizeof(uint32_t) + length, sizeof(string_t)); ++byte)
      masks[length][byte / 8] |= uint64_t{0xFF} << (byte % 8 * 8);
  }
  return masks;
}();

// Without a branch on the length. INLINE_BYTES can be read at `bytes`.
void place_text(const char* bytes, uint32_t length, string_t& text) {
  const auto& mask = kInlineMasks[std::min<size_t>(length, kInlineMasks.size() - 1)];
  const uint64_t is_long = -static_cast<uint64_t>(length > string_t::INLINE_BYTES);
  const uint64_t rest = load<uint64_t>(bytes + string_t::PREFIX_BYTES, 0) & mask[1];
  const std::array words{length | ((uint64_t{load<uint32_t>(bytes, 0)} << 32) & mask[0]),
                         (reinterpret_cast<uintptr_t>(bytes) & is_long) | (rest & ~is_long)};
  text = std::bit_cast<string_t>(words);
}

void read_texts(const ArrowSchema& schema, const ArrowArray& array, duckdb::Vector& out) {
  const void* offsets = array.buffers[1];
  const auto* bytes = static_cast<const char*>(array.buffers[2]);
  auto* texts = FlatVector::GetData<string_t>(out);
  const int64_t first = array.offset;
  const int64_t count = array.length;
  const auto last_end = load<int32_t>(offsets, first + count);
  auto start = load<int32_t>(offsets, first);
  for (int64_t row = 0; row < count; ++row) {
    const auto end = load<int32_t>(offsets, first + row + 1);
    if (start < 0 || end < start || end > last_end) {
      fail(ErrorKind::kInvalid, R"(The Arrow array "{}" has offsets that are out of order)",
           schema.name != nullptr ? schema.name : "");
    }
    const auto length = static_cast<uint32_t>(end - start);
    if (std::cmp_less(last_end - start, string_t::INLINE_BYTES)) {
      texts[row] = string_t(bytes + start, length);
    } else {
      place_text(bytes + start, length, texts[row]);
    }
    start = end;
  }
}

template <typename Stored>
void read_decimals(const ArrowSchema& schema, const ArrowArray& array, duckdb::Vector& out) {
  const int64_t largest = duckdb::NumericHelper::POWERS_OF_TEN[duckdb::DecimalType::GetWidth(out.GetType())] - 1;
  const void* words = array.buffers[1];
  const int64_t first = array.offset;
  const int64_t count = array.length;
  auto* values = FlatVector::GetData<Stored>(out);
  for (int64_t row = 0; row < count; ++row) {
    const auto low = load<int64_t>(words, 2 * (first + row));
    const bool fits = load<int64_t>(words, (2 * (first + row)) + 1) == low >> 63 && low <= largest && low >= -largest;
    if (!fits && !FlatVector::IsNull(out, static_cast<idx_t>(row))) refuse_long_number(schema, out.GetType());
    values[row] = static_cast<Stored>(low);
  }
}

}  // namespace

bool read_common_layout(const ArrowSchema& schema, const ArrowArray& array,
                        const duckdb::shared_ptr<duckdb::ArrowArrayWrapper>& owner, duckdb::Vector& out) {
  const std::string_view format = schema.format;
  const duckdb::PhysicalType stored = out.GetType().InternalType();
  if ((format == "u" || format == "z") && stored == duckdb::PhysicalType::VARCHAR) {
    read_texts(schema, array, out);
    if (out.GetBuffer()) out.GetBuffer()->SetAuxiliaryData(duckdb::make_uniq<duckdb::ArrowAuxiliaryData>(owner));
    return true;
  }
  const bool has_128_bits = std::ranges::count(format, ',') == 1 || format.ends_with(",128");
  if (!format.starts_with("d:") || !has_128_bits) return false;
  switch (stored) {
    case duckdb::PhysicalType::INT16:
      read_decimals<int16_t>(schema, array, out);
      return true;
    case duckdb::PhysicalType::INT32:
      read_decimals<int32_t>(schema, array, out);
      return true;
    case duckdb::PhysicalType::INT64:
      read_decimals<int64_t>(schema, array, out);
      return true;
    default:
      return false;
  }
}

void refuse_long_number(const ArrowSchema& schema, const duckdb::LogicalType& type) {
  fail(ErrorKind::kInvalid, R"(The Arrow array "{}" has a number too long for its type, {}. Give it as text)",
       schema.name != nullptr ? schema.name : "", type.ToString());
}

}  // namespace lakelet::engine
