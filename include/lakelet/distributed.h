#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lakelet/lakelet.h"

// Reads and writes whose work other processes do. A driver plans and commits; workers open the same lake with the same
// version of Lakelet. They exchange only bytes, by any means. docs/scaling.md has the protocol.
namespace lakelet {

namespace engine::distributed {
class Driver;
class ScanPlanner;
}  // namespace engine::distributed

namespace distributed {

// Any worker can run it, any number of times.
struct Task {
  std::string bytes{};
  size_t files = 0;
  int64_t size_bytes = 0;         // of the files that it reads
  std::optional<int64_t> rows{};  // that a scan's task gives, where metadata tells
};

// Work is cut into about `tasks` tasks, as far as their sizes allow. No file is split.
struct TaskSizes {
  size_t tasks = 16;
  int64_t least_bytes = int64_t{64} << 20;
  int64_t most_bytes = int64_t{1} << 30;
};

// The latest version, unless one of these is set.
struct AsOf {
  std::optional<int64_t> version{};
  std::optional<std::string> name{};  // of a tag or a branch
  std::optional<std::string> timestamp{};
};

struct ScanRequest {
  std::vector<std::string> columns{};  // empty for all
  std::string filter{};                // a condition in SQL; may be empty
};

// One snapshot of a table, with the schema that it had then. The session outlives it, and is outside BEGIN.
class Scan {
 public:
  // `table` is a name as SQL spells it, or a location.
  Scan(Session& session, std::string_view table, const AsOf& as_of = {});
  ~Scan();

  // Negative for a table that has no version yet.
  int64_t version() const;
  // Each row is in one task. There is always a task, so that even an empty result has its columns.
  std::vector<Task> plan(const ScanRequest& request = {}, const TaskSizes& sizes = {});
  // A task with the request's columns and no rows.
  Task empty_task(const ScanRequest& request = {});

 private:
  std::unique_ptr<engine::distributed::ScanPlanner> planner_;
};

// One commit to one table. It is the session's transaction, so the session outlives it and runs nothing else meanwhile.
// Destroying it uncommitted deletes what its workers wrote.
class Job {
 public:
  // As Session::write. Only the schema of `columns` is read; workers give the rows to write_part().
  Job(Session& session, std::string_view table, ArrowSource columns, const WriteOptions& options = {},
      const TaskSizes& sizes = {});
  // For an OPTIMIZE statement, whose work is all in tasks().
  Job(Session& session, std::string_view optimize, const TaskSizes& sizes = {});
  ~Job();

  // What write_part() needs.
  const std::string& description() const;
  // The table has the write's application version already, so there is nothing to do.
  bool is_repeat() const;
  // Takes what write_part() or run_task() returned. Of several attempts at one part or task, the first counts.
  void add(std::string_view report);
  // The work that is left once every part has been added. Call it once.
  std::vector<Task> tasks();
  // Needs a report for each of those.
  Effect commit();

 private:
  std::unique_ptr<engine::distributed::Driver> driver_;
};

// The workers' side. The session is outside BEGIN. It is set to the driver's time zone.

// Gives the rows of a task of Scan::plan().
Result read_task(Session& session, std::string_view task);
// Writes some of a job's rows, and returns a report. Each part has a number of its own, below 2^23, which all attempts
// at it share. In an upsert, the rows of a higher number come later.
std::string write_part(Session& session, std::string_view job, int64_t number, ArrowSource rows);
// Runs a task of Job::tasks(), and returns a report.
std::string run_task(Session& session, std::string_view task);

}  // namespace distributed
}  // namespace lakelet
