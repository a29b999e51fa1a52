#include "engine/scan/log_records.h"

#include <cstring>
#include <duckdb/common/vector_operations/vector_operations.hpp>
#include <duckdb/function/create_sort_key.hpp>
#include <duckdb/storage/buffer_manager.hpp>

#include "engine/scan/parquet_file.h"
#include "engine/types.h"
#include "engine/variant/stored_form.h"
#include "engine/vector_import.h"
#include "model/error.h"

namespace lakelet::engine {
namespace {

using duckdb::DataChunk;
using duckdb::FlatVector;
using duckdb::idx_t;
using duckdb::LogicalType;
using duckdb::Value;
using duckdb::Vector;

static_assert(SliceLogs::kMostRows <= STANDARD_VECTOR_SIZE);

// The field that the column stands for in a merge rule, flat. It is NULL where a struct around it is.
Vector innermost_of(Vector& column, idx_t count) {
  Vector field(column);
  field.Flatten(count);
  if (field.GetType().id() != duckdb::LogicalTypeId::STRUCT) return field;
  return innermost_of(*duckdb::StructVector::GetEntries(field).front(), count);
}

// A NULL is written as 0.
template <typename Integer>
void put_integers(Vector& flat, idx_t count, size_t offset, duckdb::string_t* keys) {
  const auto* values = FlatVector::GetData<Integer>(flat);
  const duckdb::ValidityMask& validity = FlatVector::Validity(flat);
  for (idx_t row = 0; row < count; ++row) {
    const Integer value = validity.RowIsValid(row) ? values[row] : 0;
    std::memcpy(keys[row].GetDataWriteable() + offset, &value, sizeof(value));
  }
}

class RecordLoader {
 public:
  RecordLoader(duckdb::ClientContext& context, const SliceLogs& logs, const std::vector<Field>& key,
               const ColumnList& columns, LogRecords& records)
      : context_(context), logs_(logs), records_(records), columns_(columns) {
    const MergeRule& rule = logs.rule();
    key_ = columns_.add_stored(key);
    ordering_ = columns_.add_stored(rule.ordering);
    for (const MergeRule::DeleteMarker& marker : rule.delete_markers) {
      markers_.emplace_back(columns_.add(marker.field, true), to_value(marker.value, innermost(marker.field).type));
    }
    note_no_ordering({});
    if (!is_null(rule.no_ordering)) note_no_ordering(rule.no_ordering);
  }

  void load(size_t block, FieldMatching matching) {
    block_ = block;
    const LogBlock& stored = logs_.blocks()[block];
    if (stored.kind == LogBlock::Kind::kDeletes) return load_deletes();
    if (stored.kind == LogBlock::Kind::kRecords) return load_records();
    const DataFile part{.path = stored.path, .size_bytes = stored.size_bytes};
    const ListedColumns file(open_parquet_file(context_, part, matching, stored.offset, true), columns_);
    for (size_t i = 0; i < file.parts(); ++i) file.read(context_, i, [&](DataChunk& rows) { add_records(rows); });
  }

 private:
  static void import(const RowBatch& batch, const std::vector<Field>& fields, DataChunk& rows) {
    rows.Reset();
    rows.SetCardinality(batch.rows);
    for (size_t i = 0; i < fields.size(); ++i)
      import_column(batch.columns[i], fields[i].type, 0, batch.rows, rows.data[i]);
  }

  void note_no_ordering(const Scalar& value) {
    const std::vector<Field>& fields = logs_.rule().ordering;
    if (fields.empty()) return;
    DataChunk row;
    std::vector<size_t> places;
    for (const Field& field : fields) {
      const Type& type = innermost(field).type;
      places.push_back(row.data.size());
      row.data.emplace_back(is_null(value) ? Value(stored_form(type)) : to_value(value, type));
    }
    row.SetCardinality(1);
    no_ordering_.push_back(RowBytes::of_ordering(row, places)[0].GetString());
  }

  void load_records() {
    DataChunk rows;
    rows.Initialize(context_, columns_.types());
    logs_.read_records(block_, columns_.schema(), [&](const RowBatch& batch) {
      import(batch, columns_.schema().fields, rows);
      add_records(rows);
    });
  }

  void load_deletes() {
    std::vector<Field> fields;
    duckdb::vector<LogicalType> types;
    const auto add = [&](const std::vector<Field>& columns) {
      std::vector<size_t> places;
      for (const Field& column : columns) {
        places.push_back(fields.size());
        types.push_back(stored_form(fields.emplace_back(innermost(column)).type));
      }
      return places;
    };
    const std::vector<size_t> key = add(logs_.rule().key);
    const std::vector<size_t> ordering = add(logs_.rule().ordering);
    DataChunk rows;
    rows.Initialize(context_, types);
    logs_.read_deletes(block_, [&](const RowBatch& batch) {
      import(batch, fields, rows);
      Vector flags(LogicalType::UTINYINT);
      std::fill_n(FlatVector::GetData<uint8_t>(flags), rows.size(), LogRecords::kDeletes | LogRecords::kIsKeyAlone);
      DataChunk nulls;
      for (const LogicalType& type : records_.values.Types()) nulls.data.emplace_back(Value(type));
      append(rows, key, ordering, flags, nulls);
    });
  }

  void add_records(DataChunk& rows) {
    Vector flags(LogicalType::UTINYINT);
    std::fill_n(FlatVector::GetData<uint8_t>(flags), rows.size(), 0);
    for (const auto& [place, value] : markers_) {
      Vector field = innermost_of(rows.data[place], rows.size());
      Vector marker(value);
      duckdb::SelectionVector marked(rows.size());
      const idx_t count = duckdb::VectorOperations::Equals(field, marker, nullptr, rows.size(), &marked, nullptr);
      for (idx_t i = 0; i < count; ++i) FlatVector::GetData<uint8_t>(flags)[marked.get_index(i)] = LogRecords::kDeletes;
    }
    DataChunk values;
    for (idx_t i = 0; i < records_.values.ColumnCount(); ++i) values.data.emplace_back(rows.data[i]);
    append(rows, key_, ordering_, flags, values);
  }

  void append(DataChunk& rows, const std::vector<size_t>& key_places, const std::vector<size_t>& ordering_places,
              Vector& flags, DataChunk& values) {
    if (context_.IsInterrupted()) throw duckdb::InterruptException();
    if (!std::in_range<int32_t>(records_.heads.Count() + rows.size()))
      fail(ErrorKind::kUnsupported, "the logs of its file group have more than 2^31 records");
    RowBytes keys = RowBytes::of_keys(rows, key_places);
    RowBytes ordering = RowBytes::of_ordering(rows, ordering_places);
    auto* row_flags = FlatVector::GetData<uint8_t>(flags);
    for (idx_t row = 0; row < rows.size(); ++row) {
      if (row_flags[row] == 0) continue;
      const std::string_view bytes(ordering[row].GetData(), ordering[row].GetSize());
      if (std::ranges::find(no_ordering_, bytes) != no_ordering_.end()) row_flags[row] |= LogRecords::kHasNoOrdering;
    }
    DataChunk heads;
    for (Vector* column : {&keys.vector(), &ordering.vector(), &flags}) heads.data.emplace_back(*column);
    heads.data.emplace_back(Value::UINTEGER(static_cast<uint32_t>(block_)));
    heads.SetCardinality(rows);
    values.SetCardinality(rows);
    records_.heads.Append(heads);
    records_.values.Append(values);
  }

  duckdb::ClientContext& context_;
  const SliceLogs& logs_;
  LogRecords& records_;
  ColumnList columns_;  // those of the values, and then the rule's
  std::vector<size_t> key_;
  std::vector<size_t> ordering_;
  std::vector<std::pair<size_t, Value>> markers_;
  std::vector<std::string> no_ordering_;
  size_t block_ = 0;
};

}  // namespace

size_t ColumnList::add(const Field& field, bool in_stored_form) {
  in_stored_form = in_stored_form && has_stored_form(field.type);
  for (size_t place = 0; place < size(); ++place) {
    if (in_stored_form_[place] == in_stored_form && schema_.fields[place] == field) return place;
  }
  schema_.fields.push_back(field);
  in_stored_form_.push_back(in_stored_form);
  types_.push_back(in_stored_form ? stored_form(field.type) : to_duckdb(field.type));
  return size() - 1;
}

std::vector<size_t> ColumnList::add_stored(const std::vector<Field>& fields) {
  std::vector<size_t> places;
  for (const Field& field : fields) places.push_back(add(field, true));
  return places;
}

ListedColumns::ListedColumns(std::unique_ptr<ColumnFile> file, const ColumnList& columns) : file_(std::move(file)) {
  for (size_t i = 0; i < columns.size(); ++i) {
    const Field& field = columns.schema().fields[i];
    places_.push_back(file_->add_column(field, nullptr, columns.is_in_stored_form(i)));
    absent_values_.push_back(initial_value(field, columns.is_in_stored_form(i)));
  }
  places_.emplace_back(file_->add_position_column());
}

void ListedColumns::suggest_filter(size_t column, const duckdb::TableFilter& filter) {
  if (places_[column]) file_->push_filter(*places_[column], filter);
}

void ListedColumns::read(duckdb::ClientContext& context, size_t part,
                         const std::function<void(DataChunk&)>& consume) const {
  const auto cursor = file_->open_cursor(context);
  cursor->start(part);
  while (DataChunk* decoded = cursor->next()) {
    if (context.IsInterrupted()) throw duckdb::InterruptException();
    DataChunk rows;
    for (size_t i = 0; i < places_.size(); ++i) {
      if (places_[i]) {
        rows.data.emplace_back(decoded->data[*places_[i]]);
      } else {
        rows.data.emplace_back(absent_values_[i]);
      }
    }
    rows.SetCardinality(*decoded);
    consume(rows);
  }
}

RowBytes RowBytes::of_keys(DataChunk& rows, const std::vector<size_t>& places) {
  if (places.size() == 1) {
    Vector key = innermost_of(rows.data[places.front()], rows.size());
    if (!FlatVector::Validity(key).CheckAllValid(rows.size())) fail(ErrorKind::kCorrupt, "a record has a null key");
    if (key.GetType().InternalType() == duckdb::PhysicalType::VARCHAR) {
      RowBytes result;
      result.bytes_.Reinterpret(key);
      return result;
    }
  }
  std::optional<RowBytes> packed = of_integers(rows, places);
  return packed ? std::move(*packed) : of_ordering(rows, places);
}

std::optional<RowBytes> RowBytes::of_integers(DataChunk& rows, const std::vector<size_t>& places) {
  std::vector<Vector> fields;
  size_t width = 0;
  for (const size_t place : places) {
    const LogicalType& type = fields.emplace_back(innermost_of(rows.data[place], rows.size())).GetType();
    if (type != LogicalType::INTEGER && type != LogicalType::BIGINT) return std::nullopt;
    width += duckdb::GetTypeIdSize(type.InternalType());
  }
  if (width > duckdb::string_t::INLINE_LENGTH) return std::nullopt;
  RowBytes result;
  auto* keys = FlatVector::GetData<duckdb::string_t>(result.bytes_);
  constexpr char kZeros[duckdb::string_t::INLINE_LENGTH] = {};
  std::fill_n(keys, rows.size(), duckdb::string_t(kZeros, static_cast<uint32_t>(width)));
  for (size_t offset = 0; Vector& field : fields) {
    const bool is_long = field.GetType() == LogicalType::BIGINT;
    (is_long ? put_integers<int64_t> : put_integers<int32_t>)(field, rows.size(), offset, keys);
    offset += is_long ? sizeof(int64_t) : sizeof(int32_t);
  }
  for (size_t i = 0; i < fields.size(); ++i) {
    const duckdb::ValidityMask& validity = FlatVector::Validity(fields[i]);
    for (idx_t row = 0; !validity.AllValid() && row < rows.size(); ++row) {
      if (!validity.RowIsValid(row))
        keys[row] = duckdb::StringVector::AddStringOrBlob(result.bytes_, keys[row].GetString() + static_cast<char>(i));
    }
  }
  return result;
}

RowBytes RowBytes::of_ordering(DataChunk& rows, const std::vector<size_t>& places) {
  RowBytes result;
  if (places.empty()) {
    std::fill_n(FlatVector::GetData<duckdb::string_t>(result.bytes_), rows.size(), duckdb::string_t("", 0));
    return result;
  }
  DataChunk fields;
  for (const size_t place : places) fields.data.push_back(innermost_of(rows.data[place], rows.size()));
  fields.SetCardinality(rows);
  const duckdb::OrderModifiers order(duckdb::OrderType::ASCENDING, duckdb::OrderByNullType::NULLS_FIRST);
  duckdb::CreateSortKeyHelpers::CreateSortKey(fields, duckdb::vector<duckdb::OrderModifiers>(places.size(), order),
                                              result.bytes_);
  return result;
}

LogRecords::LogRecords(duckdb::ClientContext& context, const SliceLogs& logs, const std::vector<Field>& key,
                       const ColumnList& columns, const TableMetadata& table, const std::string& owner)
    : heads(duckdb::BufferManager::GetBufferManager(context),
            {LogicalType::BLOB, LogicalType::BLOB, LogicalType::UTINYINT, LogicalType::UINTEGER}),
      values(duckdb::BufferManager::GetBufferManager(context), columns.types()) {
  RecordLoader loader(context, logs, key, columns, *this);
  for (size_t block = 0; block < logs.blocks().size(); ++block) {
    try {
      loader.load(block, table.layout.matching);
    } catch (...) {
      rethrow_for_file(owner, logs.blocks()[block].path);
    }
  }
}

}  // namespace lakelet::engine
