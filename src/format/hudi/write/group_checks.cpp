#include "format/hudi/write/group_checks.h"

#include <algorithm>

#include "format/hudi/keys/buckets.h"
#include "format/hudi/text_parts.h"
#include "model/text.h"

namespace lakelet::hudi {
namespace {

[[noreturn]] void lose_to(const TableState& state, const std::string& instant, std::string_view which) {
  state.folder().refuse(ErrorKind::kConflict,
                        "a write conflicts with the instant {}, which {}. Nothing was changed; run it again.", instant,
                        which);
}

// Files count in the order of their instants, whenever those completed.
void check_order(const TableState& state, const GroupEdit& edit, const std::string& time) {
  const auto check = [&](const DataFile& file, bool is_base) {
    const std::string writer = name_of_file(file.path).writer();
    const Instant* commit = state.timeline().find_write(writer);
    if (commit == nullptr) return;
    const bool only_adds_logs = edit.base == nullptr && !edit.ends;
    if (!commit->is_completed() || (is_base && only_adds_logs && state.commit(*commit).operation == "COMPACT")) return;
    if (writer > time || (!is_base && edit.base != nullptr && commit->completion_time >= time))
      lose_to(state, writer, "began or ended after it began, and changed one of its file groups");
  };
  if (!edit.before->base.path.empty()) check(edit.before->base, true);
  for (const DataFile& log : edit.before->logs) check(log, false);
}

void check_plan(const TableState& state, const GroupEdit& edit, const Instant* plan, const std::string& time) {
  if (plan != nullptr && plan->action != Action::kCompaction && plan->action != Action::kLogCompaction) {
    state.folder().refuse(
        ErrorKind::kConflict,
        "the pending clustering {} has a file group that this write changes. Nothing was changed. Wait "
        "for it, finish it with run_clustering, or cancel it with rollback_to_instant.",
        plan->time);
  }
  if (plan != nullptr && edit.base != nullptr)
    lose_to(state, plan->time, "is a pending compaction of a file group that it rewrites (OPTIMIZE finishes that)");
  if (state.config().has_completion_times()) return;
  for (const DataFile* log : edit.logs) {
    const std::string slice = name_of_file(log->path).instant;
    if (plan != nullptr && slice != plan->time) lose_to(state, plan->time, "will compact one of its file groups");
    if (plan == nullptr && slice != time && !state.timeline().is_committed(slice))
      lose_to(state, slice, "was a compaction of one of its file groups, and was cancelled");
  }
}

std::pair<std::string, std::string> place_of(const TableFolder& folder, const FileSlice& slice) {
  return {folder.partition_of(slice.base.path.empty() ? slice.logs.at(0).path : slice.base.path), slice.group};
}

// Empty without the bucket index.
std::string bucket_settings(const TableConfig& config) {
  if (!equals_ignoring_case(config.property(kIndexType), "BUCKET")) return "";
  return format_text("{} {}", config.property(kBucketCount), config.property(kBucketFields));
}

}  // namespace

void check_groups(const HudiSnapshot& latest, const GroupEdits& edits, const std::string& time) {
  const TableState& state = *latest.state();
  for (const auto& [group, edit] : edits) {
    if (!edit.before) continue;
    check_order(state, edit, time);
    const auto planned = state.planned_groups().find(group);
    check_plan(state, edit, planned != state.planned_groups().end() ? planned->second : nullptr, time);
  }
}

void check_ended_groups_stand(const HudiSnapshot& latest, const GroupEdits& edits) {
  const auto ends = [](const GroupEdits::value_type& group) { return group.second.ends; };
  auto missing = std::ranges::count_if(edits, ends);
  if (missing == 0) return;
  for (const FileSlice& slice : latest.files({}).files) {
    const auto edit = edits.find(place_of(latest.state()->folder(), slice));
    if (edit != edits.end() && ends(*edit) && edit->second.before->identity() == slice.identity()) --missing;
  }
  if (missing > 0) lose_to(*latest.state(), latest.newest(), "or one before it changed a file group of the plan");
}

void check_config_change(const HudiSnapshot& latest, const GroupEdits& edits, const TableConfig& next) {
  const TableFolder& folder = latest.state()->folder();
  const TableConfig& config = latest.state()->config();
  const bool reorders = next.ordering_fields != config.ordering_fields;
  const bool rebuckets = bucket_settings(next) != bucket_settings(config) && !bucket_settings(next).empty();
  if (config.is_merge_on_read && !next.is_merge_on_read && !latest.state()->planned_groups().empty())
    folder.refuse(ErrorKind::kUnsupported, "its type cannot change while a service is pending. Run OPTIMIZE first.");
  if (!reorders && !rebuckets) return;

  const int64_t buckets = parse_integer(next.property(kBucketCount)).value_or(kUsualBuckets);
  for (const FileSlice& slice : latest.files({}).files) {
    const auto edit = edits.find(place_of(folder, slice));
    if (edit != edits.end() && edit->second.ends) continue;
    if (reorders && !slice.logs.empty()) {
      folder.refuse(ErrorKind::kUnsupported,
                    "its ordering field cannot change while it has logs, which merge by it. Run OPTIMIZE first.");
    }
    // Spark does not record its buckets, so a user may declare those that the files have.
    if (rebuckets &&
        (!bucket_settings(config).empty() || parse_integer(slice.group.substr(0, 8)).value_or(buckets) >= buckets)) {
      folder.refuse(ErrorKind::kUnsupported,
                    "its rows are not in the buckets of that bucket index. Use CREATE OR REPLACE TABLE ... AS SELECT.");
    }
  }
}

}  // namespace lakelet::hudi
