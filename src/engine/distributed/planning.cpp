#include "engine/distributed/planning.h"

#include <numeric>

#include "engine/errors.h"
#include "engine/names.h"
#include "engine/outcome.h"
#include "engine/scan/scan_plan.h"
#include "model/slice_bytes.h"

namespace lakelet::engine::distributed {
namespace {

// So that a task of tiny files stays a small message.
constexpr size_t kMostItemsOfTask = 10'000;

}  // namespace

void run_once(Connection& connection, const std::function<void(QueryRunner&)>& body) {
  std::optional<Error> failure;
  connection.execute([&](QueryRunner& runner) {
    try {
      calling_duckdb([&] { body(runner); });
    } catch (const Error& error) {
      failure = error;
    }
    if (!runner.workspace().is_explicit()) runner.workspace().end_transaction();
    return Outcome{};
  });
  if (failure) throw Error(*failure);
}

std::string time_zone_of(QueryRunner& runner) {
  duckdb::Value zone;
  runner.context().TryGetCurrentSetting("TimeZone", zone);
  return zone.ToString();
}

TableName table_named(QueryRunner& runner, const dialect::QualifiedName& name) {
  std::optional<TableName> resolved;
  runner.with_binder([&](duckdb::Binder&) { resolved = resolve_name(runner.context(), name); });
  if (!resolved) fail(ErrorKind::kInvalid, "{} is not a table of the lake, so workers cannot reach it", name.name);
  return *resolved;
}

TablePin pin_of(QueryRunner& runner, const TableName& name, const Transaction& table, const SnapshotPtr& snapshot,
                const TableMetadata& metadata) {
  return {.id = runner.workspace().database().services().environment->random_uuid(),
          .time_zone = time_zone_of(runner),
          .name = name,
          .label = table.label(),
          .location = table.log()->location(),
          .format = std::string(table.log()->format_name()),
          .version = snapshot ? std::optional(snapshot->version()) : std::nullopt,
          .table = metadata};
}

std::vector<size_t> cut_into_tasks(const std::vector<int64_t>& bytes, const TaskSizes& sizes) {
  const int64_t total = std::accumulate(bytes.begin(), bytes.end(), int64_t{0});
  const auto tasks = static_cast<int64_t>(std::clamp<size_t>(sizes.tasks, 1, INT32_MAX));
  const int64_t wanted = std::min(std::max(total / tasks, sizes.least_bytes), sizes.most_bytes);
  std::vector<size_t> ends;
  int64_t taken = 0;
  for (size_t i = 0, begin = 0; i < bytes.size(); ++i) {
    taken += bytes[i];
    // The next item goes where it leaves the task closer to the wanted size.
    if (i + 1 < bytes.size() && taken + bytes[i + 1] / 2 <= wanted && i + 1 - begin < kMostItemsOfTask) continue;
    begin = ends.emplace_back(i + 1);
    taken = 0;
  }
  return ends;
}

void count_files(std::span<const FileSlice> files, Task& task) {
  task.files += files.size();
  for (const FileSlice& file : files) task.size_bytes += stored_bytes(file);
}

}  // namespace lakelet::engine::distributed
