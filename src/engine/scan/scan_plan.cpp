#include "engine/scan/scan_plan.h"

#include <duckdb/planner/expression_iterator.hpp>
#include <duckdb/planner/operator/logical_filter.hpp>
#include <unordered_set>

#include "engine/index/matches.h"
#include "engine/scan/predicates.h"
#include "engine/types.h"
#include "engine/workspace.h"
#include "model/pruning.h"
#include "model/slice_bytes.h"
#include "storage/confined_store.h"

namespace lakelet::engine {
namespace {

using duckdb::Expression;

// Past this, decoding every file's statistics costs more than the optimizer gains from them.
constexpr size_t kMostFilesForStatistics = 2000;
constexpr int64_t kAssumedRowBytes = 50;

// Bounds of other types are truncated, or leave NaN out.
bool has_usable_bounds(const Type& type) {
  switch (type.kind) {
    case TypeKind::kInt8:
    case TypeKind::kInt16:
    case TypeKind::kInt32:
    case TypeKind::kInt64:
    case TypeKind::kDecimal:
    case TypeKind::kDate:
      return true;
    default:
      return false;
  }
}

const std::string& first_path(const FileSlice& file) {
  return file.base.path.empty() && !file.logs.empty() ? file.logs.front().path : file.base.path;
}

ColumnStatistics statistics_in(const TableMetadata& table, const FileSlice& file, FieldId field) {
  if (const Scalar* constant = table.constant_in(file.partition, field)) {
    return {.lower = *constant,
            .upper = *constant,
            .null_count = is_null(*constant) ? std::nullopt : std::optional<int64_t>(0)};
  }
  const ColumnStatistics* stored = file.logs.empty() ? file.base.statistics.find(field) : nullptr;
  return stored != nullptr ? *stored : ColumnStatistics{};
}

std::optional<duckdb::idx_t> values_within(const duckdb::BaseStatistics& bounds) {
  if (bounds.GetType().id() == duckdb::LogicalTypeId::DECIMAL) return std::nullopt;
  const duckdb::hugeint_t span = duckdb::IntegralValue::Get(duckdb::NumericStats::Max(bounds)) -
                                 duckdb::IntegralValue::Get(duckdb::NumericStats::Min(bounds)) + 1;
  return span.upper == 0 ? std::optional(span.lower) : std::nullopt;
}

// The filter with each column replaced by its value in the partition, or nullptr if one has no single value there.
duckdb::unique_ptr<Expression> within(const Partition& partition, const Expression& filter,
                                      const duckdb::LogicalGet& scan, const TableMetadata& table) {
  duckdb::unique_ptr<Expression> result = filter.Copy();
  duckdb::ExpressionIterator::VisitExpressionClassMutable(
      result, duckdb::ExpressionClass::BOUND_COLUMN_REF, [&](duckdb::unique_ptr<Expression>& column) {
        const Field* field = column_named_by(*column, scan, table.schema);
        const Scalar* value = field != nullptr ? table.constant_in(partition, field->id) : nullptr;
        if (value != nullptr)
          column = duckdb::make_uniq<duckdb::BoundConstantExpression>(to_value(*value, field->type));
      });
  return result->IsFoldable() ? std::move(result) : nullptr;
}

// DuckDB makes an OR of comparisons into a test of bounds that forgets that NULL is distinct from every value, and so
// skips rows that match. It leaves a negation alone.
void hide_distinct_from_bounds(Expression& filter) {
  using duckdb::ExpressionType;
  if (filter.GetExpressionClass() != duckdb::ExpressionClass::BOUND_CONJUNCTION) return;
  duckdb::ExpressionIterator::EnumerateChildren(filter, [](duckdb::unique_ptr<Expression>& child) {
    hide_distinct_from_bounds(*child);
    if (child->type != ExpressionType::COMPARE_DISTINCT_FROM) return;
    child->type = ExpressionType::COMPARE_NOT_DISTINCT_FROM;
    auto negation =
        duckdb::make_uniq<duckdb::BoundOperatorExpression>(ExpressionType::OPERATOR_NOT, duckdb::LogicalType::BOOLEAN);
    negation->children.push_back(std::move(child));
    child = std::move(negation);
  });
}

}  // namespace

ScanPlan::ScanPlan(Workspace& workspace, TableSource source)
    : workspace_(&workspace),
      source_(std::make_shared<TableSource>(std::move(source))),
      table_(source_->snapshot->metadata()) {}

duckdb::unique_ptr<duckdb::FunctionData> ScanPlan::Copy() const {
  auto copy = duckdb::make_uniq<ScanPlan>(*this);
  copy->read_.reset();
  return copy;
}

void ScanPlan::note_planned() const {
  if (!source_->reader) return;
  if (!read_) read_ = workspace_->add_read(source_->reader);
  if (!read_->has_run) read_->rows = filter_;
}

void ScanPlan::note_executed(const Predicate& filter) const {
  note_planned();
  if (!read_) return;
  // A recursive query runs a scan many times, with other join filters each time.
  read_->rows = read_->has_run ? filter_ : filter;
  read_->has_run = true;
}

bool ScanPlan::Equals(const duckdb::FunctionData& other) const {
  const auto& plan = other.Cast<ScanPlan>();
  return source_->snapshot == plan.source_->snapshot && source_->reader == plan.source_->reader &&
         filter_ == plan.filter_ && is_picked_ == plan.is_picked_ && (!is_picked_ || listing_ == plan.listing_);
}

FileListing ScanPlan::list(std::vector<FieldId> statistics) const {
  FileListing listed = source_->snapshot->files({.filter = filter_, .statistics = std::move(statistics)});
  if (source_->log && is_confined(*workspace_->database().services().store)) {
    for (const FileSlice& file : listed.files) refuse_outside(source_->log->location(), file);
  }
  if (!is_picked_) return listed;
  std::unordered_set<std::string_view> picked;
  for (const FileSlice& file : listing_->files) picked.insert(first_path(file));
  listed.skipped += static_cast<int64_t>(
      std::erase_if(listed.files, [&](const FileSlice& file) { return !picked.contains(first_path(file)); }));
  return listed;
}

const std::shared_ptr<const FileListing>& ScanPlan::listing() const {
  if (!listing_) listing_ = std::make_shared<FileListing>(list({}));
  return listing_;
}

void ScanPlan::narrow(Predicate filter) {
  if (filter.kind == Predicate::Kind::kTrue || filter.kind == Predicate::Kind::kOpaque) return;
  filter_ = Predicate::all_of({std::move(filter_), std::move(filter)});
  listing_ = is_picked_ ? std::make_shared<FileListing>(list({})) : nullptr;
  listing_with_statistics_.reset();
}

void ScanPlan::use_matches(std::shared_ptr<const IndexMatches> matches) {
  // The index of a base file says nothing of the logs.
  keep_files([&](const FileSlice& file) {
    const index::Found* found = matches->of(file.base);
    return found == nullptr || !found->rows.empty() || !file.logs.empty();
  });
  auto source = std::make_shared<TableSource>(*source_);
  source->matches = std::move(matches);
  source_ = std::move(source);
}

void ScanPlan::keep_files(const std::function<bool(const FileSlice&)>& keeps) {
  auto kept = std::make_shared<FileListing>();
  std::ranges::copy_if(listing()->files, std::back_inserter(kept->files), keeps);
  kept->skipped = listing_->skipped + static_cast<int64_t>(listing_->files.size() - kept->files.size());
  listing_ = std::move(kept);
  listing_with_statistics_.reset();
  is_picked_ = true;
}

// Any expression over partition columns alone, such as year(day) = 2020, has one answer for a whole partition.
bool ScanPlan::settle_by_partition(duckdb::ClientContext& context, const duckdb::LogicalGet& scan,
                                   const Expression& filter) {
  if (table_->current_spec().fields.empty()) return false;
  std::map<std::string, bool> passes;
  for (const FileSlice& file : listing()->files) {
    const auto [answer, is_new] = passes.try_emplace(file.partition.identity(), false);
    if (!is_new) continue;
    const auto constant = within(file.partition, filter, scan, *table_);
    duckdb::Value value;
    if (!constant || !duckdb::ExpressionExecutor::TryEvaluateScalar(context, *constant, value)) return false;
    answer->second = !value.IsNull() && value.GetValue<bool>();
  }
  keep_files([&](const FileSlice& file) { return passes.at(file.partition.identity()); });
  return true;
}

std::vector<Predicate> ScanPlan::apply(duckdb::ClientContext& context, const duckdb::LogicalGet& scan,
                                       const Filters& filters) {
  std::vector<Predicate> predicates;
  for (const auto& filter : filters) predicates.push_back(to_predicate(context, *filter, scan, table_->schema));
  narrow(Predicate::all_of(predicates));
  for (size_t i = 0; i < filters.size(); ++i) {
    if (predicates[i].has_opaque_part() && settle_by_partition(context, scan, *filters[i]))
      predicates[i] = Predicate::always();
  }
  return predicates;
}

void ScanPlan::push_filters(duckdb::ClientContext& context, const duckdb::LogicalGet& scan, Filters& filters) {
  const std::vector<Predicate> predicates = apply(context, scan, filters);
  for (size_t i = filters.size(); i-- > 0;) {
    const Pruner pruner(predicates[i], *table_);
    const auto passes = [&](const FileSlice& file) { return pruner.evaluate(file) == Match::kAll; };
    if (std::ranges::all_of(listing()->files, passes)) filters.erase_at(i);
  }
  for (const auto& filter : filters) hide_distinct_from_bounds(*filter);
}

std::vector<FileSlice> ScanPlan::take_matching_files(duckdb::ClientContext& context, const duckdb::LogicalGet& scan,
                                                     const Filters& filters) {
  const Predicate predicate = Predicate::all_of(apply(context, scan, filters));
  note_planned();
  const Pruner pruner(predicate, *table_);
  std::vector<FileSlice> matching;
  keep_files([&](const FileSlice& file) {
    const bool matches = file.live_rows() && pruner.evaluate(file) == Match::kAll;
    if (matches) matching.push_back(file);
    return !matches;
  });
  return matching;
}

std::optional<int64_t> ScanPlan::row_count() const {
  if (source_->reads_deleted_rows) return std::nullopt;
  int64_t total = 0;
  for (const FileSlice& file : listing()->files) {
    const std::optional<int64_t> rows = file.live_rows();
    if (!rows) return std::nullopt;
    total += *rows;
  }
  return total;
}

int64_t ScanPlan::estimated_row_count() const {
  int64_t total = 0;
  for (const FileSlice& file : listing()->files) {
    if (source_->reads_deleted_rows && file.pending_deletes) {
      total += file.pending_deletes->size();
      continue;
    }
    total += file.live_rows().value_or(file.base.row_count.value_or(stored_bytes(file) / kAssumedRowBytes));
  }
  return total;
}

duckdb::unique_ptr<duckdb::BaseStatistics> ScanPlan::statistics(size_t column) const {
  const Field& field = table_->schema.fields[column];
  // The optimizer would carry these bounds over to other scans, and so read the table in a way that is not recorded.
  if (source_->reader || !has_usable_bounds(field.type)) return nullptr;
  if (listing()->files.empty() || listing_->files.size() > kMostFilesForStatistics) return nullptr;
  if (!listing_with_statistics_) {
    std::vector<FieldId> fields;
    for (const Field& candidate : table_->schema.fields) {
      if (has_usable_bounds(candidate.type)) fields.push_back(candidate.id);
    }
    listing_with_statistics_ = std::make_shared<FileListing>(list(std::move(fields)));
  }

  auto result = duckdb::BaseStatistics::CreateEmpty(to_duckdb(field.type));
  for (const FileSlice& file : listing_with_statistics_->files) {
    const ColumnStatistics stored = statistics_in(*table_, file, field.id);
    if (is_null(stored.lower) || is_null(stored.upper)) return nullptr;
    auto in_file = duckdb::NumericStats::CreateUnknown(result.GetType());
    duckdb::NumericStats::SetMin(in_file, to_value(stored.lower, field.type));
    duckdb::NumericStats::SetMax(in_file, to_value(stored.upper, field.type));
    in_file.Set(stored.null_count == 0 ? duckdb::StatsInfo::CANNOT_HAVE_NULL_VALUES
                                       : duckdb::StatsInfo::CAN_HAVE_NULL_VALUES);
    in_file.Set(duckdb::StatsInfo::CAN_HAVE_VALID_VALUES);
    result.Merge(in_file);
  }
  if (const std::optional<duckdb::idx_t> values = values_within(result)) {
    // No format counts distinct values, and without a guess the optimizer takes every column for a key.
    result.SetDistinctCount(std::min(*values, static_cast<duckdb::idx_t>(estimated_row_count())));
  }
  return result.ToUnique();
}

std::optional<FilteredScan> as_filtered_scan(duckdb::LogicalOperator& query) {
  duckdb::LogicalOperator* step = &query;
  while (step->type == duckdb::LogicalOperatorType::LOGICAL_PROJECTION) step = step->children[0].get();
  Filters filters;
  if (step->type == duckdb::LogicalOperatorType::LOGICAL_FILTER) {
    for (const auto& filter : step->expressions) filters.push_back(filter->Copy());
    duckdb::LogicalFilter::SplitPredicates(filters);
    step = step->children[0].get();
  }
  if (step->type != duckdb::LogicalOperatorType::LOGICAL_GET) return std::nullopt;
  auto& scan = step->Cast<duckdb::LogicalGet>();
  auto* plan = dynamic_cast<ScanPlan*>(scan.bind_data.get());
  if (plan == nullptr) return std::nullopt;
  return FilteredScan{.scan = scan, .plan = *plan, .filters = std::move(filters)};
}

}  // namespace lakelet::engine
