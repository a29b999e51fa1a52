#include "engine/index/matches.h"

#include "engine/scan/picked_rows.h"
#include "engine/scan/slice_reader.h"
#include "engine/types.h"
#include "engine/variant/stored_form.h"
#include "engine/vector_import.h"
#include "model/error.h"
#include "table/index/values.h"

namespace lakelet::engine {
namespace {

using Purpose = index::ValueEncoder::Purpose;

constexpr size_t kRowsInPart = size_t{2} * STANDARD_VECTOR_SIZE;

// Among the index's columns, and then those that it carries.
std::optional<size_t> place_in(const index::Definition& index, const Field& field) {
  size_t place = 0;
  for (const Field& column : index.columns) {
    // A key does not tell -0.0 from 0.0.
    if (index::is_same_column(column, field) && !field.type.is_floating()) return place;
    ++place;
  }
  for (const Field& column : index.carried) {
    if (index::is_same_column(column, field)) return place;
    ++place;
  }
  return std::nullopt;
}

// The rows that an index found, in place of their file.
class FoundRows final : public ColumnFile {
 public:
  FoundRows(const IndexMatches& matches, const index::Found& found)
      : matches_(matches), found_(found), rows_(found.rows) {}

  int64_t rows() const override { return found_.file_rows; }
  size_t parts() const override { return (rows_.size() + kRowsInPart - 1) / kRowsInPart; }
  bool has_field_ids() const override { return true; }

  std::optional<size_t> add_column(const Field& field, const duckdb::ColumnIndex* /*children*/,
                                   bool /*in_stored_form*/) override {
    const std::optional<size_t> place = place_in(matches_.index, field);
    if (!place && !found_.rows.empty())
      fail(ErrorKind::kInternal, R"(index {} was asked for column "{}")", matches_.index.name, field.name);
    if (!place) return std::nullopt;
    columns_.push_back({.place = place, .type = field.type});
    return columns_.size() - 1;
  }

  size_t add_position_column() override {
    columns_.push_back({.place = std::nullopt, .type = {TypeKind::kInt64}});
    return columns_.size() - 1;
  }

  bool push_filter(size_t /*column*/, const duckdb::TableFilter& /*filter*/) override { return false; }

  void select_rows(std::shared_ptr<const PositionSet> positions, bool keeps_them) override {
    std::erase_if(rows_, [&](const index::Found::Row& row) { return positions->contains(row.position) != keeps_them; });
  }

  std::unique_ptr<Cursor> open_cursor(duckdb::ClientContext& context) const override;

 private:
  class PartCursor;

  struct Column {
    std::optional<size_t> place;  // nullopt for the positions
    Type type;
  };

  const IndexMatches& matches_;
  const index::Found& found_;
  std::vector<index::Found::Row> rows_;
  std::vector<Column> columns_;
};

class FoundRows::PartCursor final : public Cursor {
 public:
  PartCursor(duckdb::ClientContext& context, const FoundRows& file) : file_(file) {
    duckdb::vector<duckdb::LogicalType> types;
    for (const Column& column : file.columns_) types.push_back(to_duckdb(column.type));
    chunk_.Initialize(context, types);
    for (const auto* fields : {&file.matches_.index.columns, &file.matches_.index.carried}) {
      for (const Field& field : *fields) values_.emplace_back(field.type);
    }
  }

  void start(size_t part) override {
    left_ = std::span(file_.rows_).subspan(part * kRowsInPart);
    left_ = left_.first(std::min(left_.size(), kRowsInPart));
  }

  duckdb::DataChunk* next() override {
    const auto rows = left_.first(std::min<size_t>(left_.size(), STANDARD_VECTOR_SIZE));
    if (rows.empty()) return nullptr;
    left_ = left_.subspan(rows.size());
    decode(rows);
    chunk_.Reset();
    chunk_.SetCardinality(rows.size());
    for (size_t i = 0; i < file_.columns_.size(); ++i) {
      const Column& column = file_.columns_[i];
      if (column.place) {
        import_column(values_[*column.place].view(), column.type, 0, rows.size(), chunk_.data[i]);
        continue;
      }
      auto* positions = duckdb::FlatVector::GetData<int64_t>(chunk_.data[i]);
      for (const index::Found::Row& row : rows) *positions++ = row.position;
    }
    return &chunk_;
  }

 private:
  void decode(std::span<const index::Found::Row> rows) {
    const index::Definition& index = file_.matches_.index;
    const index::SoughtKeys& keys = *file_.matches_.keys;
    const std::string_view carried = file_.found_.carried;
    for (ColumnBuilder& column : values_) column.clear();
    // The rows are in the file's order, and what they point to is in that of the hashes.
    for (const index::Found::Row& row : rows) __builtin_prefetch(keys.bytes_of(keys.keys()[row.key]).data());
    for (const index::Found::Row& row : rows) {
      index::decode_values(keys.bytes_of(keys.keys()[row.key]), index.columns, Purpose::kKey, values_);
      index::decode_values(carried.substr(row.carried_start, row.carried_bytes), index.carried, Purpose::kCarried,
                           std::span(values_).subspan(index.columns.size()));
    }
  }

  const FoundRows& file_;
  std::span<const index::Found::Row> left_;
  std::vector<ColumnBuilder> values_;
  duckdb::DataChunk chunk_;
};

std::unique_ptr<ColumnFile::Cursor> FoundRows::open_cursor(duckdb::ClientContext& context) const {
  return std::make_unique<PartCursor>(context, *this);
}

// The found rows of a file. Its key columns, which seldom have a dictionary, are the dearest to decode, so they come
// from the index.
class FileWithKeys final : public ColumnFile {
 public:
  FileWithKeys(const IndexMatches& matches, const index::Found& found, std::unique_ptr<ColumnFile> file)
      : matches_(matches), found_(found), file_(std::move(file)), positions_(file_->add_position_column()) {}

  int64_t rows() const override { return file_->rows(); }
  size_t parts() const override { return file_->parts(); }
  bool has_field_ids() const override { return file_->has_field_ids(); }

  std::optional<size_t> add_column(const Field& field, const duckdb::ColumnIndex* children,
                                   bool in_stored_form) override {
    const std::optional<size_t> held = place_in(matches_.index, field);
    const std::vector<Field>& key = matches_.index.columns;
    if (held && *held < key.size() && key[*held].type == field.type && !has_stored_form(field.type))
      return add({.place = *held, .key_type = field.type});
    const std::optional<size_t> stored = file_->add_column(field, children, in_stored_form);
    return stored ? std::optional(add({.place = *stored})) : std::nullopt;
  }
  size_t add_position_column() override { return add({.place = positions_}); }

  bool push_filter(size_t column, const duckdb::TableFilter& filter) override {
    return !columns_[column].key_type && file_->push_filter(columns_[column].place, filter);
  }
  void select_rows(std::shared_ptr<const PositionSet> positions, bool keeps_them) override {
    file_->select_rows(std::move(positions), keeps_them);
  }

  std::unique_ptr<Cursor> open_cursor(duckdb::ClientContext& context) const override {
    return std::make_unique<JoiningCursor>(context, *this);
  }

 private:
  struct Column {
    size_t place;                    // in the file's chunks, or in the key
    std::optional<Type> key_type{};  // set for the latter
  };

  class JoiningCursor final : public Cursor {
   public:
    JoiningCursor(duckdb::ClientContext& context, const FileWithKeys& file)
        : file_(file), stored_(file.file_->open_cursor(context)) {
      for (const Field& field : file.matches_.index.columns) keys_.emplace_back(field.type);
    }

    void start(size_t part) override { stored_->start(part); }

    duckdb::DataChunk* next() override {
      duckdb::DataChunk* stored = stored_->next();
      if (stored == nullptr) return nullptr;
      decode_keys(stored->data[file_.positions_], stored->size());
      chunk_.data.clear();
      for (const Column& column : file_.columns_) {
        if (!column.key_type) {
          chunk_.data.emplace_back(stored->data[column.place]);
          continue;
        }
        import_column(keys_[column.place].view(), *column.key_type, 0, stored->size(),
                      chunk_.data.emplace_back(to_duckdb(*column.key_type), stored->size()));
      }
      chunk_.SetCapacity(stored->size());
      chunk_.SetCardinality(stored->size());
      return &chunk_;
    }

   private:
    void decode_keys(duckdb::Vector& positions, size_t count) {
      const index::SoughtKeys& sought = *file_.matches_.keys;
      for (ColumnBuilder& column : keys_) column.clear();
      positions.Flatten(count);
      for (const int64_t position : std::span(duckdb::FlatVector::GetData<int64_t>(positions), count)) {
        const auto row = std::ranges::lower_bound(file_.found_.rows, position, {}, &index::Found::Row::position);
        index::decode_values(sought.bytes_of(sought.keys()[row->key]), file_.matches_.index.columns, Purpose::kKey,
                             keys_);
      }
    }

    const FileWithKeys& file_;
    std::unique_ptr<Cursor> stored_;
    std::vector<ColumnBuilder> keys_;
    duckdb::DataChunk chunk_;
  };

  size_t add(Column column) {
    columns_.push_back(std::move(column));
    return columns_.size() - 1;
  }

  const IndexMatches& matches_;
  const index::Found& found_;
  std::unique_ptr<ColumnFile> file_;
  size_t positions_;
  std::vector<Column> columns_;
};

bool needs_file(const ScanRequest& request, const FileSlice& slice) {
  const TableMetadata& table = *request.table;
  const auto is_at_hand = [&](const duckdb::ColumnIndex& column) {
    return holds_column(request.source.matches->index, table, column) ||
           (!column.IsVirtualColumn() &&
            table.constant_in(slice.partition, table.schema.fields[column.GetPrimaryIndex()].id) != nullptr);
  };
  return !slice.equality_deletes.empty() || !std::ranges::all_of(request.columns, is_at_hand);
}

}  // namespace

const index::Found* IndexMatches::of(const DataFile& file) const {
  const auto found = files.find(file.path);
  return found == files.end() ? nullptr : &found->second;
}

bool holds_column(const index::Definition& index, const TableMetadata& table, const duckdb::ColumnIndex& column) {
  if (column.IsEmptyColumn()) return true;
  const duckdb::column_t id = column.GetPrimaryIndex();
  if (!column.IsVirtualColumn()) return place_in(index, table.schema.fields[id]).has_value();
  if (id != kRowIdColumn.id && id != kNamedRowIdColumn) return id == kAddressColumn.id;
  return !table.rules.row_lineage || place_in(index, table.rules.row_lineage->row_id).has_value();
}

std::unique_ptr<ColumnFile> open_base_file(duckdb::ClientContext& context, const ScanRequest& request,
                                           const FileSlice& slice) {
  const IndexMatches* matches = request.source.matches.get();
  const index::Found* found = matches != nullptr ? matches->of(slice.base) : nullptr;
  if (found != nullptr && (found->rows.empty() || !needs_file(request, slice)))
    return std::make_unique<FoundRows>(*matches, *found);
  if (found != nullptr) {
    auto positions = std::make_shared<PositionSet>();
    for (const index::Found::Row& row : found->rows) positions->add(row.position);
    auto file = open_rows_at(context, request.store, slice.base, *request.table, std::move(positions));
    if (found->file_rows == file->rows()) return std::make_unique<FileWithKeys>(*matches, *found, std::move(file));
  }
  return open_column_file(context, request.store, slice.base, *request.table);
}

}  // namespace lakelet::engine
