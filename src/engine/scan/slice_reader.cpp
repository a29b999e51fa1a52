#include "engine/scan/slice_reader.h"

#include <duckdb/storage/table/column_segment.hpp>

#include "engine/index/matches.h"
#include "engine/scan/log_merge.h"
#include "engine/scan/picked_rows.h"
#include "engine/types.h"
#include "engine/variant/stored_form.h"
#include "format/updating_logs.h"
#include "model/file_groups.h"

namespace lakelet::engine {
namespace {

using duckdb::ColumnIndex;
using duckdb::idx_t;
using duckdb::Value;
using duckdb::Vector;

constexpr idx_t kChunksInLogPart = 60;

void apply_filter(const duckdb::TableFilter& filter, duckdb::TableFilterState& state, Vector& values, idx_t count,
                  duckdb::SelectionVector& kept, idx_t& kept_count) {
  duckdb::UnifiedVectorFormat format;
  values.ToUnifiedFormat(count, format);
  duckdb::ColumnSegment::FilterSelection(kept, values, format, filter, state, count, kept_count);
}

Value nullable_bigint(std::optional<int64_t> value) {
  return value ? Value::BIGINT(*value) : Value(duckdb::LogicalType::BIGINT);
}

// Each row has its stored value if there is one, else `base` plus its position if there are positions.
void fill_virtual(Vector* stored, const Value& base, Vector* positions, idx_t count, Vector& result) {
  for (Vector* input : {stored, positions}) {
    if (input != nullptr) input->Flatten(count);
  }
  const int64_t first = base.IsNull() ? 0 : duckdb::BigIntValue::Get(base);
  auto* values = duckdb::FlatVector::GetData<int64_t>(result);
  for (idx_t row = 0; row < count; ++row) {
    if (stored != nullptr && !duckdb::FlatVector::IsNull(*stored, row)) {
      values[row] = duckdb::FlatVector::GetData<int64_t>(*stored)[row];
    } else if (base.IsNull()) {
      duckdb::FlatVector::SetNull(result, row, true);
    } else {
      values[row] = first + (positions != nullptr ? duckdb::FlatVector::GetData<int64_t>(*positions)[row] : 0);
    }
  }
}

// A file that lacks the source of an identity partition has the partition's value in it, before any column of a mapped
// name and any default. True if the field is or holds such a source, and its value is not NULL.
bool default_to_partition(Field& field, const TableMetadata& table, const Partition& partition) {
  if (const Scalar* value = table.constant_in(partition, field.id)) {
    field.initial_default = *value;
    field.mapped_names.clear();
    return !is_null(*value);
  }
  if (field.type.kind != TypeKind::kStruct) return false;
  bool holds_value = false;
  for (Field& child : field.type.children) holds_value = default_to_partition(child, table, partition) || holds_value;
  if (holds_value) field.initial_default = true;
  return holds_value;
}

// An index speaks only of the base file, which is enough for the columns that all records of a key share.
void narrow_by_index(duckdb::ClientContext& context, const ScanRequest& request, const FileSlice& slice,
                     MergeRequest& merge) {
  const IndexMatches* matches = request.source.matches.get();
  if (matches == nullptr || matches->of(slice.base) == nullptr) return;
  const TableMetadata& table = *request.table;
  const MergeRule& rule = merge.logs.rule();
  for (const Field& column : matches->index.columns) {
    if (std::ranges::count(rule.key_sources, column.id) == 0 && !table.constant_in(slice.partition, column.id)) return;
  }
  ScanRequest of_keys = request;
  of_keys.columns.clear();
  const auto add_if_held = [&](FieldId id) {
    const std::optional<size_t> position = table.schema.position_of(id);
    return position && holds_column(matches->index, table, of_keys.columns.emplace_back(*position));
  };
  const GroupRules& groups = table.layout.groups->rules();
  merge.spells_keys = groups.knows_stored_keys && groups.takes_logs && std::ranges::all_of(groups.key, add_if_held) &&
                      std::ranges::all_of(rule.ordering, add_if_held, &Field::id);
  if (!merge.spells_keys) of_keys.columns.emplace_back(kFirstMetaColumn);
  merge.found_rows = open_base_file(context, of_keys, slice);
}

// Whether a record of the logs has the same value there as the row that it replaces. A key cannot tell -0.0 from 0.0.
bool outlasts_updates(const ColumnIndex& column, const TableMetadata& table, const MergeRule& rule) {
  const duckdb::column_t id = column.GetPrimaryIndex();
  if (column.IsVirtualColumn())
    return id == kAddressColumn.id || id == kFirstMetaColumn + static_cast<size_t>(MetaColumn::kRecordKey);
  const Field& field = table.schema.fields[id];
  return std::ranges::count(rule.key_sources, field.id) > 0 && !field.type.is_floating();
}

}  // namespace

std::string stored_form_name(const Field& column) {
  return has_stored_form(column.type) ? "\x1fstored " + column.name : column.name;
}

SliceReader::SliceReader(duckdb::ClientContext& context, const ScanRequest& request, const FileSlice& slice,
                         std::vector<AppliedDeletes> equality_deletes, size_t threads)
    : request_(request), slice_(slice), equality_deletes_(std::move(equality_deletes)) {
  if (is_ruled_out(context)) return;
  const bool is_all_constant =
      std::ranges::all_of(request.columns, [&](const ColumnIndex& column) { return constant_of(column) != nullptr; });
  if (is_all_constant && slice.live_rows() && !request.source.reads_deleted_rows) {
    for (const ColumnIndex& column : request.columns) origins_.push_back({.constant = value_of(column)});
    base_parts_ = parts_ = 1;
    return;
  }
  if (!slice.logs.empty()) {
    logs_ = request.source.log->open_logs(slice, *request.table);
    const auto is_in_base = [&](const ColumnIndex& column) {
      return constant_of(column) != nullptr || outlasts_updates(column, *request.table, logs_->rule());
    };
    const auto* updating = dynamic_cast<const UpdatingLogs*>(logs_.get());
    if (updating != nullptr && !slice.base.path.empty() && std::ranges::all_of(request.columns, is_in_base))
      logs_ = updating->only_deletes();
    if (logs_->blocks().empty()) logs_.reset();
  }
  if (logs_ || !slice.base.path.empty()) open(context, threads);
}

const Scalar* SliceReader::constant_of(const ColumnIndex& column) const {
  static const Scalar kNull;
  if (column.IsEmptyColumn()) return &kNull;
  if (column.IsVirtualColumn()) return nullptr;
  return request_.table->constant_in(slice_.partition, request_.table->schema.fields[column.GetPrimaryIndex()].id);
}

Value SliceReader::value_of(const ColumnIndex& column) const {
  if (column.IsEmptyColumn()) return Value(duckdb::LogicalType::BOOLEAN);
  return to_value(*constant_of(column), request_.table->schema.fields[column.GetPrimaryIndex()].type);
}

bool SliceReader::is_ruled_out(duckdb::ClientContext& context) const {
  if (request_.filters == nullptr) return false;
  return std::ranges::any_of(request_.filters->filters, [&](const auto& entry) {
    const auto& [place, filter] = entry;
    if (constant_of(request_.columns[place]) == nullptr) return false;
    Vector value(value_of(request_.columns[place]));
    duckdb::SelectionVector kept;
    idx_t kept_count = 1;
    apply_filter(*filter, *duckdb::TableFilterState::Initialize(context, *filter), value, 1, kept, kept_count);
    return kept_count == 0;
  });
}

void SliceReader::open(duckdb::ClientContext& context, size_t threads) {
  std::shared_ptr<const PositionSet> deleted = slice_.pending_deletes;
  if (!deleted && !slice_.position_deletes.empty()) {
    deleted = std::make_shared<PositionSet>(request_.source.log->read_deletes(slice_));
  }
  for (const AppliedDeletes& applied : equality_deletes_) applied.group->load(context, request_);
  try {
    if (!slice_.base.path.empty()) {
      file_ = request_.source.reads_deleted_rows && deleted
                  ? open_rows_at(context, request_.store, slice_.base, *request_.table, deleted)
                  : open_base_file(context, request_, slice_);
    }
    for (const ColumnIndex& column : request_.columns) origins_.push_back(locate(column, deleted));
    for (const AppliedDeletes& applied : equality_deletes_) {
      std::vector<size_t>& places = key_columns_.emplace_back();
      for (const Field& field : applied.group->schema().fields) places.push_back(locate_key(field));
    }
  } catch (...) {
    rethrow_for_file("table " + request_.source.label, slice_.base.path);
  }
  if (logs_) {
    const PositionSet replaced = merge(context, threads);
    auto in_base = deleted ? std::make_shared<PositionSet>(*deleted) : std::make_shared<PositionSet>();
    request_.source.reads_deleted_rows ? in_base->remove_all(replaced) : in_base->add_all(replaced);
    if (!replaced.empty()) deleted = std::move(in_base);
  }
  if (file_) {
    const bool decodes_nothing =
        std::ranges::none_of(origins_, [](const Origin& origin) { return origin.stored.has_value(); });
    if (decodes_nothing || std::ranges::any_of(origins_, &Origin::counts_up))
      position_column_ = file_->add_position_column();
    if (deleted) file_->select_rows(deleted, request_.source.reads_deleted_rows);
    base_parts_ = file_->parts();
  }
  parts_ = base_parts_ + (log_rows_ ? (log_rows_->ChunkCount() + kChunksInLogPart - 1) / kChunksInLogPart : 0);
  if (request_.filters != nullptr) place_filters();
}

// Gives the positions of the base file's rows that the logs replace or delete.
PositionSet SliceReader::merge(duckdb::ClientContext& context, size_t threads) {
  const std::shared_ptr<SliceLogs> logs = std::move(logs_);
  MergeRequest merge{.logs = *logs,
                     .base = slice_.base,
                     .table = *request_.table,
                     .owner = "table " + request_.source.label,
                     .store = request_.store,
                     .columns = std::move(log_columns_),
                     .threads = threads};
  if (request_.filters != nullptr) {
    const std::vector<FieldId>& key = logs->rule().key_sources;
    for (const auto& [place, filter] : request_.filters->filters) {
      const std::optional<size_t> logged = origins_[place].logged;
      if (!logged || request_.columns[place].IsVirtualColumn()) continue;
      if (std::ranges::find(key, merge.columns.schema().fields[*logged].id) != key.end())
        merge.key_filters.emplace_back(*logged, filter.get());
    }
  }
  narrow_by_index(context, request_, slice_, merge);
  if (request_.source.reads_deleted_rows && file_ && !merge.found_rows)
    merge.found_rows = open_rows_at(context, request_.store, slice_.base, *request_.table, slice_.pending_deletes);
  MergedLogs merged = merge_logs(context, std::move(merge));
  log_rows_ = std::move(merged.rows);
  log_positions_ = std::move(merged.positions);
  return std::move(merged.replaced);
}

void SliceReader::place_filters() {
  for (const auto& [place, filter] : request_.filters->filters) {
    const Origin& origin = origins_[place];
    if (constant_of(request_.columns[place]) != nullptr) continue;
    const bool is_pushed = !origin.is_virtual && origin.stored && file_->push_filter(*origin.stored, *filter);
    if (!is_pushed || log_rows_)
      late_filters_.push_back({.place = place, .filter = filter.get(), .is_for_logs_only = is_pushed});
  }
}

SliceReader::Origin SliceReader::locate(const ColumnIndex& column, const std::shared_ptr<const PositionSet>& deleted) {
  if (constant_of(column) != nullptr) return {.constant = value_of(column)};
  const duckdb::column_t id = column.GetPrimaryIndex();
  const std::vector<Field>& fields = request_.table->schema.fields;
  if (!column.IsVirtualColumn()) return locate(fields[id], &column, false);
  if (id >= kFirstStoredFormColumn) return locate(fields[id - kFirstStoredFormColumn], &column, true);
  if (id >= kFirstMetaColumn) return locate(request_.table->layout.meta_columns[id - kFirstMetaColumn], nullptr, false);
  if (id == kSequenceColumn.id) return {.constant = nullable_bigint(slice_.sequence_number)};
  if (id == kAddressColumn.id) {
    const int64_t first =
        request_.addresses.add({.slice = slice_, .rows = file_ ? file_->rows() : 0, .deleted = deleted});
    return {.constant = Value::BIGINT(first), .is_virtual = true, .counts_up = true};
  }
  const bool is_row_id = id == kRowIdColumn.id || id == kNamedRowIdColumn;
  const std::optional<RowLineage>& lineage = request_.table->rules.row_lineage;
  // A file from before the table kept lineage has none.
  return {.constant = nullable_bigint(is_row_id || !slice_.first_row_id ? slice_.first_row_id : slice_.sequence_number),
          .stored = lineage && file_
                        ? file_->add_column(is_row_id ? lineage->row_id : lineage->last_changed, nullptr, false)
                        : std::nullopt,
          .is_virtual = true,
          .counts_up = is_row_id};
}

SliceReader::Origin SliceReader::locate(const Field& field, const ColumnIndex* children, bool in_stored_form) {
  const auto origin_of = [&](const Field& wanted) -> Origin {
    return {.constant = initial_value(wanted, in_stored_form),
            .stored = file_ ? file_->add_column(wanted, children, in_stored_form) : std::nullopt,
            .logged = logs_ ? std::optional(log_columns_.add(wanted, in_stored_form)) : std::nullopt};
  };
  if (slice_.partition.values.empty()) return origin_of(field);
  Field in_partition = field;
  default_to_partition(in_partition, *request_.table, slice_.partition);
  return origin_of(in_partition);
}

size_t SliceReader::locate_key(const Field& field) {
  if (!field.type.is_nested() && !has_stored_form(field.type)) {
    for (size_t place = 0; place < request_.columns.size(); ++place) {
      const ColumnIndex& column = request_.columns[place];
      if (column.IsVirtualColumn()) continue;
      const Field& selected = request_.table->schema.fields[column.GetPrimaryIndex()];
      if (selected.id == field.id && selected.type == field.type) return place;
    }
  }
  origins_.push_back(locate(field, nullptr, true));
  return origins_.size() - 1;
}

SliceReader::Cursor::Cursor(duckdb::ClientContext& context, std::shared_ptr<const SliceReader> reader)
    : reader_(std::move(reader)) {
  if (reader_->file_) file_ = reader_->file_->open_cursor(context);
  duckdb::vector<duckdb::LogicalType> types;
  duckdb::vector<bool> is_computed;
  for (const Origin& origin : reader_->origins_) {
    types.push_back(origin.constant.type());
    is_computed.push_back(origin.is_virtual);
  }
  rows_.Initialize(context, types, is_computed);
  if (reader_->log_rows_) logged_.Initialize(context, reader_->log_rows_->Types());
  for (const LateFilter& late : reader_->late_filters_) {
    filter_states_.push_back(duckdb::TableFilterState::Initialize(context, *late.filter));
  }
}

void SliceReader::Cursor::start(size_t part) {
  is_in_logs_ = part >= reader_->base_parts_;
  if (is_in_logs_) {
    next_chunk_ = (part - reader_->base_parts_) * kChunksInLogPart;
    end_chunk_ = std::min(next_chunk_ + kChunksInLogPart, reader_->log_rows_->ChunkCount());
    return;
  }
  if (!file_) {
    rows_left_ = reader_->slice_.live_rows().value_or(0);
    return;
  }
  try {
    file_->start(part);
  } catch (...) {
    rethrow_for_file("table " + reader_->request_.source.label, reader_->slice_.base.path);
  }
}

duckdb::DataChunk* SliceReader::Cursor::next_logged() {
  if (next_chunk_ == end_chunk_) return nullptr;
  logged_.Reset();
  logged_positions_ = &reader_->log_positions_[next_chunk_ * STANDARD_VECTOR_SIZE];
  reader_->log_rows_->FetchChunk(next_chunk_++, logged_);
  return &logged_;
}

bool SliceReader::Cursor::decode() {
  duckdb::DataChunk* decoded = is_in_logs_ ? next_logged() : nullptr;
  try {
    if (file_ && !is_in_logs_) decoded = file_->next();
  } catch (...) {
    rethrow_for_file("table " + reader_->request_.source.label, reader_->slice_.base.path);
  }
  const idx_t count = decoded != nullptr ? decoded->size() : std::min<idx_t>(rows_left_, STANDARD_VECTOR_SIZE);
  if (count == 0) return false;
  if (decoded == nullptr) rows_left_ -= static_cast<int64_t>(count);

  rows_.Reset();
  rows_.SetCardinality(count);
  const auto column = [&](std::optional<size_t> place) { return place ? &decoded->data[*place] : nullptr; };
  for (size_t i = 0; i < reader_->origins_.size(); ++i) {
    const Origin& origin = reader_->origins_[i];
    if (origin.is_virtual && is_in_logs_) {
      Vector positions(duckdb::LogicalType::BIGINT, count);
      std::copy_n(logged_positions_, count, duckdb::FlatVector::GetData<int64_t>(positions));
      fill_virtual(nullptr, origin.constant, origin.counts_up ? &positions : nullptr, count, rows_.data[i]);
    } else if (origin.is_virtual) {
      Vector* positions = origin.counts_up ? column(reader_->position_column_) : nullptr;
      fill_virtual(column(origin.stored), origin.constant, positions, count, rows_.data[i]);
    } else if (const Vector* values = column(is_in_logs_ ? origin.logged : origin.stored)) {
      rows_.data[i].Reference(*values);
    } else {
      rows_.data[i].Reference(origin.constant);
    }
  }
  return true;
}

// The base file's decoder does the same for its rows.
idx_t SliceReader::Cursor::select_logged(duckdb::SelectionVector& kept) const {
  const PositionSet& marked = *reader_->slice_.pending_deletes;
  kept.Initialize(rows_.size());
  idx_t count = 0;
  for (idx_t row = 0; row < rows_.size(); ++row) {
    if (marked.contains(logged_positions_[row]) == reader_->request_.source.reads_deleted_rows)
      kept.set_index(count++, row);
  }
  return count;
}

idx_t SliceReader::Cursor::apply_filters(duckdb::SelectionVector& kept) {
  idx_t kept_count = is_in_logs_ && reader_->slice_.pending_deletes ? select_logged(kept) : rows_.size();
  for (size_t i = 0; i < filter_states_.size() && kept_count > 0; ++i) {
    const LateFilter& late = reader_->late_filters_[i];
    if (late.is_for_logs_only && !is_in_logs_) continue;
    apply_filter(*late.filter, *filter_states_[i], rows_.data[late.place], rows_.size(), kept, kept_count);
  }
  for (size_t i = 0; i < reader_->key_columns_.size() && kept_count > 0; ++i) {
    const AppliedDeletes& applied = reader_->equality_deletes_[i];
    std::vector<Vector*> columns;
    for (const size_t place : reader_->key_columns_[i]) columns.push_back(&rows_.data[place]);
    KeyRows keys(applied.group->paths(), columns, rows_.size());
    applied.group->keys().remove_matches(keys, applied.files, kept, kept_count);
  }
  return kept_count;
}

bool SliceReader::Cursor::next(duckdb::DataChunk& output) {
  while (decode()) {
    duckdb::SelectionVector kept;
    const idx_t kept_count = apply_filters(kept);
    if (kept_count == 0) continue;
    output.ReferenceColumns(rows_, reader_->request_.projection);
    if (kept_count < rows_.size()) output.Slice(kept, kept_count);
    return true;
  }
  return false;
}

}  // namespace lakelet::engine
