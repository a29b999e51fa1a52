#include "engine/distributed/job_driver.h"

#include "engine/write/groups/compare_groups.h"
#include "model/error.h"
#include "model/file_groups.h"
#include "table/best_effort.h"
#include "table/group_change.h"
#include "table/pending_files.h"

namespace lakelet::engine::distributed {

JobDriver::~JobDriver() { end(); }

void JobDriver::begin(QueryRunner& runner, const TableName& name, Operation operation) {
  const std::shared_ptr<Transaction> table = runner.workspace().open(name);
  runner.workspace().begin_writing(table);
  table->committer().expect(operation);
  if (GroupFiles* groups = table->committer().group_files()) groups->compare = group_comparer(runner, *table);
  transaction = table.get();
  operation_ = operation;
  const std::shared_ptr<const TableMetadata> metadata = table->view()->metadata();
  job.pin = pin_of(runner, name, *table, table->base(), *metadata);
  job.changes_metadata = !table->base() || metadata != table->base()->metadata();
  effect.table = table->label();
}

void JobDriver::open(QueryRunner& runner) {
  const std::shared_ptr<ObjectStore>& store = runner.workspace().database().services().store;
  job.shared = transaction->committer().share();
  folder_.emplace(store, job.pin).open();
  description_ = encode(job);
  if (job.pin.table.layout.groups)
    transaction->set_last_step([store, table = transaction](Change& change) { settle_groups(*store, *table, change); });
}

void JobDriver::require_running() const {
  if (stage_ == Stage::kEnded) fail(ErrorKind::kInvalid, "The job on table {} has ended. Start another", effect.table);
}

void JobDriver::add(std::string_view bytes) {
  require_running();
  auto report = decode<Report>(bytes);
  if (report.job != job.pin.id)
    fail(ErrorKind::kInvalid, "This report is not of this job on table {}. Give it to its own", effect.table);
  std::map<int64_t, Report>& reports = report.is_part ? parts : finished_tasks;
  if (reports.contains(report.number)) return;
  if (report.is_part && (stage_ != Stage::kParts || !takes_parts())) {
    fail(ErrorKind::kInvalid, "The job on table {} takes no more parts. Add them all before its tasks are planned",
         effect.table);
  }
  for (auto& [path, indexes] : files_written(job.pin, report)) {
    for (std::string& index : indexes) transaction->own_companion(path, std::move(index));
    transaction->own(std::move(path));
  }
  kept_attempts_.insert(report.attempt);
  const int64_t number = report.number;
  reports.emplace(number, std::move(report));
}

Task JobDriver::hand_out(JobTask task) {
  Task result;
  const auto note = [&](const std::vector<FileSlice>& files) {
    count_files(files, result);
    for (const FileSlice& file : files) handed_out_.emplace(key_of(file), file);
  };
  note(task.stored);
  for (const RewriteGroup& group : task.groups) note(group.files);
  count_files(task.staged, result);
  task.job = job;
  task.number = task_count_++;
  result.bytes = encode(task);
  return result;
}

std::vector<Task> JobDriver::tasks() {
  require_running();
  if (stage_ != Stage::kParts)
    fail(ErrorKind::kInvalid, "The tasks of the job on table {} were planned already. Keep them", effect.table);
  stage_ = Stage::kTasks;
  std::vector<Task> planned;
  try {
    if (!is_repeat()) run_once(connection_, [&](QueryRunner& runner) { planned = plan_tasks(runner); });
  } catch (...) {
    end();
    throw;
  }
  return planned;
}

void JobDriver::gather(Report& report, Edit& edit) {
  edit.rows += report.rows;
  edit.parameters.merge(report.parameters);
  for (const std::string& key : report.removed) edit.removed.push_back(handed_out_.at(key));
  for (const std::string& key : report.read) transaction->record_read(handed_out_.at(key));
  for (const NewDeletes& deletes : report.new_deletes) {
    FileSlice& file = edit.with_new_deletes.emplace_back(handed_out_.at(deletes.file));
    file.base.row_count = deletes.row_count;
    file.pending_deletes = std::make_shared<PositionSet>(PositionSet::deserialize(deletes.positions));
  }
  for (FileSlice& file : std::exchange(report.added, {})) {
    if (const PendingSlice* pending = pending_part(file); pending != nullptr && !pending->has_own_base) {
      auto own = std::make_shared<PendingSlice>(*pending);
      own->stored = handed_out_.at(key_of(file)).native;
      file.native = std::move(own);
    }
    edit.added.push_back(std::move(file));
  }
  std::ranges::move(report.change_files, std::back_inserter(edit.change_files));
}

Effect JobDriver::commit() {
  if (stage_ == Stage::kParts && !tasks().empty()) {
    end();
    fail(ErrorKind::kInvalid, "The job on table {} has tasks that were never asked for. Nothing was changed",
         effect.table);
  }
  require_running();
  if (std::ssize(finished_tasks) < task_count_) {
    fail(ErrorKind::kInvalid, "The job on table {} has reports of {} of its {} tasks. Run the others first",
         effect.table, finished_tasks.size(), task_count_);
  }
  const std::shared_ptr<void> ending(nullptr, [&](void*) { end(); });
  if (is_repeat()) return effect;
  if (folder_) folder_->close();
  run_once(connection_, [&](QueryRunner& runner) {
    Edit edit{.operation = operation_};
    prepare_commit(runner, edit);
    // Change files must cover every changed row, or there must be none.
    bool has_all_changes = true;
    for (auto* reports : {&parts, &finished_tasks}) {
      for (auto& [number, report] : *reports) {
        const bool changes_rows = report.rows.inserted + report.rows.updated + report.rows.deleted > 0;
        has_all_changes = has_all_changes && (!changes_rows || !report.change_files.empty());
        gather(report, edit);
      }
    }
    if (!has_all_changes) edit.change_files.clear();
    effect.rows_inserted += edit.rows.inserted;
    effect.rows_updated += edit.rows.updated;
    effect.rows_deleted += edit.rows.deleted;
    transaction->apply(std::move(edit));
  });
  parts.clear();
  finished_tasks.clear();
  handed_out_.clear();
  try {
    const Result result = connection_.execute("COMMIT", {});
    effect.version = result.effect().value().version;
    effect.warnings = result.effect()->warnings;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kConflict || !survives_conflict()) throw;
  }
  return effect;
}

// The transaction deletes the files of the kept attempts, unless they may have been committed.
void JobDriver::end() {
  if (std::exchange(stage_, Stage::kEnded) == Stage::kEnded) return;
  if (folder_) {
    best_effort([&] {
      folder_->close();
      folder_->sweep(kept_attempts_);
    });
  }
  transaction = nullptr;
  if (connection_.in_transaction()) best_effort([&] { connection_.execute("ROLLBACK", {}); });
}

}  // namespace lakelet::engine::distributed
