#include "table/group_rows.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "model/error.h"
#include "storage/location.h"
#include "table/group_change.h"

namespace lakelet {
namespace {

constexpr size_t kMostDigits = 20;
constexpr size_t kRowsAtOnce = 2048;
constexpr std::array<uint32_t, kRowsAtOnce> kFirstSlot{};
// Encoders work once a slot for a dictionary that they have seen. No vector's has this id.
constexpr uint64_t kConstantId = UINT64_MAX;

GroupFiles& names_of(Transaction& transaction) {
  GroupFiles* names = transaction.committer().group_files();
  if (names == nullptr) fail(ErrorKind::kInternal, "A commit to table {} cannot name files.", transaction.label());
  return *names;
}

ColumnView repeated(const StringRef& value, const uint32_t* zeros) {
  return {.values = &value, .selection = zeros, .dictionary_size = 1, .dictionary_id = kConstantId};
}

parquet::EncodedRowGroup encode_constants(const std::shared_ptr<const parquet::FileSchema>& schema,
                                          const std::vector<std::optional<std::string>>& values, int64_t rows) {
  static constexpr uint64_t kNoneValid = 0;
  std::vector<StringRef> texts(values.size());
  RowBatch batch;
  for (size_t i = 0; i < values.size(); ++i) {
    if (values[i]) texts[i] = StringRef(*values[i]);
    batch.columns.emplace_back(repeated(texts[i], kFirstSlot.data())).validity = values[i] ? nullptr : &kNoneValid;
  }
  parquet::RowGroupEncoder encoder(schema);
  while (encoder.rows() < rows) {
    batch.rows = std::min(kRowsAtOnce, static_cast<size_t>(rows - encoder.rows()));
    encoder.append(batch);
  }
  return encoder.finish();
}

size_t count_valid(const ColumnView& column, size_t rows) {
  if (column.validity == nullptr) return rows;
  size_t valid = 0;
  for (size_t row = 0; row < rows; ++row) valid += column.is_valid(row) ? 1 : 0;
  return valid;
}

// `prefix` and then a number, from `first` on.
std::vector<StringRef> numbered(const std::string& prefix, int64_t first, size_t rows, std::string& bytes) {
  bytes.resize(rows * (prefix.size() + kMostDigits));
  std::vector<StringRef> texts(rows);
  char* start = bytes.data();
  for (StringRef& text : texts) {
    char* digits = std::ranges::copy(prefix, start).out;
    char* end = std::to_chars(digits, digits + kMostDigits, first++).ptr;
    text = StringRef({start, end});
    start = end;
  }
  return texts;
}

class TextWriter final : public ObjectWriter {
 public:
  explicit TextWriter(std::string& text) : text_(text) {}

  void append(std::string_view bytes) override { text_ += bytes; }
  void finish() override {}

 private:
  std::string& text_;
};

}  // namespace

std::vector<Field> carried_columns(const TableMetadata& table) {
  return {meta_column(table, MetaColumn::kCommitTime), meta_column(table, MetaColumn::kSequence),
          meta_column(table, MetaColumn::kRecordKey)};
}

Field destination_column() { return {.id = FieldId{-1}, .name = "destination", .type = {TypeKind::kInt64}}; }

GroupRows::GroupRows(ObjectStore& store, Transaction& transaction, const TableMetadata& table, const Schema& stored,
                     const std::vector<Field>& extra_columns)
    : store_(store), transaction_(transaction), table_(table), names_(names_of(transaction)) {
  if (const auto position = position_among(extra_columns, meta_column(table, MetaColumn::kCommitTime).name))
    first_carried_ = table.schema.fields.size() + *position;
  const parquet::EncoderOptions options{.compression = table.layout.compression, .has_avro_decimals = true};
  const std::vector<Field>& folder_columns = table.layout.groups->rules().folder_columns;
  const auto schema_of = [&](std::initializer_list<std::vector<Field>> parts) {
    Schema schema;
    for (const std::vector<Field>& part : parts) schema.fields.insert(schema.fields.end(), part.begin(), part.end());
    return parquet::make_file_schema(schema, options);
  };
  encoded_schema_ = schema_of({carried_columns(table), stored.fields});
  file_schema_ = schema_of({table.layout.meta_columns, stored.fields, folder_columns});
  place_schema_ = schema_of({{meta_column(table, MetaColumn::kFolder), meta_column(table, MetaColumn::kFileName)}});
  if (!folder_columns.empty()) folder_schema_ = schema_of({folder_columns});
  transaction.set_last_step([&store, &transaction](Change& change) { settle_groups(store, transaction, change); });
}

const std::string& GroupRows::commit_time() {
  std::call_once(has_commit_time_, [&] {
    commit_time_ = names_.commit_time();
    writer_number_ = names_.new_writer_number();
  });
  return commit_time_;
}

void GroupRows::encode(parquet::RowGroupEncoder& encoder, RowBatch stored,
                       const std::function<ColumnView(size_t)>& column_at) {
  const size_t rows = stored.rows;
  const StringRef time(commit_time());
  const std::vector<uint32_t> zeros(rows);
  std::string sequence_bytes;
  std::vector<StringRef> sequence;
  ColumnBuilder keys({.kind = TypeKind::kString});
  const FileGroups& groups = *table_.layout.groups;

  const auto fresh = [&](MetaColumn column) -> ColumnView {
    if (column == MetaColumn::kCommitTime) return repeated(time, zeros.data());
    if (column == MetaColumn::kRecordKey && !groups.rules().key.empty()) {
      std::vector<ColumnView> key;
      for (const FieldId id : groups.rules().key) key.push_back(column_at(table_.schema.position_of(id).value()));
      groups.spell_keys(key, rows, false, keys);
      return keys.view();
    }
    // A generated key has the form of a sequence number.
    if (sequence.empty()) {
      sequence = numbered(format_text("{}_{}_", commit_time_, writer_number_),
                          numbered_rows_.fetch_add(static_cast<int64_t>(rows)), rows, sequence_bytes);
    }
    return {.values = sequence.data()};
  };

  std::array<std::vector<StringRef>, 3> mixed;
  std::array<ColumnView, 3> meta;
  for (size_t i = 0; i < meta.size(); ++i) {
    const ColumnView carried = first_carried_ ? column_at(*first_carried_ + i) : ColumnView{};
    const size_t valid = first_carried_ ? count_valid(carried, rows) : 0;
    meta[i] = valid == rows ? carried : fresh(static_cast<MetaColumn>(i));
    if (valid == rows || valid == 0) continue;
    for (size_t row = 0; row < rows; ++row)
      mixed[i].push_back((carried.is_valid(row) ? carried : meta[i]).value<StringRef>(row));
    meta[i] = {.values = mixed[i].data()};
  }
  stored.columns.insert(stored.columns.begin(), meta.begin(), meta.end());
  encoder.append(stored);
}

GroupFile::GroupFile(GroupRows& rows, const Destination& destination)
    : rows_(rows), folder_(destination.folder), slice_(destination.slice) {
  if (destination.kind == Destination::Kind::kLog) {
    path_ = rows.names_.new_log_path(slice_);
    rows.transaction_.own(path_);
    log_ = rows.store_.create(path_);
    return;
  }
  const bool is_new = destination.kind == Destination::Kind::kNewGroup;
  if (is_new && !destination.bucket && rows.table_.layout.groups->rules().has_buckets)
    fail(ErrorKind::kInternal, "Rows of table {} were written without their bucket.", rows.transaction_.label());
  slice_ = {.partition = slice_.partition, .group = is_new ? rows.names_.new_group(destination.bucket) : slice_.group};
  path_ = rows.names_.new_base_path(folder_, slice_.group, !is_new);
  rows.transaction_.own(path_);
  base_.emplace(rows.file_schema_, rows.store_, path_);
}

int64_t GroupFile::append(parquet::EncodedRowGroup group) {
  const std::string name(base_ ? file_name_of(path_) : slice_.group);
  group.insert_columns(static_cast<size_t>(MetaColumn::kFolder),
                       encode_constants(rows_.place_schema_, {folder_, name}, group.rows()));
  if (rows_.folder_schema_) {
    group.insert_columns(SIZE_MAX, encode_constants(rows_.folder_schema_,
                                                    rows_.table_.layout.groups->folder_values(folder_), group.rows()));
  }
  if (base_) return base_->append(std::move(group));

  std::string bytes;
  parquet::FileWriter file(rows_.file_schema_, std::make_unique<TextWriter>(bytes), path_);
  file.append(std::move(group));
  file.finish();
  append_block(rows_.table_.layout.groups->rows_block(rows_.commit_time(), bytes));
  return 0;
}

void GroupFile::append_deletes(std::span<const std::string> keys) {
  append_block(rows_.table_.layout.groups->deletes_block(rows_.commit_time(), folder_, keys));
}

void GroupFile::append_block(const std::string& block) {
  log_->append(block);
  log_bytes_ += std::ssize(block);
}

FileSlice GroupFile::finish() try {
  auto pending = std::make_shared<PendingSlice>();
  pending->commit_time = rows_.commit_time();
  if (base_) {
    slice_.base = base_->finish();
    pending->has_own_base = true;
    pending->rows.inserted = slice_.base.row_count.value_or(0);
  } else {
    log_->finish();
    slice_.logs.push_back({.path = path_, .size_bytes = log_bytes_});
    slice_.pending_deletes.reset();
    const PendingSlice* earlier = pending_part(slice_);
    pending->stored = earlier != nullptr ? earlier->stored : slice_.native;
  }
  slice_.native = std::move(pending);
  return std::move(slice_);
} catch (...) {
  rows_.names_.note_failed_upload();
  throw;
}

}  // namespace lakelet
