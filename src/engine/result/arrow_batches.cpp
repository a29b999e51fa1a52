#include "engine/result/arrow_batches.h"

#include <duckdb/common/arrow/arrow_appender.hpp>
#include <duckdb/common/arrow/arrow_converter.hpp>
#include <duckdb/common/type_visitor.hpp>
#include <duckdb/common/vector_operations/vector_operations.hpp>
#include <duckdb/function/table/arrow/arrow_duck_schema.hpp>
#include <duckdb/parallel/task_scheduler.hpp>

#include "engine/result/plain_columns.h"
#include "lakelet/error.h"

namespace lakelet::engine {
namespace {

using duckdb::idx_t;
using duckdb::LogicalType;
using duckdb::LogicalTypeId;
using duckdb::PhysicalType;

constexpr idx_t kBatchRows = 65'536;
// Far below the 2 GiB that Arrow's offsets reach.
constexpr idx_t kBatchBytes = idx_t{64} << 20;
constexpr size_t kMostBatchesAhead = 2;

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
    const bool has_nulls = !validity.AllValid();
    for (idx_t row = begin; row < end; ++row)
      bytes += has_nulls && !validity.RowIsValid(row) ? 0 : texts[row].GetSize();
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

// A consumer may move any column out of the batch, and release it later.
struct BatchParts {
  explicit BatchParts(size_t count) : columns(count) {
    for (ArrowArray& column : columns) pointers.push_back(&column);
  }
  BatchParts(const BatchParts&) = delete;
  BatchParts& operator=(const BatchParts&) = delete;
  ~BatchParts() {
    for (ArrowArray& column : columns) {
      if (column.release != nullptr) column.release(&column);
    }
  }

  std::vector<ArrowArray> columns;
  std::vector<ArrowArray*> pointers;
  const void* validity = nullptr;
};

// Set up by the thread that reads the result, and run by any.
class Conversion {
 public:
  Conversion(ChunkSource& source, const duckdb::vector<LogicalType>& types, std::vector<ChunkPiece> pieces, idx_t rows)
      : pieces_(std::move(pieces)), rows_(rows) {
    const duckdb::ClientProperties& options = source.result().client_properties;
    for (size_t column = 0; column < types.size(); ++column)
      (is_plain_column(types[column], options) ? plain_ : others_).push_back(column);
    for (const duckdb::column_t column : others_) other_types_.push_back(types[column]);
    if (others_.empty()) return;
    appender_ = std::make_unique<duckdb::ArrowAppender>(
        other_types_, rows, options, duckdb::ArrowTypeExtensionData::GetExtensionTypes(source.context(), other_types_));
  }

  std::unique_ptr<duckdb::ArrowArrayWrapper> operator()() {
    auto parts = std::make_unique<BatchParts>(plain_.size() + others_.size());
    if (!plain_.empty()) export_plain_columns(pieces_, plain_, parts->columns);
    if (appender_) export_others(parts->columns);
    pieces_.clear();
    auto batch = std::make_unique<duckdb::ArrowArrayWrapper>();
    ArrowArray& array = batch->arrow_array = {};
    array.length = static_cast<int64_t>(rows_);
    array.n_buffers = 1;
    array.buffers = &parts->validity;
    array.n_children = std::ssize(parts->columns);
    array.children = parts->pointers.data();
    array.private_data = parts.release();
    array.release = [](ArrowArray* self) {
      delete static_cast<BatchParts*>(self->private_data);
      self->release = nullptr;
    };
    return batch;
  }

 private:
  void export_others(std::span<ArrowArray> columns) {
    for (const ChunkPiece& piece : pieces_) {
      duckdb::DataChunk chunk;
      chunk.InitializeEmpty(other_types_);
      chunk.ReferenceColumns(*piece.chunk, others_);
      appender_->Append(chunk, piece.begin, piece.end, chunk.size());
    }
    duckdb::ArrowArrayWrapper batch;
    batch.arrow_array = appender_->Finalize();
    for (size_t i = 0; i < others_.size(); ++i) columns[others_[i]] = std::exchange(*batch.arrow_array.children[i], {});
  }

  std::vector<ChunkPiece> pieces_;
  idx_t rows_;
  duckdb::vector<duckdb::column_t> plain_;
  duckdb::vector<duckdb::column_t> others_;
  duckdb::vector<LogicalType> other_types_;
  std::unique_ptr<duckdb::ArrowAppender> appender_;
};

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
  const bool has_threads = duckdb::TaskScheduler::GetScheduler(source_.context()).NumberOfThreads() > 1;
  const size_t ahead = has_threads ? std::min(given_ / 2, kMostBatchesAhead) : 0;
  try {
    while (coming_.size() <= ahead && has_rows_left())
      start_batch(ahead > 0 ? std::launch::async : std::launch::deferred);
  } catch (...) {
    chunk_.reset();
    try {
      source_.fail_with_current_exception();
    } catch (const Error&) {
      if (coming_.empty()) throw;  // Otherwise the source throws it again, after the rows that came before it.
    }
  }
  if (coming_.empty()) return false;
  try {
    const Batch converted = coming_.front().get();
    coming_.pop_front();
    *batch = std::exchange(converted->arrow_array, {});
    ++given_;
    return true;
  } catch (...) {
    chunk_.reset();
    coming_.clear();
    source_.fail_with_current_exception();
  }
}

void ArrowBatches::start_batch(std::launch when) {
  std::vector<ChunkPiece> pieces;
  idx_t count = 0;
  idx_t bytes = 0;
  do {
    idx_t rows = std::min(chunk_->size() - position_, kBatchRows - count);
    idx_t added = bytes_of(*chunk_, position_, position_ + rows);
    while (rows > 1 && added > kBatchBytes) {
      rows /= 2;
      added = bytes_of(*chunk_, position_, position_ + rows);
    }
    pieces.push_back({chunk_, position_, position_ + rows});
    position_ += rows;
    count += rows;
    bytes += added;
  } while (count < kBatchRows && bytes < kBatchBytes && has_rows_left());
  coming_.push_back(std::async(when, Conversion(source_, types_, std::move(pieces), count)));
}

bool ArrowBatches::has_rows_left() {
  if (chunk_ && position_ < chunk_->size()) return true;
  position_ = 0;
  chunk_.reset(source_.fetch().release());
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
