#include "engine/load/typed_file.h"

#include <parquet_reader.hpp>

#include "codec/record_file.h"
#include "engine/errors.h"
#include "engine/load/raw_values.h"
#include "engine/scan/legacy_calendar.h"
#include "engine/types.h"
#include "engine/variant/stored_form.h"
#include "engine/vector_import.h"
#include "storage/location.h"

namespace lakelet::engine::load {
namespace {

using duckdb::LogicalType;
using duckdb::LogicalTypeId;
using duckdb::ParquetColumnSchema;

constexpr uint32_t kInt96Bytes = 12;
constexpr uint32_t kMostScale = 1000;

template <typename Change>
void change_leaves(ParquetColumnSchema& column, const Change& change) {
  if (column.schema_type != duckdb::ParquetColumnSchemaType::COLUMN) return;
  if (column.children.empty()) return change(column);
  duckdb::child_list_t<LogicalType> types;
  for (ParquetColumnSchema& child : column.children) {
    change_leaves(child, change);
    types.emplace_back(child.name, child.type);
  }
  if (column.type.id() == LogicalTypeId::STRUCT) {
    for (size_t i = 0; i < types.size(); ++i) types[i].first = duckdb::StructType::GetChildName(column.type, i);
    column.type = LogicalType::STRUCT(std::move(types));
  } else {
    const LogicalType& item = types[0].second;
    column.type = column.type.id() == LogicalTypeId::MAP ? LogicalType::MAP(item) : LogicalType::LIST(item);
  }
}

void decode_raw_if_rounded(ParquetColumnSchema& leaf) {
  const bool is_nanos = leaf.type_info == duckdb::ParquetExtraTypeInfo::UNIT_NS;
  if (leaf.parquet_type == duckdb_parquet::Type::INT96) {
    leaf.type = raw_int96_type();
    leaf.parquet_type = duckdb_parquet::Type::FIXED_LEN_BYTE_ARRAY;
    leaf.type_length = kInt96Bytes;
  } else if (leaf.type == LogicalType::TIMESTAMP_TZ && is_nanos) {
    leaf.type = zoned_nanoseconds_type();
  } else if (leaf.type == LogicalType::TIME || leaf.type == LogicalType::TIME_TZ) {
    // Older writers call every time of day UTC.
    leaf.type = is_nanos ? raw_nanosecond_time_type() : LogicalType::TIME;
  } else if (leaf.type == LogicalType::DOUBLE && leaf.type_info == duckdb::ParquetExtraTypeInfo::DECIMAL_BYTE_ARRAY) {
    if (leaf.type_scale > kMostScale)
      fail(ErrorKind::kCorrupt, R"(the decimal "{}" has a scale of {})", leaf.name, leaf.type_scale);
    leaf.type = raw_decimal_type(leaf.type_scale);
  }
}

class ParquetFile final : public TypedFile {
 public:
  ParquetFile(duckdb::ClientContext& context, const std::string& path)
      : context_(context),
        reader_(context, duckdb::OpenFileInfo(path), duckdb::ParquetOptions(context)),
        calendar_(*reader_.GetFileMetadata()) {
    for (size_t i = 0; i < reader_.columns.size(); ++i) {
      reader_.column_ids.emplace_back(i);
      reader_.column_indexes.emplace_back(i);
      names.push_back(reader_.columns[i].name);
      ParquetColumnSchema& stored = reader_.root_schema->children[i];
      change_leaves(columns_.emplace_back(stored), [&](ParquetColumnSchema& leaf) {
        if (leaf.parquet_type != duckdb_parquet::Type::INT96) return;
        leaf.type = LogicalType::TIMESTAMP_TZ;
        utc_columns.insert(i);
      });
      change_leaves(stored, decode_raw_if_rounded);
      raw_types_.push_back(stored.type);
      types.push_back(plain_type(stored.type));
    }
    for (const duckdb_parquet::RowGroup& group : reader_.GetFileMetadata()->row_groups) {
      first_rows_.push_back(rows);
      rows += group.num_rows;
    }
    parts = first_rows_.size();
  }

  std::unique_ptr<Cursor> read(size_t part) const override { return std::make_unique<GroupCursor>(*this, part); }

 private:
  class GroupCursor final : public Cursor {
   public:
    GroupCursor(const ParquetFile& file, size_t group) : file_(file) {
      first_row = file.first_rows_[group];
      raw_.Initialize(duckdb::BufferAllocator::Get(file.context_), file.raw_types_);
      file.reader_.InitializeScan(file.context_, scan_, {group});
    }

    duckdb::DataChunk* next() override {
      first_row += static_cast<int64_t>(raw_.size());
      do {
        raw_.Reset();
        if (file_.reader_.Scan(file_.context_, scan_, raw_).GetResultType() == duckdb::AsyncResultType::FINISHED)
          return nullptr;
      } while (raw_.size() == 0);
      make_plain(raw_, rows_);
      for (size_t i = 0; i < rows_.ColumnCount(); ++i) {
        if (rows_.data[i].GetType() == file_.types[i])
          file_.calendar_.rebase(file_.columns_[i], rows_.data[i], rows_.size());
      }
      return &rows_;
    }

   private:
    const ParquetFile& file_;
    duckdb::ParquetReaderScanState scan_;
    duckdb::DataChunk raw_;
    duckdb::DataChunk rows_;
  };

  duckdb::ClientContext& context_;
  mutable duckdb::ParquetReader reader_;
  LegacyCalendar calendar_;
  std::vector<ParquetColumnSchema> columns_;  // as the calendar needs them
  duckdb::vector<LogicalType> raw_types_;
  std::vector<int64_t> first_rows_;
};

void treat_nanos(std::vector<Field>& fields, Nanos nanos) {
  for (Field& field : fields) {
    if (nanos == Nanos::kRefuse) field.native[kRefusesNanos] = "true";
    if (nanos == Nanos::kKeep && field.type.is_timestamp()) field.type.kind = TypeKind::kTimestampNs;
    treat_nanos(field.type.children, nanos);
  }
}

class OrcOrAvroFile final : public TypedFile {
 public:
  OrcOrAvroFile(duckdb::ClientContext& context, const std::string& path, FileEncoding encoding, Nanos nanos)
      : context_(context), file_(open_record_file(open_file(context, path), encoding)), schema_(file_->schema()) {
    if (encoding == FileEncoding::kOrc) treat_nanos(schema_.fields, nanos);
    for (const Field& field : schema_.fields) {
      names.push_back(field.name);
      types.push_back(to_duckdb(field.type));
    }
    parts = file_->parts();
    rows = file_->rows();
  }

  std::unique_ptr<Cursor> read(size_t part) const override { return std::make_unique<PartCursor>(*this, part); }

 private:
  class PartCursor final : public Cursor {
   public:
    PartCursor(const OrcOrAvroFile& file, size_t part)
        : schema_(file.schema_), records_(file.file_->read(part, file.schema_)) {
      rows_.Initialize(duckdb::BufferAllocator::Get(file.context_), file.types);
    }

    duckdb::DataChunk* next() override {
      const auto records = records_->next();
      if (!records) return nullptr;
      first_row = records->first_position;
      rows_.Reset();
      rows_.SetCardinality(records->batch.rows);
      for (size_t i = 0; i < schema_.fields.size(); ++i)
        import_column(records->batch.columns[i], schema_.fields[i].type, 0, records->batch.rows, rows_.data[i]);
      return &rows_;
    }

   private:
    const Schema& schema_;
    std::unique_ptr<RecordFile::Cursor> records_;
    duckdb::DataChunk rows_;
  };

  duckdb::ClientContext& context_;
  std::unique_ptr<RecordFile> file_;
  Schema schema_;
};

class WholeFile final : public TypedFile {
 public:
  WholeFile(duckdb::ClientContext& context, InputFile file) : context_(context), file_(std::move(file)) {
    names = {"path", "size", "time", "content"};
    types = {LogicalType::VARCHAR, LogicalType::BIGINT, LogicalType::TIMESTAMP_TZ, LogicalType::BLOB};
    parts = 1;
    rows = 1;
  }

  std::unique_ptr<Cursor> read(size_t /*part*/) const override { return std::make_unique<OneRow>(*this); }

 private:
  // A Parquet page holds 2 GB at most, also once it is compressed.
  static constexpr duckdb::idx_t kMostBytes = duckdb::idx_t{1} << 30;

  class OneRow final : public Cursor {
   public:
    explicit OneRow(const WholeFile& whole) {
      const InputFile& file = whole.file_;
      auto& system = duckdb::FileSystem::GetFileSystem(whole.context_);
      const auto handle = system.OpenFile(file.path, duckdb::FileFlags::FILE_FLAGS_READ);
      const duckdb::idx_t size = handle->GetFileSize();
      if (size > kMostBytes) fail(ErrorKind::kUnsupported, "it is larger than the 1 GB that a value holds. Split it");
      row_.Initialize(duckdb::BufferAllocator::Get(whole.context_), whole.types, 1);
      row_.SetCardinality(1);
      row_.SetValue(0, 0, duckdb::Value(file.label == file.path ? normalize_location(file.path) : "-"));
      row_.SetValue(1, 0, duckdb::Value::BIGINT(static_cast<int64_t>(size)));
      row_.SetValue(2, 0, duckdb::Value::TIMESTAMPTZ(duckdb::timestamp_tz_t(system.GetLastModifiedTime(*handle))));
      duckdb::string_t content = duckdb::StringVector::EmptyString(row_.data[3], size);
      if (size > 0) handle->Read(content.GetDataWriteable(), size, 0);
      content.Finalize();
      duckdb::FlatVector::GetData<duckdb::string_t>(row_.data[3])[0] = content;
    }

    duckdb::DataChunk* next() override { return std::exchange(is_read_, true) ? nullptr : &row_; }

   private:
    duckdb::DataChunk row_;
    bool is_read_ = false;
  };

  duckdb::ClientContext& context_;
  InputFile file_;
};

}  // namespace

std::unique_ptr<TypedFile> open_typed_file(duckdb::ClientContext& context, const InputFile& file, FileType type,
                                           Nanos nanos) {
  if (type == FileType::kBinary) return std::make_unique<WholeFile>(context, file);
  if (type == FileType::kParquet) return std::make_unique<ParquetFile>(context, file.path);
  const FileEncoding encoding = type == FileType::kOrc ? FileEncoding::kOrc : FileEncoding::kAvro;
  return std::make_unique<OrcOrAvroFile>(context, file.path, encoding, nanos);
}

}  // namespace lakelet::engine::load
