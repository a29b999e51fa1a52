#include "engine/write/table_write.h"

#include "engine/collation.h"
#include "engine/errors.h"
#include "engine/index/building.h"
#include "engine/io/file_caches.h"
#include "engine/layout/rescue.h"
#include "engine/layout/sorted_copy.h"
#include "engine/scan/scan_function.h"
#include "engine/scan/scan_plan.h"
#include "engine/scan/slice_reader.h"
#include "engine/write/application.h"
#include "engine/write/copied_rows.h"
#include "engine/write/groups/compare_groups.h"
#include "engine/write/row_checks.h"
#include "engine/write/row_functions.h"
#include "model/file_groups.h"
#include "table/pending_files.h"

namespace lakelet::engine {
namespace {

constexpr const char* kOldRows = "old";

Field change_type_column() {
  return {.name = "_change_type", .type = {TypeKind::kString}, .stored_name = "_change_type"};
}

WriteMode mode_of(const TableMetadata& table, Operation operation) {
  switch (operation) {
    case Operation::kDelete:
    case Operation::kTruncate:
      return table.rules.delete_mode.value_or(table.write_mode);
    case Operation::kUpdate:
      return table.rules.update_mode.value_or(table.write_mode);
    case Operation::kMerge:
      return table.rules.merge_mode.value_or(table.write_mode);
    default:
      return table.write_mode;
  }
}

void refuse_collated_rules(const duckdb::ClientContext& context, const TableMetadata& table) {
  for (const auto* checks : {&table.checks, &table.rules.invariants}) {
    for (const CheckConstraint& check : *checks)
      refuse_default_collation(context, "a CHECK constraint", check.condition, table.schema);
  }
  for (const Field& field : table.schema.fields) {
    if (!field.generated_as) continue;
    if (holds_text(field.type)) refuse_default_collation(context, "a generated column");
    refuse_default_collation(context, "a generated column", *field.generated_as, table.schema);
  }
}

FileSlice with_marked_rows(FileSlice file, PositionSet rows) {
  file.pending_deletes = std::make_shared<PositionSet>(std::move(rows));
  return file;
}

// Reads only the files whose deletes metadata cannot count.
int64_t count_live_rows(QueryRunner& runner, const Transaction& table, const SnapshotPtr& stored,
                        const std::vector<FileSlice>& files) {
  int64_t rows = 0;
  std::vector<FileSlice> uncounted;
  for (const FileSlice& file : files) {
    rows += file.live_rows().value_or(0);
    if (!file.live_rows()) uncounted.push_back(file);
  }
  if (uncounted.empty()) return rows;
  const TableSource source = source_of_files(table, stored->metadata(), std::move(uncounted));
  ast::Select count = ast::select(ast::list(ast::call("count_star")), scan_of(runner.workspace(), source, kOldRows));
  return rows + runner.first_row(std::move(count)).value().at(0).GetValue<int64_t>();
}

}  // namespace

TableWrite::TableWrite(QueryRunner& runner, std::shared_ptr<Transaction> transaction, Operation operation)
    : runner_(runner),
      transaction_(std::move(transaction)),
      failure_("Cannot write table " + transaction_->label()),
      stored_(transaction_->view()),
      edit_{.operation = operation} {
  runner.workspace().begin_writing(transaction_);
  transaction_->committer().expect(operation);
  if (GroupFiles* groups = transaction_->committer().group_files())
    groups->compare = group_comparer(runner, *transaction_);
  if (stored_) table_ = stored_->metadata();
}

void TableWrite::change_metadata(TableMetadata wanted) {
  const bool is_replaced =
      edit_.operation == Operation::kReplace || (edit_.operation == Operation::kAlter && removes_stored_rows_);
  table_ = std::make_shared<TableMetadata>(transaction_->log()->adapt(table_.get(), std::move(wanted), is_replaced));
  changes_metadata_ = true;
}

void TableWrite::trust_join(bool touches_whole_keys) {
  has_sought_keys_ = true;
  if (groups_ && touches_whole_keys) groups_->assume_whole_keys();
}

Outcome TableWrite::run(const std::string& action, const std::function<ChangeQuery(duckdb::Binder&)>& plan,
                        ParameterNames parameters, const std::optional<Explain>& explain) {
  const ApplicationWrite application(runner_.context(), *transaction_, edit_.operation);
  if (auto repeat = explain ? std::nullopt : application.as_repeat(action)) return std::move(*repeat);
  SinkRequest request{.table = transaction_->label(),
                      .sink = [&]() -> RowSink& { return sink_.value(); },
                      .parameters = std::move(parameters),
                      .explain = explain};
  bool is_filtered_delete = false;
  request.build = [&](duckdb::Binder& binder) {
    ChangeQuery change = plan(binder);
    is_filtered_delete = change.is_filtered_delete;
    return prepare(std::move(change));
  };
  request.inspect = [&](duckdb::LogicalOperator& bound) {
    if (is_filtered_delete) take_whole_files(bound);
  };
  auto result = in_context(failure_, [&] {
    if (transaction_->committer().group_files() != nullptr)
      groups_.emplace(runner_, *transaction_, stored_, edit_.operation);
    return run_into_sink(runner_, std::move(request));
  });
  if (explain && explain->type != duckdb::ExplainType::EXPLAIN_ANALYZE) return {.rows = std::move(result)};

  in_context(failure_, [&] { finish(); });
  const RowCounts rows = edit_.rows;
  if (changes_metadata_) transaction_->set_metadata(*table_, edit_.operation);
  forget_files(runner_.context(), edit_.removed, edit_.added);
  transaction_->apply(std::move(edit_));
  application.record(rows);
  follow_rewrites(runner_, transaction_);
  return {.effect = Effect{.action = action,
                           .table = transaction_->label(),
                           .rows_inserted = rows.inserted,
                           .rows_updated = rows.updated,
                           .rows_deleted = rows.deleted},
          .rows = explain ? std::move(result) : nullptr};
}

void TableWrite::open_data_writer(bool carries_lineage) {
  data_.emplace(runner_, *transaction_, table_, FileRole::kData,
                carries_lineage ? kept_columns(*table_) : std::vector<Field>{});
}

ast::Query TableWrite::prepare(ChangeQuery change) {
  has_unique_keys_ = change.has_unique_keys;
  is_upsert_ = change.source_row != nullptr;
  // DO UPDATE ... WHERE may pick some of the rows of a key.
  const bool replaces_whole_keys = is_upsert_ && std::ranges::none_of(change.branches, [](const Branch& branch) {
                                     return branch.action == RowAction::kUpdate && branch.condition;
                                   });
  const bool refuses_second_match = change.refuses_second_match;
  // A commit's change files must cover all that it changes, or there must be none. Whole files speak for themselves.
  const bool may_change_part_of_a_file = !change.target.empty() && !change.is_filtered_delete;
  streams_changes_ = table_->rules.writes_change_files && edit_.operation != Operation::kReplace &&
                     (may_change_part_of_a_file || runner_.workspace().is_explicit());
  ChangeStream stream =
      build_change_stream(*table_, stored_ ? stored_->metadata()->schema : table_->schema, std::move(change));
  if (stream.writes_rows) refuse_collated_rules(runner_.context(), *table_);

  ChangeSink::Outputs outputs{};
  if (groups_) {
    outputs.groups = &groups_->start(*table_, stream, replaces_whole_keys, removes_stored_rows_);
  } else {
    open_data_writer(stream.carries_lineage);
    outputs.data = &data_.value();
  }
  if (table_->rules.writes_change_files)
    changes_.emplace(runner_, *transaction_, table_, FileRole::kChanges, std::vector{change_type_column()});
  if (!table_->primary_key.empty()) keys_ = std::make_shared<WrittenKeys>(runner_, *transaction_, table_);
  outputs.changes = streams_changes_ ? &changes_.value() : nullptr;
  outputs.keys = keys_.get();
  sink_.emplace(*table_, outputs, std::move(stream.rules), refuses_second_match);
  return std::move(stream.query);
}

void TableWrite::take_whole_files(duckdb::LogicalOperator& plan) {
  if (const std::optional<FilteredScan> found = as_filtered_scan(plan)) {
    unread_removals_ = found->plan.take_matching_files(runner_.context(), found->scan, found->filters);
  }
}

void TableWrite::finish() {
  edit_.rows = sink_.value().counts();
  if (removes_stored_rows_ && stored_) {
    unread_removals_ = stored_->files({}).files;
    transaction_->record_read(Predicate::always());
  }
  edit_.rows.deleted += count_live_rows(runner_, *transaction_, stored_, unread_removals_);
  edit_.removed.insert(edit_.removed.end(), unread_removals_.begin(), unread_removals_.end());
  sort_touched_files();
  check_keys();
  if (streams_changes_ || (changes_ && !sink_->touched().empty())) write_old_rows_as_changes();
  if (groups_) {
    groups_->finish(survivors_, edit_);
  } else {
    copy_rows(std::move(survivors_));
    edit_.added = data_.value().finish();
    // Equality deletes may have taken some of the unmarked rows, so only the new files tell how many were copied.
    edit_.rows.copied = -edit_.rows.inserted - edit_.rows.updated;
    for (const FileSlice& file : edit_.added) edit_.rows.copied += file.base.row_count.value_or(0);
  }
  advance_identities();
}

void TableWrite::sort_touched_files() {
  for (const auto& [number, touched] : sink_.value().touched()) {
    const RowAddresses::File& file = runner_.workspace().addresses().file(number);
    if (touched.updated.empty() && touched.deleted.empty()) {
      // An upsert records keys, not predicates, and these rows are why some of its own were left out.
      if (is_upsert_) transaction_->record_read(file.slice);
      continue;
    }
    PositionSet gone = file.deleted ? *file.deleted : PositionSet();
    gone.add_all(touched.updated);
    gone.add_all(touched.deleted);
    const int64_t remaining = file.rows - gone.size();
    FileSlice marked = with_marked_rows(file.slice, std::move(gone));
    marked.base.row_count = file.rows;
    if (groups_) {
      survivors_.push_back(std::move(marked));
      continue;
    }
    if (remaining > 0 && mode_of(*table_, edit_.operation) == WriteMode::kMergeOnRead) {
      edit_.with_new_deletes.push_back(std::move(marked));
      continue;
    }
    edit_.removed.push_back(file.slice);
    if (remaining > 0) survivors_.push_back(std::move(marked));
  }
}

void TableWrite::check_keys() {
  if (!keys_ || keys_->empty()) return;
  transaction_->record_read(keys_);
  if (has_unique_keys_) return;
  if (const auto key = keys_->find_repeated()) {
    fail(ErrorKind::kInvalid,
         "Duplicate key {} in the new rows violates the PRIMARY KEY. Remove one, or use INSERT OR REPLACE", *key);
  }
  if (!stored_ || removes_stored_rows_ || has_sought_keys_) return;

  // The stored rows that keep their keys, which an updated row may.
  std::map<std::string, std::optional<FileSlice>> edited;
  for (const FileSlice& file : unread_removals_) edited[key_of(file)] = std::nullopt;
  const std::map<size_t, ChangeSink::TouchedRows> untouched;
  for (const auto& [number, touched] : sink_ ? sink_->touched() : untouched) {
    if (touched.deleted.empty() && touched.rekeyed.empty()) continue;
    const RowAddresses::File& file = runner_.workspace().addresses().file(number);
    PositionSet gone = file.deleted ? *file.deleted : PositionSet();
    gone.add_all(touched.deleted);
    gone.add_all(touched.rekeyed);
    edited[key_of(file.slice)] = with_marked_rows(file.slice, std::move(gone));
  }
  std::vector<FileSlice> candidates;
  for (FileSlice& file : stored_->files({.filter = keys_->bounds()}).files) {
    const auto edit = edited.find(key_of(file));
    if (edit == edited.end()) {
      candidates.push_back(std::move(file));
    } else if (edit->second) {
      candidates.push_back(std::move(*edit->second));
    }
  }
  if (const auto key = keys_->find_in(std::move(candidates))) {
    fail(ErrorKind::kInvalid,
         "Duplicate key {} violates the PRIMARY KEY. To replace the stored row, use INSERT OR REPLACE", *key);
  }
}

void TableWrite::write_old_rows_as_changes() {
  std::vector<FileSlice> updated;
  std::vector<FileSlice> deleted;
  for (const auto& [number, touched] : sink_.value().touched()) {
    const FileSlice& file = runner_.workspace().addresses().file(number).slice;
    if (!touched.updated.empty()) updated.push_back(with_marked_rows(file, touched.updated));
    if (!touched.deleted.empty()) deleted.push_back(with_marked_rows(file, touched.deleted));
  }
  write_changes(std::move(updated), true, "update_preimage");
  write_changes(std::move(deleted), true, "delete");
  write_changes(unread_removals_, false, "delete");
  edit_.change_files = changes_.value().finish();
}

void TableWrite::write_changes(std::vector<FileSlice> files, bool only_marked_rows, const char* kind) {
  if (files.empty()) return;
  TableSource source = source_of_files(*transaction_, table_, std::move(files));
  source.reads_deleted_rows = only_marked_rows;
  ast::Table rows = scan_of(runner_.workspace(), std::move(source), kOldRows);
  ast::Expressions columns = stored_columns(table_->schema, kOldRows);
  columns.push_back(ast::constant(duckdb::Value(kind)));
  run_into_sink(runner_, ast::select(std::move(columns), std::move(rows)), changes_.value());
}

void TableWrite::copy_rows(std::vector<FileSlice> files, const RewriteLayout& layout) {
  if (files.empty()) return;
  // Partition by partition, so that the writer need not keep them all open.
  std::ranges::stable_sort(files, {}, [](const FileSlice& file) { return file.partition.identity(); });
  const auto columns = [&] { return copied_columns(*table_, kOldRows); };
  if (!layout.order.empty()) {
    return copy_sorted(runner_,
                       {*transaction_, table_, std::move(files), layout.order, kOldRows, columns, layout.progress},
                       data_.value().files());
  }
  ast::Table rows = scan_of(runner_.workspace(), source_of_files(*transaction_, table_, std::move(files)), kOldRows);
  run_into_sink(runner_, ast::select(columns(), std::move(rows)), data_.value());
}

// Rows stay in their folders, which need not be the ones that Lakelet would choose.
std::vector<FileSlice> TableWrite::copy_groups(std::vector<FileSlice> files, const RewriteLayout& layout) {
  const FileGroups& groups = *table_->layout.groups;
  const bool keeps_groups = layout.keeps_groups || groups.are_buckets(files);
  if (keeps_groups && layout.order.empty()) return compact_groups(runner_, *transaction_, table_, std::move(files));
  std::map<std::pair<std::string, std::string>, std::vector<FileSlice>> sets;
  for (FileSlice& file : files) {
    std::vector<FileSlice>& set = sets[{groups.folder_of(file), keeps_groups ? file.group : ""}];
    set.push_back(std::move(file));
  }
  std::vector<FileSlice> written;
  for (auto& [names, slices] : sets) {
    open_data_writer(true);
    data_->files().set_place({.folder = names.first, .partition = slices.front().partition});
    if (keeps_groups) data_->files().add_destination({Destination::Kind::kNextBase, names.first, slices.front()}, {});
    copy_rows(std::move(slices), layout);
    std::ranges::move(data_->finish(), std::back_inserter(written));
  }
  return written;
}

void TableWrite::advance_identities() {
  const std::map<size_t, int64_t> taken = runner_.workspace().taken_identities();
  if (taken.empty() || edit_.rows.inserted == 0) return;
  TableMetadata advanced = *table_;
  for (const auto& [column, count] : taken) {
    std::optional<IdentityRule>& rule = advanced.schema.fields.at(column).identity;
    if (rule) rule->high_water_mark = identity_after(*rule, count);
  }
  table_ = std::make_shared<TableMetadata>(transaction_->log()->adapt(table_.get(), std::move(advanced), false));
  changes_metadata_ = true;
}

std::vector<FileSlice> TableWrite::copy(std::vector<FileSlice> files, const RewriteLayout& layout) {
  const RowOrder& order = layout.order;
  const std::vector<SortField>& own_order = table_->sort_order;
  const bool starts_with_own_order =
      order.curve == RowOrder::Curve::kNone && std::ranges::mismatch(own_order, order.keys).in1 == own_order.end();
  auto table = std::make_shared<TableMetadata>(*table_);
  if (!order.empty() && !starts_with_own_order) table->sort_order.clear();
  table->layout.target_file_bytes =
      largest_file_bytes(order, layout.target_file_bytes.value_or(table->layout.target_file_bytes));
  table_ = std::move(table);
  return in_context(failure_, [&] {
    if (table_->layout.groups) return copy_groups(std::move(files), layout);
    open_data_writer(true);
    copy_rows(std::move(files), layout);
    return data_.value().finish();
  });
}

std::vector<FileSlice> TableWrite::compact(std::vector<FileSlice> files, const RewriteLayout& layout) {
  edit_.changes_rows = false;
  edit_.removed = files;
  std::vector<FileSlice> written = copy(std::move(files), layout);
  for (const FileSlice& file : written) edit_.rows.copied += file.base.row_count.value_or(0);
  edit_.added = written;
  forget_files(runner_.context(), edit_.removed, edit_.added);
  transaction_->apply(std::move(edit_));
  return written;
}

void TableWrite::import_files(std::vector<FileSlice> files, const std::shared_ptr<const TableMetadata>& readable) {
  in_context(failure_, [&] {
    const TableSource source = source_of_files(*transaction_, readable, files);
    check_imported_rows(runner_, source, files);
    if (table_->primary_key.empty()) return;
    keys_ = std::make_shared<WrittenKeys>(runner_, *transaction_, table_);
    keys_->append_all(source);
    check_keys();
  });
  remove_indexes(runner_, *transaction_, files);
  for (const FileSlice& file : files) edit_.rows.inserted += file.base.row_count.value_or(0);
  edit_.added = std::move(files);
  edit_.imports_files = true;
  transaction_->apply(std::move(edit_));
}

}  // namespace lakelet::engine
