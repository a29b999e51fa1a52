#include "table/transaction.h"

#include <algorithm>
#include <deque>
#include <iterator>
#include <map>
#include <mutex>
#include <set>
#include <unordered_map>
#include <utility>

#include "model/error.h"
#include "storage/confined_store.h"
#include "table/best_effort.h"
#include "table/commit_loop.h"
#include "table/evolution.h"
#include "table/pending_snapshot.h"

namespace lakelet {
namespace {

constexpr int kMostRescues = 20;

std::vector<FileSlice> values_of(const std::map<std::string, FileSlice>& files) {
  std::vector<FileSlice> values;
  values.reserve(files.size());
  for (const auto& [key, file] : files) values.push_back(file);
  return values;
}

bool defines_table(Operation operation) { return operation == Operation::kCreate || operation == Operation::kReplace; }

}  // namespace

struct Transaction::State {
  Services services;
  std::shared_ptr<TableLog> log;
  std::string user;
  Timestamp started;
  PendingSnapshot::Content pending;
  SnapshotPtr view{};  // nullptr while it is out of date

  std::optional<Operation> operation{};
  Properties parameters{};
  RowCounts rows{};
  bool changes_rows = false;
  bool append_only = false;
  std::vector<FileSlice> change_files{};
  bool change_files_are_complete = true;
  std::optional<Version> restored{};
  bool imports_files = false;
  std::function<void(Change&)> last_step{};
  std::map<std::string, Rescue> rescues{};
  bool has_ended = false;

  std::mutex mutex{};  // guards `view` and all below
  ReadSet reads{};
  std::unique_ptr<Committer> committer{};
  std::set<std::string> own_paths{};  // deleted at the end, unless they may have been committed
  std::multimap<std::string, std::string> companions{};
  bool may_have_committed = false;

  std::shared_ptr<const TableMetadata> metadata() const {
    return pending.metadata || !pending.base ? pending.metadata : pending.base->metadata();
  }

  Committer& begin() {
    if (has_ended) fail(ErrorKind::kInternal, "A transaction on table {} was used after its commit.", pending.label);
    if (!committer) committer = log->begin(pending.base, user);
    return *committer;
  }

  void note_statement(Operation kind, Properties details);
  void refuse_if_append_only(const Edit& edit) const;
  void carry_forward(const Evolution& evolution);
  void use_partitions_of_base(Change& change) const;
  Change to_change() const;
  void keep_files_of(const Change& change);
  bool revives_files(const Change& change) const;
  CommitLoop::Job job_for(const Change& change, const SnapshotPtr& base);
  bool rescue(Change& change, SnapshotPtr& base) const;
  static Version commit(const std::vector<State*>& tables, const std::function<void()>& check_cancelled);
};

void Transaction::State::note_statement(Operation kind, Properties details) {
  view.reset();
  if (operation == kind) {
    parameters.merge(details);
    for (const auto& [key, value] : details) {
      if (parameters.at(key) != value) parameters.erase(key);
    }
  } else if (!operation || (defines_table(kind) && !defines_table(*operation))) {
    operation = kind;
    parameters = std::move(details);
  } else if (!defines_table(*operation)) {
    operation = Operation::kTransaction;
    parameters.clear();
  }
}

void Transaction::State::refuse_if_append_only(const Edit& edit) const {
  if (!append_only) return;
  const bool takes_rows = !edit.removed.empty() || !edit.with_new_deletes.empty();
  if (takes_rows && edit.changes_rows) {
    fail(ErrorKind::kInvalid,
         "Table {} is append-only, so its rows cannot be changed or deleted. Turn that table property off first.",
         pending.label);
  }
  // A commit either changes rows or only moves them, so the rewritten files would count as deleted rows.
  if (changes_rows != edit.changes_rows && (takes_rows || (!changes_rows && pending.files.takes_rows()))) {
    fail(ErrorKind::kInvalid, "Table {} is append-only, so OPTIMIZE needs a transaction of its own. Commit first.",
         pending.label);
  }
}

// A commit describes its new files in terms of its own metadata.
void Transaction::State::carry_forward(const Evolution& evolution) {
  const auto carried = [&](FileSlice file) {
    if (!evolution.carry_forward(file)) {
      fail(ErrorKind::kUnsupported,
           "The rows that this transaction wrote to table {} do not fit the new type of its partition column. Commit "
           "first.",
           pending.label);
    }
    return file;
  };
  std::vector<std::shared_ptr<const FileSlice>> added;
  added.reserve(pending.files.added.size());
  for (const auto& file : pending.files.added) added.push_back(std::make_shared<const FileSlice>(carried(*file)));
  std::vector<FileSlice> changes;
  std::ranges::transform(change_files, std::back_inserter(changes), carried);
  pending.files.added = std::move(added);
  change_files = std::move(changes);
}

// The view converts partition values to the pending types, but a commit names stored files as its base has them.
void Transaction::State::use_partitions_of_base(Change& change) const {
  if (!change.metadata || !pending.files.takes_rows()) return;
  if (!Evolution(*pending.base->metadata(), *change.metadata).retypes_partitions()) return;
  std::unordered_map<std::string, Partition> stored;
  for (FileSlice& file : pending.base->files({}).files) stored.emplace(key_of(file), std::move(file.partition));
  for (FileSlice& file : change.removed) file.partition = stored.at(key_of(file));
  for (FileSlice& file : change.with_new_deletes) file.partition = stored.at(key_of(file));
}

Change Transaction::State::to_change() const {
  Change change{.operation = operation.value_or(Operation::kAppend),
                .parameters = parameters,
                .rows = rows,
                .metadata = pending.metadata,
                .removed = values_of(pending.files.removed),
                .with_new_deletes = values_of(pending.files.with_new_deletes),
                .changes_rows = changes_rows || pending.files.empty(),
                .positions = pending.positions,
                .restored = restored,
                .imports_files = imports_files,
                .reads = reads};
  change.added.reserve(pending.files.added.size());
  for (const auto& file : pending.files.added) change.added.push_back(*file);
  // Readers would miss the rows that they leave out. With none, readers compare the added and the removed files.
  if (change_files_are_complete) change.change_files = change_files;
  use_partitions_of_base(change);
  return change;
}

void Transaction::State::keep_files_of(const Change& change) {
  may_have_committed = true;
  const auto keep = [&](const std::string& path) {
    own_paths.erase(path);
    const auto [first, last] = companions.equal_range(path);
    for (auto companion = first; companion != last; ++companion) own_paths.erase(companion->second);
  };
  for (const auto* files : {&change.added, &change.with_new_deletes, &change.with_new_logs, &change.change_files}) {
    for (const FileSlice& file : *files) {
      keep(file.base.path);
      for (const StoredDeletes& deletes : file.position_deletes) keep(deletes.path);
      for (const auto& deletes : file.equality_deletes) keep(deletes->file.path);
      for (const DataFile& log_file : file.logs) keep(log_file.path);
    }
  }
}

bool Transaction::State::revives_files(const Change& change) const {
  return std::ranges::any_of(change.added, [&](const FileSlice& file) { return !own_paths.contains(key_of(file)); });
}

CommitLoop::Job Transaction::State::job_for(const Change& change, const SnapshotPtr& base) {
  return {.environment = *services.environment,
          .log = *log,
          .committer = begin(),
          .base = base,
          .change = change,
          .label = pending.label,
          .started = started,
          .revives_files = revives_files(change)};
}

bool Transaction::State::rescue(Change& change, SnapshotPtr& base) const {
  for (const auto& [name, mend] : rescues) {
    if (SnapshotPtr moved = base ? mend(change, base) : nullptr) {
      // The loop will not see these commits again, and a rescue answers only for rows.
      const ConflictCheck conflicts(*log, *base, change, pending.label, revives_files(change));
      for (const CommittedChange& winner : log->changes_between(*base, *moved))
        conflicts.check_table(winner, services.environment->now() - started);
      base = std::move(moved);
      return true;
    }
  }
  return false;
}

Version Transaction::State::commit(const std::vector<State*>& tables, const std::function<void()>& check_cancelled) {
  struct Ending {
    const std::vector<State*>& tables;
    ~Ending() {
      for (State* table : tables) table->has_ended = true;
    }
  } const ending{tables};
  std::deque<Change> changes;
  std::vector<SnapshotPtr> bases;
  for (State* table : tables) {
    Change& change = changes.emplace_back(table->to_change());
    if (table->last_step) table->last_step(change);
    bases.push_back(table->pending.base);
  }
  for (int rescues = 0;; ++rescues) {
    std::vector<CommitLoop::Job> jobs;
    std::vector<std::set<std::string>> written;
    for (size_t i = 0; i < tables.size(); ++i) {
      jobs.push_back(tables[i]->job_for(changes[i], bases[i]));
      written.push_back(tables[i]->own_paths);
    }
    CommitLoop loop(jobs);
    // Whatever is thrown from here on, no file is deleted unless the loop is certain that nothing landed.
    for (size_t i = 0; i < tables.size(); ++i) tables[i]->keep_files_of(changes[i]);
    const auto note_failure = [&] {
      for (size_t i = 0; i < tables.size(); ++i) {
        tables[i]->may_have_committed = loop.may_have_committed();
        tables[i]->own_paths = loop.may_have_committed() ? std::set<std::string>{} : std::move(written[i]);
      }
    };
    try {
      return loop.run(check_cancelled).version;
    } catch (const Error& error) {
      note_failure();
      if (error.kind() != ErrorKind::kConflict || loop.may_have_committed() || rescues == kMostRescues) throw;
      bool is_mended = false;
      for (size_t i = 0; i < tables.size(); ++i) is_mended = tables[i]->rescue(changes[i], bases[i]) || is_mended;
      if (!is_mended) throw;
    } catch (...) {
      note_failure();
      throw;
    }
  }
}

Transaction::Transaction(Services services, std::shared_ptr<TableLog> log, SnapshotPtr base, std::string label,
                         std::string user)
    : state_(std::make_unique<State>()) {
  state_->started = services.environment->now();
  state_->services = std::move(services);
  state_->log = std::move(log);
  state_->user = std::move(user);
  state_->append_only = base && base->metadata()->rules.append_only;
  state_->pending = {.label = std::move(label), .base = std::move(base)};
}

// A file that cannot be deleted is an orphan, which a later VACUUM takes.
Transaction::~Transaction() {
  State& state = *state_;
  if (state.committer && !state.may_have_committed) best_effort([&] { state.committer->abandon(); });
  if (state.own_paths.empty()) return;
  best_effort([&] { state.services.store->remove(std::vector(state.own_paths.begin(), state.own_paths.end())); });
  if (base() || state.may_have_committed) return;
  best_effort([&] { state.services.store->remove_empty_folders(state.log->location()); });
}

const std::shared_ptr<TableLog>& Transaction::log() const { return state_->log; }
const std::string& Transaction::label() const { return state_->pending.label; }
const SnapshotPtr& Transaction::base() const { return state_->pending.base; }

SnapshotPtr Transaction::view() const {
  if (!has_edits() || !state_->metadata()) return base();
  const std::scoped_lock lock(state_->mutex);
  if (!state_->view) state_->view = std::make_shared<PendingSnapshot>(state_->pending);
  return state_->view;
}

bool Transaction::has_edits() const {
  const PendingSnapshot::Content& pending = state_->pending;
  return pending.metadata || !pending.files.empty() || !pending.positions.empty() || state_->restored;
}

void Transaction::record_read(Predicate predicate) {
  const std::scoped_lock lock(state_->mutex);
  state_->reads.predicates.push_back(std::move(predicate));
}

void Transaction::record_read(FileSlice file) {
  const std::scoped_lock lock(state_->mutex);
  state_->reads.files.push_back(std::move(file));
}

void Transaction::record_read(std::shared_ptr<const KeySet> keys) {
  const std::scoped_lock lock(state_->mutex);
  state_->reads.keys.push_back(std::move(keys));
}

void Transaction::begin_writing() {
  const std::scoped_lock lock(state_->mutex);
  state_->begin();
}

void Transaction::begin_writing(std::unique_ptr<Committer> committer) {
  if (state_->committer) fail(ErrorKind::kInternal, "A transaction on table {} began writing twice.", label());
  state_->committer = std::move(committer);
}

Committer& Transaction::committer() {
  const std::scoped_lock lock(state_->mutex);
  return state_->begin();
}

void Transaction::own(std::string path) {
  const std::scoped_lock lock(state_->mutex);
  state_->own_paths.insert(std::move(path));
}

void Transaction::own_companion(const std::string& data_path, std::string path) {
  const std::scoped_lock lock(state_->mutex);
  state_->companions.emplace(data_path, path);
  state_->own_paths.insert(std::move(path));
}

void Transaction::set_last_step(std::function<void(Change&)> step) { state_->last_step = std::move(step); }

void Transaction::set_rescue(const std::string& name, Rescue rescue) { state_->rescues[name] = std::move(rescue); }

std::string Transaction::new_file_path(const TableMetadata& table, const Partition& partition, FileRole role) {
  const std::scoped_lock lock(state_->mutex);
  std::string path = state_->begin().new_file_path(table, partition, role);
  if (is_confined(*state_->services.store)) refuse_outside(state_->log->location(), path);
  return *state_->own_paths.insert(std::move(path)).first;
}

void Transaction::set_metadata(TableMetadata metadata, Operation operation, Properties parameters) {
  begin_writing();
  State& state = *state_;
  if (operation == Operation::kReplace) {
    record_read(Predicate::always());
    state.pending.replaces_table = true;
    state.change_files_are_complete = false;
  } else if (const auto current = state.metadata()) {
    const Evolution evolution(*current, metadata);
    state.carry_forward(evolution);
    if (evolution.tightens_rules()) record_read(Predicate::always());
  }
  // Replacing or restoring a table takes its rows under the rules that it had.
  if (operation != Operation::kReplace && operation != Operation::kRestore) {
    state.append_only = metadata.rules.append_only;
  }
  state.pending.metadata = std::make_shared<const TableMetadata>(std::move(metadata));
  state.note_statement(operation, std::move(parameters));
}

void Transaction::apply(Edit edit) {
  begin_writing();
  State& state = *state_;
  if (edit.added.empty() && edit.removed.empty() && edit.with_new_deletes.empty() && !edit.restored) return;
  if (!state.metadata()) fail(ErrorKind::kInternal, "Table {} got rows before it had a schema.", label());
  state.refuse_if_append_only(edit);

  state.pending.files.delete_from(std::move(edit.with_new_deletes));
  state.pending.files.remove(std::move(edit.removed));
  state.pending.files.add(std::move(edit.added));
  if (edit.changes_rows && edit.change_files.empty()) state.change_files_are_complete = false;
  std::ranges::move(edit.change_files, std::back_inserter(state.change_files));
  state.changes_rows = state.changes_rows || edit.changes_rows;
  state.rows += edit.rows;
  state.restored = edit.restored;
  state.imports_files = state.imports_files || edit.imports_files;
  state.note_statement(edit.operation, std::move(edit.parameters));
}

void Transaction::set_application_position(const std::string& id, int64_t position) {
  if (id.empty() || std::ranges::any_of(id, [](unsigned char letter) { return letter < ' '; }))
    fail(ErrorKind::kInvalid, "An application's id must not be empty, nor hold control characters");
  begin_writing();
  state_->pending.positions[id] = position;
  state_->view.reset();
}

Change Transaction::hand_over() {
  Change change = state_->to_change();
  // The last step is left to the process that commits, which has the whole change.
  state_->keep_files_of(change);
  state_->has_ended = true;
  return change;
}

std::optional<Version> Transaction::commit(const std::function<void()>& check_cancelled) {
  if (!has_edits()) return std::nullopt;
  return State::commit({state_.get()}, check_cancelled);
}

bool Transaction::commits_with(const Transaction& other) const {
  return log()->location() != other.log()->location() && state_->begin().publishes_with(other.state_->begin());
}

std::optional<Version> Transaction::commit_together(std::span<const std::shared_ptr<Transaction>> tables,
                                                    const std::function<void()>& check_cancelled) {
  std::vector<State*> edited;
  for (const auto& table : tables) {
    if (table->has_edits()) edited.push_back(table->state_.get());
  }
  if (edited.empty()) return std::nullopt;
  return State::commit(edited, check_cancelled);
}

}  // namespace lakelet
