#include "engine/result/arrow_batches.h"

#include <duckdb/common/arrow/arrow_appender.hpp>
#include <duckdb/common/arrow/arrow_converter.hpp>
#include <duckdb/common/type_visitor.hpp>
#include <duckdb/common/vector_operations/vector_operations.hpp>
#include <duckdb/function/table/arrow/arrow_duck_schema.hpp>

namespace lakelet::engine {
namespace {

using duckdb::idx_t;
using duckdb::LogicalType;
using duckdb::LogicalTypeId;
using duckdb::PhysicalType;

constexpr idx_t kBatchRows = 65'536;
// Far below the 2 GiB that Arrow's offsets reach.
constexpr idx_t kBatchBytes = idx_t{64} << 20;

// Arrow has no such types. DuckDB would refuse them, drop a time's offset, flip a sign, or hand out its own encoding.
LogicalType exported_type(const LogicalType& type) {
  const auto as_text = [](const LogicalType& part) -> LogicalType {
    switch (part.id()) {
      case LogicalTypeId::VARIANT:
        return LogicalType::JSON();
      case LogicalTypeId::BIT:
      case LogicalTypeId::BIGNUM:
      case LogicalTypeId::TIME_TZ:
      case LogicalTypeId::UHUGEINT:
        return LogicalType::VARCHAR;
      default:
        return part;
    }
  };
  const auto changes = [&](const LogicalType& part) { return as_text(part).id() != part.id(); };
  return duckdb::TypeVisitor::Contains(type, changes) ? duckdb::TypeVisitor::VisitReplace(type, as_text) : type;
}

// About what the rows from `begin` to `end` take.
idx_t bytes_of(duckdb::Vector& vector, idx_t begin, idx_t end) {
  const PhysicalType type = vector.GetType().InternalType();
  idx_t bytes = (end - begin) * duckdb::GetTypeIdSize(type);
  if (type == PhysicalType::VARCHAR) {
    const auto* texts = duckdb::FlatVector::GetData<duckdb::string_t>(vector);
    const auto& validity = duckdb::FlatVector::Validity(vector);
    for (idx_t row = begin; row < end; ++row) bytes += validity.RowIsValid(row) ? texts[row].GetSize() : 0;
  } else if (type == PhysicalType::STRUCT) {
    for (const auto& child : duckdb::StructVector::GetEntries(vector)) bytes += bytes_of(*child, begin, end);
  } else if (type == PhysicalType::ARRAY) {
    const idx_t size = duckdb::ArrayType::GetSize(vector.GetType());
    bytes += bytes_of(duckdb::ArrayVector::GetEntry(vector), begin * size, end * size);
  } else if (type == PhysicalType::LIST) {
    const auto* lists = duckdb::FlatVector::GetData<duckdb::list_entry_t>(vector);
    const auto& validity = duckdb::FlatVector::Validity(vector);
    duckdb::Vector& elements = duckdb::ListVector::GetEntry(vector);
    elements.Flatten(duckdb::ListVector::GetListSize(vector));
    for (idx_t row = begin; row < end; ++row) {
      if (validity.RowIsValid(row))
        bytes += bytes_of(elements, lists[row].offset, lists[row].offset + lists[row].length);
    }
  }
  return bytes;
}

idx_t bytes_of(duckdb::DataChunk& chunk, idx_t begin, idx_t end) {
  idx_t bytes = 0;
  for (duckdb::Vector& column : chunk.data) bytes += bytes_of(column, begin, end);
  return bytes;
}

}  // namespace

ArrowBatches::ArrowBatches(ChunkSource& source) : source_(source) {
  for (const LogicalType& type : source.result().types) types_.push_back(exported_type(type));
}

void ArrowBatches::export_schema(ArrowSchema* schema) {
  schema->release = nullptr;
  try {
    duckdb::QueryResult& result = source_.result();
    duckdb::ArrowConverter::ToArrowSchema(schema, types_, result.names, result.client_properties);
  } catch (...) {
    source_.fail_with_current_exception();
  }
}

bool ArrowBatches::next(ArrowArray* batch) {
  batch->release = nullptr;
  try {
    if (!has_rows_left()) return false;
    // A full chunk is likely to have more behind it.
    const bool is_long = chunk_->size() == STANDARD_VECTOR_SIZE;
    duckdb::ArrowAppender appender(types_, is_long ? kBatchRows / 8 : chunk_->size(),
                                   source_.result().client_properties,
                                   duckdb::ArrowTypeExtensionData::GetExtensionTypes(source_.context(), types_));
    idx_t bytes = 0;
    do {
      idx_t rows = std::min(chunk_->size() - position_, kBatchRows - appender.RowCount());
      idx_t added = bytes_of(*chunk_, position_, position_ + rows);
      while (rows > 1 && added > kBatchBytes) {
        rows /= 2;
        added = bytes_of(*chunk_, position_, position_ + rows);
      }
      appender.Append(*chunk_, position_, position_ + rows, chunk_->size());
      position_ += rows;
      bytes += added;
    } while (appender.RowCount() < kBatchRows && bytes < kBatchBytes && has_rows_left());
    *batch = appender.Finalize();
    return true;
  } catch (...) {
    chunk_.reset();
    source_.fail_with_current_exception();
  }
}

bool ArrowBatches::has_rows_left() {
  if (chunk_ && position_ < chunk_->size()) return true;
  position_ = 0;
  chunk_ = source_.fetch();
  if (!chunk_) return false;
  for (size_t column = 0; column < types_.size(); ++column) {
    if (types_[column] == chunk_->data[column].GetType()) continue;
    std::vector<duckdb::Vector>& columns = chunk_->data;
    duckdb::Vector cast(types_[column], chunk_->size());
    duckdb::VectorOperations::Cast(source_.context(), columns[column], cast, chunk_->size());
    columns[column].ReferenceAndSetType(cast);
  }
  chunk_->Flatten();
  return true;
}

}  // namespace lakelet::engine
