#include "engine/write/groups/group_write.h"

#include "engine/errors.h"
#include "engine/write/groups/stored_keys.h"
#include "model/error.h"
#include "table/group_change.h"

namespace lakelet::engine {
namespace {

using Kind = Destination::Kind;

constexpr int64_t kUsualSmallFileBytes = int64_t{100} << 20;
// Unless the table has a limit of its own, the cost of copying a group stays in proportion to the rows that join it.
constexpr int64_t kAlwaysAffordableBytes = int64_t{48} << 10;
constexpr int64_t kAffordableBytesPerRow = int64_t{4} << 10;
// A write into logs is meant to spare the base files, but a group for each such write would soon need packing.
constexpr int64_t kMostBytesBesideLogs = int64_t{512} << 10;

// Buckets that had no group when the transaction looked.
class EmptyBuckets final : public KeySet {
 public:
  EmptyBuckets(std::shared_ptr<const FileGroups> groups, std::set<std::pair<std::string, int32_t>> buckets)
      : groups_(std::move(groups)), buckets_(std::move(buckets)) {}

  Predicate bounds() const override { return Predicate::always(); }
  bool found_in(std::span<const FileSlice> files) const override {
    return std::ranges::any_of(files, [&](const FileSlice& file) {
      return buckets_.contains({groups_->folder_of(file), groups_->bucket_of_group(file.group).value_or(-1)});
    });
  }

 private:
  std::shared_ptr<const FileGroups> groups_;
  std::set<std::pair<std::string, int32_t>> buckets_;
};

// Holds for all the rows in the folders of the arrivals.
Predicate around(const std::deque<GroupStream::Arrivals>& arrivals, const PartitionSpec& spec) {
  std::vector<Predicate> parts;
  for (size_t i = 0; i < spec.fields.size(); ++i) {
    if (spec.fields[i].transform.kind != TransformKind::kIdentity) continue;
    std::vector<Scalar> values;
    for (const GroupStream::Arrivals& some : arrivals) {
      const Partition& partition = some.place.partition;
      if (partition.spec_id == spec.id && !is_null(partition.values[i])) values.push_back(partition.values[i]);
    }
    if (values.size() == arrivals.size()) parts.push_back(Predicate::in(spec.fields[i].source, std::move(values)));
  }
  return Predicate::all_of(std::move(parts));
}

void receive(GroupJob& job, size_t number, const GroupStream::Arrivals& arrivals) {
  job.marks.push_back(GroupStream::mark_of_arrivals(number));
  job.rows.inserted += arrivals.rows_set_aside;
}

}  // namespace

GroupWrite::GroupWrite(QueryRunner& runner, Transaction& transaction, SnapshotPtr stored, Operation operation)
    : runner_(runner),
      transaction_(transaction),
      stored_(std::move(stored)),
      is_whole_transaction_(!runner.workspace().is_explicit() && !transaction.has_edits()),
      is_overwrite_(operation == Operation::kOverwrite) {
  const SnapshotPtr& teacher = transaction.base();
  if (!teacher || operation == Operation::kDelete || operation == Operation::kTruncate ||
      operation == Operation::kReplace) {
    return;
  }
  const std::shared_ptr<const TableMetadata> table = teacher->metadata();
  if (table->layout.groups->rules().key.empty()) return;
  std::vector<FileSlice> slices = teacher->files({}).files;
  if (!table->layout.groups->learns_from(slices)) return;
  sampled_keys_ = sample_keys(runner, transaction, table, slices);
  teachers_ = std::move(slices);
}

GroupStream& GroupWrite::start(const TableMetadata& table, const ChangeStream& stream, bool is_upsert,
                               bool removes_stored_rows) {
  auto taught = std::make_shared<TableMetadata>(table);
  if (!teachers_.empty()) taught->layout.groups = table.layout.groups->taught_by(teachers_, sampled_keys_);
  table_ = std::move(taught);
  if (stream.writes_rows) table_->layout.groups->check_writable();
  if (removes_stored_rows || is_overwrite_) stored_.reset();

  direct_.emplace(runner_, transaction_, table_, FileRole::kData, std::vector<Field>{});
  // A plain upsert meets all the rows of each of its keys.
  if (stream.has_stored_keys && !is_upsert) touched_keys_.emplace(runner_, transaction_, table_);
  return stream_.emplace(runner_, *table_, *direct_,
                         GroupStream::Options{.joins_stored_rows = stored_ != nullptr,
                                              .may_move_rows = stream.may_move_rows,
                                              .touched_keys = touched_keys_ ? &*touched_keys_ : nullptr});
}

GroupJob& GroupWrite::job_for(const FileSlice& slice, bool may_be_log) {
  const FileGroups& groups = *table_->layout.groups;
  const auto [entry, is_new] = jobs_.try_emplace(mark_of(runner_, slice));
  Destination& destination = entry->second.destination;
  if (is_new) destination = {.kind = Kind::kLog, .folder = groups.folder_of(slice), .slice = slice};
  // A commit gives a group a base file or a log, never both.
  const PendingSlice* pending = pending_part(slice);
  if (!may_be_log || !groups.rules().takes_logs || (pending != nullptr && pending->has_own_base))
    destination.kind = Kind::kNextBase;
  return entry->second;
}

void GroupWrite::list_neighbours() {
  if (!stored_ || stream_->arrivals().empty()) return;
  for (const GroupStream::Arrivals& arrivals : stream_->arrivals()) neighbours_[arrivals.place.folder];
  for (FileSlice& slice : stored_->files({.filter = around(stream_->arrivals(), table_->current_spec())}).files) {
    const auto folder = neighbours_.find(table_->layout.groups->folder_of(slice));
    if (folder != neighbours_.end()) folder->second.push_back(std::move(slice));
  }
}

void GroupWrite::send_to_buckets() {
  const FileGroups& groups = *table_->layout.groups;
  std::map<std::pair<std::string, int32_t>, const FileSlice*> taken;
  for (const auto& [folder, slices] : neighbours_) {
    for (const FileSlice& slice : slices) {
      const std::optional<int32_t> bucket = groups.bucket_of_group(slice.group);
      if (bucket && taken.emplace(std::pair(folder, *bucket), &slice).second) continue;
      fail(ErrorKind::kUnsupported,
           "It has the bucket index, but its file group {} is not the one group of a bucket. Overwrite the table",
           slice.group);
    }
  }
  std::set<std::pair<std::string, int32_t>> empty;
  for (size_t number = 0; number < stream_->arrivals().size(); ++number) {
    const GroupStream::Arrivals& arrivals = stream_->arrivals()[number];
    std::pair bucket(arrivals.place.folder, arrivals.bucket.value());
    if (const auto found = taken.find(bucket); found != taken.end()) {
      receive(job_for(*found->second, true), number, arrivals);
      continue;
    }
    GroupJob& job = jobs_[GroupStream::mark_of_arrivals(number)];
    job.destination = {
        .folder = bucket.first, .slice = {.partition = arrivals.place.partition}, .bucket = bucket.second};
    receive(job, number, arrivals);
    empty.insert(std::move(bucket));
  }
  if (!empty.empty()) transaction_.record_read(std::make_shared<EmptyBuckets>(table_->layout.groups, std::move(empty)));
}

// A log speaks of all the rows of a key, and other engines may have left several.
void GroupWrite::rule_out_duplicates() {
  if (!touched_keys_ || touched_keys_->empty()) return;
  std::vector<FileSlice> untouched;
  for (const auto& [mark, job] : jobs_) {
    if (job.destination.kind == Kind::kLog) untouched.push_back(job.destination.slice);
  }
  if (untouched.empty()) return;
  if (!touched_keys_->find_repeated() && (touches_whole_keys_ || !touched_keys_->find_in(std::move(untouched)))) return;
  for (auto& [mark, job] : jobs_) job.destination.kind = Kind::kNextBase;
}

void GroupWrite::rule_out_revived_keys() {
  if (stream_->gathered().arrived_hashes.Count() == 0) return;
  std::vector<const FileSlice*> logged;
  for (const auto& [folder, slices] : neighbours_) {
    for (const FileSlice& slice : slices) {
      if (!slice.logs.empty()) logged.push_back(&slice);
    }
  }
  for (const int64_t mark : find_revived_keys(runner_, transaction_, *table_, logged, stream_->gathered()))
    job_for(runner_.workspace().addresses().file(mark).slice, false);
}

GroupWrite::Filled GroupWrite::fill_small_groups() {
  const GroupRules& rules = table_->layout.groups->rules();
  const int64_t small_bytes =
      std::min(rules.small_file_bytes.value_or(kUsualSmallFileBytes), table_->layout.target_file_bytes);
  GroupFiles& names = *transaction_.committer().group_files();
  const bool writes_logs = !jobs_.empty() && rules.takes_logs;
  const bool may_copy_more =
      is_whole_transaction_ && !table_->rules.append_only && !(writes_logs && names.has_rivals());
  const int64_t most_bytes = writes_logs ? kMostBytesBesideLogs : small_bytes;
  Filled filled;
  for (size_t number = 0; number < stream_->arrivals().size(); ++number) {
    const GroupStream::Arrivals& arrivals = stream_->arrivals()[number];
    if (arrivals.rows_set_aside == 0) continue;
    const int64_t usual_bytes = std::max(kAlwaysAffordableBytes, arrivals.rows_set_aside * kAffordableBytesPerRow);
    const int64_t affordable_bytes = std::min(rules.small_file_bytes.value_or(usual_bytes), most_bytes);
    const FileSlice* best = nullptr;
    bool is_free = false;
    for (const FileSlice& slice : neighbours_[arrivals.place.folder]) {
      if (slice.base.size_bytes >= small_bytes) continue;
      const auto job = jobs_.empty() ? jobs_.end() : jobs_.find(mark_of(runner_, slice));
      is_free = job != jobs_.end() && job->second.destination.kind == Kind::kNextBase;
      const bool is_better = may_copy_more && slice.logs.empty() && slice.base.size_bytes < affordable_bytes &&
                             (best == nullptr || slice.base.size_bytes < best->base.size_bytes);
      if (is_free || (is_better && !names.is_reserved(slice))) best = &slice;
      if (is_free) break;
    }
    if (best == nullptr) continue;
    std::pair group(arrivals.place.folder, best->group);
    if (!jobs_.contains(mark_of(runner_, *best))) filled.groups.insert(group);
    if (filled.groups.contains(group)) filled.marks.push_back(GroupStream::mark_of_arrivals(number));
    receive(job_for(*best, false), number, arrivals);
  }
  return filled;
}

// If another writer has changed a group that this one only filled, the new rows get groups of their own.
void GroupWrite::allow_own_groups(Filled filled, const Edit& edit) {
  // Of those groups' files, before and after.
  std::set<std::string> paths;
  int64_t copied = 0;
  for (const std::vector<FileSlice>* slices : {&edit.removed, &edit.added}) {
    for (const FileSlice& slice : *slices) {
      if (!filled.groups.contains({table_->layout.groups->folder_of(slice), slice.group})) continue;
      paths.insert(slice.base.path);
      if (slices == &edit.added) copied += pending_part(slice)->rows.copied;
    }
  }
  transaction_.set_rescue(
      "own groups",
      [&runner = runner_, &transaction = transaction_, table = table_, rows = stream_->gathered().rows, paths, copied,
       marks = std::move(filled.marks)](Change& change, const SnapshotPtr& base) -> SnapshotPtr {
        const auto is_filled = [&](const FileSlice& slice) { return paths.contains(slice.base.path); };
        const auto found =
            std::ranges::count_if(change.added, is_filled) + std::ranges::count_if(change.removed, is_filled);
        if (found != std::ssize(paths)) return nullptr;
        std::vector<FileSlice> own = in_context("Cannot write table " + transaction.label(), [&] {
          return write_new_groups(runner, transaction, table, *rows, marks);
        });
        std::erase_if(change.added, is_filled);
        std::erase_if(change.removed, is_filled);
        for (const std::string& path : paths) change.rows_by_file.erase(path);
        change.rows.copied -= copied;
        std::ranges::move(own, std::back_inserter(change.added));
        settle_groups(*runner.workspace().database().services().store, transaction, change);
        return base;
      });
}

void GroupWrite::finish(const std::vector<FileSlice>& marked, Edit& edit) {
  GroupStream::Gathered& gathered = stream_->gathered();
  for (const FileSlice& slice : marked) {
    const int64_t mark = mark_of(runner_, slice);
    GroupJob& job = job_for(slice, !is_overwrite_ && !gathered.unfit_for_logs.contains(mark));
    job.rows.updated = gathered.updated_in_place[mark];
    job.rows.deleted = slice.pending_deletes->size() - job.rows.updated;
    job.keeps_no_row = slice.live_rows() == 0;
  }
  rule_out_duplicates();
  // Other engines take a commit that ends groups for an overwrite, so one that changes single rows ends none.
  for (const FileSlice& slice :
       marked.empty() || is_overwrite_ ? std::vector<FileSlice>{} : std::exchange(edit.removed, {})) {
    GroupJob& job = job_for(slice, false);
    job.rows.deleted = slice.live_rows().value_or(0);
    job.keeps_no_row = true;
  }

  list_neighbours();
  const bool has_buckets = table_->layout.groups->rules().has_buckets;
  if (has_buckets) send_to_buckets();
  rule_out_revived_keys();
  Filled filled = has_buckets ? Filled{} : fill_small_groups();

  std::vector<GroupJob> jobs;
  for (auto& [mark, job] : jobs_) {
    if (job.destination.kind != Kind::kNewGroup) edit.removed.push_back(job.destination.slice);
    jobs.push_back(std::move(job));
  }
  edit.added = direct_->finish();
  for (FileSlice& slice : write_groups(runner_, transaction_, table_, std::move(jobs),
                                       {.rows = gathered.rows.get(), .deletes = &gathered.deletes})) {
    edit.rows.copied += pending_part(slice)->rows.copied;
    if (!is_overwrite_ || slice.base.row_count != 0) edit.added.push_back(std::move(slice));
  }
  if (!filled.groups.empty()) allow_own_groups(std::move(filled), edit);
}

}  // namespace lakelet::engine
