#include "format/hudi/write/committer.h"

#include <algorithm>
#include <atomic>
#include <mutex>

#include "format/hudi/feed/change_log_writer.h"
#include "format/hudi/metadata/avro_schema.h"
#include "format/hudi/metadata/definition.h"
#include "format/hudi/metadata/java_properties.h"
#include "format/hudi/timeline/changes.h"
#include "format/hudi/write/creation.h"
#include "format/hudi/write/group_checks.h"
#include "format/hudi/write/heartbeat.h"
#include "format/hudi/write/instant_writer.h"
#include "format/hudi/write/provenance.h"
#include "format/hudi/write/renewal.h"
#include "format/hudi/write/rollback.h"
#include "format/hudi/write/timeline_schemas.h"
#include "format/hudi/write/writable.h"
#include "storage/location.h"

namespace lakelet::hudi {
namespace {

Action plain_action(const TableConfig& config) {
  return config.is_merge_on_read ? Action::kDeltaCommit : Action::kCommit;
}

Instant put_in_flight(LockedTimeline& locked, Action action, const std::string& time) {
  // A replace commit without a plan that claimed to be a clustering would mislead Hudi.
  const std::string plan =
      action == Action::kReplaceCommit
          ? to_avro(requested_replace_schema(), R"({"operationType":"INSERT_OVERWRITE","version":1})")
          : "";
  return locked.start(locked.request(action, time, plan));
}

// The commit that ended a group may be archived before a compaction that names it, and the group would seem to live.
void leave_out_ended_groups(const HudiSnapshot& latest, GroupEdits& edits) {
  std::vector<const Instant*> replacing = latest.state()->timeline().commits();
  std::erase_if(replacing, [](const Instant* commit) { return commit->action != Action::kReplaceCommit; });
  for (const CommitMetadata* commit : latest.state()->commits(replacing)) {
    for (const auto& [partition, groups] : commit->replaced_groups) {
      for (const std::string& group : groups) edits.erase({partition, group});
    }
  }
}

// A writer that keeps losing holds on to the lock while its change is checked again, so that it wins next time. Should
// it not come back soon, the lock is released.
class KeptLock {
 public:
  void keep(std::unique_ptr<LockedTimeline> locked) {
    locked_ = std::move(locked);
    expiry_ = renew_every(kLongest, [this] { locked_.reset(); });
  }
  std::unique_ptr<LockedTimeline> take() {
    expiry_.reset();
    return std::move(locked_);
  }

 private:
  static constexpr std::chrono::seconds kLongest{3};

  std::unique_ptr<LockedTimeline> locked_;
  std::shared_ptr<void> expiry_;
};

// Lakelet's files count in microseconds, and Hudi's readers would take their numbers for the schema's milliseconds.
void check_time_units(const TableFolder& folder, const TableMetadata& table, const Change& change,
                      const GroupEdits& edits) {
  const auto has_base = [](const auto& group) { return group.second.base != nullptr; };
  if (change.rows.inserted + change.rows.updated == 0 && std::ranges::none_of(edits, has_base)) return;
  for (const char* type : {"timestamp-millis", "local-timestamp-millis", "time-millis"}) {
    if (stored_form_of(table).avro_schema.find(format_text(R"("{}")", type)) == std::string::npos) continue;
    folder.refuse(ErrorKind::kUnsupported,
                  "Lakelet cannot write its Avro type {}. Nothing was changed. Use Spark, or change to microseconds "
                  "with CREATE OR REPLACE TABLE ... AS SELECT.",
                  type);
  }
}

class HudiCommitter final : public InstantWriter {
 public:
  HudiCommitter(TablePtr table, HudiSnapshotPtr base, WriteOptions options)
      : InstantWriter(std::move(table)), base_(std::move(base)), options_(std::move(options)) {}

  ~HudiCommitter() override {
    // The request may yet land, so nobody should hurry to roll it back.
    if (attempt_ && heartbeat_) heartbeat_->let_expire();
  }

  void expect(Operation operation) override {
    const std::scoped_lock lock(mutex_);
    expects_replacing_ = operation == Operation::kReplace || operation == Operation::kOverwrite ||
                         operation == Operation::kTruncate || operation == Operation::kRestore ||
                         operation == Operation::kOptimize || operation == Operation::kReorganize;
  }

  std::string commit_time() override {
    files();
    return time_;
  }

  void note_failed_upload() override { has_failed_upload_ = true; }

  std::string share() override {
    is_shared_ = true;
    return commit_time();
  }

  PublishResult publish(const SnapshotPtr& parent, const Change& change) override {
    const std::scoped_lock lock(mutex_);
    // Readers list folders, so what a worker's failed attempt wrote must go as well.
    if (is_shared_ && files_) files_->adopt_marked_files();
    if (parent && !options_.service) write_change_logs(change.metadata ? change.metadata : parent->metadata(), change);
    std::optional<Attempt> attempt = parent ? prepare(as_hudi(folder_, *parent), change) : prepare_creation(change);
    if (!attempt) return {PublishOutcome::kLost};
    attempt->locked->confirm_lock();
    const PutOutcome outcome = folder_.store().put_if_absent(attempt->path, attempt->bytes);
    if (outcome == PutOutcome::kRejected) {
      folder_.refuse(ErrorKind::kConflict, "a writer that does not take its lock made {} first. Nothing was changed.",
                     attempt->path);
    }
    attempt_ = std::move(attempt);
    return outcome == PutOutcome::kWritten ? finish() : PublishResult{PublishOutcome::kUnknown};
  }

  // The lock is still held, so the same step can be taken again.
  PublishResult resolve() override {
    const std::scoped_lock lock(mutex_);
    if (!attempt_) return {PublishOutcome::kLost};
    ObjectStore& store = folder_.store();
    if (store.get(attempt_->path) == attempt_->bytes) return finish();
    attempt_->locked->confirm_lock();
    const bool has_landed = store.put_if_absent(attempt_->path, attempt_->bytes) == PutOutcome::kWritten ||
                            store.get(attempt_->path) == attempt_->bytes;
    return has_landed ? finish() : PublishResult{PublishOutcome::kUnknown};
  }

  void tidy(Version /*committed*/) override {
    if (options_.tidy) options_.tidy();
  }

  // The instant goes last: while it is pending, whatever is left of the write is known for a failed one's.
  void abandon() override {
    const std::scoped_lock lock(mutex_);
    kept_lock_.take();
    if (!files_ || attempt_) return;
    if (is_shared_) files_->adopt_marked_files();
    const bool may_get_files = expects_late_file();
    files_->remove_files();
    // A late file must belong to a pending instant, which a later writer rolls back. A service only keeps its markers,
    // and those, its heartbeat and its instant may be another run's by now.
    if (options_.service ? was_rolled_back(list_timeline(folder_, config_)) : may_get_files) {
      heartbeat_->let_expire();
      heartbeat_.reset();
      files_.reset();
      return;
    }
    if (!may_get_files) files_->remove_markers();
    if (base_) {
      remove_pending(folder_, config_, instant_, options_.service ? State::kInflight : State::kRequested);
      heartbeat_.reset();
      if (!is_remote(folder_.location) && !holds_table(folder_)) folder_.store().remove_empty_folders(folder_.location);
    } else {
      LockedTimeline locked(*table_, provisional_config());
      heartbeat_.reset();
      withdraw_creation(locked, time_);
    }
    files_.reset();
  }

 private:
  // The atomic step, and what follows it under the same lock.
  struct Attempt {
    std::unique_ptr<LockedTimeline> locked;
    std::string path{};
    std::string bytes{};
    CarriedState carried{};
    std::optional<Properties> config{};
  };

  InstantFiles& files() override {
    const std::scoped_lock lock(mutex_);
    if (files_) return *files_;
    kept_lock_.take();
    if (base_) {
      LockedTimeline locked(*table_);
      announce(locked, expects_replacing_);
    } else {
      LockedTimeline locked(*table_, provisional_config());
      if (locked.snapshot()) folder_.refuse(ErrorKind::kConflict, "another writer created it first. Run it again.");
      announce_creation(locked);
    }
    return *files_;
  }

  // An upload that failed may yet land. What a creation leaves is in the way of its namespace, and no writer may come
  // to clear it, so there it takes an upload that is known to have failed.
  bool expects_late_file() const {
    return is_remote(folder_.location) && (base_ ? files_->lacks_a_file() : has_failed_upload_.load());
  }

  static std::string key_of(const GroupEdit& edit) { return edit.base->path + '\0' + edit.before->identity(); }

  // Before the table is locked. A change that was mended after a conflict may need further ones.
  void write_change_logs(const std::shared_ptr<const TableMetadata>& table, const Change& change) {
    const std::optional<ChangeLogMode> mode = change_log_mode(stored_form_of(*table).config);
    if (!mode || !files_ || !change.changes_rows || change.operation == Operation::kAlter) return;
    for (const auto& [group, edit] : edits_of(folder_, change, files_->paths())) {
      if (edit.base == nullptr || !edit.before || change_logs_.contains(key_of(edit))) continue;
      if (!compare) folder_.refuse(ErrorKind::kUnsupported, "this kind of write cannot store its changes. Use SQL.");
      const NewChangeLog log{files_->new_change_log_path(group.first, group.second), time_, group.first, *mode};
      const FileSlice after{.base = *edit.base, .partition = edit.before->partition, .group = group.second};
      const int64_t size = write_change_log(folder_.store(), log, {table, *edit.before, after}, compare);
      change_logs_[key_of(edit)] = {.path = log.path, .size_bytes = size};
    }
  }

  void attach_change_logs(GroupEdits& edits) const {
    for (auto& [group, edit] : edits) {
      const auto log = edit.base != nullptr && edit.before ? change_logs_.find(key_of(edit)) : change_logs_.end();
      if (log != change_logs_.end()) edit.change_log = &log->second;
    }
  }

  void announce_creation(LockedTimeline& locked) {
    time_ = mark_creation(locked);
    files_.emplace(folder_, nullptr, time_);
    heartbeat_.emplace(folder_, time_);
  }

  void announce(LockedTimeline& locked, bool replaces) {
    if (locked.config().version != base_->state()->config().version)
      folder_.refuse(ErrorKind::kConflict,
                     "another writer changed its table version. Nothing was changed; run it again.");
    locked.drop_metadata_table();
    roll_back_failed_writes(locked);
    config_ = locked.config();
    instant_ = options_.service ? claim_service(locked) : Instant{.time = locked.new_time()};
    time_ = instant_.time;
    heartbeat_.emplace(folder_, time_);
    if (options_.service) claimed_after_ = locked.timeline().instants().back().time;
    const auto run = options_.service ? static_cast<int32_t>(folder_.services.environment->random() % INT32_MAX) : 0;
    files_.emplace(folder_, locked.snapshot()->state(), time_, run);
    // An earlier run leaves the markers of uploads that may yet land.
    if (options_.service) files_->adopt_marked_files();
    instant_ = options_.service
                   ? locked.start(instant_)
                   : put_in_flight(locked, replaces ? Action::kReplaceCommit : plain_action(config_), time_);
  }

  Instant claim_service(LockedTimeline& locked) const {
    const std::string& time = options_.service->time;
    const Instant* found = locked.timeline().find_write(time);
    if (found == nullptr || found->is_completed() || !has_failed(locked, *found))
      folder_.refuse(ErrorKind::kConflict, "another writer has run or cancelled the plan {}, or is running it.", time);
    if (found->state == State::kInflight) roll_back(locked, *found, true);
    return *locked.timeline().find_write(time);
  }

  // A plan outlasts the rollback of a run that was taken for dead, and another run may have it in flight again.
  bool was_rolled_back(const Timeline& timeline) const {
    return std::ranges::any_of(timeline.instants(), [&](const Instant& other) {
      const bool may_undo_it = options_.service ? other.time > claimed_after_ : !other.is_completed();
      return other.action == Action::kRollback && may_undo_it && target_of(folder_, other) == time_;
    });
  }

  void check_still_pending(const LockedTimeline& locked) const {
    const Instant* own = locked.timeline().find_write(time_);
    if (own != nullptr && own->state == State::kInflight && !was_rolled_back(locked.timeline())) return;
    folder_.refuse(ErrorKind::kConflict,
                   "another writer rolled back the pending write {}, or dropped the table. Nothing was changed; run it "
                   "again. Spark must use optimistic concurrency control to write beside others.",
                   time_);
  }

  // Only now is it known whether groups end.
  void settle_action(LockedTimeline& locked, const TableConfig& next, const GroupEdits& edits, bool only_moves_rows) {
    const bool ends_groups = std::ranges::any_of(edits, [](const auto& group) { return group.second.ends; });
    if (options_.service) {
      if (ends_groups && instant_.action == Action::kCompaction)
        folder_.refuse(ErrorKind::kInternal, "the compaction {} left a file group without a base file.", time_);
      return;
    }
    const bool replaces = ends_groups || only_moves_rows || instant_.action == Action::kReplaceCommit;
    const Action wanted = replaces ? Action::kReplaceCommit : plain_action(next);
    if (wanted == instant_.action) return;
    const Action earlier = std::exchange(instant_, put_in_flight(locked, wanted, time_)).action;
    for (const State state : {State::kInflight, State::kRequested})
      folder_.remove(pending_path(folder_, config_, time_, earlier, state));
  }

  CarriedState carry(CarriedState carried, const Change& change) const {
    const std::string& definition = change.metadata ? stored_form_of(*change.metadata).definition : carried.definition;
    if (definition == carried.definition && change.positions.empty()) return carried;
    ++carried.sequence;
    carried.instant = time_;
    carried.definition = definition;
    for (const auto& [id, position] : change.positions) carried.positions[id] = position;
    return carried;
  }

  std::string encode(const Attempt& attempt, const Change& change, const GroupEdits& edits, const TableMetadata& table,
                     Properties extra) const {
    extra.merge(describe_change(change, options_.user));
    extra["schema"] = avro_schema_of(table, false);
    attempt.carried.add_to(extra);
    std::string operation = operation_of(change);
    if (options_.service) operation = instant_.action == Action::kCompaction ? "COMPACT" : "CLUSTER";
    return encode_commit(attempt.locked->config(), {change, edits, instant_.action, operation, std::move(extra),
                                                    change_log_mode(stored_form_of(table).config).has_value()});
  }

  // The hoodie.properties that the change asks for, if they differ.
  std::optional<Properties> changed_config(const LockedTimeline& locked, const Change& change, const GroupEdits& edits,
                                           Properties& extra) const {
    if (!change.metadata) return std::nullopt;
    const TableConfig& wanted = stored_form_of(*change.metadata).config;
    if (has_same_settings(wanted, locked.config())) return std::nullopt;
    check_config_change(*locked.snapshot(), edits, wanted);
    Properties properties = wanted.properties;
    for (const char* key : {kMetadataPartitions, kMetadataPartitionsInFlight}) {
      properties.erase(key);
      if (locked.config().properties.contains(key)) properties[key] = locked.config().property(key);
    }
    return record_config_change(locked.config().properties, std::move(properties), time_, extra);
  }

  std::optional<Attempt> prepare(const HudiSnapshot& parent, const Change& change) {
    Attempt attempt{kept_lock_.take()};
    if (!attempt.locked) attempt.locked = std::make_unique<LockedTimeline>(*table_);
    LockedTimeline& locked = *attempt.locked;
    if (!options_.service && !has_same_content(parent, *locked.snapshot())) {
      if (++losses_ >= 2) kept_lock_.keep(std::move(attempt.locked));
      return std::nullopt;
    }
    GroupEdits edits = edits_of(folder_, change, files_ ? files_->paths() : std::set<std::string>{});
    attach_change_logs(edits);
    check_time_units(folder_, change.metadata ? *change.metadata : *parent.metadata(), change, edits);
    if (change.metadata && !consents_to_drop(parent.metadata()->properties))
      check_metadata_table(folder_, locked.config(), change.metadata->properties);
    locked.drop_metadata_table(change.metadata != nullptr);
    if (files_) {
      check_still_pending(locked);
    } else {
      announce(locked, std::ranges::any_of(edits, [](const auto& group) { return group.second.ends; }));
    }

    const HudiSnapshotPtr latest = locked.snapshot();
    if (instant_.action == Action::kCompaction) leave_out_ended_groups(*latest, edits);
    const TableMetadata& table = change.metadata ? *change.metadata : *latest->metadata();
    Properties extra;
    attempt.config = changed_config(locked, change, edits, extra);
    // Hudi's readers take the schema from the commit that was requested last.
    if (latest->newest() > time_ &&
        (attempt.config || avro_schema_of(table, false) != avro_schema_of(*latest->metadata(), false))) {
      folder_.refuse(ErrorKind::kConflict,
                     "the instant {} began after this change of its schema or settings, and completed first. Nothing "
                     "was changed; run it again.",
                     latest->newest());
    }
    options_.service ? check_ended_groups_stand(*latest, edits) : check_groups(*latest, edits, time_);
    if (options_.before_publishing) options_.before_publishing(locked);

    settle_action(locked, stored_form_of(table).config, edits, operation_of(change) == "CLUSTER");
    attempt.carried = carry(latest->carried(), change);
    attempt.bytes = encode(attempt, change, edits, table, std::move(extra));
    has_unused_files_ = files_->keep_only(edits);
    attempt.path = locked.as_completed(instant_).path;
    return attempt;
  }

  std::optional<Attempt> prepare_creation(const Change& change) {
    if (!change.metadata) folder_.refuse(ErrorKind::kInternal, "it was to be created without a schema.");
    config_ = stored_form_of(*change.metadata).config;
    Attempt attempt{std::make_unique<LockedTimeline>(*table_, config_)};
    LockedTimeline& locked = *attempt.locked;
    if (locked.snapshot()) return std::nullopt;
    if (!files_) announce_creation(locked);
    check_not_cleared(folder_, time_);
    const GroupEdits edits = edits_of(folder_, change, files_->paths());
    clear_other_creations(locked, time_);
    instant_ = put_in_flight(locked, plain_action(config_), time_);
    attempt.carried = carry({}, change);
    has_unused_files_ = files_->keep_only(edits);
    try {
      locked.complete(instant_, encode(attempt, change, edits, *change.metadata, {}));
    } catch (const Error& error) {
      // Either way there is no table yet.
      throw Error(error.kind() == ErrorKind::kOutcomeUnknown ? ErrorKind::kUnavailable : error.kind(), error.what());
    }
    Properties properties = config_.properties;
    properties[kConfigInstant] = time_;
    attempt.path = folder_.meta_path(kPropertiesName);
    attempt.bytes = format_java_properties(properties);
    return attempt;
  }

  // DROP TABLE takes no lock, and a lone commit file would pass for a damaged table.
  bool withdraw_if_dropped(const Attempt& attempt) const {
    bool is_dropped = false;
    ignore_failure([&] {
      ObjectStore& store = folder_.store();
      is_dropped = !store.head(folder_.meta_path(kPropertiesName)) &&
                   !store.head(folder_.meta_path(kPropertiesBackupName)) && store.head(attempt.path);
      if (!is_dropped) return;
      attempt.locked->lock().leave_no_trace();
      folder_.remove(attempt.path);
    });
    return is_dropped;
  }

  // The commit stands, and the next writer makes up for whatever fails here.
  PublishResult finish() {
    const Attempt attempt = std::move(*attempt_);
    attempt_.reset();
    if (base_ && withdraw_if_dropped(attempt)) return {PublishOutcome::kLost};
    if (attempt.config) ignore_failure([&] { attempt.locked->write_properties(*attempt.config); });
    ignore_failure([&] { table_->keep_copy_of(attempt.carried); });
    if (!base_) ignore_failure([&] { end_creation(folder_); });
    // A file that was marked and not used may yet arrive. Archival then finds it by its marker.
    if (!has_unused_files_ || !(is_shared_ || is_remote(folder_.location)))
      ignore_failure([&] { files_->remove_markers(); });
    heartbeat_.reset();
    files_.reset();
    return {PublishOutcome::kCommitted, version_of(time_)};
  }

  HudiSnapshotPtr base_;
  WriteOptions options_;

  std::mutex mutex_;
  bool expects_replacing_ = false;
  bool is_shared_ = false;
  bool has_unused_files_ = false;
  std::atomic<bool> has_failed_upload_ = false;
  // These are set once the write is announced.
  std::string time_;
  std::string claimed_after_;  // of a service: the newest instant when it took up its plan
  TableConfig config_;
  Instant instant_;
  std::optional<Heartbeat> heartbeat_;
  std::optional<InstantFiles> files_;
  std::map<std::string, DataFile> change_logs_;  // by key_of()
  int losses_ = 0;
  KeptLock kept_lock_;
  std::optional<Attempt> attempt_;  // one that may have landed
};

}  // namespace

std::unique_ptr<Committer> begin_write(TablePtr table, HudiSnapshotPtr base, WriteOptions options) {
  if (base) check_writable(table->folder(), base->state()->config());
  return std::make_unique<HudiCommitter>(std::move(table), std::move(base), std::move(options));
}

}  // namespace lakelet::hudi
