#include "engine/scan/parquet_file.h"

#include <duckdb/common/vector_operations/vector_operations.hpp>
#include <duckdb/planner/filter/conjunction_filter.hpp>
#include <duckdb/planner/filter/expression_filter.hpp>
#include <duckdb/planner/filter/struct_filter.hpp>
#include <set>
#include <thrift_tools.hpp>

#include "engine/errors.h"
#include "engine/io/store_file_system.h"
#include "engine/scan/legacy_calendar.h"
#include "engine/scan/parquet_shape.h"
#include "engine/scan/remote_groups.h"
#include "engine/scan/row_dropper.h"
#include "engine/scan/warm_pages.h"
#include "engine/types.h"
#include "engine/variant/casts.h"
#include "engine/variant/stored_form.h"
#include "storage/location.h"

namespace lakelet::engine {
namespace {

using duckdb::idx_t;
using duckdb::LogicalType;
using duckdb::Vector;

class PositionFilter final : public duckdb::DeleteFilter {
 public:
  PositionFilter(std::shared_ptr<const PositionSet> positions, bool keeps_them)
      : positions_(std::move(positions)), keeps_them_(keeps_them) {}

  idx_t Filter(duckdb::row_t first, idx_t count, duckdb::SelectionVector& kept) override {
    kept.Initialize(STANDARD_VECTOR_SIZE);
    return keeps_them_ ? positions_->select_present(first, count, kept.data())
                       : positions_->select_absent(first, count, kept.data());
  }

 private:
  std::shared_ptr<const PositionSet> positions_;
  bool keeps_them_;
};

// The positions to keep, or where neither selection keeps its own, those to leave out.
std::shared_ptr<PositionSet> rows_of_both(const PositionSet& first, bool keeps_first, const PositionSet& second,
                                          bool keeps_second) {
  if (keeps_second && !keeps_first) return rows_of_both(second, true, first, false);
  auto both = std::make_shared<PositionSet>(first);
  if (!keeps_first) {
    both->add_all(second);
  } else if (!keeps_second) {
    both->remove_all(second);
  } else {
    both->remove_all(*rows_of_both(first, true, second, false));
  }
  return both;
}

bool compares_nested_values(const duckdb::Expression& condition) {
  switch (condition.GetExpressionClass()) {
    case duckdb::ExpressionClass::BOUND_COMPARISON:
      return condition.Cast<duckdb::BoundComparisonExpression>().left->return_type.IsNested();
    case duckdb::ExpressionClass::BOUND_CONJUNCTION:
      return std::ranges::any_of(condition.Cast<duckdb::BoundConjunctionExpression>().children,
                                 [](const auto& child) { return compares_nested_values(*child); });
    default:
      return false;
  }
}

// The decoder reads the rows that pass a filter from front to back, but DuckDB lists those of some filters in any
// order.
bool keeps_row_order(const duckdb::TableFilter& filter) {
  switch (filter.filter_type) {
    case duckdb::TableFilterType::CONJUNCTION_OR:
      return false;
    case duckdb::TableFilterType::CONJUNCTION_AND:
      return std::ranges::all_of(filter.Cast<duckdb::ConjunctionAndFilter>().child_filters,
                                 [](const auto& child) { return keeps_row_order(*child); });
    case duckdb::TableFilterType::STRUCT_EXTRACT:
      return keeps_row_order(*filter.Cast<duckdb::StructFilter>().child_filter);
    case duckdb::TableFilterType::EXPRESSION_FILTER:
      return !compares_nested_values(*filter.Cast<duckdb::ExpressionFilter>().expr);
    default:
      return true;
  }
}

duckdb::ParquetOptions reader_options() {
  duckdb::ParquetOptions options;
  options.can_have_nan = true;  // Most writers leave NaN out of a column's maximum.
  return options;
}

// Gives `value` to the struct field at the end of `path`, wherever its struct is not NULL. `parent` is flat.
void fill_field(Vector& parent, idx_t count, std::span<const size_t> path, const duckdb::Value& value) {
  if (count == 0) return;
  if (parent.GetType().InternalType() == duckdb::PhysicalType::LIST) {
    return fill_field(duckdb::ListVector::GetEntry(parent), duckdb::ListVector::GetListSize(parent), path.subspan(1),
                      value);
  }
  Vector& child = *duckdb::StructVector::GetEntries(parent)[path.front()];
  if (path.size() > 1) return fill_field(child, count, path.subspan(1), value);
  Vector filled(value.type(), count);
  duckdb::VectorOperations::Copy(Vector(value), filled, count, 0, 0);
  for (idx_t row = 0; row < count; ++row) {
    if (duckdb::FlatVector::IsNull(parent, row)) duckdb::FlatVector::SetNull(filled, row, true);
  }
  child.Reference(filled);
}

class ParquetFile final : public ColumnFile {
 public:
  // The last two are for a remote file.
  ParquetFile(duckdb::ClientContext& context, const DataFile& file, FieldMatching matching, int64_t offset,
              bool promotes_loosely, const std::shared_ptr<ReadAhead>& scan,
              const std::shared_ptr<remote::RemoteFile>& opened)
      : reader_(std::make_unique<duckdb::ParquetReader>(context, table_file(file, offset, opened), reader_options())),
        stored_root_(*reader_->root_schema),
        matching_(matching),
        promotes_loosely_(promotes_loosely),
        is_local_(!is_remote(file.path)),
        calendar_(footer()) {
    reader_->root_schema->children.clear();
    check_row_count(footer(), file.row_count);
    if (!opened) return;
    const RemoteGroups::Parts groups{.count = [this] { return parts(); },
                                     .group_of = [this](size_t part) { return group_of(part); }};
    remote_ = std::make_unique<RemoteGroups>(context, *reader_, scan, opened, offset, groups);
  }

  int64_t rows() const override { return static_cast<int64_t>(reader_->NumRows()); }
  size_t parts() const override { return keeps_positions_ ? selected_groups_.size() : reader_->NumRowGroups(); }
  bool has_field_ids() const override {
    return std::ranges::any_of(footer().schema, [](const auto& element) { return element.__isset.field_id; });
  }

  std::optional<size_t> add_column(const Field& field, const duckdb::ColumnIndex* children,
                                   bool in_stored_form) override {
    std::optional<ShapedColumn> column =
        shape_column(footer(), stored_root_, matching_, field, children, {}, promotes_loosely_);
    if (!column) return std::nullopt;
    if (!added_columns_.insert(&schema_element(footer(), column->schema)).second) decodes_twice_ = true;
    for (AbsentField& absent : column->defaulted) {
      defaults_.push_back({.column = wanted_types_.size(),
                           .path = std::move(absent.path),
                           .value = initial_value(*absent.field, in_stored_form)});
    }
    return add(std::move(*column), in_stored_form ? stored_form(field.type) : to_duckdb(field.type));
  }

  size_t add_position_column() override {
    return add({.schema = duckdb::ParquetColumnSchema::FileRowNumber()}, LogicalType::BIGINT);
  }

  bool push_filter(size_t column, const duckdb::TableFilter& filter) override {
    if (!takes_filters_[column] || !keeps_row_order(filter)) return false;
    if (!reader_->filters) reader_->filters = duckdb::make_uniq<duckdb::TableFilterSet>();
    reader_->filters->filters[column] = filter.Copy();
    place_selection();
    return true;
  }

  void select_rows(std::shared_ptr<const PositionSet> positions, bool keeps_them) override {
    if (positions_) {
      positions = rows_of_both(*positions_, keeps_positions_, *positions, keeps_them);
      keeps_them = keeps_them || keeps_positions_;
    }
    positions_ = std::move(positions);
    keeps_positions_ = keeps_them;
    place_selection();
    if (keeps_them) find_selected_groups();
  }

  std::optional<int64_t> rows_if_valueless(size_t part) const override {
    const duckdb_parquet::RowGroup& group = footer().row_groups[group_of(part)];
    for (const duckdb_parquet::SchemaElement* column : added_columns_) {
      bool is_found = false;
      for (const duckdb_parquet::ColumnChunk& chunk : group.columns) {
        const duckdb_parquet::ColumnMetaData& leaf = chunk.meta_data;
        if (leaf.path_in_schema.empty() || leaf.path_in_schema[0] != column->name) continue;
        // Some writers miscount the NULLs of nested columns, so there must be no bounds either.
        const auto& known = leaf.statistics.__isset;
        if (!known.null_count || leaf.statistics.null_count != leaf.num_values || known.max || known.max_value)
          return std::nullopt;
        is_found = true;
      }
      if (!is_found) return std::nullopt;
    }
    return group.num_rows;
  }

  std::unique_ptr<Cursor> open_cursor(duckdb::ClientContext& context) const override;

 private:
  class RowGroupCursor;

  struct NestedDefault {
    size_t column;
    std::vector<size_t> path;
    duckdb::Value value;
  };

  const duckdb_parquet::FileMetaData& footer() const { return *reader_->GetFileMetadata(); }

  size_t group_of(size_t part) const { return keeps_positions_ ? selected_groups_[part] : part; }

  // The decoder's own selection pays where it can skip much. Its filters also hide which rows it gives.
  void place_selection() {
    constexpr int64_t kRowsPerFewDeleted = 3;
    if (!positions_) return;
    drops_rows_late_ = !keeps_positions_ && !reader_->filters && positions_->size() <= rows() / kRowsPerFewDeleted;
    reader_->deletion_filter =
        drops_rows_late_ ? nullptr : duckdb::make_uniq<PositionFilter>(positions_, keeps_positions_);
  }

  void find_selected_groups() {
    constexpr int64_t kStep = 32'768;
    const auto offsets = std::make_unique_for_overwrite<uint32_t[]>(kStep);
    const int64_t last = positions_->empty() ? -1 : positions_->highest();
    selected_groups_.clear();
    int64_t first = 0;
    for (size_t group = 0; group < reader_->NumRowGroups() && first <= last; ++group) {
      const int64_t end = first + footer().row_groups[group].num_rows;
      while (first < end && first <= last &&
             positions_->select_present(first, static_cast<size_t>(std::min(kStep, end - first)), offsets.get()) == 0) {
        first += kStep;
      }
      if (first < end && first <= last) selected_groups_.push_back(group);
      first = end;
    }
  }

  size_t add(ShapedColumn column, const LogicalType& wanted) {
    const size_t place = wanted_types_.size();
    reader_->column_ids.emplace_back(place);
    reader_->column_indexes.emplace_back(place, std::move(column.decoded_children));
    if (calendar_.affects(column.schema)) {
      rebased_columns_.push_back(place);
      column.has_sound_statistics = false;
    }
    takes_filters_.push_back(column.has_sound_statistics && column.schema.type == wanted);
    decoded_types_.push_back(column.schema.type);
    wanted_types_.push_back(wanted);
    reader_->root_schema->children.push_back(std::move(column.schema));
    return place;
  }

  std::unique_ptr<duckdb::ParquetReader> reader_;
  duckdb::ParquetColumnSchema stored_root_;
  FieldMatching matching_;
  bool promotes_loosely_;
  bool is_local_;
  LegacyCalendar calendar_;
  std::vector<size_t> rebased_columns_;
  std::vector<NestedDefault> defaults_;
  duckdb::vector<LogicalType> decoded_types_;
  duckdb::vector<LogicalType> wanted_types_;
  std::vector<bool> takes_filters_;
  std::set<const duckdb_parquet::SchemaElement*> added_columns_;
  bool decodes_twice_ = false;
  std::shared_ptr<const PositionSet> positions_;
  bool keeps_positions_ = false;
  bool drops_rows_late_ = false;
  std::vector<size_t> selected_groups_;   // where it keeps them: the row groups that have one, which are the parts
  std::unique_ptr<RemoteGroups> remote_;  // last, since other threads use the rest through it
};

class ParquetFile::RowGroupCursor final : public Cursor {
 public:
  RowGroupCursor(duckdb::ClientContext& context, const ParquetFile& file)
      : context_(context), file_(file), warm_pages_(context, *file.reader_) {
    auto& allocator = duckdb::BufferAllocator::Get(context);
    decoded_.Initialize(allocator, file.decoded_types_);
    if (file.decoded_types_ != file.wanted_types_) widened_.Initialize(allocator, file.wanted_types_);
  }

  void start(size_t part) override {
    if (file_.remote_) {
      awaits_rows_ = file_.remote_->start(scan_, part);
      use_warm_pages();
      return;
    }
    scan_.prefetch_mode = prefetches_;
    file_.reader_->InitializeScan(context_, scan_, {file_.group_of(part)});
    prefetches_ = scan_.prefetch_mode;
    // DuckDB calls a file damaged if the columns to prefetch are larger than their row group.
    if (file_.decodes_twice_) scan_.prefetch_mode = false;
    file_.reader_->Scan(context_, scan_, decoded_);  // Its first step gives no rows.
    use_warm_pages();
  }

  duckdb::DataChunk* next() override {
    do {
      if (file_.is_local_ && !prefetches_) bypass_cache();
      const duckdb::AsyncResult result = file_.reader_->Scan(context_, scan_, decoded_);
      const bool is_finished = result.GetResultType() == duckdb::AsyncResultType::FINISHED;
      if (awaits_rows_ && (is_finished || decoded_.size() > 0)) {
        awaits_rows_ = false;
        file_.remote_->note_part(!is_finished);
      }
      if (is_finished) return nullptr;
      if (file_.drops_rows_late_ && decoded_.size() > 0) drop_deleted_rows();
    } while (decoded_.size() == 0);
    warm_pages_.note_rows();
    const idx_t count = decoded_.size();
    for (const size_t i : file_.rebased_columns_)
      file_.calendar_.rebase(file_.reader_->root_schema->children[i], decoded_.data[i], count);
    duckdb::DataChunk& rows = widened_.ColumnCount() == 0 ? decoded_ : widen();
    for (const NestedDefault& nested : file_.defaults_) {
      rows.data[nested.column].Flatten(count);
      fill_field(rows.data[nested.column], count, nested.path, nested.value);
    }
    return &rows;
  }

 private:
  // A few chosen rows are not worth their whole columns.
  void use_warm_pages() {
    if (!file_.keeps_positions_) warm_pages_.enter(scan_);
  }

  // Unless something is prefetched, DuckDB gives each page header a block of its own in its cache of files. The
  // handle's buffer does better. The decoder drops this empty range when it enters a row group.
  void bypass_cache() const {
    auto& transport = static_cast<duckdb::ThriftFileTransport&>(*scan_.thrift_file_proto->getTransport());
    if (!transport.HasPrefetch()) transport.RegisterPrefetch(0, 0, false);
  }

  void drop_deleted_rows() {
    const idx_t first = scan_.group_offset + scan_.offset_in_group - decoded_.size();
    dropper_.drop(*file_.positions_, static_cast<int64_t>(first), decoded_);
  }

  duckdb::DataChunk& widen() {
    widened_.Reset();
    widened_.SetCardinality(decoded_);
    for (idx_t i = 0; i < decoded_.ColumnCount(); ++i) {
      if (decoded_.data[i].GetType() == widened_.data[i].GetType()) {
        widened_.data[i].Reference(decoded_.data[i]);
      } else {
        cast_decoded(decoded_.data[i], decoded_.size(), widened_.data[i], file_.promotes_loosely_);
      }
    }
    return widened_;
  }

  duckdb::ClientContext& context_;
  const ParquetFile& file_;
  duckdb::ParquetReaderScanState scan_{};
  WarmPages warm_pages_;
  bool prefetches_ = false;
  bool awaits_rows_ = false;  // of a remote part that has given none yet
  RowDropper dropper_;
  duckdb::DataChunk decoded_;
  duckdb::DataChunk widened_;  // has no columns where the types are the wanted ones already
};

std::unique_ptr<ColumnFile::Cursor> ParquetFile::open_cursor(duckdb::ClientContext& context) const {
  return std::make_unique<RowGroupCursor>(context, *this);
}

}  // namespace

std::unique_ptr<ColumnFile> open_parquet_file(duckdb::ClientContext& context, const DataFile& file,
                                              FieldMatching matching, int64_t offset, bool promotes_loosely) {
  const std::shared_ptr<ReadAhead> scan = is_read_remotely(file) ? ReadAhead::current() : nullptr;
  return std::make_unique<ParquetFile>(context, file, matching, offset, promotes_loosely, scan,
                                       scan ? open_remote_file(context, file, offset, scan->counts()) : nullptr);
}

}  // namespace lakelet::engine
