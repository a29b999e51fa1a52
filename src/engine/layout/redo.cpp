#include "engine/layout/redo.h"

#include "engine/collation.h"
#include "engine/scan/scan_function.h"
#include "engine/write/table_write.h"
#include "model/file_groups.h"

namespace lakelet::engine {
namespace {

constexpr const char* kBefore = "before";
constexpr const char* kAfter = "after";
constexpr const char* kGone = "gone";
constexpr const char* kTarget = "target";
// A row keeps these until it is changed, whatever file it moves to.
constexpr MetaColumn kRowIdentity[] = {MetaColumn::kRecordKey, MetaColumn::kFolder, MetaColumn::kSequence};

class Redoer {
 public:
  Redoer(QueryRunner& runner, const Redo& redo, std::shared_ptr<Transaction> next)
      : runner_(runner), redo_(redo), next_(std::move(next)), table_(redo.lost->view()->metadata()) {
    const Operation was = redo.change.operation;
    operation_ = was == Operation::kUpdate || was == Operation::kDelete ? was : Operation::kMerge;
  }

  bool delete_rows() {
    const auto rows = runner_.first_row(ast::select(ast::list(ast::call("count_star")), gone_rows()));
    const int64_t due = rows.value().at(0).GetValue<int64_t>();
    if (due == 0) return true;
    const Outcome outcome = run([&](duckdb::Binder&) {
      ChangeQuery change{
          .from = ast::join(duckdb::JoinType::INNER, scan(redo_.heirs, kTarget), gone_rows(), same_row(kTarget, kGone)),
          .target = kTarget};
      change.branches.push_back({.action = RowAction::kDelete});
      return change;
    });
    return outcome.effect.value().rows_deleted == due;
  }

  void insert_rows() {
    if (operation_ == Operation::kDelete || redo_.after.empty()) return;
    run([&](duckdb::Binder&) {
      ChangeQuery change{.from = ast::join(duckdb::JoinType::ANTI, scan(redo_.after, kAfter),
                                           scan(redo_.before, kBefore), same_row(kAfter, kBefore)),
                         .has_unique_keys = true};
      ColumnValues values;
      for (const Field& field : table_->schema.fields) values.push_back(ast::column(kAfter, field.name));
      change.branches.push_back({.action = RowAction::kInsert, .values = std::move(values)});
      return change;
    });
  }

 private:
  Outcome run(const std::function<ChangeQuery(duckdb::Binder&)>& plan) {
    runner_.workspace().start_statement();
    TableWrite write(runner_, next_, operation_);
    for (const auto& [key, value] : redo_.change.parameters) write.describe(key, value);
    return write.run("COMMIT", plan);
  }

  ast::Table scan(const std::vector<FileSlice>& files, const std::string& alias) const {
    return scan_of(runner_.workspace(), source_of_files(*next_, table_, files), alias);
  }

  ast::Expression same_row(const std::string& left, const std::string& right) const {
    ast::Expression same;
    for (const MetaColumn column : kRowIdentity) {
      const std::string& name = meta_column(*table_, column).name;
      same = ast::both(std::move(same), ast::compare(duckdb::ExpressionType::COMPARE_EQUAL,
                                                     by_its_bytes(ast::column(left, name)), ast::column(right, name)));
    }
    return same;
  }

  ast::Table gone_rows() const {
    ast::Expressions columns;
    for (const MetaColumn column : kRowIdentity)
      columns.push_back(ast::column(kBefore, meta_column(*table_, column).name));
    ast::Table rows = ast::join(duckdb::JoinType::ANTI, scan(redo_.before, kBefore), scan(redo_.after, kAfter),
                                same_row(kBefore, kAfter));
    return ast::subquery(ast::select(std::move(columns), std::move(rows)), kGone);
  }

  QueryRunner& runner_;
  const Redo& redo_;
  std::shared_ptr<Transaction> next_;
  std::shared_ptr<const TableMetadata> table_;
  Operation operation_;
};

}  // namespace

bool redo(QueryRunner& runner, const Redo& redo) {
  Workspace& workspace = runner.workspace();
  workspace.end_transaction();
  workspace.begin_explicit(false);
  const auto next = std::make_shared<Transaction>(workspace.database().services(), redo.lost->log(), redo.latest,
                                                  redo.lost->label(), workspace.user());
  workspace.begin_writing(next);
  const Change& change = redo.change;
  for (const Predicate& rows : change.reads.predicates) next->record_read(rows);
  for (const FileSlice& file : change.reads.files) next->record_read(file);
  for (const auto& keys : change.reads.keys) next->record_read(keys);
  if (change.metadata) next->set_metadata(*change.metadata, Operation::kAlter);
  for (const auto& [id, position] : change.positions) next->set_application_position(id, position);

  Redoer redoer(runner, redo, next);
  if (!redoer.delete_rows()) return false;
  redoer.insert_rows();
  return true;
}

}  // namespace lakelet::engine
