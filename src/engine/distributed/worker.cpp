#include <duckdb/parser/statement/insert_statement.hpp>
#include <duckdb/parser/tableref/basetableref.hpp>

#include "engine/commands/rewrite.h"
#include "engine/distributed/planning.h"
#include "engine/distributed/staging.h"
#include "engine/read_only.h"
#include "engine/scan/scan_function.h"
#include "engine/write/row_statements.h"
#include "engine/write/save.h"
#include "format/group_files.h"
#include "model/error.h"
#include "table/pending_files.h"

namespace lakelet::engine::distributed {
namespace {

constexpr const char* kStaged = "staged";
constexpr int kWriterBits = 20;

// Where readers list folders, no file is begun once the job has ended. The format marks a file as it names it, and the
// driver ends the job before it reads the marks, so it knows of every file that can still appear.
class FencedWriter final : public Committer, public GroupFiles {
 public:
  FencedWriter(std::unique_ptr<Committer> joined, const JobFolder& folder)
      : joined_(std::move(joined)), names_(*joined_->group_files()), folder_(folder) {}

  void expect(Operation operation) override { joined_->expect(operation); }
  GroupFiles* group_files() override { return this; }
  std::string new_file_path(const TableMetadata& table, const Partition& partition, FileRole role) override {
    return joined_->new_file_path(table, partition, role);
  }
  PublishResult publish(const SnapshotPtr& parent, const Change& change) override {
    return joined_->publish(parent, change);
  }
  PublishResult resolve() override { return joined_->resolve(); }
  void tidy(Version committed) override { joined_->tidy(committed); }
  void abandon() override { joined_->abandon(); }

  std::string commit_time() override { return names_.commit_time(); }
  std::string new_group(std::optional<int32_t> bucket) override { return names_.new_group(bucket); }
  std::string new_base_path(const std::string& folder, const std::string& group, bool group_exists) override {
    return while_open(names_.new_base_path(folder, group, group_exists));
  }
  std::string new_log_path(const FileSlice& slice) override { return while_open(names_.new_log_path(slice)); }
  bool is_reserved(const FileSlice& slice) override { return names_.is_reserved(slice); }

 private:
  std::string while_open(std::string path) const {
    folder_.check_open();
    return path;
  }

  std::unique_ptr<Committer> joined_;
  GroupFiles& names_;
  const JobFolder& folder_;
};

// One run of a part or a task. It writes as any statement does, but to a table that has only the task's files.
class Attempt {
 public:
  Attempt(QueryRunner& runner, const JobDescription& job, bool is_part, int64_t number)
      : runner_(runner),
        services_(runner.workspace().database().services()),
        job_(job),
        folder_(services_.store, job.pin),
        pinned_(runner, job.pin),
        report_{
            .job = job.pin.id, .attempt = services_.environment->random_uuid(), .is_part = is_part, .number = number} {
    refuse_if_read_only(runner.workspace().database(), "A write to table " + job.pin.label);
    folder_.check_open();
  }

  std::string write_part(ast::Query rows) {
    const std::shared_ptr<const FileGroups> groups = pinned_.writable_metadata(job_.changes_metadata)->layout.groups;
    if (groups && groups->rules().has_buckets && job_.pin.table.primary_key.empty()) {
      fail(ErrorKind::kUnsupported, "Table {} has buckets and no key that workers can go by. Write it from one process",
           job_.pin.label);
    }
    if (!job_.key.empty()) {
      report_.staged = stage_rows(runner_, job_, pinned_, folder_, report_.number, std::move(rows));
    } else {
      begin({});
      insert(std::move(rows));
    }
    return finish();
  }

  std::string run(JobTask& task) {
    for (const RewriteGroup& group : task.groups)
      task.stored.insert(task.stored.end(), group.files.begin(), group.files.end());
    begin(std::move(task.stored));
    if (!task.groups.empty()) {
      rewrite(task);
    } else if (job_.key == job_.pin.table.primary_key) {
      insert(staged_rows(task));
    } else {
      merge(staged_rows(task), task.columns);
    }
    return finish();
  }

 private:
  void begin(std::vector<FileSlice> stored) {
    const TableSource own = pinned_.source_of(pinned_.writable_metadata(job_.changes_metadata), std::move(stored));
    transaction_ =
        std::make_shared<Transaction>(services_, own.log, own.snapshot, own.label, runner_.workspace().user());
    std::unique_ptr<Committer> joined = pinned_.join(job_.shared);
    if (joined->group_files() != nullptr) joined = std::make_unique<FencedWriter>(std::move(joined), folder_);
    transaction_->begin_writing(std::move(joined));
    // A table without a key makes its record keys from these numbers.
    if (GroupFiles* names = transaction_->committer().group_files())
      names->number_writers_from(report_.number << kWriterBits);
  }

  ast::Query staged_rows(JobTask& task) {
    const TableMetadata& table = job_.pin.table;
    ast::Expressions columns;
    for (const FieldId id : task.columns) columns.push_back(ast::column(kStaged, table.schema.find(id)->name));
    TableSource staged = pinned_.source_of(staged_metadata(table, task.columns), std::move(task.staged));
    ast::Select rows = ast::select(std::move(columns), scan_of(runner_.workspace(), std::move(staged), kStaged));
    if (job_.mode != SaveMode::kUpsert) return rows;
    auto order = duckdb::make_uniq<duckdb::OrderModifier>();
    order->orders.emplace_back(duckdb::OrderType::ASCENDING, duckdb::OrderByNullType::NULLS_LAST,
                               ast::column(kStaged, kArrivalColumn));
    rows->modifiers.push_back(std::move(order));
    return rows;
  }

  void insert(ast::Query rows) {
    const bool is_upsert = job_.mode == SaveMode::kUpsert;
    duckdb::InsertStatement statement;
    statement.table = "stored";
    statement.column_order = duckdb::InsertColumnOrder::INSERT_BY_NAME;
    statement.select_statement = ast::statement(std::move(rows));
    if (is_upsert) {
      statement.on_conflict_info = duckdb::make_uniq<duckdb::OnConflictInfo>();
      statement.on_conflict_info->action_type = duckdb::OnConflictAction::REPLACE;
    }
    TableWrite write(runner_, transaction_, is_upsert ? Operation::kMerge : Operation::kAppend);
    write.run("INSERT", [&](duckdb::Binder& binder) { return plan_insert(write, binder, statement, false); });
    refuse_identities();
  }

  void merge(ast::Query rows, const std::vector<FieldId>& columns) {
    TableWrite write(runner_, transaction_, Operation::kMerge);
    const auto names_of = [&](const std::vector<FieldId>& fields) {
      duckdb::vector<std::string> names;
      for (const FieldId id : fields) names.push_back(write.table().schema.find(id)->name);
      return names;
    };
    TableSource stored = runner_.workspace().source_of(transaction_);
    stored.reader = nullptr;
    const auto statement = upsert_by_key(write.table(), scan_of(runner_.workspace(), std::move(stored), "stored"),
                                         std::move(rows), names_of(columns), names_of(job_.key));
    write.run("MERGE", [&](duckdb::Binder& binder) { return plan_merge(write, binder, *statement, false); });
    refuse_identities();
  }

  void refuse_identities() const {
    if (transaction_->view()->metadata() == transaction_->base()->metadata()) return;
    fail(ErrorKind::kUnsupported,
         "Workers cannot hand out the values of an identity column of table {}. Give them, or write from one process",
         job_.pin.label);
  }

  void rewrite(JobTask& task) {
    // The transaction's files are the groups', with what their format needs to read them.
    std::vector<FileSlice> files = transaction_->base()->files({}).files;
    auto next = files.begin();
    for (RewriteGroup& group : task.groups) {
      for (FileSlice& file : group.files) file = std::move(*next++);
    }
    RewriteRequest request;
    if (task.where) request.where = dialect::Sql{.text = *task.where};
    rewrite_groups(runner_, transaction_, task.groups, request);
  }

  void describe(Change change) {
    report_.rows = change.rows;
    report_.parameters = std::move(change.parameters);
    report_.added = std::move(change.added);
    report_.change_files = std::move(change.change_files);
    for (const FileSlice& file : change.removed) report_.removed.push_back(key_of(file));
    for (const FileSlice& file : change.reads.files) report_.read.push_back(key_of(file));
    for (const FileSlice& file : change.with_new_deletes)
      report_.new_deletes.push_back({key_of(file), file.base.row_count, file.pending_deletes->serialize()});
  }

  std::string finish() {
    if (transaction_) describe(transaction_->hand_over());
    WrittenFiles written;
    for (auto& [path, indexes] : files_written(job_.pin, report_)) {
      written.paths.push_back(std::move(path));
      std::ranges::move(indexes, std::back_inserter(written.paths));
    }
    folder_.finish_attempt(report_.attempt, written);
    return encode(report_);
  }

  QueryRunner& runner_;
  const Services& services_;
  const JobDescription& job_;
  JobFolder folder_;
  PinnedTable pinned_;
  Report report_;
  std::shared_ptr<Transaction> transaction_;
};

}  // namespace

std::string write_part(Connection& connection, std::string_view description, int64_t number, const std::string& view) {
  const auto job = decode<JobDescription>(description);
  if (number < 0 || number >= kMostParts) {
    fail(ErrorKind::kInvalid, "A part of a write to table {} has the number {}. Number them from 0 to {}",
         job.pin.label, number, kMostParts - 1);
  }
  std::string report;
  run_once(connection, [&](QueryRunner& runner) {
    auto rows = duckdb::make_uniq<duckdb::BaseTableRef>();
    rows->catalog_name = TEMP_CATALOG;
    rows->schema_name = DEFAULT_SCHEMA;
    rows->table_name = view;
    report = Attempt(runner, job, true, number).write_part(ast::select(ast::list(ast::star()), std::move(rows)));
  });
  return report;
}

std::string run_task(Connection& connection, std::string_view bytes) {
  auto task = decode<JobTask>(bytes);
  std::string report;
  run_once(connection, [&](QueryRunner& runner) { report = Attempt(runner, task.job, false, task.number).run(task); });
  return report;
}

}  // namespace lakelet::engine::distributed
