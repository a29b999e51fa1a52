#include "format/iceberg/write/expiry.h"

#include <algorithm>
#include <array>
#include <unordered_map>

#include "format/faces.h"
#include "format/iceberg/adapt/properties.h"
#include "format/iceberg/iceberg_format.h"
#include "format/iceberg/write/reached_files.h"
#include "format/iceberg/write/refusal.h"
#include "storage/location.h"

namespace lakelet::iceberg {
namespace {

constexpr int64_t kDefaultSnapshotAgeMs = int64_t{5} * 24 * 3600 * 1000;
constexpr std::array kReportedCounts{
    "deleted_data_files_count",     "deleted_position_delete_files_count", "deleted_equality_delete_files_count",
    "deleted_manifest_files_count", "deleted_manifest_lists_count",        "deleted_statistics_files_count"};

class Retention {
 public:
  Retention(Table& table, const TableState& state, const history::ExpireVersions& request, bool keeps_what_was_current)
      : table_(table),
        document_(*state.document),
        properties_(document_.definition->properties),
        request_(request),
        keeps_what_was_current_(keeps_what_was_current),
        now_(std::max(to_millis(table.services().environment->now()), document_.last_updated_ms)),
        cutoff_(request.older_than
                    ? to_millis(*request.older_than)
                    : before_now(integer_of(properties_, property::kSnapshotAge), kDefaultSnapshotAgeMs)),
        plan_{.archived = read_archives(table, state)} {
    all_ = plan_.archived.snapshots;
    all_.insert(all_.end(), document_.snapshots.begin(), document_.snapshots.end());
    for (const SnapshotRecordPtr& snapshot : all_) by_id_.emplace(snapshot->id, snapshot.get());
  }

  ExpiryPlan plan() {
    for (const auto& [name, reference] : document_.refs) follow(name, reference);
    if (keeps_what_was_current_) keep_logged();
    for (const SnapshotRecordPtr& snapshot : all_) {
      const bool is_kept =
          kept_.contains(snapshot->id) || (!referenced_.contains(snapshot->id) && snapshot->timestamp_ms >= cutoff_);
      if ((!is_kept || is_requested(snapshot->id)) && plan_.expired_ids.insert(snapshot->id).second)
        plan_.expired.push_back(snapshot);
    }
    return std::move(plan_);
  }

 private:
  int64_t before_now(std::optional<int64_t> age, int64_t usual) const { return now_ - (age >= 0 ? *age : usual); }
  bool is_requested(int64_t id) const { return std::ranges::count(request_.versions, Version{id}) > 0; }

  const SnapshotRecord* find(std::optional<int64_t> id) const {
    const auto found = id ? by_id_.find(*id) : by_id_.end();
    return found != by_id_.end() ? found->second : nullptr;
  }

  void follow(const std::string& name, const Reference& reference) {
    const SnapshotRecord* head = find(reference.snapshot_id);
    const auto age =
        reference.max_ref_age_ms ? reference.max_ref_age_ms : integer_of(properties_, property::kReferenceAge);
    if (name != kMainBranch && (head == nullptr || head->timestamp_ms < before_now(age, INT64_MAX))) {
      plan_.expired_references.push_back(name);
      return;
    }
    if (is_requested(reference.snapshot_id)) {
      refuse(table_, ErrorKind::kInvalid, "snapshot {} cannot expire while '{}' points to it. Move or drop that first.",
             reference.snapshot_id, name);
    }
    kept_.insert(reference.snapshot_id);
    if (reference.is_tag) return;

    const int64_t cutoff = reference.max_snapshot_age_ms ? before_now(reference.max_snapshot_age_ms, 0) : cutoff_;
    int64_t fewest = request_.retain_last.value_or(integer_of(properties_, property::kFewestSnapshots).value_or(1));
    if (reference.min_snapshots_to_keep) fewest = *reference.min_snapshots_to_keep;
    bool is_keeping = true;
    bool was_current = false;
    // Damaged metadata may make a snapshot its own ancestor.
    for (int64_t depth = 0; head != nullptr && depth < std::ssize(all_); head = find(head->parent_id), ++depth) {
      is_keeping = is_keeping && (depth < fewest || was_current || is_recent(head->timestamp_ms, cutoff));
      was_current = keeps_what_was_current_ && is_recent(head->timestamp_ms, cutoff);
      referenced_.insert(head->id);
      if (is_keeping) kept_.insert(head->id);
    }
  }

  bool is_recent(int64_t timestamp_ms, int64_t cutoff) const {
    return keeps_what_was_current_ ? timestamp_ms > cutoff : timestamp_ms >= cutoff;
  }

  // A rollback leaves a snapshot that was current a moment ago on no branch.
  void keep_logged() {
    std::vector<SnapshotLogEntry> log = plan_.archived.log;
    log.insert(log.end(), document_.snapshot_log.begin(), document_.snapshot_log.end());
    for (size_t i = 1; i < log.size(); ++i) {
      if (is_recent(log[i].timestamp_ms, cutoff_)) kept_.insert(log[i - 1].snapshot_id);
    }
  }

  Table& table_;
  const Document& document_;
  const Properties& properties_;
  const history::ExpireVersions& request_;
  bool keeps_what_was_current_;
  int64_t now_;
  int64_t cutoff_;
  ExpiryPlan plan_;
  std::vector<SnapshotRecordPtr> all_;
  std::unordered_map<int64_t, const SnapshotRecord*> by_id_;
  std::unordered_set<int64_t> kept_;
  std::unordered_set<int64_t> referenced_;
};

// Files that were imported from elsewhere are not the table's to delete.
bool is_own(const Revision& revision, const std::string& path) {
  return relative_to(revision.table.location(), path) || relative_to(data_folder_of(revision.definition()), path) ||
         relative_to(metadata_folder_of(revision.definition()), path);
}

std::array<std::vector<std::string>, kReportedCounts.size()> find_expired_files(const Revision& revision) {
  Table& table = revision.table;
  // A catalog may have applied the revision to newer metadata, so what stays is taken from the table itself.
  const StatePtr state = table.refresh();
  if (!state || state->document->definition->uuid != revision.definition().uuid) return {};
  const ReachedFiles kept = ReachedFiles::kept_by(table, *state, read_archives(table, *state), {});
  const ReachedFiles expired = ReachedFiles::only_by(table, *state, *revision.expired, kept);
  std::array<std::vector<std::string>, kReportedCounts.size()> paths;
  const auto add = [&](const std::string& path, ReachedFiles::Kind kind) {
    if (!kept.may_contain(path) && is_own(revision, path)) paths.at(static_cast<size_t>(kind)).push_back(path);
  };
  const auto pinned = files_pinned_by_faces(table.services(), table.location(), iceberg_format().name());
  for (const auto& [path, kind] : expired.files()) {
    if (!pinned.contains(path)) add(path, kind);
  }
  for (const std::string& path : revision.expired_statistics)
    add(state->paths.resolve(path), ReachedFiles::Kind::kStatistics);
  return paths;
}

}  // namespace

// The property holds that time, and then a text that differs for each vacuum.
int64_t vacuumed_before_ms(const Definition& definition) {
  const std::string_view mark = text_of(definition.properties, property::kVacuum);
  return parse_integer(mark.substr(0, mark.find(' '))).value_or(0);
}

ExpiryPlan plan_expiry(Table& table, const TableState& state, const history::ExpireVersions& request,
                       bool keeps_what_was_current) {
  if (!flag_of(state.document->definition->properties, property::kCollectsGarbage, true)) {
    refuse(table, ErrorKind::kInvalid,
           "its property '{}' is false, so other tables may use its files, and none is deleted. If they do not, set it "
           "to true.",
           property::kCollectsGarbage);
  }
  if (request.retain_last && *request.retain_last < 1)
    refuse(table, ErrorKind::kInvalid, "it cannot retain {} snapshots. Retain at least 1.", *request.retain_last);
  return Retention(table, state, request, keeps_what_was_current).plan();
}

void expire_snapshots(Revision& revision, const history::ExpireVersions& request, bool keeps_what_was_current) {
  ExpiryPlan plan = plan_expiry(revision.table, *revision.parent, request, keeps_what_was_current);
  revision.expired = std::move(plan.expired);
  revision.has_changes = !revision.expired->empty() || !plan.expired_references.empty();

  Document& document = revision.document;
  const auto is_expired = [&](int64_t id) { return plan.expired_ids.contains(id); };
  const auto has_expired = [&](const SnapshotRecordPtr& snapshot) { return is_expired(snapshot->id); };
  for (const std::string& name : plan.expired_references) document.refs.erase(name);
  std::erase_if(document.snapshots, has_expired);
  for (auto* files : {&document.statistics, &document.partition_statistics}) {
    std::erase_if(*files, [&](const StatisticsFile& file) {
      if (is_expired(file.snapshot_id)) revision.expired_statistics.push_back(file.path);
      return is_expired(file.snapshot_id);
    });
  }

  Archived& archived = plan.archived;
  const size_t before = archived.snapshots.size() + archived.log.size();
  std::erase_if(archived.snapshots, has_expired);
  if (!cut_snapshot_log(document.snapshot_log, is_expired).empty()) archived.log.clear();
  cut_snapshot_log(archived.log, is_expired);
  if (archived.snapshots.size() + archived.log.size() < before) replace_archives(revision, archived);
}

void delete_expired_files(Revision& revision) {
  revision.report.clear();
  for (const char* name : kReportedCounts) revision.report.emplace_back(name, int64_t{0});
  if (revision.expired->empty()) return;
  try {
    auto paths = find_expired_files(revision);
    for (size_t kind = 0; kind < paths.size(); ++kind) {
      if (paths[kind].empty()) continue;
      std::ranges::sort(paths[kind]);
      revision.table.services().store->remove(paths[kind]);
      revision.report[kind].second = std::ssize(paths[kind]);
    }
  } catch (const Error&) {
  }
}

}  // namespace lakelet::iceberg
