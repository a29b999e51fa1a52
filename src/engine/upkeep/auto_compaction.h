#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "engine/connection.h"
#include "format/table_format.h"
#include "model/error.h"

// Carries out the compaction that follows a commit. It needs none of DuckDB's headers.
namespace lakelet::engine {

struct ServicedTable;

// A whole round. The workspace's transaction has no edits.
void compact_at_once(QueryRunner& runner, const std::shared_ptr<TableLog>& log, const std::string& label);

// A round in parts, for a writer that cannot wait for all of it.
struct CompactionParts {
  using Step = std::unordered_set<std::string>;  // files by key_of(), which further deletes do not change

  struct Plan {
    Version version{};
    bool is_own = false;  // so it is withdrawn if it fails
  };

  std::vector<Step> steps{};  // these must run between the writer's transactions
  std::vector<Plan> plans{};  // these are scheduled, and may run beside them
};

// Each call is a statement outside BEGIN. A failure is not thrown: see compaction_warning().
class PartialCompaction {
 public:
  PartialCompaction(Connection& connection, std::string_view table, std::vector<std::string>& warnings)
      : connection_(connection), table_(table), warnings_(warnings) {}

  CompactionParts plan(bool may_schedule) const;
  // Those that a crash or another engine left.
  std::vector<CompactionParts::Plan> pending_plans() const;
  void run_step(const CompactionParts::Step& step) const;
  // `before_commit` is called once its files are written.
  void run_plan(const CompactionParts::Plan& plan, const std::function<void()>& before_commit) const;

 private:
  void attempt(const std::function<void(const ServicedTable&)>& body) const;

  Connection& connection_;
  std::string_view table_;
  std::vector<std::string>& warnings_;
};

// Empty for an error that the user need not hear of.
std::optional<std::string> compaction_warning(const std::string& label, const Error& error);

}  // namespace lakelet::engine
