#include "engine/result/chunk_copy.h"

#include <cstring>
#include <duckdb/common/vector_operations/vector_operations.hpp>
#include <span>

// DuckDB's own copy makes several calls for each text, and one for each row of a dictionary's validity.
namespace lakelet::engine {
namespace {

using duckdb::FlatVector;
using duckdb::idx_t;
using duckdb::Vector;

constexpr size_t kVectorOverhead = 256;

template <size_t kWidth>
void gather(const duckdb::data_t* values, const duckdb::sel_t* places, idx_t count, duckdb::data_t* out) {
  for (idx_t row = 0; row < count; ++row) std::memcpy(out + (row * kWidth), values + (places[row] * kWidth), kWidth);
}

void copy_values(const duckdb::UnifiedVectorFormat& source, idx_t width, idx_t count, duckdb::data_t* out) {
  if (!source.sel->IsSet()) {
    std::memcpy(out, source.data, count * width);
    return;
  }
  constexpr std::array kByWidth{gather<1>, gather<2>, gather<4>, gather<8>, gather<16>};
  kByWidth.at(std::countr_zero(width))(source.data, source.sel->data(), count, out);
}

void copy_validity(const duckdb::UnifiedVectorFormat& source, idx_t count, duckdb::ValidityMask& out) {
  const duckdb::validity_t* words = source.validity.GetData();
  if (words == nullptr) return;
  const duckdb::sel_t* places = source.sel->data();
  for (idx_t row = 0; row < count; ++row) {
    const idx_t place = places != nullptr ? places[row] : row;
    if (((words[place / 64] >> (place % 64)) & 1) == 0) out.SetInvalid(row);
  }
}

// Gives the size of what it has copied.
size_t take_over_texts(Vector& vector, idx_t count) {
  const std::span texts(FlatVector::GetData<duckdb::string_t>(vector), count);
  if (const duckdb::ValidityMask& validity = FlatVector::Validity(vector); !validity.AllValid()) {
    for (idx_t row = 0; row < count; ++row) {
      if (!validity.RowIsValid(row)) texts[row] = duckdb::string_t("", 0);
    }
  }
  // Listed without a branch, which texts of mixed lengths would mispredict.
  std::array<uint16_t, STANDARD_VECTOR_SIZE> long_rows;  // NOLINT(*-member-init)
  size_t long_count = 0;
  size_t bytes = 0;
  for (idx_t row = 0; row < count; ++row) {
    const auto is_long = static_cast<size_t>(!texts[row].IsInlined());
    long_rows[long_count] = static_cast<uint16_t>(row);
    long_count += is_long;
    bytes += is_long * texts[row].GetSize();
  }
  if (bytes == 0) return 0;
  auto heap = duckdb::make_buffer<duckdb::VectorBuffer>(bytes);
  char* out = duckdb::char_ptr_cast(heap->GetData());
  for (const uint16_t row : std::span(long_rows).first(long_count)) {
    duckdb::string_t& text = texts[row];
    std::memcpy(out, text.GetPointer(), text.GetSize());
    text.SetPointer(out);
    out += text.GetSize();
  }
  duckdb::StringVector::AddBuffer(vector, std::move(heap));
  return bytes;
}

// At any depth of a vector that is flat throughout. DuckDB's own measure leaves them out.
size_t bytes_of_long_texts(Vector& vector, idx_t count) {
  size_t bytes = 0;
  switch (vector.GetType().InternalType()) {
    case duckdb::PhysicalType::VARCHAR: {
      const auto* texts = FlatVector::GetData<duckdb::string_t>(vector);
      const duckdb::ValidityMask& validity = FlatVector::Validity(vector);
      for (idx_t row = 0; row < count; ++row) {
        if (validity.RowIsValid(row) && !texts[row].IsInlined()) bytes += texts[row].GetSize();
      }
      return bytes;
    }
    case duckdb::PhysicalType::STRUCT:
      for (const auto& field : duckdb::StructVector::GetEntries(vector)) bytes += bytes_of_long_texts(*field, count);
      return bytes;
    case duckdb::PhysicalType::LIST:
      return bytes_of_long_texts(duckdb::ListVector::GetEntry(vector), duckdb::ListVector::GetListSize(vector));
    case duckdb::PhysicalType::ARRAY:
      return bytes_of_long_texts(duckdb::ArrayVector::GetEntry(vector),
                                 count * duckdb::ArrayType::GetSize(vector.GetType()));
    default:
      return 0;
  }
}

size_t copy_column(Vector& source, idx_t count, Vector& out) {
  const duckdb::PhysicalType type = source.GetType().InternalType();
  const bool is_text = type == duckdb::PhysicalType::VARCHAR;
  if ((!is_text && !duckdb::TypeIsConstantSize(type)) || count > STANDARD_VECTOR_SIZE) {
    out.Initialize(false, std::max<idx_t>(count, STANDARD_VECTOR_SIZE));
    duckdb::VectorOperations::Copy(source, out, count, 0, 0);
    return out.GetAllocationSize(count) + bytes_of_long_texts(out, count);
  }
  out.Initialize(false, count);
  duckdb::UnifiedVectorFormat values;
  source.ToUnifiedFormat(count, values);
  const idx_t width = duckdb::GetTypeIdSize(type);
  copy_values(values, width, count, FlatVector::GetData(out));
  copy_validity(values, count, FlatVector::Validity(out));
  return (count * width) + (is_text ? take_over_texts(out, count) : 0);
}

}  // namespace

ChunkCopy::ChunkCopy(duckdb::DataChunk& source) : rows(duckdb::make_uniq<duckdb::DataChunk>()) {
  rows->InitializeEmpty(source.GetTypes());
  rows->SetCapacity(source.size());
  rows->SetCardinality(source);
  for (idx_t i = 0; i < source.ColumnCount(); ++i)
    bytes += kVectorOverhead + copy_column(source.data[i], source.size(), rows->data[i]);
}

}  // namespace lakelet::engine
