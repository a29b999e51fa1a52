#include "format/hudi/services/plans.h"

#include <algorithm>

#include "format/hudi/services/schemas.h"
#include "format/hudi/services/stored_files.h"
#include "format/hudi/text_parts.h"
#include "format/hudi/write/heartbeat.h"
#include "format/json_reader.h"
#include "format/json_writer.h"
#include "format/split.h"
#include "model/text.h"
#include "storage/location.h"

namespace lakelet::hudi {
namespace {

using GroupId = std::pair<std::string, std::string>;  // the partition's path, and the group's id
using SlicesByGroup = std::map<GroupId, FileSlice>;

constexpr const char* kSortColumns = "hoodie.clustering.plan.strategy.sort.columns";
// Spark takes these two from the settings of the job that runs the plan, and ignores them here.
constexpr const char* kCurve = "hoodie.layout.optimize.strategy";
constexpr const char* kTargetBytes = "hoodie.clustering.plan.strategy.target.file.max.bytes";
constexpr int64_t kMegabyte = int64_t{1} << 20;

GroupId id_of(const TableFolder& folder, const FileSlice& slice) {
  return {partition_path_of(folder, slice), slice.group};
}

SlicesByGroup slices_of(const HudiSnapshot& snapshot) {
  SlicesByGroup slices;
  for (FileSlice& slice : snapshot.files({}).files) {
    GroupId id = id_of(snapshot.state()->folder(), slice);
    slices.emplace(std::move(id), std::move(slice));
  }
  return slices;
}

// The newest slices that a plan can have without failing a running write, whose markers tell its groups. From table
// version 8, a log follows whichever base file there is when it completes.
SlicesByGroup available_slices(const LockedTimeline& locked, PlanKind kind) {
  const TableFolder& folder = locked.folder();
  const bool takes_logs = kind == PlanKind::kCompaction && locked.config().has_completion_times();
  SlicesByGroup slices = slices_of(*locked.snapshot());
  for (const Instant& write : locked.timeline().instants()) {
    if (!write.writes_data() || write.is_completed() || is_abandoned(folder, write)) continue;
    const std::string markers = folder.meta_path(".temp/" + write.time);
    for (const ObjectInfo& marker : folder.store().list(markers, {.recursive = true})) {
      const std::string_view name = file_name_of(marker.path);
      const std::optional<GroupFile> file = parse_file_name(name.substr(0, name.rfind(".marker.")));
      if (file && !(takes_logs && file->log_version))
        slices.erase({std::string(relative_to(markers, parent_of(marker.path)).value_or("")), file->group});
    }
  }
  return slices;
}

// What the groups of `wanted` hold now, unless a plan has them.
std::vector<FileSlice> take_free(const TableState& state, SlicesByGroup& current,
                                 const std::vector<FileSlice>& wanted) {
  std::vector<FileSlice> slices;
  for (const FileSlice& slice : wanted) {
    auto found = current.extract(id_of(state.folder(), slice));
    if (!found.empty() && !state.planned_groups().contains(found.key())) slices.push_back(std::move(found.mapped()));
  }
  return slices;
}

struct Volume {
  int64_t base_bytes = 0;
  int64_t log_bytes = 0;
  int64_t logs = 0;

  void add(const FileSlice& slice) {
    base_bytes += slice.base.size_bytes;
    logs += std::ssize(slice.logs);
    for (const DataFile& log : slice.logs) log_bytes += log.size_bytes;
  }

  void write_metrics(JsonWriter& out) const {
    const int64_t read = (base_bytes + log_bytes) / kMegabyte;
    const int64_t written = base_bytes / kMegabyte;
    out.key("metrics").begin_object().key("TOTAL_IO_READ_MB").number(read).key("TOTAL_IO_WRITE_MB").number(written);
    out.key("TOTAL_IO_MB").number(read + written).key("TOTAL_LOG_FILES").number(logs);
    out.key("TOTAL_LOG_FILES_SIZE").number(log_bytes).end_object();
  }
};

// A compaction's plan has the names of files, and a clustering's their paths.
void write_slice(JsonWriter& out, const TableFolder& folder, const FileSlice& slice, bool has_names) {
  const auto spell = [&](const DataFile& file) {
    return has_names ? file_name_of(file.path) : std::string_view(file.path);
  };
  out.key("partitionPath").string(partition_path_of(folder, slice)).key("fileId").string(slice.group);
  if (!slice.base.path.empty() || !has_names) out.key("dataFilePath").string(spell(slice.base));
  if (!has_names) out.key("bootstrapFilePath").string("").key("version").number(1);
  out.key("deltaFilePaths").begin_array();
  for (const DataFile& log : slice.logs) out.string(spell(log));
  out.end_array();
}

std::string instant_in_name(const DataFile& file) { return parse_file_name(file_name_of(file.path)).value().instant; }

Version request(LockedTimeline& locked, Action action, const std::string& plan) {
  return version_of(locked.request(action, locked.new_time(), plan).time);
}

struct StoredPlan {
  std::vector<std::vector<GroupId>> groups{};
  Properties parameters{};
};

// nullopt for the requested file of another write, and for one that was archived or withdrawn since the listing.
std::optional<StoredPlan> read_stored(const TableFolder& folder, const Instant& instant, PlanKind kind) {
  const bool is_compaction = instant.plan_path.ends_with(".compaction.requested");
  const bool may_cluster = instant.action == Action::kClustering || instant.action == Action::kReplaceCommit;
  if (instant.plan_path.empty() || !(kind == PlanKind::kCompaction ? is_compaction : may_cluster)) return std::nullopt;
  const std::string bytes = folder.store().get(instant.plan_path).value_or("");
  if (bytes.empty()) return std::nullopt;
  std::optional<StoredPlan> plan;
  const auto add_group = [&](std::optional<json::Value> slices) {
    std::vector<GroupId>& group = plan->groups.emplace_back();
    if (!slices) return;
    for (const json::Value slice : simdjson::dom::array(*slices))
      group.emplace_back(json::find_text(slice, "partitionPath").value_or(""),
                         json::to_text(json::require(slice, "fileId")));
  };
  folder.parse(instant.plan_path, [&] {
    simdjson::dom::parser parser;
    const json::Value document = parser.parse(to_json(bytes)).value();
    const std::optional<json::Value> clustering = json::find(document, "clusteringPlan");
    if (!is_compaction && !clustering) return;
    plan.emplace();
    if (is_compaction) return add_group(json::find(document, "operations"));
    for (const json::Value group : json::require<simdjson::dom::array>(*clustering, "inputGroups"))
      add_group(json::find(group, "slices"));
    const std::optional<json::Value> strategy = json::find(*clustering, "strategy");
    if (const auto parameters = strategy ? json::find(*strategy, "strategyParams") : std::nullopt) {
      for (const auto [key, value] : simdjson::dom::object(*parameters))
        plan->parameters[std::string(key)] = json::to_text(value);
    }
  });
  return plan;
}

// The base file that a compaction writes must hold all that readers will no longer merge, and nothing else.
void drop_later_logs(const TableState& state, const std::string& compaction, FileSlice& slice) {
  std::erase_if(slice.logs, [&](const DataFile& log) {
    const std::string instant = instant_in_name(log);
    return instant >= compaction ||
           (state.config().has_completion_times() && state.completion_time(instant) >= compaction);
  });
}

}  // namespace

bool is_plan(const TableState& state, const Instant& write) {
  return write.action > Action::kReplaceCommit || std::ranges::any_of(state.planned_groups(), [&](const auto& group) {
           return group.second->time == write.time;
         });
}

std::optional<Version> schedule_compaction(Table& table, const std::vector<FileSlice>& slices) {
  if (slices.empty()) return std::nullopt;
  LockedTimeline locked(table);
  SlicesByGroup current = available_slices(locked, PlanKind::kCompaction);
  std::vector<FileSlice> chosen = take_free(locked.state(), current, slices);
  std::erase_if(chosen, [](const FileSlice& slice) { return slice.logs.empty(); });
  if (chosen.empty()) return std::nullopt;

  JsonWriter out;
  out.begin_object().key("version").number(2).key("preserveHoodieMetadata").boolean(true);
  out.key("missingSchedulePartitions").raw("[]").key("operations").begin_array();
  for (const FileSlice& slice : chosen) {
    out.begin_object().key("baseInstantTime");
    out.string(instant_in_name(slice.base.path.empty() ? slice.logs.front() : slice.base));
    write_slice(out, table.folder(), slice, true);
    Volume volume;
    volume.add(slice);
    volume.write_metrics(out);
    out.end_object();
  }
  return request(locked, Action::kCompaction, to_avro(compaction_plan_schema(), out.end_array().end_object().take()));
}

std::optional<Version> schedule_clustering(Table& table, const RewritePlan& plan) {
  if (plan.groups.empty()) return std::nullopt;
  LockedTimeline locked(table);
  SlicesByGroup current = available_slices(locked, PlanKind::kClustering);
  const int64_t target = plan.target_file_bytes.value_or(locked.snapshot()->metadata()->layout.target_file_bytes);
  JsonWriter out;
  out.begin_object().key("operationType").string("CLUSTER").key("extraMetadata").raw("{}").key("version").number(1);
  out.key("clusteringPlan").begin_object().key("inputGroups").begin_array();
  bool is_empty = true;
  for (const std::vector<FileSlice>& group : plan.groups) {
    const std::vector<FileSlice> chosen = take_free(locked.state(), current, group);
    if (chosen.empty()) continue;
    is_empty = false;
    Volume volume;
    out.begin_object().key("version").number(1).key("slices").begin_array();
    for (const FileSlice& slice : chosen) {
      write_slice(out.begin_object(), table.folder(), slice, false);
      out.end_object();
      volume.add(slice);
    }
    volume.write_metrics(out.end_array());
    out.key("numOutputFileGroups").number(1 + ((volume.base_bytes + volume.log_bytes - 1) / target)).end_object();
  }
  if (is_empty) return std::nullopt;

  Properties parameters;
  if (!plan.sort_columns.empty()) parameters[kSortColumns] = join(plan.sort_columns, ",");
  if (!plan.curve.empty()) parameters[kCurve] = plan.curve;
  if (plan.target_file_bytes) parameters[kTargetBytes] = std::to_string(target);
  out.end_array().key("strategy").begin_object().key("version").number(1).key("strategyParams").string_map(parameters);
  out.key("strategyClassName")
      .string("org.apache.hudi.client.clustering.run.strategy.SparkSortAndSizeExecutionStrategy");
  out.end_object().key("extraMetadata").raw("{}").key("version").number(1).key("preserveHoodieMetadata").boolean(true);
  out.key("missingSchedulePartitions").raw("[]").end_object().end_object();
  return request(locked, locked.config().has_completion_times() ? Action::kClustering : Action::kReplaceCommit,
                 to_avro(clustering_plan_schema(), out.take()));
}

std::vector<PlanSummary> summarize_plans(const TableState& state, PlanKind kind, bool only_pending) {
  std::vector<PlanSummary> summaries;
  for (const Instant& instant : state.timeline().instants()) {
    if (only_pending && instant.is_completed()) continue;
    const std::optional<StoredPlan> plan = read_stored(state.folder(), instant, kind);
    if (!plan) continue;
    std::set<std::string> partitions;
    for (const std::vector<GroupId>& group : plan->groups) {
      for (const auto& [partition, id] : group) partitions.insert(partition);
    }
    summaries.push_back(
        {.version = version_of(instant.time),
         .state = instant.is_completed()              ? "COMPLETED"
                  : instant.state == State::kInflight ? "INFLIGHT"
                                                      : "REQUESTED",
         .groups = kind == PlanKind::kCompaction ? std::ssize(plan->groups[0]) : std::ssize(plan->groups),
         .partitions = {partitions.begin(), partitions.end()}});
  }
  return summaries;
}

RewritePlan read_plan(const HudiSnapshot& newest, const Instant& instant) {
  const TableState& state = *newest.state();
  const bool is_compaction = instant.action == Action::kCompaction;
  std::optional<StoredPlan> stored =
      read_stored(state.folder(), instant, is_compaction ? PlanKind::kCompaction : PlanKind::kClustering);
  if (!stored) {
    state.folder().refuse(ErrorKind::kCorrupt, "the {} {} has no plan. Undo it with CALL rollback_to_instant.",
                          name_of(instant.action), instant.time);
  }
  RewritePlan plan{.sort_columns = split(stored->parameters[kSortColumns], ','), .curve = stored->parameters[kCurve]};
  if (const std::optional<int64_t> bytes = parse_integer(stored->parameters[kTargetBytes]); bytes > 0)
    plan.target_file_bytes = bytes;
  SlicesByGroup current = slices_of(newest);
  for (const std::vector<GroupId>& group : stored->groups) {
    std::vector<FileSlice> slices;
    for (const GroupId& id : group) {
      // An overwrite may have ended the group.
      auto found = current.extract(id);
      if (found.empty()) continue;
      FileSlice& slice = found.mapped();
      if (is_compaction) drop_later_logs(state, instant.time, slice);
      if (!slice.base.path.empty() || !slice.logs.empty()) slices.push_back(std::move(slice));
    }
    if (!slices.empty()) plan.groups.push_back(std::move(slices));
  }
  return plan;
}

}  // namespace lakelet::hudi
