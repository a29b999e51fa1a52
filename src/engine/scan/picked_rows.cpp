#include "engine/scan/picked_rows.h"

#include <mutex>

#include "codec/parquet/sparse/leaf_cursor.h"
#include "engine/io/store_file_system.h"
#include "engine/scan/brief_footer.h"
#include "engine/scan/legacy_calendar.h"
#include "engine/scan/parquet_shape.h"
#include "engine/types.h"
#include "engine/variant/stored_form.h"
#include "storage/location.h"

namespace lakelet::engine {
namespace {

using duckdb::idx_t;
namespace sparse = parquet::sparse;

// Closer together, rows are cheaper to decode with their pages.
constexpr int64_t kLeastRowsPerPick = 512;
constexpr size_t kMostGroupsInPart = 16;

bool is_for_the_usual_reader(const Error& error) {
  return error.kind() == ErrorKind::kUnsupported || error.kind() == ErrorKind::kCorrupt;
}

// DuckDB's conversion of plain values, for every type that it knows, is protected.
struct PlainDecoder : duckdb::ColumnReader {
  static void decode(duckdb::ColumnReader& reader, duckdb::shared_ptr<duckdb::ResizeableBuffer>& values,
                     uint8_t* definitions, idx_t count, duckdb::Vector& out) {
    using Plain = void (ColumnReader::*)(decltype(values), uint8_t*, idx_t, idx_t, duckdb::Vector&);
    (reader.*static_cast<Plain>(&PlainDecoder::Plain))(values, definitions, count, 0, out);
  }
};

// It picks flat columns that are stored in the table's type. Other columns, uncommon encodings and damage are left to
// the usual reader, which is opened only then.
class PickedRows final : public ColumnFile {
 public:
  PickedRows(duckdb::ClientContext& context, ObjectStore& store, DataFile file, const TableMetadata& table,
             std::shared_ptr<const PositionSet> positions)
      : context_(context),
        store_(store),
        file_(std::move(file)),
        table_(table),
        bytes_(store.open(file_.path, file_.size_bytes)),
        footer_(brief_footer_of(context, file_, *bytes_)),
        reader_(context, table_file(file_), duckdb::ParquetOptions(), footer_->for_duckdb),
        positions_(std::move(positions)) {
    plan_parts();
  }

  int64_t rows() const override { return footer_->layout.rows; }
  size_t parts() const override { return parts_.size(); }
  bool has_field_ids() const override {
    return std::ranges::any_of(metadata().schema, [](const auto& element) { return element.__isset.field_id; });
  }

  std::optional<size_t> add_column(const Field& field, const duckdb::ColumnIndex* children,
                                   bool in_stored_form) override {
    std::optional<ShapedColumn> shaped = shape_column(metadata(), *reader_.root_schema, table_.layout.matching, field,
                                                      children, {}, table_.layout.allows_loose_promotions);
    if (!shaped) return std::nullopt;
    const duckdb::LogicalType type = in_stored_form ? stored_form(field.type) : to_duckdb(field.type);
    const sparse::StoredNode* leaf = shaped->schema.type == type ? leaf_of(shaped->schema) : nullptr;
    can_pick_ = can_pick_ && leaf != nullptr;
    columns_.push_back({.field = field,
                        .children = children != nullptr ? std::optional(*children) : std::nullopt,
                        .in_stored_form = in_stored_form,
                        .schema = std::move(shaped->schema),
                        .leaf = leaf});
    return columns_.size() - 1;
  }

  size_t add_position_column() override {
    columns_.push_back({.schema = duckdb::ParquetColumnSchema::FileRowNumber()});
    return columns_.size() - 1;
  }

  bool push_filter(size_t /*column*/, const duckdb::TableFilter& /*filter*/) override { return false; }

  void select_rows(std::shared_ptr<const PositionSet> positions, bool keeps_them) override {
    auto left = std::make_shared<PositionSet>();
    for (const int64_t position : picks_) {
      if (positions->contains(position) == keeps_them) left->add(position);
    }
    positions_ = std::move(left);
    plan_parts();
  }

  std::unique_ptr<Cursor> open_cursor(duckdb::ClientContext& context) const override;

 private:
  class PartCursor;

  struct Column {
    std::optional<Field> field{};  // nullopt for the positions
    std::optional<duckdb::ColumnIndex> children{};
    bool in_stored_form = false;
    duckdb::ParquetColumnSchema schema;
    const sparse::StoredNode* leaf = nullptr;
  };

  // A row group that has picks. The usual reader has a part for each.
  struct Group {
    const sparse::StoredGroup* stored;
    int64_t first_row;
    size_t first_pick;
    size_t end_pick;
  };

  const duckdb_parquet::FileMetaData& metadata() const { return *reader_.GetFileMetadata(); }

  const sparse::StoredNode* leaf_of(const duckdb::ParquetColumnSchema& column) const {
    if (column.schema_type != duckdb::ParquetColumnSchemaType::COLUMN || column.type.IsNested() ||
        LegacyCalendar(metadata()).affects(column)) {
      return nullptr;
    }
    for (const sparse::StoredNode& node : footer_->layout.root.children) {
      if (node.physical_type && node.leaf == column.column_index && !node.is_repeated) return &node;
    }
    return nullptr;
  }

  void plan_parts() {
    constexpr int64_t kStep = 32'768;
    const auto offsets = std::make_unique_for_overwrite<uint32_t[]>(kStep);
    picks_.clear();
    groups_.clear();
    parts_.clear();
    const int64_t last = positions_->empty() ? -1 : positions_->highest();
    int64_t first_row = 0;
    for (const sparse::StoredGroup& group : footer_->layout.groups) {
      const size_t first_pick = picks_.size();
      const int64_t end = std::min(first_row + group.rows, last + 1);
      for (int64_t from = first_row; from < end; from += kStep) {
        const size_t count =
            positions_->select_present(from, static_cast<size_t>(std::min(kStep, end - from)), offsets.get());
        for (const uint32_t offset : std::span(offsets.get(), count)) picks_.push_back(from + offset);
      }
      if (picks_.size() > first_pick) groups_.push_back({&group, first_row, first_pick, picks_.size()});
      first_row += group.rows;
    }
    for (const Group& group : groups_) {
      const bool joins_last = !parts_.empty() && parts_.back().size() < kMostGroupsInPart &&
                              group.end_pick - parts_.back().front().first_pick <= STANDARD_VECTOR_SIZE;
      if (!joins_last) parts_.emplace_back(&group, 0);
      parts_.back() = {parts_.back().data(), parts_.back().size() + 1};
    }
  }

  const ColumnFile& usual() const {
    const std::scoped_lock lock(mutex_);
    if (usual_) return *usual_;
    std::unique_ptr<ColumnFile> file = open_column_file(context_, store_, file_, table_);
    for (const Column& column : columns_) {
      if (column.field) {
        file->add_column(*column.field, column.children ? &*column.children : nullptr, column.in_stored_form);
      } else {
        file->add_position_column();
      }
    }
    file->select_rows(positions_, true);
    return *(usual_ = std::move(file));
  }

  duckdb::ClientContext& context_;
  ObjectStore& store_;
  DataFile file_;
  const TableMetadata& table_;
  std::unique_ptr<ObjectReader> bytes_;
  duckdb::shared_ptr<const BriefFooter> footer_;
  duckdb::ParquetReader reader_;
  std::shared_ptr<const PositionSet> positions_;
  std::vector<int64_t> picks_;  // the same, in order
  std::vector<Group> groups_;
  std::vector<std::span<const Group>> parts_;
  std::vector<Column> columns_;
  bool can_pick_ = true;
  mutable std::mutex mutex_;
  mutable std::unique_ptr<ColumnFile> usual_;
};

class PickedRows::PartCursor final : public Cursor {
 public:
  PartCursor(duckdb::ClientContext& context, const PickedRows& file) : context_(context), file_(file) {
    if (!file.can_pick_) return;
    duckdb::vector<duckdb::LogicalType> types;
    for (const Column& column : file.columns_) types.push_back(column.schema.type);
    rows_.Initialize(context, types);
  }

  void start(size_t part) override {
    left_ = file_.parts_[part];
    is_in_usual_ = false;
    const size_t count = left_.back().end_pick - left_.front().first_pick;
    has_picked_ = false;
    if (!file_.can_pick_ || count > STANDARD_VECTOR_SIZE) return;
    try {
      rows_.Reset();
      rows_.SetCardinality(count);
      for (size_t i = 0; i < file_.columns_.size(); ++i) pick(file_.columns_[i], rows_.data[i]);
      has_picked_ = true;
      left_ = {};
    } catch (const Error& error) {
      if (!is_for_the_usual_reader(error)) throw;
    }
  }

  duckdb::DataChunk* next() override {
    if (std::exchange(has_picked_, false)) return &rows_;
    for (;; left_ = left_.subspan(1)) {
      if (duckdb::DataChunk* rows = is_in_usual_ ? usual_->next() : nullptr) return rows;
      is_in_usual_ = !left_.empty();
      if (!is_in_usual_) return nullptr;
      if (!usual_) usual_ = file_.usual().open_cursor(context_);
      usual_->start(static_cast<size_t>(left_.data() - file_.groups_.data()));
    }
  }

 private:
  void pick(const Column& column, duckdb::Vector& out) {
    if (!column.field) {
      std::copy_n(&file_.picks_[left_.front().first_pick], rows_.size(), duckdb::FlatVector::GetData<int64_t>(out));
      return;
    }
    definitions_.clear();
    values_.clear();
    for (const Group& group : left_) gather(*column.leaf, group);
    if (column.leaf->physical_type == sparse::kBoolean) pack_booleans();
    const auto reader = duckdb::ColumnReader::CreateReader(file_.reader_, column.schema);
    // Texts go on pointing into it.
    auto plain = duckdb::make_shared_ptr<duckdb::ResizeableBuffer>(file_.reader_.allocator, values_.size() + 1);
    values_.copy(duckdb::char_ptr_cast(plain->ptr), values_.size());
    PlainDecoder::decode(*reader, plain, definitions_.data(), rows_.size(), out);
  }

  // Appends the group's picks, as a plain page would have them.
  void gather(const sparse::StoredNode& leaf, const Group& group) {
    const sparse::StoredChunk& chunk = group.stored->chunks[leaf.leaf];
    sparse::require_sound(chunk.entries == group.stored->rows, "count of rows");
    sparse::LeafCursor cursor(*file_.bytes_, leaf, chunk);
    int64_t next_row = group.first_row;
    for (size_t i = group.first_pick; i < group.end_pick; ++i) {
      cursor.skip_rows(static_cast<uint64_t>(file_.picks_[i] - next_row));
      next_row = file_.picks_[i] + 1;
      if (definitions_.emplace_back(cursor.definition()) != leaf.definition) {
        cursor.skip_entry();
        continue;
      }
      const std::string_view value = cursor.take_value();
      const auto length = static_cast<uint32_t>(value.size());
      if (leaf.physical_type == sparse::kByteArray)
        values_.append(reinterpret_cast<const char*>(&length), sizeof length);
      values_ += value;
    }
  }

  void pack_booleans() {
    std::string bits((values_.size() + 7) / 8, '\0');
    for (size_t i = 0; i < values_.size(); ++i) bits[i / 8] = static_cast<char>(bits[i / 8] | (values_[i] << (i % 8)));
    values_ = std::move(bits);
  }

  duckdb::ClientContext& context_;
  const PickedRows& file_;
  std::span<const Group> left_;  // of the part
  duckdb::DataChunk rows_;
  bool has_picked_ = false;
  std::vector<uint8_t> definitions_;
  std::string values_;
  std::unique_ptr<Cursor> usual_;
  bool is_in_usual_ = false;
};

std::unique_ptr<ColumnFile::Cursor> PickedRows::open_cursor(duckdb::ClientContext& context) const {
  return std::make_unique<PartCursor>(context, *this);
}

// nullptr leaves it to the usual reader, also to say what is wrong with the file.
std::unique_ptr<ColumnFile> try_picking(duckdb::ClientContext& context, ObjectStore& store, const DataFile& file,
                                        const TableMetadata& table, std::shared_ptr<const PositionSet> positions) {
  constexpr int64_t kAssumedRowBytes = 50;
  const int64_t rows = file.row_count.value_or(file.size_bytes / kAssumedRowBytes);
  if (file.encoding != FileEncoding::kParquet || is_remote(file.path) ||
      std::max<int64_t>(positions->size(), 1) > rows / kLeastRowsPerPick) {
    return nullptr;
  }
  try {
    auto picked = std::make_unique<PickedRows>(context, store, file, table, std::move(positions));
    const bool lacks_ids = table.layout.matching == FieldMatching::kByStoredId && !picked->has_field_ids();
    if (lacks_ids || picked->rows() != file.row_count.value_or(picked->rows())) return nullptr;
    return picked;
  } catch (const Error& error) {
    if (!is_for_the_usual_reader(error)) throw;
    return nullptr;
  }
}

}  // namespace

std::unique_ptr<ColumnFile> open_rows_at(duckdb::ClientContext& context, ObjectStore& store, const DataFile& file,
                                         const TableMetadata& table, std::shared_ptr<const PositionSet> positions) {
  if (auto picked = try_picking(context, store, file, table, positions)) return picked;
  std::unique_ptr<ColumnFile> usual = open_column_file(context, store, file, table);
  usual->select_rows(std::move(positions), true);
  return usual;
}

}  // namespace lakelet::engine
