#include "engine/index/matches.h"

#include "engine/scan/slice_reader.h"
#include "engine/types.h"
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
  std::unique_ptr<ColumnFile> file = open_column_file(context, request.store, slice.base, *request.table);
  if (found == nullptr || found->file_rows != file->rows()) return file;
  auto positions = std::make_shared<PositionSet>();
  for (const index::Found::Row& row : found->rows) positions->add(row.position);
  file->select_rows(std::move(positions), true);
  return file;
}

}  // namespace lakelet::engine
