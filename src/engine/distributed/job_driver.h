#pragma once

#include <map>
#include <set>
#include <unordered_map>

#include "engine/distributed/job_folder.h"
#include "engine/distributed/planning.h"

namespace lakelet::engine::distributed {

// What every job does: it keeps one report of each part and task, and makes them one edit of its transaction.
class JobDriver : public Driver {
 public:
  explicit JobDriver(Connection& connection) : connection_(connection) {}
  ~JobDriver() override;

  const std::string& description() const override { return description_; }
  bool is_repeat() const override { return effect.is_repeat; }
  void add(std::string_view bytes) override;
  std::vector<Task> tasks() override;
  Effect commit() override;

 protected:
  // Pins the table as the transaction has it.
  void begin(QueryRunner& runner, const TableName& name, Operation operation);
  // From here on workers can write for `job`.
  void open(QueryRunner& runner);
  // Gives the task its number and its job.
  Task hand_out(JobTask task);

  virtual bool takes_parts() const = 0;
  virtual std::vector<Task> plan_tasks(QueryRunner& runner) = 0;
  // Before the reports are applied.
  virtual void prepare_commit(QueryRunner& runner, Edit& edit) = 0;
  // In place of the error, if the job is done without a commit.
  virtual bool survives_conflict() { return false; }

  JobDescription job;
  Effect effect;
  Transaction* transaction = nullptr;  // the workspace's, until the commit
  std::map<int64_t, Report> parts;
  std::map<int64_t, Report> finished_tasks;

 private:
  enum class Stage : uint8_t { kParts, kTasks, kEnded };

  void require_running() const;
  void gather(Report& report, Edit& edit);
  void end();

  Connection& connection_;
  Operation operation_ = Operation::kAppend;
  Stage stage_ = Stage::kParts;
  std::string description_;
  std::optional<JobFolder> folder_;
  int64_t task_count_ = 0;
  std::unordered_map<std::string, FileSlice> handed_out_;  // the stored files that tasks have, by key_of
  std::set<std::string> kept_attempts_;
};

}  // namespace lakelet::engine::distributed
